// If. Its condition is known while planning, so a plan holds only the branch that is taken.
#pragma once

#include <memory>

#include "weft/lowering/shape/arguments.hpp"

namespace weft::detail {

class IfOp {
 public:
  explicit IfOp(Setup& setup)
      : then_(branch(setup, "then_branch")), else_(branch(setup, "else_branch")) {}

  Lowered plan(Planner& /*planner*/, const Operands& in) const {
    require(in[0].type() == DataType::boolean, "the condition must be bool, not ", in[0].type());
    return inlined(single_element(in[0], "cond").ints()[0] != 0 ? *then_ : *else_);
  }

 private:
  static std::shared_ptr<const CompiledSubgraph> branch(Setup& setup, const char* name) {
    const Graph& graph = *setup.attributes().get<Subgraph>(name);
    require(graph.inputs.empty(), name, " cannot have inputs");
    require(graph.outputs.size() == setup.node().outputs.size(), name, " has ",
            graph.outputs.size(), " outputs, but the node has ", setup.node().outputs.size());
    return compile_subgraph(setup, name);
  }

  std::shared_ptr<const CompiledSubgraph> then_;
  std::shared_ptr<const CompiledSubgraph> else_;
};

}  // namespace weft::detail
