// `weft info`: a model's inputs, outputs, operators, memory and kernels.
#include <iostream>
#include <map>

#include "tools/support/exit_status.hpp"
#include "tools/support/inputs.hpp"
#include "tools/support/loading.hpp"
#include "tools/support/text.hpp"
#include "tools/weft/commands/commands.hpp"
#include "weft/platform/isa.hpp"

namespace tools {
namespace {

using Counts = std::map<std::string, int>;

void print_values(const char* title, const std::vector<weft::ValueInfo>& values) {
  Table table("lll");
  for (const weft::ValueInfo& value : values) {
    table.add({value.name, value.type ? std::string(to_string(*value.type)) : "?",
               value.shape ? to_string(*value.shape) : "any shape"});
  }
  std::cout << title << '\n';
  table.print("  ");
}

void print_counts(const std::string& title, const Counts& counts) {
  Table table("rl");
  for (const auto& [name, count] : counts) table.add({join(count), name});
  std::cout << title << '\n';
  table.print("  ");
}

void count_operators(const weft::Graph& graph, Counts& counts) {
  for (const weft::Node& node : graph.nodes) {
    ++counts[node.op];
    for (const weft::Attribute& attribute : node.attributes) {
      const auto* inner = std::get_if<weft::Subgraph>(&attribute.value);
      if (inner != nullptr) count_operators(**inner, counts);
    }
  }
}

/// Prints nothing if the file has types or opsets that Weft lacks: loading it then lists them.
void print_graph(const std::string& path) {
  try {
    const weft::Graph graph = read_graph(path);
    print_values("Inputs", graph.inputs);
    print_values("Outputs", graph.outputs);
    Counts operators;
    count_operators(graph, operators);
    print_counts("Operators", operators);
  } catch (const weft::Error& error) {
    if (error.kind() != weft::ErrorKind::unsupported) throw;
  }
}

void print_plan(const weft::Model& model, const std::vector<weft::Shape>& shapes) {
  const weft::PlanInfo plan = model.prepare(shapes);
  std::string which = " for";
  for (const weft::Shape& shape : shapes) which += ' ' + to_string(shape);
  if (shapes.empty()) which.clear();
  if (plan.depends_on_data) which += ", up to the first step that depends on the data";

  std::cout << "  workspace  " << memory_size(plan.workspace_bytes) << which << '\n';
  Counts kernels;
  for (const weft::PlanInfo::Step& step : plan.steps) ++kernels[step.kernel];
  print_counts(join("Kernels (", to_string(weft::best_isa()), ")", which), kernels);
}

}  // namespace

int InfoCommand::execute() const {
  print_graph(model);
  const weft::Model loaded = load_model(model, {.disabled = disabled});
  std::cout << "Memory\n  weights    " << memory_size(loaded.constant_bytes()) << '\n';
  try {
    print_plan(loaded, choose_shapes(loaded.inputs(), shapes));
  } catch (const weft::Error& error) {
    // Without --shape the open sizes were set to 1, which a valid model may well refuse.
    if (!shapes.empty() || error.kind() != weft::ErrorKind::invalid) throw;
    std::cout << "The workspace and the kernels depend on the open sizes; set them with --shape.\n";
  }
  return exit_done;
}

}  // namespace tools
