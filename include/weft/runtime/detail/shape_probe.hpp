// Checks one node for GraphBuilder and finds the types and shapes of its outputs, by compiling and
// planning a model of that node alone.
//
// Operators plan concrete shapes only, so each open size is replaced with a stand-in, in the same
// trials as in type_inference.hpp. A size that differs between the trials is reported as open, and
// a node is refused only if every trial fails. Unlike the inference for passes, this goes through
// the whole compiler with the real constants, because the builder promises to throw what loading
// would.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "weft/runtime/detail/compiler.hpp"

namespace weft::detail {

struct ProbedValue {
  struct Trial {
    TensorType type;
    Operand known{};  ///< The value, if it follows from constants and shapes.
  };

  /// A trial is absent once it has failed, or where the shape depends on data.
  std::array<std::optional<Trial>, stand_in_sizes.size()> trials{};

  static ProbedValue of(DataType type, const Shape& shape, const Operand& known = {}) {
    ProbedValue value;
    for (std::size_t i = 0; i < stand_in_sizes.size(); ++i) {
      value.trials[i] = {{type, with_stand_in_sizes(shape, i)}, known};
    }
    return value;
  }

  /// The type, and the sizes on which all successful trials agree.
  [[nodiscard]] ValueInfo info(const std::string& name) const {
    ValueInfo merged{name};
    for (const std::optional<Trial>& trial : trials) {
      if (!trial) continue;
      const auto& [type, shape] = trial->type;
      if (!merged.shape) merged = {name, type, shape};
      if (merged.shape->rank() != shape.rank()) return {name, type};
      for (Index axis = 0; axis < shape.rank(); ++axis) {
        if ((*merged.shape)[axis] != shape[axis]) (*merged.shape)[axis] = open_size;
      }
    }
    return merged;
  }
};

using ProbedValues = std::unordered_map<std::string, ProbedValue>;

/// A program of `node` alone, which reads the constants of `graph` and has the rest as inputs.
inline std::shared_ptr<const CompiledProgram> compile_alone(const Node& node, const Graph& graph,
                                                            const OperatorRegistry& operators) {
  ModelOptions options{.disabled = {"fold_constants", "winograd"},
                       .max_workspace_bytes = INT64_MAX};
  for (const Pass& pass : operators.passes()) options.disabled.push_back(pass.name);
  Graph alone{.nodes = {node}};
  for (const std::string& name : node.outputs) alone.outputs.push_back({name});
  for (const std::string& name : names_from_outside(alone, options.max_nesting)) {
    if (const auto constant = graph.constants.find(name); constant != graph.constants.end()) {
      alone.constants.insert(*constant);
    } else {
      alone.inputs.push_back({name});
    }
  }
  return compile_program(std::move(alone), operators, options);
}

/// Runs one trial of `program` and notes its outputs in `results`. Returns false if the inputs
/// have no such trial.
inline bool run_trial(const CompiledProgram& program, const ProbedValues& values, std::size_t trial,
                      std::vector<ProbedValue>& results) {
  std::vector<TensorType> types;
  std::vector<Operand> known;
  for (const ValueInfo& input : program.inputs) {
    const auto found = values.find(input.name);
    require(found != values.end(), quote(input.name), " is no value of this builder");
    const std::optional<ProbedValue::Trial>& tried = found->second.trials[trial];
    if (!tried) return false;
    types.push_back(tried->type);
    known.push_back(tried->known);
  }
  PlanBuilder builder(program, program.code, std::move(types));
  for (std::size_t i = 0; i < known.size(); ++i) {
    if (known[i]) builder.assume(i, known[i]);
  }
  const Owned<Plan> plan = builder.finish_now();
  for (std::size_t i = 0; i < plan->outputs.size(); ++i) {
    const Operand& result = builder.results()[i];
    results[i].trials[trial] = {plan->outputs[i], result.is_constant() ? result : Operand()};
  }
  return true;
}

/// Throws what loading a model with that node would throw.
inline std::vector<ProbedValue> probe(const Node& node, const Graph& graph,
                                      const ProbedValues& values,
                                      const OperatorRegistry& operators) {
  const auto program = compile_alone(node, graph, operators);
  std::vector<ProbedValue> results(node.outputs.size());
  std::exception_ptr failure;
  bool passed = false;
  for (std::size_t trial = 0; trial < stand_in_sizes.size(); ++trial) {
    try {
      passed |= run_trial(*program, values, trial, results);
    } catch (const Error&) {
      failure = std::current_exception();
    }
  }
  if (failure && !passed) std::rethrow_exception(failure);
  return results;
}

}  // namespace weft::detail
