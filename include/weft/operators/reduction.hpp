// The Reduce operators, global pooling, ArgMax, ArgMin, TopK, CumSum and CumProd.
#pragma once

#include "weft/lowering/reduction/arg_extreme.hpp"
#include "weft/lowering/reduction/reduce_operators.hpp"
#include "weft/lowering/reduction/scan.hpp"
#include "weft/lowering/reduction/top_k.hpp"
#include "weft/plan/registry.hpp"

namespace weft {

/// Adds ReduceSum and its relatives, the global pools, ArgMax, ArgMin, TopK, CumSum and CumProd.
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
    registry.add<FunctionOp>(
        name,
        {.inputs = {1, 2}, .value_inputs = {1}, .attributes = "axes keepdims noop_with_empty_axes"},
        reduce_op, function);
  }
  const OperatorTraits plain{.attributes = ""};
  registry.add<FunctionOp>("GlobalAveragePool", plain, global_pool_op<Reduction::mean>);
  registry.add<FunctionOp>("GlobalMaxPool", plain, global_pool_op<Reduction::max>);
  registry.add<FunctionOp>("GlobalLpPool", {.attributes = "p"}, global_lp_pool_op);
  const OperatorTraits finds{.attributes = "axis keepdims select_last_index"};
  registry.add<FunctionOp>("ArgMax", finds, arg_extreme_op, Reduction::max);
  registry.add<FunctionOp>("ArgMin", finds, arg_extreme_op, Reduction::min);
  registry.add<FunctionOp>("TopK",
                           {.inputs = {1, 2},
                            .outputs = {1, 2},
                            .value_inputs = {1},
                            .note = "Always sorted. NaN counts as the greatest.",
                            .attributes = "axis k largest sorted"},
                           top_k_op);
  const OperatorTraits scans{.inputs = {2}, .value_inputs = {1}, .attributes = "exclusive reverse"};
  registry.add<FunctionOp>("CumSum", scans, cumulative_op, scan_kernel<Binary::add>);
  registry.add<FunctionOp>("CumProd", scans, cumulative_op, scan_kernel<Binary::multiply>);
}

}  // namespace weft
