// The parts of the fuzzer for ONNX models.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "weft/graph/graph.hpp"

namespace weft::test {

/// Small graphs that run, and that together have every operator and start every pass.
const std::vector<Graph>& example_graphs();

/// Nothing if the reader refuses the file.
std::optional<Graph> try_to_read(std::span<const std::byte> file);

/// A few random changes, most of which leave the graph nearly right.
void mutate_graph(Graph& graph, unsigned seed);

/// Loads, plans and runs a file, and aborts if Weft breaks a promise. Returns the first error, or
/// nothing. The file's last byte chooses the options and the inputs' values.
std::string exercise_model(std::span<const std::byte> file);

/// The same for the graph that `read` returns, with that byte given.
std::string exercise_graph(const std::function<Graph()>& read, unsigned variant);

/// A last field for a ModelProto, its `model_version`, that ends in that byte. 0 is the tamest.
inline std::string variant_field(unsigned variant) {
  return {'\x28', static_cast<char>(variant % 128)};
}

}  // namespace weft::test
