// If. Its condition is known while planning, so a plan holds only the branch that is taken.
#pragma once

#include <memory>

#include "weft/lowering/shape/arguments.hpp"
#include "weft/plan/detail/sequence.hpp"

namespace weft::detail {

inline std::shared_ptr<const CompiledSubgraph> compile_branch(Setup& setup, const char* name) {
  const Graph& graph = *setup.attributes().get<Subgraph>(name);
  require(graph.inputs.empty(), name, " cannot have inputs");
  require(graph.outputs.size() == setup.node().outputs.size(), name, " has ", graph.outputs.size(),
          " outputs, but the node has ", setup.node().outputs.size());
  return compile_subgraph(setup, name);
}

inline Lowering if_op(Setup& setup) {
  const auto then_branch = compile_branch(setup, "then_branch");
  const auto else_branch = compile_branch(setup, "else_branch");
  return [=](Planner& /*planner*/, const Operands& in) -> Lowered {
    require(sequence_layout(in[0]) == nullptr, "the condition cannot be a sequence");
    require(in[0].type() == DataType::boolean, "the condition must be bool, not ", in[0].type());
    return inlined(single_element(in[0], "cond").ints()[0] != 0 ? *then_branch : *else_branch);
  };
}

}  // namespace weft::detail
