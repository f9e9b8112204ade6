// What all gathers and scatters share.
//
// They take two steps. The first, `locate`, checks the indices and turns them into offsets into the
// data; it is folded away if they are constant. The second, `add_indexed_step`, loops over the
// "walked" operand, which is the result of a gather or the updates of a scatter. It pairs each
// element with one of the "indexed" operand, the data, which it finds through those offsets. The
// operators differ only in the views that they hand to these steps.
//
// Constant indices that are evenly spaced need neither step, because strides can express them.
#pragma once

#include <cstring>
#include <optional>

#include "weft/lowering/shape/arguments.hpp"

namespace weft::detail {

inline void require_indices(const Operand& indices) {
  require(indices.type() == DataType::s64 || indices.type() == DataType::s32,
          "indices must be int32 or int64, not ", indices.type());
}

/// Indices along one axis that are `first` plus each of their own coordinates times its step.
struct EvenIndices {
  Index first = 0;
  Shape steps;
};

/// Describes the indices at position `column` of the last axis as EvenIndices. Returns nothing
/// unless they are constants of that form, and all in range for an axis of `size`. This runs while
/// planning, so it avoids copying them.
[[gnu::noinline]] inline std::optional<EvenIndices> as_even_indices(const Operand& indices,
                                                                    Index column, Index size) {
  // Indices that are not dense must be copied element by element, which takes longer.
  constexpr Index most_copied = 4096;
  const Index columns = indices.shape().back();
  const Shape shape = indices.shape().slice(0, indices.rank() - 1);
  if (!indices.is_constant() || shape.elements() == 0 || shape.elements() > most_planned_elements ||
      (!indices.is_dense() && indices.elements() > most_copied)) {
    return {};
  }
  const Tensor values = indices.value();
  const auto at = [=, data = values.data(), is_wide = values.type() == DataType::s64](Index row) {
    const Index index = is_wide ? static_cast<const Index*>(data)[row * columns + column]
                                : static_cast<const std::int32_t*>(data)[row * columns + column];
    return index < -size || index >= size ? -1 : index < 0 ? index + size : index;
  };
  EvenIndices even{at(0), shape};
  if (even.first < 0) return {};
  // From the innermost axis outwards: the first `slice` indices are known to be even, and each of
  // the others must be one step more than the index that is a slice before it.
  Index checked = 1;
  for (Index axis = shape.rank() - 1; axis >= 0; --axis) {
    const Index step = even.steps[axis] = shape[axis] > 1 ? at(checked) - even.first : 0;
    const Index slice = std::exchange(checked, checked * shape[axis]);
    for (Index i = slice; i < checked; ++i) {
      if (at(i) < 0 || at(i) - at(i - slice) != step) return {};
    }
  }
  return even;
}

/// Each row along the last axis of `indices` names a position on the axes of `data` from
/// `first_axis` on. Returns those positions as offsets in elements, without that last axis.
[[gnu::noinline]] inline Operand locate(Planner& planner, const Operand& indices,
                                        const Operand& data, Index first_axis) {
  const Index depth = indices.shape().back();
  const Shape sizes = data.shape().slice(first_axis, first_axis + depth);
  const Shape strides = data.strides().slice(first_axis, first_axis + depth);
  const bool is_wide = indices.type() == DataType::s64;
  const auto from = planner.read<void>(dense(planner, indices));
  Operand offsets = planner.allocate(DataType::s64, indices.shape().slice(0, indices.rank() - 1));
  const auto to = planner.write<Index>(offsets);
  const Work work{.items = offsets.elements(), .scalars = 2 + 3 * depth, .bytes = 8 + 8 * depth};
  planner.add_step("locate", work, [=](const Tile& tile) {
    const void* all = tile[from];
    Index* out = tile[to];
    for (Index i = tile.begin; i < tile.end; ++i) {
      Index offset = 0;
      for (Index k = 0; k < depth; ++k) {
        const Index index = is_wide
                                ? read_once(static_cast<const Index*>(all)[i * depth + k])
                                : read_once(static_cast<const std::int32_t*>(all)[i * depth + k]);
        if (index < -sizes[k] || index >= sizes[k]) return tile.fail("an index is out of range");
        offset += (index < 0 ? index + sizes[k] : index) * strides[k];
      }
      out[i] = offset;
    }
  });
  return offsets;
}

/// Pairs each element of `walked` with one of `indexed`: that at the same position, moved by the
/// element of `offsets` at that position. All three have one shape, mostly by strides of 0.
struct IndexedViews {
  Operand walked;
  Operand indexed;
  Operand offsets;
  Index reach_bytes = 0;  ///< How far apart two offsets may be.
  Index data_bytes = 0;   ///< The span of all that `indexed` may refer to.
};

/// One row of such pairs. Strides count elements.
struct IndexedRow {
  Index count;
  Index walked_stride;
  Index indexed_stride;
  const Index* offsets;
  Index offsets_stride;

