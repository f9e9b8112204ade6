// Turns a ModelProto into a Graph.
//
// There is no generated Protocol Buffers code and no tree of messages in between: each reader walks
// the fields of its message (wire.hpp) and writes straight into the Graph. Constant nodes become
// constants, and calls of model-local functions are inlined. The order of the nodes, their names
// and their meaning are left for the compiler to check.
//
// The file is untrusted. All that takes memory is first charged to the limits in Reading, and the
// depth of recursion is bounded. An invalid file throws at once, whereas unsupported features are
// collected, so that one error can list them all.
#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "weft/graph/graph.hpp"
#include "weft/onnx/detail/attribute_message.hpp"
#include "weft/onnx/detail/declarations.hpp"
#include "weft/onnx/detail/odd_constants.hpp"
#include "weft/onnx/detail/reading.hpp"
#include "weft/onnx/detail/tensor_message.hpp"

namespace weft::detail::onnx {

/// Domain, name and overload.
using FunctionId = std::tuple<std::string_view, std::string_view, std::string_view>;

/// A FunctionProto. Its nodes and default attributes stay messages, to be read at each call.
struct Function {
  FunctionId id;
  std::vector<std::string_view> inputs;
  std::vector<std::string_view> outputs;
  std::vector<std::string_view> nodes;
  std::vector<std::string_view> default_attributes;
  Opsets opsets;
  Index bytes = 0;
  bool is_being_inlined = false;
};

inline Function read_function(std::string_view message) {
  Function function;
  function.bytes = std::ssize(message);
  auto& [domain, name, overload] = function.id;
  for (Fields field(message); field.next();) {
    switch (field.number<FunctionField>()) {
      case FunctionField::name: name = field.bytes(); break;
      case FunctionField::domain: domain = plain_domain(field.bytes()); break;
      case FunctionField::overload: overload = field.bytes(); break;
      case FunctionField::input: function.inputs.push_back(field.bytes()); break;
      case FunctionField::output: function.outputs.push_back(field.bytes()); break;
      case FunctionField::node: function.nodes.push_back(field.bytes()); break;
      case FunctionField::opset_import: function.opsets.add(field.bytes()); break;
      case FunctionField::default_attribute:
        function.default_attributes.push_back(field.bytes());
        break;
    }
  }
  return function;
}

/// The surroundings of a node: the model itself, or one call of a function.
struct Scope {
  const Opsets* opsets;
  std::string prefix{};  ///< Keeps a call's own values apart. Empty outside functions.
  std::unordered_map<std::string_view, std::string> arguments{};
  Attributes attributes{};

  /// The name in the graph of what is called `name` here.
  [[nodiscard]] std::string resolve(std::string_view name) const {
    if (prefix.empty() || name.empty()) return std::string(name);
    const auto argument = arguments.find(name);
    return argument != arguments.end() ? argument->second : cat(prefix, name);
  }
};

/// The graph is complete only if `unsupported` is empty.
struct ReadModel {
  Graph graph;
  UnsupportedList unsupported;
};

class ModelReader {
 public:
  ModelReader(MessageSource source, const OnnxOptions& options)
      : reading_(std::move(source), options) {}

  ReadModel read() && {
    Encoded graph;
    for (Fields field(reading_.source().bytes()); field.next();) {
      switch (field.number<ModelField>()) {
        case ModelField::ir_version: ir_version_ = field.integer(); break;
        case ModelField::graph: graph.append(field.bytes()); break;
        case ModelField::opset_import: opsets_.add(field.bytes()); break;
        case ModelField::function: define_function(field.bytes()); break;
        default: break;
      }
    }
    require(!graph.empty(), "there is no graph: the file is cut off, or is no ONNX model");

    ReadModel model{.graph = read_graph(graph, Scope{.opsets = &opsets_}, 0), .unsupported = {}};
    model.graph.description.name = bytes_of(graph, GraphField::name);
    describe_model(reading_.source().bytes(), opsets_, reading_, model.graph.description);
    if (newest_used_ > newest_opset) {
      reading_.note_unsupported({"the model", "models", cat("opset ", newest_used_, " is too new"),
                                 cat("export it with opset ", newest_opset, " or an earlier one")});
    }
    model.unsupported = reading_.take_unsupported();
    return model;
  }

 private:
  /// `depth` counts the graphs and function calls around one that is about to be entered. Returns
  /// the depth inside it.
  [[nodiscard]] Index enter(Index depth) const {
    Reading::check_limit(depth, reading_.options().max_nesting, "levels of subgraphs and functions",
                         "max_nesting");
    return depth + 1;
  }

  void define_function(std::string_view message) {
    reading_.count_bytes(Index{sizeof(Function)} + std::ssize(message));
    const Function function = read_function(message);
    require(functions_.emplace(function.id, function).second, "function ",
            quote(std::get<1>(function.id)), " is defined twice");
  }

