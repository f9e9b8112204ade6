// The operators on sequences of tensors, as PyTorch writes them for `chunk`, `split` and `unbind`.
// plan/detail/sequence.hpp says how a sequence passes from node to node.
//
// A sequence that SplitToSequence made is its input, uncopied, and its tensors are views of that.
// SequenceConstruct copies its inputs one behind the other into a flat operand.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "weft/lowering/movement/assemble.hpp"
#include "weft/lowering/shape/arguments.hpp"
#include "weft/plan/detail/sequence.hpp"

namespace weft::detail {

/// The tensors of a sequence are consecutive slices of its operand along `axis`.
struct SequenceLayout {
  Index axis = 0;
  Index length = 0;
  Index chunk = 1;  ///< The size of each slice but perhaps the last, unless `ends` is given.
  Ints ends{};      ///< Where each slice ends.
  bool drops_axis = false;      ///< Each slice has the size 1, and its tensor lacks the axis.
  std::vector<Shape> shapes{};  ///< If it is given, each slice is reshaped to its entry.
};

inline Operand make_sequence(const Operand& contents, SequenceLayout layout) {
  return as_sequence(contents, std::make_shared<const SequenceLayout>(std::move(layout)));
}

inline const SequenceLayout& required_layout(const Operand& input) {
  const SequenceLayout* layout = sequence_layout(input);
  if (layout == nullptr) fail_invalid("a sequence is expected, not the tensor ", input);
  return *layout;
}

inline Operand tensor_at(Planner& planner, const Operand& sequence, Index position) {
  const auto& [axis, length, chunk, ends, drops_axis, shapes] = required_layout(sequence);
  const Operand contents = as_sequence(sequence, nullptr);
  if (drops_axis) return contents.selected(axis, position);
  if (ends.empty()) {
    const Index first = position * chunk;
    return contents.sliced(axis, first, std::min(chunk, contents.shape()[axis] - first));
  }
  const Index first = position == 0 ? 0 : ends[to_size(position - 1)];
  const Operand slice = contents.sliced(axis, first, ends[to_size(position)] - first);
  return shapes.empty() ? slice : reshape(planner, slice, shapes[to_size(position)]);
}

inline Lowering split_to_sequence_op(const Setup& setup) {
  const auto given_axis = setup.attributes().get<Index>("axis", 0);
  const bool keeps_axis = setup.attributes().flag("keepdims", true);
  return [=](Planner& /*planner*/, const Operands& in) -> Lowered {
    SequenceLayout layout{resolve_axis(given_axis, in[0].rank())};
    const Index size = in[0].shape()[layout.axis];
    const Ints split = in[1] ? ListArgument::list_from(in[1], "split") : Ints{1};
    if (!in[1] || in[1].rank() == 0) {
      layout.chunk = split.front();
      require(layout.chunk > 0, "split must be positive, but it is ", layout.chunk);
      layout.length = size == 0 ? 0 : (size - 1) / layout.chunk + 1;
      layout.drops_axis = !in[1] && !keeps_axis;
      return make_sequence(in[0], std::move(layout));
    }
    Index total = 0;
    for (const Index part : split) {
      require(part >= 0, "split has the negative size ", part);
      layout.ends.push_back(total = checked_sum(total, part));
    }
    require(total == size, "split adds up to ", total, ", but axis ", layout.axis, " of ",
            in[0].shape(), " has size ", size);
    layout.length = std::ssize(split);
    return make_sequence(in[0], std::move(layout));
  };
}

inline Lowered sequence_construct_op(Planner& planner, const Operands& in) {
  SequenceLayout layout{.length = in.size()};
  std::vector<Operand> parts;
  Index total = 0;
  for (const Operand& input : in) {
    require(static_cast<bool>(input), "input ", parts.size(), " cannot be left out");
    require(input.type() == in[0].type(), "input ", parts.size(), " is ", input.type(),
            ", but input 0 is ", in[0].type());
    parts.push_back(reshape(planner, input, {input.elements()}));
    layout.shapes.push_back(input.shape());
    layout.ends.push_back(total = checked_sum(total, input.elements()));
  }
  return make_sequence(concatenate(planner, parts, 0), std::move(layout));
}

inline Lowered sequence_at_op(Planner& planner, const Operands& in) {
  const Index length = required_layout(in[0]).length;
  require(sequence_layout(in[1]) == nullptr, "the position cannot be a sequence");
  const Index position = single_element(in[1], "position").ints().front();
  require(position >= -length && position < length, "position ", position,
          " is out of range for a sequence of ", length, " tensors");
  return tensor_at(planner, in[0], position < 0 ? position + length : position);
}

/// Joins the equally large slices of a split. It needs no list of them, since there may be
/// millions: they become an axis of one view, which then moves to its place.
inline Operand join_equal_slices(Planner& planner, const Operand& sequence, Index axis,
                                 bool is_new_axis) {
  const SequenceLayout& layout = required_layout(sequence);
  Operand stack = as_sequence(sequence, nullptr);
  const Index chunk = stack.shape()[layout.axis] / layout.length;
  if (!layout.drops_axis) stack = split_axis(stack, layout.axis, layout.length, chunk);
  Shape order = natural_order(stack.rank());
  order.erase(layout.axis);
  order.insert(axis, layout.axis);
  stack = stack.transposed(order);
  if (is_new_axis) return stack;
  Shape shape = stack.shape();
  shape.erase(axis);
  shape[axis] = checked_product(shape[axis], layout.length);
  return reshape(planner, stack, shape);
}

inline Lowering concat_from_sequence_op(const Setup& setup) {
  const auto given_axis = setup.attributes().get<Index>("axis");
  const bool is_new_axis = is_one(setup.attributes(), "new_axis");
  return [=](Planner& planner, const Operands& in) -> Lowered {
    const SequenceLayout& layout = required_layout(in[0]);
    require(layout.length > 0, "the sequence is empty");
    const Shape first = tensor_at(planner, in[0], 0).shape();
    const Index axis = resolve_axis(given_axis, first.rank() + (is_new_axis ? 1 : 0));
    if (layout.shapes.empty() && !layout.drops_axis && !is_new_axis && axis == layout.axis) {
      return as_sequence(in[0], nullptr);
    }
    const auto checked_tensor = [&](Index position) {
      const Operand tensor = tensor_at(planner, in[0], position);
      Shape expected = first;
      if (!is_new_axis && tensor.rank() == first.rank()) expected[axis] = tensor.shape()[axis];
      require(tensor.shape() == expected, "tensor ", position, " of the sequence is ", tensor,
              ", which does not fit the first, of shape ", first);
      return is_new_axis ? tensor.unsqueezed(axis) : tensor;
    };
    if (layout.ends.empty()) {
      checked_tensor(layout.length - 1);
      return join_equal_slices(planner, in[0], axis, is_new_axis);
    }
    std::vector<Operand> parts;
    parts.reserve(to_size(layout.length));
    for (Index i = 0; i < layout.length; ++i) parts.push_back(checked_tensor(i));
    return concatenate(planner, parts, axis);
  };
}

}  // namespace weft::detail
