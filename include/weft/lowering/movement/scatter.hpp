// Scatter, ScatterElements and ScatterND. Each copies its data to the result, and then applies the
// updates to it with the steps of indexing.hpp.
#pragma once

#include <cmath>
#include <type_traits>

#include "weft/lowering/elementwise/binary.hpp"
#include "weft/lowering/movement/assemble.hpp"
#include "weft/lowering/movement/indexing.hpp"
#include "weft/lowering/shape/arguments.hpp"

namespace weft::detail {

/// What an update does to the element that it lands on. With `none` it replaces it.
enum class ScatterRule : std::uint8_t { none, add, mul, max, min, mean };

inline ScatterRule scatter_rule_of(const Setup& setup) {
  return static_cast<ScatterRule>(
      choice_of(setup, "reduction", {"none", "add", "mul", "max", "min", "mean"}));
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

/// Gives the views through which the updates reach a copy of the data.
using ScatterTarget = std::function<IndexedViews(const Operand& copy)>;

/// A copy of `data` with the updates applied. `rule` is not `mean`.
inline Operand scattered(Planner& planner, ScatterRule rule, const Operand& data,
                         const Operand& updates, const ScatterTarget& target) {
  Operand result = allocate_like(planner, data, data.shape());
  copy(planner, data, result);
  apply_updates(planner, rule, target(result), updates);
  return result;
}

/// The same for any rule. A mean is summed in 64 bits, and rounded down for integers.
inline Operand scatter(Planner& planner, ScatterRule rule, const Operand& data,
                       const Operand& updates, const ScatterTarget& target) {
  if (rule != ScatterRule::mean) return scattered(planner, rule, data, updates, target);
  const DataType type = data.type();
  require_numbers(type);
  require_same(type, updates.type());
  const DataType wide = size_of(type) == 8  ? type
                        : is_floating(type) ? DataType::f64
                                            : DataType::s64;
  const Term sums(planner, scattered(planner, ScatterRule::add, cast(planner, data, wide),
                                     cast(planner, updates, wide), target));
  const Operand one = sums.number(1).operand();
  const Term counts(planner, scattered(planner, ScatterRule::add, one.broadcast_to(data.shape()),
                                       one.broadcast_to(updates.shape()), target));
  if (is_floating(type)) return cast(sums / counts, type).operand();
  return cast((sums - combine(Binary::modulo, sums, counts)) / counts, type).operand();
}

inline Lowering scatter_elements_op(const Setup& setup) {
  const ScatterRule rule = scatter_rule_of(setup);
  const auto given_axis = setup.attributes().get<Index>("axis", 0);
  return [=](Planner& planner, const Operands& in) -> Lowered {
    const Index axis = resolve_axis(given_axis, in[0].rank());
    return scatter(planner, rule, in[0], in[2],
                   [&](const Operand& to) { return elements_at(planner, to, in[1], axis); });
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
    if (rule == ScatterRule::none) {
      const Operand result = allocate_like(planner, data, data.shape());
      if (replace_box(planner, data, indices, in[2], result)) return result;
    }
    return scatter(planner, rule, data, in[2], [&](const Operand& to) {
      return slices_at(to, locate(planner, indices, to, 0), 0, indices.shape().back(), 0);
    });
  };
}

}  // namespace weft::detail