  std::string resolve(std::string_view name, const Scope& scope) {
    std::string resolved = scope.resolve(name);
    reading_.count_bytes(Index{sizeof(std::string)} + std::ssize(resolved));
    return resolved;
  }

  Graph read_graph(const Encoded& message, const Scope& scope, Index depth) {
    const bool is_model = depth == 0;
    depth = enter(depth);
    Graph graph;
    for (Fields field(message); field.next();) {
      const auto number = field.number<GraphField>();
      if (number == GraphField::initializer) {
        add_initializer(TensorMessage(field.bytes()), scope, graph);
      } else if (number == GraphField::sparse_initializer) {
        add_initializer(SparseTensorMessage(field.bytes()), scope, graph);
      }
    }
    for (Fields field(message); field.next();) {
      const bool is_input = field.number<GraphField>() == GraphField::input;
      if (!is_input && field.number<GraphField>() != GraphField::output) continue;
      const std::string name = resolve(bytes_of(field.bytes(), ValueInfoField::name), scope);
      if (is_input && (graph.constants.contains(name) || odd_.is_unreadable(name))) continue;
      auto [info, axes] = read_declaration(field.bytes(), is_input ? "input" : "output", reading_);
      const bool has_names = axes != Strings(axes.size());
      if (is_model && has_names) graph.description.axis_names[name] = std::move(axes);
      info.name = name;
      (is_input ? graph.inputs : graph.outputs).push_back(std::move(info));
    }
    for (Fields field(message); field.next(GraphField::node);) {
      add_node(field.bytes(), scope, depth, graph);
    }
    for (const ValueInfo& output : graph.outputs) {
      reading_.within(
          "outputs", [&] { return cat("output ", quote(output.name)); },
          [&] { odd_.check_output(output.name); });
    }
    return graph;
  }

  static void define_constant(const std::string& name, const Tensor& value, Graph& graph) {
    const bool is_new = graph.constants.try_emplace(name, value).second;
    if (!is_new) fail_invalid("value ", quote(name), " is defined twice");
  }

  void read_constant(const std::string& name, const TensorMessage& message, Graph& graph) {
    if (auto value = odd_.read(name, message, reading_)) define_constant(name, *value, graph);
  }

  void read_constant(const std::string& name, const SparseTensorMessage& message, Graph& graph) {
    define_constant(name, message.read(reading_), graph);
  }

  template <class TensorKind>
  void add_initializer(const TensorKind& message, const Scope& scope, Graph& graph) {
    reading_.within(
        "weights", [&] { return cat("weight ", quote(message.name())); },
        [&] { read_constant(resolve(message.name(), scope), message, graph); });
  }

  /// A tensor that a Constant node holds itself may have the same types as an initializer.
  void add_constant_node(Node& node, const std::vector<std::string_view>& attributes,
                         const Scope& scope, Index depth, Graph& graph) {
    require(node.outputs.size() == 1, "it must have one output");
    if (attributes.size() == 1) {
      const AttributeMessage only(attributes.front());
      if (only.name() == "value" && only.is_tensor() && only.reference().empty()) {
        return read_constant(node.outputs[0], TensorMessage(only.nested()), graph);
      }
    }
    set_attributes(attributes, scope, depth, node.attributes);
    define_constant(node.outputs[0], value_of_constant(node.attributes), graph);
  }

  /// Names that begin with "weft." are for the nodes that passes make. Their operators trust their
  /// attributes, so a file may not use them.
  static void refuse_internal(std::string_view name) {
    if (name.starts_with("weft.")) fail_invalid("the name ", quote(name), " is reserved");
  }

  void add_node(std::string_view message, const Scope& scope, Index depth, Graph& graph) {
    reading_.count_node();
    Node node;
    FunctionId id;
    auto& [domain, op, overload] = id;
    std::vector<std::string_view> attributes;
    for (Fields field(message); field.next();) {
      switch (field.number<NodeField>()) {
        case NodeField::input: node.inputs.push_back(resolve(field.bytes(), scope)); break;
        case NodeField::output: node.outputs.push_back(resolve(field.bytes(), scope)); break;
        case NodeField::name: node.name = resolve(field.bytes(), scope); break;
        case NodeField::op_type: op = field.bytes(); break;
        case NodeField::attribute: attributes.push_back(field.bytes()); break;
        case NodeField::domain: domain = plain_domain(field.bytes()); break;
        case NodeField::overload: overload = field.bytes(); break;
      }
    }
    node.op = domain.empty() ? std::string(op) : cat(domain, ".", op);
    node.opset = opset_of(domain, scope);

    const auto function = functions_.find(id);
    const bool is_call = function != functions_.end();
    const bool is_constant = !is_call && node.op == "Constant";
    const auto read_meaning = [&] {
      if (is_constant) return add_constant_node(node, attributes, scope, depth, graph);
      if (!is_call) refuse_internal(node.op);
      set_attributes(attributes, scope, depth, node.attributes);
      if (is_call) return inline_call(function->second, node, depth, graph);
      refuse_outdated(node);
      refuse_misplaced_arguments(node);
      odd_.check_reader(node);
    };
    reading_.within(
        cat(printable(node.op), " nodes"), [&] { return to_string(node); }, read_meaning);
    if (!is_call && !is_constant) graph.nodes.push_back(std::move(node));
  }

