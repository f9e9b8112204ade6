// Runs the parts of a benchmark that are written in Python.
#pragma once

#include <string>
#include <vector>

namespace bench {

/// Runs a script of benchmarks/ with the Python of that peer, and returns the numbers that it
/// prints. Throws if it fails.
std::vector<double> run_python(const std::string& peer, const std::string& script,
                               const std::vector<std::string>& arguments);

}  // namespace bench
