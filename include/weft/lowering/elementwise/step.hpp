// The step that runs an element-wise program. It chooses the layout of the result, estimates the
// cost, and hands the operands to the loop of compute/elementwise/map_loop.hpp.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "weft/compute/elementwise/map_loop.hpp"
#include "weft/plan/layout.hpp"

namespace weft::detail {

struct MapProgram {
  std::vector<Operand> inputs;
  std::vector<MapLine> lines;  ///< The last gives the result.
};

/// The bytes that reading an input costs for each element of the output. Where its columns or its
/// rows lie far apart, that is more than the element's own size.
inline Index traffic_per_element(const MapLoop::Input& input, Index width, Index span) noexcept {
  const Index step = std::abs(input.column_stride) * input.size;
  if (step > cache_line) return input.size + bytes_per_jump(span);
  const Index gap = std::abs(input.row_stride) * input.size - step * width;
  return step + (gap > cache_line ? bytes_per_jump(span) / width : 0);
}

/// Most programs are one kernel on at most two loops, so a tile is a single call of that kernel.
/// Such a step does without the loop, and its body is then small. That matters to streaming models,
/// whose steps are so short that fetching the body is much of their time. The items are rows, or
/// elements if there is only one row. `each` is the cost of an element.
inline void add_single_call(Planner& planner, const char* name, const MapLoop& loop,
                            const MapProgram& program, const Operand& output, const Work& each) {
  struct Source : MapLoop::Input {
    Ref<const std::byte> data;
  };
  const MapLoop::Instruction& only = loop.instructions().front();
  const bool by_rows = loop.nest().depth() == 2;
  const Index width = by_rows ? loop.nest().loop(0).size : 1;
  const auto out = planner.write<std::byte>(output);
  std::array<Source, 3> in{};
  for (std::size_t i = 0; i < only.count; ++i) {
    in[i] = {loop.input(only.sources[i]), planner.read<std::byte>(program.inputs[only.sources[i]])};
  }
  const Work work{.items = output.elements() / width,
                  .flops = each.flops * width,
                  .scalars = each.scalars * width + (by_rows ? 1 : 0),
                  .bytes = each.bytes * width};
  planner.add_step(name, work,
                   [kernel = only.kernel, activation = only.activation, by_rows, width,
                    count = only.count, out, size = size_of(output.type()), in](const Tile& tile) {
                     const Index items = tile.end - tile.begin;
                     MapCall call{tile[out] + tile.begin * width * size, by_rows ? items : 1,
                                  by_rows ? width : items, activation};
                     for (std::size_t i = 0; i < count; ++i) {
                       const Index stride = by_rows ? in[i].row_stride : in[i].column_stride;
                       call.in[i] = {tile[in[i].data] + tile.begin * stride * in[i].size,
                                     in[i].row_stride, in[i].column_stride};
                     }
                     if (const char* failure = kernel(call)) tile.fail(failure);
                   });
}

/// `order` is that of the output, and the program's inputs have been broadcast to its shape.
inline void add_map_step(Planner& planner, const char* name, const MapProgram& program,
                         const Operand& output, const Shape& order) {
  constexpr Index scalars_per_block = 40;
  constexpr Index scalars_per_kernel_call = 30;
  const std::size_t count = program.inputs.size();
  std::array<MapInput, max_map_inputs> inputs{};
  for (std::size_t i = 0; i < count; ++i) {
    inputs[i] = {size_of(program.inputs[i].type()), program.inputs[i].strides()};
  }
  MapLoop loop(program.lines, std::span(inputs).first(count), output.shape(), order);
  const Index calls = std::ssize(loop.instructions());
  const Index width = loop.nest().loop(0).size;
  Work work = loop.arithmetic();
  work.items = output.elements();
  work.scalars += loop_scalars(loop.nest(), 0, scalars_per_block + scalars_per_kernel_call * calls);
  work.bytes = size_of(output.type());
  for (std::size_t i = 0; i < count; ++i) {
    work.bytes += traffic_per_element(loop.input(i), width, span_bytes(program.inputs[i]));
  }
  const std::size_t depth = loop.nest().depth();
  if (calls == 1 && (depth < 2 || (depth == 2 && width <= MapLoop::piece))) {
    return add_single_call(planner, name, loop, program, output, work);
  }
  const auto out = planner.write<std::byte>(output);
  std::array<Ref<const std::byte>, max_map_inputs> in;
  for (std::size_t i = 0; i < count; ++i) in[i] = planner.read<std::byte>(program.inputs[i]);
  planner.add_step(name, work, [count, out, in, loop = std::move(loop)](const Tile& tile) {
    MapLoop::Pointers pointers{};
    for (std::size_t i = 0; i < count; ++i) pointers[i] = tile[in[i]];
    auto* const scratch = tile.scratch<std::byte>(loop.scratch_bytes());
    if (const char* failure = loop.run(pointers, tile[out], tile.begin, tile.end, scratch)) {
      tile.fail(failure);
    }
  });
}

/// The result takes the layout of the largest input, so that a channels-last tensor stays so. Among
/// inputs of one size, a constant gives way, because rearranging it costs a request nothing.
inline Shape leading_order(const std::vector<Operand>& inputs, const Shape& shape) {
  const auto weight = [](const Operand& input) {
    Index stored = 1;
    for (Index axis = 0; axis < input.rank(); ++axis) {
      if (input.strides()[axis] != 0) stored *= input.shape()[axis];
    }
    return std::pair(stored, !input.is_constant());
  };
  return std::ranges::max_element(inputs, {}, weight)->broadcast_to(shape).order();
}

/// Adds the steps that run `program` over `shape`, and returns the result.
inline Operand add_map(Planner& planner, MapProgram program, const Shape& shape) {
  const MapFunction& last = program.lines.back().function;
  if (shape.elements() == 0) return planner.allocate(last.result, shape);
  const Shape order = leading_order(program.inputs, shape);
  Index inner = -1;
  for (const Index axis : order) inner = shape[axis] > 1 ? axis : inner;
  for (Operand& input : program.inputs) {
    while (input.rank() < shape.rank()) input = input.unsqueezed(0);
    // An input whose layout differs from the result's is transposed by a step of its own, which is
    // faster than gathering its elements one by one, unless it is too small to pay for that step.
    constexpr Index worth_a_step = 2048;
    const bool is_across =
        inner >= 0 && input.shape()[inner] > 1 && std::abs(input.strides()[inner]) > 1;
    if (is_across && (input.is_constant() || input.elements() >= worth_a_step)) {
      input = dense(planner, input, order);
    }
    input = input.broadcast_to(shape);
  }
  Operand output = planner.allocate(last.result, shape, order);
  add_map_step(planner, program.lines.size() == 1 ? last.name : "element-wise chain", program,
               output, order);
  return output;
}

}  // namespace weft::detail