  int opset_of(std::string_view domain, const Scope& scope) {
    int version = scope.opsets->version_of(domain);
    if (version == 0) version = opsets_.version_of(domain);
    if (domain.empty()) {
      constexpr Index first_ir_with_opsets = 3;
      require(version > 0 || ir_version_ < first_ir_with_opsets,
              "the model imports no ONNX opset: the file may be cut off");
      newest_used_ = std::max(newest_used_, version);
    }
    return std::max(version, 1);
  }

  void set_attributes(const std::vector<std::string_view>& messages, const Scope& scope,
                      Index depth, Attributes& attributes) {
    Reading::check_limit(std::ssize(messages), reading_.options().max_attributes,
                         "attributes on a node", "max_attributes");
    for (const std::string_view message : messages) {
      const AttributeMessage attribute(message);
      refuse_internal(attribute.name());
      const auto set = [&](Attribute::Value value) {
        if (attributes.contains(attribute.name())) {
          fail_invalid("attribute ", quote(attribute.name()), " is given twice");
        }
        reading_.count_bytes(copy_size(value));
        attributes.set(attribute.name(), std::move(value));
      };
      if (!attribute.reference().empty()) {
        if (scope.prefix.empty()) {
          fail_invalid("attribute ", quote(attribute.name()),
                       " refers to another outside a function");
        }
        const auto given =
            std::ranges::find(scope.attributes, attribute.reference(), &Attribute::name);
        if (given == scope.attributes.end()) continue;
        if (const auto* graph = std::get_if<Subgraph>(&given->value)) {
          reading_.count_again(subgraph_sizes_.at(graph->get()));
        }
        set(given->value);
      } else if (attribute.is_graph()) {
        const Reading::Counts before = reading_.counts();
        const auto graph =
            std::make_shared<const Graph>(read_graph(attribute.nested(), scope, depth));
        subgraph_sizes_[graph.get()] = {reading_.counts().nodes - before.nodes,
                                        reading_.counts().bytes - before.bytes};
        set(graph);
      } else {
        set(attribute.read(reading_));
      }
    }
  }

  /// Adds the nodes of `function` to `graph`, with its inputs, outputs and attributes bound to
  /// those of `call`.
  void inline_call(Function& function, const Node& call, Index depth, Graph& graph) {
    require(!function.is_being_inlined, "the function calls itself");
    require(call.inputs.size() <= function.inputs.size() &&
                call.outputs.size() <= function.outputs.size(),
            "the function has only ", function.inputs.size(), " inputs and ",
            function.outputs.size(), " outputs");
    depth = enter(depth);
    reading_.count_bytes(function.bytes);

    Scope scope{.opsets = &function.opsets,
                .prefix = cat(std::get<1>(function.id), "#", ++calls_, "/")};
    for (std::size_t i = 0; i < function.inputs.size(); ++i) {
      scope.arguments[function.inputs[i]] = i < call.inputs.size() ? call.inputs[i] : "";
    }
    for (std::size_t i = 0; i < call.outputs.size(); ++i) {
      if (call.outputs[i].empty()) continue;
      const auto [known, is_new] = scope.arguments.emplace(function.outputs[i], call.outputs[i]);
      if (is_new) continue;
      // The function hands back one of its inputs, or one value twice.
      reading_.count_node();
      graph.nodes.push_back({.op = "Identity",
                             .inputs = {resolve(known->first, scope)},
                             .outputs = {call.outputs[i]}});
    }
    Attributes attributes;
    set_attributes(function.default_attributes, scope, depth, attributes);
    for (const Attribute& given : call.attributes) attributes.set(given.name, given.value);
    scope.attributes = std::move(attributes);

    function.is_being_inlined = true;
    for (const std::string_view node : function.nodes) add_node(node, scope, depth, graph);
    function.is_being_inlined = false;
  }

  Reading reading_;
  Index ir_version_ = 0;
  Opsets opsets_;
  OddConstants odd_;
  std::map<FunctionId, Function> functions_;
  /// What each subgraph was charged. One that is passed to a function is compiled once for each
  /// use, so it is charged again for each.
  std::map<const Graph*, Reading::Counts> subgraph_sizes_;
  int newest_used_ = 0;
  Index calls_ = 0;
};

}  // namespace weft::detail::onnx
