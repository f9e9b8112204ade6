// Translates a TFLite file into a Graph of ONNX operators, so that it runs on the same passes and
// kernels as any other model.
//
// contents.hpp verifies and decodes the file. This then goes through the operators of one subgraph
// in order, and calls the rule of each (rules.hpp) with a Call (call.hpp), through which the rule
// writes nodes (writer.hpp). A subgraph that an operator calls is translated in the same way, once
// for each call.
//
// What Weft lacks does not stop the translation. It is noted, so that one error names all of it.
#pragma once

#include <set>
#include <string>
#include <unordered_map>
#include <utility>

#include "weft/core/detail/unsupported.hpp"
#include "weft/tflite/detail/rules.hpp"

namespace weft::detail::tflite {

// NOLINTBEGIN(misc-no-recursion): subgraphs nest no deeper than `max_nesting`.

class Reader final : public Translation {
 public:
  Reader(std::span<const std::byte> file, const TfliteOptions& options)
      : options_(options),
        source_(file, options),
        contents_(source_),
        entry_(choose_entry()),
        writer_(source_, options.max_nodes, unused_prefix()) {}

  Graph read() && {
    const SubgraphEntry& main = contents_.subgraphs[to_size(entry_.subgraph)];
    Graph& graph = writer_.graph;
    describe(graph.description);
    Values inputs(main.inputs.size());
    for (const auto& [name, index] : entry_.inputs) {
      const auto position = to_size(std::ranges::find(main.inputs, index) - main.inputs.begin());
      require(position < inputs.size(), "input ", quote(name), " is not an input of its subgraph");
      inputs[position] = {writer_.input(declare(name, main.tensors[to_size(index)], true))};
    }
    // A branch or a loop has to know all variables, even those that only it uses.
    for (const SubgraphEntry& subgraph : contents_.subgraphs) {
      for (const TensorEntry& tensor : subgraph.tensors) {
        if (tensor.is_variable && tensor.lack.empty()) start_variable_tensor(tensor);
      }
    }

    Ints wanted;
    for (const auto& [name, index] : entry_.outputs) wanted.push_back(index);
    const Values results = translate(entry_.subgraph, inputs, wanted);
    writer_.label = "outputs";
    for (std::size_t i = 0; i < results.size(); ++i) {
      graph.outputs.push_back(
          declare(entry_.outputs[i].first, main.tensors[to_size(wanted[i])], false));
      writer_.add("Identity", {results[i].in(Layout::file)},
                  Wires{writer_.declare(graph.outputs.back().name)});
    }
    unsupported_.refuse();

    for (const auto& [name, variable] : variables) {
      if (!variable.at_start) continue;
      const std::string& first = writer_.name_of(variable.at_start);
      if (variable.current == variable.at_start) {
        graph.constants.emplace(first, variable.initial);
      } else {
        graph.state.push_back({first, writer_.name_of(variable.current), variable.initial});
      }
    }
    return std::move(graph);
  }

  Values run_subgraph(Index index, const Values& inputs) override {
    return translate(index, inputs, item_at(contents_.subgraphs, index, "subgraph").outputs);
  }

  Value initial_value(const TensorEntry& tensor) override {
    if (tensor.is_variable) return {variables.at(variable_tensors_.at(&tensor)).current};
    const bool is_constant =
        !tensor.data.empty() || tensor.sparsity || tensor.shape.elements() == 0;
    require(is_constant, "tensor ", quote(tensor.name),
            " has no data, and no earlier operator writes it; the operators are out of order or "
            "form a cycle");
    Wire& known = constants_[&tensor];
    try {
      if (!known) known = writer_.constant(read_constant(tensor, source_));
    } catch (const Error& error) {
      throw error.within(cat("tensor ", quote(tensor.name)));
    }
    return {known};
  }

  void start_variables() override {
    for (auto& [name, variable] : variables) {
      source_.charge(1);
      if (variable.at_start) continue;
      const Tensor* value = writer_.value_of(variable.current);
      if (value == nullptr) fail_unsupported("an initial value that is computed is not supported");
      variable.initial = *value;
      variable.current = variable.at_start = writer_.declare();
    }
  }

  void assign(const TensorEntry& tensor, Wire value) override {
    require(tensor.is_variable, "tensor ", quote(tensor.name), " must be a variable");
    variables.at(variable_tensors_.at(&tensor)).current = value;
  }

