// What Loop and Scan share: the step that runs a body again and again. The shapes of its results
// are known only when it has run, so the plan pauses for them and then copies the results out of
// the job's memory.
#pragma once

#include <algorithm>
#include <cstring>
#include <memory>
#include <vector>

#include "weft/lowering/control/loop_job.hpp"
#include "weft/lowering/shape/arguments.hpp"

namespace weft::detail {

/// What the body's outputs from `first` on give as scan outputs if there is no iteration. Only
/// their declarations can tell.
inline std::vector<BoundTensor> empty_scans_of(const Graph& body, Index first) {
  std::vector<BoundTensor> scans;
  for (std::size_t i = to_size(first); i < body.outputs.size(); ++i) {
    Shape shape = body.outputs[i].shape.value_or(Shape());
    for (Index& size : shape) size = std::max<Index>(size, 0);
    shape.insert(0, 0);
    scans.push_back({body.outputs[i].type.value_or(DataType::f32), shape});
  }
  return scans;
}

/// An operand as a body takes it: dense, and in float16 if it stands for that. A body is planned
/// from the types of its inputs alone, and must be able to tell float16 from float32.
inline Operand body_input(Planner& planner, const Operand& operand) {
  if (!operand.stands_for_f16()) return dense(planner, operand);
  return converted(planner, operand, DataType::f16, natural_order(operand.rank()));
}

/// Appends the captures of `body` to its inputs.
inline void add_captures(Planner& planner, const CompiledSubgraph& body, const Operands& in,
                         std::vector<Operand>& inputs) {
  for (const Index position : body.captures()) inputs.push_back(body_input(planner, in[position]));
}

/// Where an IterationJob reports its results, with one row for each. See LoopTask.
struct LoopReport {
  Operand descriptions;
  Operand addresses;

  LoopReport(Planner& planner, Index results)
      : descriptions(planner.allocate(DataType::s64, {results, LoopTask::description_length})),
        addresses(planner.allocate(DataType::u8, {results, sizeof(void*)})) {}
};

/// Adds the step that runs `task` on `inputs`, which come from `body_input`. It reports in the rows
/// from `first_row` on.
inline void add_iteration(Planner& planner, LoopTask task, const std::vector<Operand>& inputs,
                          const LoopReport& report, Index first_row = 0) {
  for (const Operand& input : inputs) {
    task.inputs.push_back({input.type(), input.shape(), planner.read<void>(input)});
  }
  const Index rows = task.carried + std::ssize(task.empty_scans);
  task.descriptions = planner.write<Index>(report.descriptions.sliced(0, first_row, rows));
  task.addresses = planner.write<std::byte>(report.addresses.sliced(0, first_row, rows));
  add_runner(planner, "loop", {},
             [task] { return std::unique_ptr<StepRunner>(new IterationJob(task)); });
}

/// Adds the step that copies the result in that row of the report, whose descriptions are `known`.
/// If there was no iteration, a carried result is its `initial` value itself. So the step declares
/// that it reads that, which keeps its slot alive.
inline Operand fetch_loop_result(Planner& planner, const LoopReport& report, const Operand& known,
                                 Index row, const Operand& initial) {
  const Ints description = known.selected(0, row).ints();
  const Shape shape(std::span(description.data() + 2, to_size(description[1])));
  Operand result = planner.allocate(static_cast<DataType>(description[0]), shape);
  planner.read<void>(initial);
  const auto pointer = planner.read<std::byte>(report.addresses.selected(0, row));
  const auto to = planner.write<std::byte>(result);
  planner.add_step(
      "copy", {.items = size_of(result.type(), shape), .bytes = 2}, [=](const Tile& tile) {
        const void* from = nullptr;
        std::memcpy(&from, tile[pointer], sizeof from);
        std::memcpy(tile[to] + tile.begin, static_cast<const std::byte*>(from) + tile.begin,
                    to_size(tile.end - tile.begin));
      });
  return result;
}

}  // namespace weft::detail
