// Loop. The shapes of its results are known only when it has run, so the plan pauses for them and
// then copies the results out of the job's memory.
#pragma once

#include <algorithm>
#include <cstring>
#include <memory>
#include <vector>

#include "weft/lowering/control/loop_job.hpp"
#include "weft/lowering/shape/arguments.hpp"

namespace weft::detail {

/// Adds the step that copies one result from the address that the job has written down.
inline Operand fetch_loop_result(Planner& planner, const Ints& description,
                                 const Operand& address) {
  const Shape shape(std::span(description.data() + 2, to_size(description[1])));
  Operand result = planner.allocate(static_cast<DataType>(description[0]), shape);
  const auto pointer = planner.read<std::byte>(address);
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
  std::vector<BoundTensor> empty_scans;
  for (std::size_t i = to_size(1 + carried); i < body.outputs.size(); ++i) {
    const DataType type = body.outputs[i].type.value_or(DataType::f32);
    Shape shape = body.outputs[i].shape.value_or(Shape());
    for (Index& size : shape) size = std::max<Index>(size, 0);
    shape.insert(0, 0);
    empty_scans.push_back({type == DataType::f16 ? DataType::f32 : type, shape});
  }
  const auto compiled = compile_subgraph(setup, "body");
  // The Operands cannot tell these, because captures take the first two positions in a node with
  // fewer inputs.
  const bool has_trip_count = setup.has_input(0);
  const bool has_condition = setup.has_input(1);
  return [=](Planner& planner, const Operands& in) -> Lowered {
    std::vector<Operand> inputs;
    for (Index i = 0; i < carried; ++i) inputs.push_back(dense(planner, in[2 + i]));
    for (const Index position : compiled->captures())
      inputs.push_back(dense(planner, in[position]));
    const Index results = carried + std::ssize(empty_scans);
    const Operand descriptions =
        planner.allocate(DataType::s64, {results, LoopTask::description_length});
    const Operand addresses = planner.allocate(DataType::u8, {results, sizeof(void*)});

    LoopTask task{compiled, carried, empty_scans};
    if (has_trip_count) task.trip_count = planner.read<Index>(single_element(in[0], "M"));
    if (has_condition) task.condition = planner.read<bool>(single_element(in[1], "cond"));
    for (const Operand& input : inputs) {
      task.inputs.push_back({input.type(), input.shape(), planner.read<void>(input)});
    }
    task.descriptions = planner.write<Index>(descriptions);
    task.addresses = planner.write<std::byte>(addresses);
    add_runner(planner, "loop", {},
               [task] { return std::unique_ptr<StepRunner>(new IterationJob(task)); });

    // If there is no iteration, the results are the initial values themselves. The continuation
    // therefore captures those and declares that it reads them, which keeps their slots alive.
    inputs.resize(to_size(carried));
    return Lowered::when_known(
        descriptions, [addresses, inputs](Planner& later, const Operand& known) {
          std::vector<Operand> outputs;
          for (Index i = 0; i < known.shape()[0]; ++i) {
            if (i < std::ssize(inputs)) later.read<void>(inputs[to_size(i)]);
            outputs.push_back(
                fetch_loop_result(later, known.selected(0, i).ints(), addresses.selected(0, i)));
          }
          return Lowered(std::move(outputs));
        });
  };
}

}  // namespace weft::detail
