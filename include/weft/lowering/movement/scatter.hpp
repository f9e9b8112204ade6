// ScatterElements and ScatterND. Each copies its data to the result, and then applies the updates
// to it with the steps of indexing.hpp.
#pragma once

#include <cmath>
#include <type_traits>

#include "weft/lowering/movement/assemble.hpp"
#include "weft/lowering/movement/indexing.hpp"
#include "weft/lowering/shape/arguments.hpp"

namespace weft::detail {

/// What an update does to the element that it lands on. With `none` it replaces it.
enum class ScatterRule : std::uint8_t { none, add, mul, max, min };

inline ScatterRule scatter_rule_of(const Setup& setup) {
  return static_cast<ScatterRule>(
      choice_of(setup, "reduction", {"none", "add", "mul", "max", "min"}));
}

template <ScatterRule How, class T>
T updated(T old, T update) noexcept {
  if constexpr (std::is_same_v<T, Float16>) {
    return T(updated<How>(static_cast<float>(old), static_cast<float>(update)));
  } else if constexpr (How == ScatterRule::add || How == ScatterRule::mul) {
    using Wrapping = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;
    const auto a = static_cast<Wrapping>(old);
    const auto b = static_cast<Wrapping>(update);
    return static_cast<T>(How == ScatterRule::add ? a + b : a * b);
  } else {
    if constexpr (std::is_floating_point_v<T>) {
      if (std::isnan(update)) return update;
    }
    return (How == ScatterRule::max ? update > old : update < old) ? update : old;
  }
}

template <ScatterRule How, class T>
void update_row(std::byte* to, const std::byte* from, IndexedRow row) noexcept {
  auto* out = static_cast<T*>(static_cast<void*>(to));
  const auto* in = static_cast<const T*>(static_cast<const void*>(from));
  for (Index i = 0; i < row.count; ++i) {
    T& element = out[row.indexed(i)];
    element = updated<How>(element, in[row.walked(i)]);
  }
}

inline IndexedKernel scatter_kernel(ScatterRule rule, DataType type) noexcept {
  if (rule == ScatterRule::none) return indexed_move_kernel<true>(type);
  if (type == DataType::boolean) {  // Read as bytes, since an input may hold more than 0 and 1.
    const bool is_or = rule == ScatterRule::add || rule == ScatterRule::max;
    return is_or ? update_row<ScatterRule::max, std::uint8_t>
                 : update_row<ScatterRule::min, std::uint8_t>;
  }
  return visit_type(type, [&]<class T>(std::type_identity<T>) -> IndexedKernel {
    if (rule == ScatterRule::add) return update_row<ScatterRule::add, T>;
    if (rule == ScatterRule::mul) return update_row<ScatterRule::mul, T>;
    return rule == ScatterRule::max ? update_row<ScatterRule::max, T>
                                    : update_row<ScatterRule::min, T>;
  });
}

/// Adds the step that applies `updates` to `views.indexed`, which already holds a copy of the data.
inline void apply_updates(Planner& planner, ScatterRule rule, IndexedViews views,
                          const Operand& updates) {
  const DataType type = views.indexed.type();
  require(updates.type() == type && updates.shape() == views.indexed.shape(), "updates must be ",
          views.indexed, ", but they are ", updates);
  views.walked = updates;
  add_indexed_step(planner, views, scatter_kernel(rule, type), true);
}

inline Lowering scatter_elements_op(const Setup& setup) {
  const ScatterRule rule = scatter_rule_of(setup);
  const auto given_axis = setup.attributes().get<Index>("axis", 0);
  return [=](Planner& planner, const Operands& in) -> Lowered {
    const Index axis = resolve_axis(given_axis, in[0].rank());
    const Operand result = allocate_like(planner, in[0], in[0].shape());
    copy(planner, in[0], result);
    apply_updates(planner, rule, elements_at(planner, result, in[1], axis), in[2]);
    return result;
  };
}

/// Exporters write an assignment to a slice as constant indices that fill a box. Plain copies do
/// that, and write each element once. Returns false if the indices are of another kind.
inline bool replace_box(Planner& planner, const Operand& data, const Operand& indices,
                        const Operand& updates, const Operand& result) {
  const Index own = indices.rank() - 1;
  const Index depth = indices.shape().back();
  const Shape shape = spliced(data.shape(), 0, depth, indices.shape().slice(0, own));
  if (updates.type() != data.type() || updates.shape() != shape) return false;
  Shape corner = Shape::filled(data.rank(), 0);
  Shape box = data.shape();
  Shape strides = spliced(result.strides(), 0, depth, Shape::filled(own, 0));
  for (Index axis = 0; axis < depth; ++axis) {
    const auto even = as_even_indices(indices, axis, data.shape()[axis]);
    if (!even) return false;
    corner[axis] = even->first;
    box[axis] = 1;
    for (Index i = 0; i < own; ++i) {
      if (even->steps[i] == 0) continue;
      if (even->steps[i] != 1 || box[axis] != 1 || strides[i] != 0) return false;
      box[axis] = shape[i];
      strides[i] = result.strides()[axis];
    }
  }
  if (box.elements() != shape.elements()) return false;
  CopyStep step(planner);
  step.add(updates, copy_around(step, data, result, corner, box).restrided(shape, strides));
  step.finish();
  return true;
}

inline Lowering scatter_nd_op(const Setup& setup) {
  const ScatterRule rule = scatter_rule_of(setup);
  return [=](Planner& planner, const Operands& in) -> Lowered {
    const Operand& data = in[0];
    const Operand& indices = in[1];
    require_indices(indices);
    require(indices.rank() > 0 && indices.shape().back() <= data.rank(), "indices ",
            indices.shape(), " do not name axes of data ", data.shape());
    const Operand result = allocate_like(planner, data, data.shape());
    if (rule == ScatterRule::none && replace_box(planner, data, indices, in[2], result))
      return result;
    copy(planner, data, result);
    const Operand offsets = locate(planner, indices, result, 0);
    apply_updates(planner, rule, slices_at(result, offsets, 0, indices.shape().back(), 0), in[2]);
    return result;
  };
}

}  // namespace weft::detail