  [[nodiscard]] Index walked(Index i) const noexcept { return i * walked_stride; }
  [[nodiscard]] Index indexed(Index i) const noexcept {
    return i * indexed_stride + offsets[i * offsets_stride];
  }
  [[nodiscard]] bool is_contiguous() const noexcept {
    return offsets_stride == 0 && walked_stride == 1 && indexed_stride == 1;
  }
};

using IndexedKernel = void (*)(std::byte* to, const std::byte* from, IndexedRow row) noexcept;

template <Index Size, bool Scatters>
void move_indexed_row(std::byte* to, const std::byte* from, IndexedRow row) noexcept {
  const auto move = [&](Index i, Index bytes) {
    std::memcpy(to + (Scatters ? row.indexed(i) : row.walked(i)) * Size,
                from + (Scatters ? row.walked(i) : row.indexed(i)) * Size, to_size(bytes));
  };
  if (row.is_contiguous()) return move(0, row.count * Size);
  for (Index i = 0; i < row.count; ++i) move(i, Size);
}

template <bool Scatters>
IndexedKernel indexed_move_kernel(DataType type) noexcept {
  switch (size_of(type)) {
    case 1: return move_indexed_row<1, Scatters>;
    case 2: return move_indexed_row<2, Scatters>;
    case 4: return move_indexed_row<4, Scatters>;
    default: return move_indexed_row<8, Scatters>;
  }
}

/// What one pair costs. `columns` is the innermost loop over the three views.
inline Work work_of_pair(const IndexedViews& views, const LoopNest<3>::Loop& columns) {
  const Index size = size_of(views.walked.type());
  const bool is_run = columns.strides[2] == 0 && std::abs(columns.strides[1]) * size <= cache_line;
  // Offsets are as good as random, so each is a cache miss. The misses of single elements overlap
  // each other in part. A run is a call that waits for its own miss, which so counts for more.
  constexpr Index jumps_per_element = 2;
  constexpr Index jumps_per_run = 8;
  const Index jump = bytes_per_jump(views.data_bytes);
  Index missed = is_run ? ceil_div(jumps_per_run * jump, columns.size) : jumps_per_element * jump;
  // Offsets that stay within the cache cannot make it fetch a line twice.
  if (views.reach_bytes <= cached_bytes) {
    missed = std::min(missed, views.data_bytes / views.walked.elements());
  }
  constexpr Index call_scalars = 24;
  const bool is_copy = columns.strides == LoopNest<3>::Offsets{1, 1, 0};
  return {.scalars = (is_copy ? 0 : 2) + call_scalars / columns.size,
          .bytes = 2 * size + (columns.strides[2] != 0 ? Index{sizeof(Index)} : 0) + missed};
}

/// Adds a step that runs `kernel` over all pairs. A scatter writes to `indexed`, where pairs may
/// meet, so it goes through them in row-major order, one round after another.
[[gnu::noinline]] inline void add_indexed_step(Planner& planner, const IndexedViews& views,
                                               IndexedKernel kernel, bool scatters) {
  const Operand& walked = views.walked;
  const Operand& indexed = views.indexed;
  const Operand& offsets = views.offsets;
  const Index elements = walked.elements();
  if (elements == 0) return;
  const LoopNest<3> nest(walked.shape(), {walked.strides(), indexed.strides(), offsets.strides()},
                         scatters ? natural_order(walked.rank()) : walked.order());
  const Index size = size_of(walked.type());
  Work pair = work_of_pair(views, nest.loop(0));
  if (scatters) pair.scalars += 2;  // It may also combine the two.
  const Index round_length = count_in_item(pair);
  const Index each = scatters ? std::min(elements, round_length) : 1;
  const Work work{.items = scatters ? 1 : elements,
                  .rounds = scatters ? ceil_div(elements, round_length) : 1,
                  .scalars = pair.scalars * each,
                  .bytes = pair.bytes * each};
  const auto to = planner.write<std::byte>(scatters ? indexed : walked);
  const auto from = planner.read<std::byte>(scatters ? walked : indexed);
  const auto table = planner.read<Index>(offsets);
  planner.add_step(scatters ? "scatter" : "gather", work, [=](const Tile& tile) {
    const Index begin = scatters ? tile.round * round_length : tile.begin;
    const Index end = scatters ? std::min(elements, begin + round_length) : tile.end;
    const auto& across = nest.loop(0).strides;
    const auto& down = nest.loop(1).strides;
    const std::size_t target = scatters ? 1 : 0;
    nest.for_each_block(begin, end, [&](const auto& at, Index rows, Index columns) {
      for (Index row = 0; row < rows; ++row) {
        const auto place = [&](std::size_t k) { return at[k] + row * down[k]; };
        kernel(tile[to] + place(target) * size, tile[from] + place(1 - target) * size,
               {columns, across[0], across[1], tile[table] + place(2), across[2]});
      }
    });
  });
}

/// `all` with its entries from `first` up to `last` replaced by `middle`.
[[gnu::noinline]] inline Shape spliced(const Shape& all, Index first, Index last,
                                       const Shape& middle) {
  Shape result = all.slice(0, first);
  for (const Index value : middle) result.push_back(value);
  for (const Index value : all.slice(last, all.rank())) result.push_back(value);
  return result;
}

/// The `indexed` and `offsets` views for gathering or scattering whole slices of `data`. In their
/// shape, the axes of `offsets` replace the axes of `data` from `first` up to `last`. The leading
/// `shared` axes of `offsets` are batch axes, which match the axes of `data` just before `first`.
[[gnu::noinline]] inline IndexedViews slices_at(const Operand& data, const Operand& offsets,
                                                Index first, Index last, Index shared) {
  const Shape own = offsets.shape().slice(shared, offsets.rank());
  const Shape shape = spliced(data.shape(), first, last, own);
  const Shape none = Shape::filled(data.rank(), 0);
  return {{},
          data.restrided(shape, spliced(data.strides(), first, last, Shape::filled(own.rank(), 0))),
          offsets.restrided(shape, spliced(none, first - shared, last, offsets.strides())),
          span_bytes(data, first, last),
          span_bytes(data)};
}

/// The same views for GatherElements and ScatterElements, in which each index picks one element.
[[gnu::noinline]] inline IndexedViews elements_at(Planner& planner, const Operand& data,
                                                  const Operand& indices, Index axis) {
  require_indices(indices);
  bool fits = indices.rank() == data.rank();
  for (Index i = 0; fits && i < data.rank(); ++i) {
    fits = i == axis || indices.shape()[i] <= data.shape()[i];
  }
  require(fits, "indices ", indices.shape(), " do not fit data ", data.shape(), " off axis ", axis);
  return {{},
          data.restrided(indices.shape(), spliced(data.strides(), axis, axis + 1, {0})),
          locate(planner, indices.unsqueezed(indices.rank()), data, axis),
          span_bytes(data, axis, axis + 1),
          span_bytes(data)};
}

}  // namespace weft::detail
