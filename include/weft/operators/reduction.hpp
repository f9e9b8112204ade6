// The Reduce operators, global pooling, ArgMax, ArgMin, TopK and CumSum.
#pragma once

#include "weft/lowering/reduction/arg_extreme.hpp"
#include "weft/lowering/reduction/reduce_operators.hpp"
#include "weft/lowering/reduction/scan.hpp"
#include "weft/lowering/reduction/top_k.hpp"
#include "weft/plan/registry.hpp"

namespace weft {

/// Adds ReduceSum and its relatives, the global pools, ArgMax, ArgMin, TopK and CumSum.
inline void add_reduction_operators(OperatorRegistry& registry) {
  using namespace detail;
  using namespace detail::formula;
  static constexpr std::pair<const char*, ReduceFormula> reductions[] = {
      {"ReduceSum", reduced<Reduction::sum>},
      {"ReduceMean", reduced<Reduction::mean>},
      {"ReduceMax", reduced<Reduction::max>},
      {"ReduceMin", reduced<Reduction::min>},
      {"ReduceProd", reduced<Reduction::product>},
      {"ReduceL1", reduced<Reduction::sum_abs>},
      {"ReduceSumSquare", reduced<Reduction::sum_square>},
      {"ReduceL2", in_floats<l2_norm>},
      {"ReduceLogSum", in_floats<log_sum>},
      {"ReduceLogSumExp", in_floats<log_sum_exp>},
  };
  for (const auto& [name, function] : reductions) {
    registry.add<FunctionOp>(name, {.inputs = {1, 2}, .value_inputs = {1}}, reduce_op, function);
  }
  registry.add<FunctionOp>("GlobalAveragePool", {}, global_pool_op<Reduction::mean>);
  registry.add<FunctionOp>("GlobalMaxPool", {}, global_pool_op<Reduction::max>);
  registry.add<FunctionOp>("ArgMax", {}, arg_extreme_op, Reduction::max);
  registry.add<FunctionOp>("ArgMin", {}, arg_extreme_op, Reduction::min);
  const char* const note = "Always sorted. NaN counts as the greatest.";
  registry.add<FunctionOp>(
      "TopK", {.inputs = {1, 2}, .outputs = {1, 2}, .value_inputs = {1}, .note = note}, top_k_op);
  registry.add<FunctionOp>("CumSum", {.inputs = {2}, .value_inputs = {1}}, cum_sum_op);
}

}  // namespace weft
