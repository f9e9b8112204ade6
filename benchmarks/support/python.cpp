#include "support/python.hpp"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <iterator>
#include <sstream>
#include <stdexcept>

namespace bench {

std::vector<double> run_python(const std::string& peer, const std::string& script,
                               const std::vector<std::string>& arguments) {
  std::vector<std::string> words = {WEFT_PEERS "/" + peer + "/bin/python",
                                    WEFT_BENCHMARKS_FOLDER "/" + script};
  words.insert(words.end(), arguments.begin(), arguments.end());
  // The words go through the environment, so that the shell never reads one as a command.
  std::string command;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string name = "BENCH_WORD_" + std::to_string(i);
    setenv(name.c_str(), words[i].c_str(), 1);
    command += "\"$" + name + "\" ";
  }
  FILE* const output = popen((command + "2>&1").c_str(), "r");
  if (output == nullptr) throw std::runtime_error("cannot start " + script);
  std::string all;
  std::array<char, 1024> last_line{};
  while (std::fgets(last_line.data(), last_line.size(), output) != nullptr) all += last_line.data();
  if (pclose(output) != 0) throw std::runtime_error(script + " has failed:\n" + all);
  std::istringstream numbers(last_line.data());
  return {std::istream_iterator<double>(numbers), {}};
}

}  // namespace bench
