// Builds larger tensors out of smaller ones, by copies that keep the layout.
#pragma once

#include <vector>

#include "weft/plan/operator.hpp"

namespace weft::detail {

/// The order of axes for a result that is like `operand`, but in which axes of size 1 may have
/// grown. Such an axis has no place in memory yet, and is put just outside the next axis that has
/// one.
[[gnu::noinline]] inline Shape order_to_grow(const Operand& operand) {
  Shape strides = operand.strides();
  Index next = 0;
  for (Index axis = operand.rank() - 1; axis >= 0; --axis) {
    if (operand.shape()[axis] > 1 && strides[axis] != 0) next = strides[axis];
    strides[axis] = next;
  }
  return memory_order(Shape::filled(operand.rank(), 2), strides);
}

/// Memory for `shape` with the type and the layout of `model`, which has the same rank.
[[gnu::noinline]] inline Operand allocate_like(Planner& planner, const Operand& model,
                                               const Shape& shape) {
  return planner.allocate(model.type(), shape, order_to_grow(model));
}

/// Views `axis` as two: one of size `outer`, and after it one of size `inner`.
[[gnu::noinline]] inline Operand split_axis(const Operand& operand, Index axis, Index outer,
                                            Index inner) {
  Shape shape = operand.shape();
  Shape strides = operand.strides();
  shape[axis] = inner;
  shape.insert(axis, outer);
  strides.insert(axis, outer > 1 ? checked_product(strides[axis], inner) : 0);
  return operand.restrided(shape, strides);
}

/// Concatenates `parts`, which agree in type, and in shape except along `axis`. The result has the
/// layout of the largest part that is not a constant, so that most of the data is copied in runs.
[[gnu::noinline]] inline Operand concatenate(Planner& planner, const std::vector<Operand>& parts,
                                             Index axis) {
  const Operand* largest = parts.data();
  Shape shape = largest->shape();
  shape[axis] = 0;
  for (const Operand& part : parts) {
    shape[axis] = checked_sum(shape[axis], part.shape()[axis]);
    const bool is_better = part.is_constant() == largest->is_constant()
                               ? part.shape()[axis] > largest->shape()[axis]
                               : largest->is_constant();
    if (is_better) largest = &part;
  }
  if (largest->shape() == shape) return *largest;
  Operand result = allocate_like(planner, *largest, shape);
  constexpr std::size_t parts_per_step = 64;  // since each of a step's tiles visits them all
  Index first = 0;
  for (std::size_t batch = 0; batch < parts.size(); batch += parts_per_step) {
    CopyStep step(planner);
    for (std::size_t i = batch; i < std::min(parts.size(), batch + parts_per_step); ++i) {
      const Index length = parts[i].shape()[axis];
      step.add(parts[i], result.sliced(axis, first, length));
      first += length;
    }
    step.finish("concat");
  }
  return result;
}

enum class Repetition : std::uint8_t {
  whole,    ///< a b a b
  element,  ///< a a b b
};

/// `data` repeated `times[axis]` times along each axis.
[[gnu::noinline]] inline Operand repeated(Planner& planner, Operand data, Shape times,
                                          Repetition repetition) {
  for (;;) {
    Shape shape = data.shape();
    Shape split;  // The axes of this pass, from the back. Each needs a second one in the views.
    for (Index axis = data.rank() - 1; axis >= 0; --axis) {
      if (times[axis] == 1 || (split.rank() > 0 && data.rank() + split.rank() >= Shape::max_rank)) {
        continue;
      }
      shape[axis] = checked_product(shape[axis], times[axis]);
      split.push_back(axis);
    }
    if (split.rank() == 0) return data;
    const Operand result = allocate_like(planner, data, shape);
    Operand target = result;
    for (const Index axis : split) {
      const Index count = std::exchange(times[axis], 1);
      const Index size = data.shape()[axis];
      const bool is_whole = repetition == Repetition::whole;
      target = split_axis(target, axis, is_whole ? count : size, is_whole ? size : count);
      data = data.unsqueezed(is_whole ? axis : axis + 1);
    }
    copy(planner, data, target);
    data = result;
  }
}

/// Copies `filler`, broadcast, into all of `target` but the box of shape `box` at `corner`, and
/// returns that box.
[[gnu::noinline]] inline Operand copy_around(CopyStep& step, const Operand& filler, Operand target,
                                             const Shape& corner, const Shape& box) {
  Operand source = filler.broadcast_to(target.shape());
  for (const Index axis : target.order()) {
    const Index end = corner[axis] + box[axis];
    const Index rest = target.shape()[axis] - end;
    step.add(source.sliced(axis, 0, corner[axis]), target.sliced(axis, 0, corner[axis]));
    step.add(source.sliced(axis, end, rest), target.sliced(axis, end, rest));
    source = source.sliced(axis, corner[axis], box[axis]);
    target = target.sliced(axis, corner[axis], box[axis]);
  }
  return target;
}

/// `data` at `corner` in a tensor of `shape` that is otherwise the scalar `value`.
[[gnu::noinline]] inline Operand framed(Planner& planner, const Operand& data, const Operand& value,
                                        const Shape& corner, const Shape& shape) {
  if (shape == data.shape()) return data;
  Operand result = allocate_like(planner, data, shape);
  CopyStep step(planner);
  step.add(data, copy_around(step, value, result, corner, data.shape()));
  step.finish("pad");
  return result;
}

}  // namespace weft::detail