  [[nodiscard]] const Contents& contents() const noexcept override { return contents_; }
  GraphWriter& writer() noexcept override { return writer_; }
  Source& source() noexcept override { return source_; }

 private:
  /// The subgraph to read, and the names of its inputs and outputs.
  [[nodiscard]] SignatureEntry choose_entry() {
    if (!options_.signature.empty()) {
      std::string keys;
      for (const SignatureEntry& signature : contents_.signatures) {
        if (signature.key == options_.signature) return signature;
        keys += cat(keys.empty() ? "" : ", ", quote(signature.key));
      }
      fail_invalid("there is no signature ", quote(options_.signature), "; the file has ",
                   keys.empty() ? "none" : keys);
    }
    const SubgraphEntry& main = contents_.subgraphs.front();
    const auto with_names = [&](const Ints& indices) {
      SignatureEntry::Names names;
      for (const Index index : indices) {
        const std::string& name = main.tensors[to_size(index)].name;
        source_.charge(Index{sizeof(ValueInfo)} + 2 * std::ssize(name));
        names.emplace_back(name, index);
      }
      return names;
    };
    return {{}, 0, with_names(main.inputs), with_names(main.outputs)};
  }

  /// One that no input or output begins with. No name in the graph can then be in use twice.
  [[nodiscard]] std::string unused_prefix() const {
    std::size_t longest = 0;
    for (const SignatureEntry::Names* names : {&entry_.inputs, &entry_.outputs}) {
      for (const auto& [name, index] : *names)
        longest = std::max(longest, std::min(name.find_first_not_of('%'), name.size()));
    }
    std::string prefix(longest + 1, '%');
    return prefix;
  }

  void describe(ModelDescription& description) const {
    description = contents_.description;
    description.name = contents_.subgraphs[to_size(entry_.subgraph)].name;
    for (const SignatureEntry& signature : contents_.signatures) {
      const std::vector<TensorEntry>& tensors =
          contents_.subgraphs[to_size(signature.subgraph)].tensors;
      Signature& listed = description.signatures[signature.key];
      for (const auto& [name, index] : signature.inputs)
        listed.inputs[name] = tensors[to_size(index)].name;
      for (const auto& [name, index] : signature.outputs)
        listed.outputs[name] = tensors[to_size(index)].name;
    }
  }

  /// An input or an output. TFLite does not need names, so one may be empty or be used twice.
  ValueInfo declare(const std::string& given, const TensorEntry& tensor, bool is_input) {
    std::string name = given;
    while (name.empty() || !names_.insert(name).second)
      name = cat(given.empty() ? is_input ? "input" : "output" : given, "_", renamed_++);
    if (!tensor.lack.empty() || tensor.is(SpecialType::complex64)) {
      const std::string lack = tensor.lack.empty() ? "complex numbers are" : tensor.lack;
      unsupported_.add({cat(is_input ? "input " : "output ", quote(name)),
                        is_input ? "inputs" : "outputs",
                        lack + " not supported",
                        {}});
      return {name};
    }
    source_.charge(Index{sizeof(float) + sizeof(Index)} * std::ssize(tensor.quantization.scales));
    if (tensor.is_quantized()) writer_.graph.description.quantization[name] = tensor.quantization;
    // An output without axes may only be one whose shape the converter did not know.
    const bool has_shape = is_input || tensor.shape.rank() > 0;
    return {name, tensor.type(), has_shape ? std::optional(tensor.open_shape) : std::nullopt};
  }

  /// It starts as the code for 0.
  void start_variable_tensor(const TensorEntry& tensor) {
    source_.charge(size_of(tensor.type(), tensor.shape));
    const Index zero = tensor.is_quantized() ? tensor.quantization.zero_points.front() : 0;
    const Wire start = writer_.declare();
    // The name of a resource variable has a slash, so these differ from all of those.
    const std::string& name = variable_tensors_[&tensor] = std::to_string(start.number);
    variables[name] = {start, start, integer_tensor(tensor.type(), tensor.shape, {zero})};
  }

