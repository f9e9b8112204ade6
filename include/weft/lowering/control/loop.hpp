// Loop, which runs its body until a trip count is reached or a condition is false.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "weft/lowering/control/iteration.hpp"

namespace weft::detail {

inline Lowering loop_op(Setup& setup) {
  const Graph& body = *setup.attributes().get<Subgraph>("body");
  const Index carried = std::max<Index>(std::ssize(setup.node().inputs) - 2, 0);
  require(std::ssize(body.inputs) == 2 + carried, "the body has ", body.inputs.size(),
          " inputs, but needs ", 2 + carried);
  const Index needed = 1 + std::max<Index>(carried, std::ssize(setup.node().outputs));
  require(std::ssize(body.outputs) >= needed, "the body has ", body.outputs.size(),
          " outputs, but needs ", needed);
  for (Index i = 2; i < 2 + carried; ++i)
    require(setup.has_input(i), "input ", i, " cannot be left out");
  const LoopTask loop{compile_subgraph(setup, "body"), carried, empty_scans_of(body, 1 + carried)};
  // The Operands cannot tell these, because captures take the first two positions in a node with
  // fewer inputs.
  const bool has_trip_count = setup.has_input(0);
  const bool has_condition = setup.has_input(1);
  return [=](Planner& planner, const Operands& in) -> Lowered {
    std::vector<Operand> inputs;
    for (Index i = 0; i < carried; ++i) inputs.push_back(body_input(planner, in[2 + i]));
    add_captures(planner, *loop.body, in, inputs);
    const LoopReport report(planner, carried + std::ssize(loop.empty_scans));
    LoopTask task = loop;
    if (has_trip_count) task.trip_count = planner.read<Index>(single_element(in[0], "M"));
    if (has_condition) task.condition = planner.read<bool>(single_element(in[1], "cond"));
    add_iteration(planner, std::move(task), inputs, report);

    inputs.resize(to_size(carried));
    const Operands initial(std::move(inputs));
    return Lowered::when_known(report.descriptions, [=](Planner& later, const Operand& known) {
      std::vector<Operand> outputs;
      for (Index i = 0; i < known.shape()[0]; ++i) {
        outputs.push_back(fetch_loop_result(later, report, known, i, initial[i]));
      }
      return Lowered(std::move(outputs));
    });
  };
}

}  // namespace weft::detail
