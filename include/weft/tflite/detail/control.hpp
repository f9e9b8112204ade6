// The operators of TFLite that run subgraphs, and those of resource variables.
//
// A graph has no memory that nodes change. So the translation follows what each variable holds,
// from one operator to the next, and a branch or a loop passes all variables along as further
// values. What they hold at the end becomes the model's state.
#pragma once

#include <string>

#include "weft/tflite/detail/call.hpp"

namespace weft::detail::tflite {

inline Values inputs_from(Call& call, Index first) {
  Values values;
  for (Index i = first; i < call.inputs(); ++i) values.push_back(call.value(i));
  return values;
}

inline void require_results(const Call& call, const Values& results) {
  require(std::ssize(results) == call.outputs(), "it has ", call.outputs(),
          " outputs, but its subgraph has ", results.size());
}

/// The variables that exist where a branch or a loop begins.
class CarriedVariables {
 public:
  explicit CarriedVariables(Translation& translation) : translation_(translation) {
    for (const auto& [name, variable] : translation.variables) {
      translation.source().charge(Index{sizeof(std::string)} + std::ssize(name));
      names_.push_back(name);
    }
  }

  /// Appends what they hold now. Any variable that is newer must not be read from here on.
  void append_to(Wires& wires) const {
    for (const std::string& name : names_) wires.push_back(translation_.variables[name].current);
    if (translation_.variables.size() == names_.size()) return;
    fail_unsupported("a variable that first appears in a branch or a loop is not supported");
  }

  /// Makes them hold the last of `wires`.
  void take_from(const Wires& wires) const {
    for (std::size_t i = wires.size() - names_.size(); const std::string& name : names_)
      translation_.variables[name].current = wires[i++];
  }

  [[nodiscard]] Index count() const noexcept { return std::ssize(names_); }

 private:
  Translation& translation_;
  Strings names_;
};

inline void branch(Call& call, const char* node) {
  const Wire condition = reshaped(call.raw(0), {});
  const Values inputs = inputs_from(call, 1);
  const CarriedVariables variables(call.translation);
  Wires before;
  variables.append_to(before);

  const auto subgraph = [&](int field) {
    variables.take_from(before);
    return call.writer.subgraph([&] {
      const Values results = call.translation.run_subgraph(call.options.integer(field), inputs);
      require_results(call, results);
      Wires wires;
      for (const Value& result : results) wires.push_back(result.in(Layout::file));
      variables.append_to(wires);
      return wires;
    });
  };
  const Wires results =
      call.writer.add(node, {condition}, call.outputs() + variables.count(),
                      {{"then_branch", subgraph(0)}, {"else_branch", subgraph(1)}});
  for (Index i = 0; i < call.outputs(); ++i) call.give_raw(results[to_size(i)], Layout::file, i);
  variables.take_from(results);
}

/// A Loop's body also computes the next condition, so that subgraph is written twice.
inline void loop(Call& call, const char* node) {
  Translation& whole = call.translation;
  GraphWriter& w = call.writer;
  const Index body_index = call.options.integer(1);
  const SubgraphEntry& body = item_at(whole.contents().subgraphs, body_index, "subgraph");
  Values values = inputs_from(call, 0);
  require(body.inputs.size() == values.size() && body.outputs.size() == values.size() &&
              call.outputs() == call.inputs(),
          "it and its body must have as many outputs as inputs");
  const auto condition = [&](const Values& now) {
    const Values results = whole.run_subgraph(call.options.integer(0), now);
    require(results.size() == 1, "its condition has ", results.size(), " outputs");
    return reshaped(results[0].in(Layout::file), {});
  };

  // Weights go through a WHILE as values that never change. The body captures those instead, so
  // that they stay constants.
  std::vector<std::size_t> changing;
  Wires initial = {{}, condition(values)};
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (body.outputs[i] == body.inputs[i] || !values[i].wire) continue;
    changing.push_back(i);
    initial.push_back(values[i].in(Layout::file));
  }
  const CarriedVariables variables(whole);
  variables.append_to(initial);

  const auto take = [&](const Wires& wires, std::size_t first) {
    for (const std::size_t i : changing) values[i] = {wires[first++]};
    variables.take_from(wires);
  };
  const Subgraph graph = w.subgraph([&] {
    Wires before;
    while (before.size() < initial.size()) before.push_back(w.input());
    take(before, 2);
    const Values results = whole.run_subgraph(body_index, values);
    Wires after = {condition(results)};
    for (const std::size_t i : changing) after.push_back(results[i].in(Layout::file));
    variables.append_to(after);
    return after;
  });
  take(w.add(node, initial, std::ssize(initial) - 2, {{"body", graph}}), 0);
  for (Index i = 0; i < call.outputs(); ++i) call.define(i, values[to_size(i)]);
}

/// A composite operator names a subgraph that does the same with ordinary ones.
inline void decompose(Call& call, const char* /*node*/) {
  const Values results =
      call.translation.run_subgraph(call.options.integer(1), inputs_from(call, 0));
  require_results(call, results);
  for (Index i = 0; i < call.outputs(); ++i) call.define(i, results[to_size(i)]);
}

inline void initialize(Call& call, const char* /*node*/) {
  call.translation.run_subgraph(call.options.integer(0), {});
  call.translation.start_variables();
}

inline void make_handle(Call& call, const char* /*node*/) {
  call.define(0, {.resource = cat(call.options.text(0), "/", call.options.text(1))});
}

inline std::string variable_name(Call& call) {
  std::string name = call.value(0).resource;
  require(!name.empty(), "input 0 is not the handle of a variable");
  call.translation.source().charge(std::ssize(name));
  return name;
}

inline void read_variable(Call& call, const char* /*node*/) {
  const std::string name = variable_name(call);
  const auto found = call.translation.variables.find(name);
  require(found != call.translation.variables.end(), "variable ", quote(name),
          " is read before it has a value");
  call.give_raw(found->second.current);
}

inline void assign_variable(Call& call, const char* /*node*/) {
  const Wire value = call.raw(1);
  call.translation.variables[variable_name(call)].current = value;
}

/// The operators whose options are in the schema's second union have no tag to check.
inline constexpr int untagged_options = -1;

inline constexpr Rule control_rules[] = {
    {"ASSIGN_VARIABLE", assign_variable},
    {"CALL_ONCE", initialize, 103, "", "It must give each variable a constant."},
    {"IF", branch, 92, "If"},
    {"READ_VARIABLE", read_variable},
    {"STABLEHLO_COMPOSITE", decompose, untagged_options, "", "Its decomposition is run."},
    {"VAR_HANDLE", make_handle, 111},
    {"WHILE", loop, 93, "Loop"},
};

}  // namespace weft::detail::tflite
