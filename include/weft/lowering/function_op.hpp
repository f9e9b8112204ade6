// How most of the built-in operators are written. Those with much state are classes instead.
//
// Such an operator is a function that reads the node once, when the model is loaded, and returns a
// lambda that does what `plan` does in plan/operator.hpp:
//
//     inline Lowering transpose_op(const Setup& setup) {
//       const Shape axes(setup.attributes().get<Ints>("perm"));
//       return [=](Planner&, const Operands& in) -> Lowered { return in[0].transposed(axes); };
//     }
//     registry.add<FunctionOp>("Transpose", {}, transpose_op);
//
// The lambda outlives the Setup and the node. So it captures by value, which also copies whatever a
// local reference refers to, and it never uses `setup`.
#pragma once

#include <functional>

#include "weft/plan/operator.hpp"

namespace weft::detail {

using Lowering = std::function<Lowered(Planner&, const Operands&)>;

struct FunctionOp {
  template <class Function, class... Arguments>
  FunctionOp(Setup& setup, Function function, const Arguments&... arguments)
      : plan(function(setup, arguments...)) {}

  /// An operator that reads nothing from its node is just the function that plans it.
  FunctionOp(Setup& /*setup*/, Lowered (*function)(Planner&, const Operands&)) : plan(function) {}

  Lowering plan;
};

}  // namespace weft::detail
