// `weft info`: a model's inputs, outputs, operators, memory and kernels.
#include <iostream>
#include <map>

#include "tools/support/decoding.hpp"
#include "tools/support/exit_status.hpp"
#include "tools/support/inputs.hpp"
#include "tools/support/loading.hpp"
#include "tools/support/text.hpp"
#include "tools/weft/commands/commands.hpp"
#include "weft/platform/isa.hpp"

namespace tools {
namespace {

using Counts = std::map<std::string, int>;

/// For example `[batch,3,?,?]`, with the model's own names for open sizes.
std::string named_shape(const weft::ValueInfo& value, const weft::ModelDescription& description) {
  if (!value.shape) return "any shape";
  const auto names = description.axis_names.find(value.name);
  if (names == description.axis_names.end()) return to_string(*value.shape);
  std::string text;
  for (weft::Index axis = 0; const std::string& name : names->second) {
    const weft::Index size = (*value.shape)[axis++];
    text += join(text.empty() ? '[' : ',', size >= 0 ? join(size) : name.empty() ? "?" : name);
  }
  return text + ']';
}

std::string quantization_of(const weft::ValueInfo& value,
                            const weft::ModelDescription& description) {
  const auto found = description.quantization.find(value.name);
  if (found == description.quantization.end()) return {};
  const auto& [scales, zero_points, axis] = found->second;
  if (scales.size() > 1) return join(scales.size(), " scales along axis ", axis);
  return join("scale ", scales.front(), ", zero point ", zero_points.front());
}

void print_signatures(const weft::ModelDescription& description) {
  for (const auto& [key, signature] : description.signatures) {
    Table table("lll");
    for (const auto& [name, tensor] : signature.inputs) table.add({"input", name, tensor});
    for (const auto& [name, tensor] : signature.outputs) table.add({"output", name, tensor});
    std::cout << "Signature " << printable(key) << '\n';
    table.print("  ");
  }
}

void print_values(const char* title, const std::vector<weft::ValueInfo>& values,
                  const weft::ModelDescription& description) {
  Table table("llll");
  for (const weft::ValueInfo& value : values) {
    table.add({value.name, value.type ? std::string(to_string(*value.type)) : "?",
               named_shape(value, description), quantization_of(value, description)});
  }
  std::cout << title << '\n';
  table.print("  ");
}

/// Metadata can be a whole vocabulary, which would bury the rest.
std::string shortened(const std::string& text) {
  constexpr std::size_t longest = 200;
  if (text.find('\0') != std::string::npos) return join("(", text.size(), " bytes of binary data)");
  if (text.size() <= longest) return text;
  return join(text.substr(0, longest), "... (", text.size(), " bytes)");
}

void print_description(const weft::ModelDescription& description) {
  std::string opsets;
  for (const auto& [domain, version] : description.opsets)
    opsets += join(opsets.empty() ? "" : ", ", domain, ' ', version);
  const auto number = [](std::int64_t value) { return value == 0 ? "" : join(value); };
  const std::pair<const char*, std::string> rows[] = {
      {"name", description.name},
      {"version", number(description.version)},
      {"domain", description.domain},
      {"doc", description.doc},
      {"producer", description.producer},
      {"producer version", description.producer_version},
      {"format version", number(description.format_version)},
      {"opsets", opsets}};
  Table table("ll");
  for (const auto& [label, text] : rows) {
    if (!text.empty()) table.add({label, shortened(text)});
  }
  std::cout << "Model\n";
  table.print("  ");
  if (description.metadata.empty()) return;
  Table metadata("ll");
  for (const auto& [key, text] : description.metadata) metadata.add({key, shortened(text)});
  std::cout << "Metadata\n";
  metadata.print("  ");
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
/// Returns whether the model is a decoder.
bool print_graph(const std::string& path) {
  try {
    const weft::Graph graph = read_graph(path);
    print_description(graph.description);
    print_values("Inputs", graph.inputs, graph.description);
    print_values("Outputs", graph.outputs, graph.description);
    print_signatures(graph.description);
    if (!graph.state.empty()) {
      std::cout << "State\n  " << graph.state.size() << " variables, which a stream keeps\n";
    }
    Counts operators;
    count_operators(graph, operators);
    print_counts("Operators", operators);
    return is_decoder(graph);
  } catch (const weft::Error& error) {
    if (error.kind() != weft::ErrorKind::unsupported) throw;
    return false;
  }
}

void print_decoding(const std::string& path, const weft::ModelOptions& options) {
  try {
    const weft::Decoder decoder = make_decoder(read_graph(path), {.model = options});
    std::cout << "Generation\n  vocabulary " << decoder.vocabulary_size() << "\n  weights    "
              << memory_size(decoder.constant_bytes()) << "\n  cache      ";
    if (decoder.has_cache_in_place()) {
      std::cout << "in place, " << memory_size(decoder.cache_bytes() / decoder.capacity())
                << " for each token\n";
    } else {
      std::cout << "copied for each token, since " << decoder.why_cache_is_copied() << '\n';
    }
  } catch (const weft::Error& error) {
    if (error.kind() != weft::ErrorKind::unsupported)
      std::cout << "It cannot generate: " << error.what() << '\n';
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
  if (print_graph(model)) print_decoding(model, options);
  const weft::Model loaded = load_model(model, options);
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