  Values translate(Index index, const Values& inputs, const Ints& wanted) {
    const SubgraphEntry& subgraph = contents_.subgraphs[to_size(index)];
    require(std::ranges::find(callers_, index) == callers_.end(), "subgraph ", index,
            " calls itself");
    if (std::ssize(callers_) > options_.max_nesting) {
      fail(ErrorKind::limit, "the model nests more than ", options_.max_nesting,
           " subgraphs; TfliteOptions::max_nesting sets this limit");
    }
    require(inputs.size() == subgraph.inputs.size(), "subgraph ", index, " has ",
            subgraph.inputs.size(), " inputs, but is given ", inputs.size());
    source_.charge(Index{sizeof(Value)} * (1 + std::ssize(subgraph.tensors) + std::ssize(wanted)));
    Values values(subgraph.tensors.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) values[to_size(subgraph.inputs[i])] = inputs[i];

    const std::string outer_label = writer_.label;
    callers_.push_back(index);
    for (std::size_t i = 0; i < subgraph.operators.size(); ++i) {
      const std::string number = index == 0 ? cat(i) : cat(i, " of subgraph ", index);
      translate_operator(subgraph, subgraph.operators[i], number, values);
    }
    callers_.pop_back();
    writer_.label = outer_label;

    Values results;
    for (const Index tensor : wanted) {
      const Value& value = values[to_size(tensor)];
      const TensorEntry& entry = subgraph.tensors[to_size(tensor)];
      const bool is_written = value.is_defined() && (!entry.is_variable || !entry.lack.empty());
      results.push_back(is_written || !entry.lack.empty() ? value : initial_value(entry));
      if (!results.back().is_defined()) results.back() = {writer_.declare()};
    }
    return results;
  }

  void translate_operator(const SubgraphEntry& subgraph, const OperatorCall& entry,
                          const std::string& number, Values& values) {
    const std::string name = name_of(*entry.kind);
    const std::string subject = cat("operator ", number, " (", name, ")");
    writer_.label = cat(name, " ", number);
    source_.charge(Index{sizeof(Value)} *
                   (1 + std::ssize(entry.inputs) + std::ssize(entry.outputs)));
    Call call(*this, subgraph, entry, values);
    const Rule* rule = rule_named(name);
    try {
      if (rule == nullptr) fail_unsupported("Weft lacks this operator");
      check_tensors(call, *rule);
      const bool has_options =
          rule->options_type == untagged_options ||
          (rule->options_type != 0 && rule->options_type == entry.options_type);
      if (!has_options) call.options = {};
      rule->translate(call, rule->node);
      for (const Index output : entry.outputs) {
        require(values[to_size(output)].is_defined(), "it has too many outputs");
      }
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::unsupported) throw error.within(subject);
      const char* const advice = name.starts_with("Flex")
                                     ? "convert the model without SELECT_TF_OPS"
                                     : "see docs/tflite-operators.md for what it has";
      unsupported_.add({subject, cat(name, " operators"), error.what(), advice});
      for (const Index output : entry.outputs) values[to_size(output)] = {writer_.declare()};
    }
  }

  void check_tensors(const Call& call, const Rule& rule) {
    constexpr std::array<std::string_view, 6> with_complex = {"COMPLEX_ABS", "IMAG",   "REAL",
                                                              "RESHAPE",     "RFFT2D", "SQUEEZE"};
    const auto check = [&](const TensorEntry& tensor) {
      source_.charge(Index{sizeof(float) + sizeof(Index)} * std::ssize(tensor.quantization.scales));
      if (!tensor.lack.empty()) fail_unsupported(tensor.lack, " not supported");
      if (tensor.is(SpecialType::complex64) && std::ranges::count(with_complex, rule.name) == 0) {
        fail_unsupported("complex numbers are not supported here");
      }
    };
    for (Index i = 0; i < call.inputs(); ++i) {
      if (call.has(i)) check(call.input(i));
    }
    for (Index i = 0; i < call.outputs(); ++i) check(call.output(i));
  }

  const TfliteOptions& options_;
  Source source_;
  Contents contents_;
  SignatureEntry entry_;
  GraphWriter writer_;
  UnsupportedList unsupported_;

  std::unordered_map<const TensorEntry*, Wire> constants_;
  std::unordered_map<const TensorEntry*, std::string> variable_tensors_;  ///< To their variables.
  std::set<std::string> names_;  ///< Of the inputs and outputs.
  Index renamed_ = 0;
  Ints callers_;  ///< The subgraphs that are being translated, outermost first.
};

// NOLINTEND(misc-no-recursion)

}  // namespace weft::detail::tflite
