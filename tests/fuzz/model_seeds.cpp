// Writes the seeds of the fuzzer for models, and fails unless they run and have every operator.
#include <fstream>
#include <iostream>
#include <set>

#include "fuzz/model_parts.hpp"
#include "support/graph_writer.hpp"
#include "weft/linked_operators.hpp"
#include "weft/plan/registry.hpp"

namespace weft::test::proto {
namespace {

/// What only the bytes of a file can say: functions, Constant nodes, sparse and typed tensors.
Bytes model_of_rare_forms() {
  const Bytes borrowed = attribute("alpha", 1, field(21, "slope"));
  const Bytes sparse = field(1, floats("s", {5})) + field(2, tensor("", int64, {1}, number(7, 1)));
  return model(node("F", {"x", "s"}, {"y"}, domain("local") + attribute("slope", 1, real(2, 2))) +
               node("Constant", {}, {"c"}, attribute("value_ints", 7, packed(8, {1, 2}))) +
               node("Reshape", {"t", "c"}, {"z"}) + field(15, sparse + packed(3, {2})) +
               initializer(tensor("t", float32, {2}, real(4, 1) + real(4, 2))) + input(value("x")) +
               output(value("y")) + output(value("z"))) +
         function("F", {"a", "b"}, {"r"},
                  {node_message("Add", {"a", "b"}, {"sum"}),
                   node_message("LeakyRelu", {"sum"}, {"r"}, borrowed)});
}

int write_model_seeds(const std::string& folder) {
  std::vector<Bytes> files = {model_of_rare_forms()};
  std::set<std::string> covered = {"Constant"};
  for (const Graph& graph : example_graphs()) {
    files.push_back(model_of(graph));
    for (const Node& each : graph.nodes) covered.insert(each.op);
  }
  int faults = 0;
  for (std::size_t i = 0; i < files.size(); ++i) {
    const Bytes file = files[i] + variant_field(0);
    const std::string path = folder + '/' + std::to_string(i);
    const bool is_written = (std::ofstream(path, std::ios::binary) << file).flush().good();
    const std::string error = is_written ? exercise_model(as_span(file)) : "it cannot be written";
    if (error.empty()) continue;
    std::cerr << path << ": " << error << '\n';
    ++faults;
  }
  for (const std::string& name : linked_operators().names()) {
    if (name.starts_with("weft.") || covered.contains(name)) continue;
    std::cerr << "No seed has the operator " << name << '\n';
    ++faults;
  }
  return faults == 0 ? 0 : 1;
}

}  // namespace
}  // namespace weft::test::proto

int main(int argc, char** argv) {
  return argc == 2 ? weft::test::proto::write_model_seeds(argv[1]) : 2;
}
