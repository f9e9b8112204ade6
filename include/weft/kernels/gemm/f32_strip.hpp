// Walks an f32 product tile by tile, for any instruction set. A strip is one tile's rows by all the
// columns; what its tiles share is worked out once, which matters when K is small.
#pragma once

#include <algorithm>
#include <array>
#include <limits>

#include "weft/kernels/gemm/microkernel.hpp"
#include "weft/platform/detail/core_kind.hpp"

namespace weft::detail {

struct F32Addend {
  const float* data;
  Index stride;
  float scale;
};

/// A GemmCall as a tile reads it. A is always indirect here: one in place or packed has a table
/// of its first rows, and an offset that grows from strip to strip.
struct F32Strip {
  Index entries_per_strip;
  Index offset_per_strip;
  Index entry_stride;
  Index tap_stride;
  Index taps;
  Index step;  ///< From one element of a row of A to the next.
  Index span;  ///< The depth times `step`.
  Index b_stride;
  Index panel_stride;
  Index b_lead;  ///< How many bytes ahead B is prefetched.
  bool prefetches_a;
  float* c;
  Index c_stride;
  const float* bias;
  std::array<F32Addend, 3> addends;  ///< beta C and the residual. Null data ends the list.
  float alpha;
  float low;
  float high;
  bool is_scaled;
  bool has_low;
  bool has_high;
};

/// How a tile goes through K.
enum class F32Loop : std::uint8_t {
  plain,     ///< Any operands.
  far,       ///< The same, and it prefetches B.
  unrolled,  ///< Packed B and contiguous rows of A. It prefetches A and what is upcoming.
  by_lane,   ///< Packed B and packed A, on a CPU that multiplies by a lane of a vector.
  by_pairs,  ///< Packed B and contiguous rows of A on such a CPU, two steps at a time.
  in_order,  ///< `by_lane`, scheduled for an in-order core.
};

inline constexpr Index f32_unroll = 4;

/// Where the rows of A from `row` on are.
struct F32Rows {
  Index row;
  const void* const* entries;
  Index offset;
};

struct F32Area {
  F32Rows first;
  Index end_row;
  Index column;
  Index end_column;
  const float* b;                    ///< At `column`.
  Prefetcher* prefetcher = nullptr;  ///< For the unrolled loop.
};

/// A tile function, and the columns that it takes: more than `above`, and at most `width`.
struct F32TileChoice {
  void (*multiply)(const F32Strip& strip, const F32Area& area) noexcept;
  Index above;
  Index width;
  Index panels;
};

/// What the walk needs of an instruction set.
struct F32Tiles {
  static constexpr Index most_rows = 8;
  /// From the widest tile to that of one vector.
  using Ladder = std::array<F32TileChoice, 5>;

  Index mr;
  Index nr;
  Index most_odd_rows;  ///< `by_rows` goes up to this.
  std::array<Ladder, 5> by_rows;
  std::array<Ladder, 6> tall;  ///< For `mr` rows, by F32Loop.
  void (*activate)(const Activation&, const float*, float*, Index, Index, Index) noexcept;
  void (*dots)(const F32Strip& strip, const GemmCall& call) noexcept;
  void (*row)(const F32Strip& strip, const GemmCall& call) noexcept;
};

inline F32Strip strip_of(const F32Tiles& tiles, const GemmCall& call) noexcept {
  const Epilogue& epilogue = call.epilogue;
  const Activation& activation = epilogue.activation;
  const bool clamps = activation.kind == ActivationKind::clamp;
  const bool is_indirect = call.a.table != nullptr;
  const bool is_b_packed = call.b.panel_bytes != 0;
  const Index step = call.a.panel_bytes != 0 ? tiles.mr : call.a.depth_stride;
  const F32Addend none{nullptr, 0, 0};
  const F32Addend prior{static_cast<const float*>(call.c), call.c_stride, epilogue.beta};
  const F32Addend residual{static_cast<const float*>(epilogue.residual), epilogue.residual_stride,
                           1};
  return {.entries_per_strip = is_indirect ? tiles.mr * call.a.row_stride : 0,
          .offset_per_strip = is_indirect               ? 0
                              : call.a.panel_bytes != 0 ? call.a.panel_bytes >> 2
                                                        : tiles.mr * call.a.row_stride,
          .entry_stride = is_indirect ? call.a.row_stride : 1,
          .tap_stride = call.a.tap_stride,
          .taps = call.depth > 0 ? call.a.taps : 0,
          .step = step,
          .span = call.depth * step,
          .b_stride = is_b_packed ? tiles.nr : call.b.row_stride,
          .panel_stride = is_b_packed ? call.b.panel_bytes >> 2 : tiles.nr,
          .b_lead = is_b_packed ? 512 : 256,
          .prefetches_a = call.prefetches_a,
          .c = static_cast<float*>(call.c),
          .c_stride = call.c_stride,
          .bias = static_cast<const float*>(epilogue.bias),
          .addends = {epilogue.beta != 0 ? prior : residual, epilogue.beta != 0 ? residual : none,
                      none},
          .alpha = epilogue.alpha,
          .low = activation.alpha,
          .high = activation.beta,
          .is_scaled = epilogue.alpha != 1,
          .has_low = clamps,
          .has_high = clamps && activation.beta <= std::numeric_limits<float>::max()};
}

inline F32Loop choose_loop(const GemmCall& call) noexcept {
  if (call.b.panel_bytes == 0)
    return call.depth * call.b.row_stride > 4096 ? F32Loop::far : F32Loop::plain;
#if defined(__aarch64__)
  if (call.a.panel_bytes == 0) return F32Loop::by_pairs;
  if (is_in_order_core()) return F32Loop::in_order;
#endif
  if (call.a.panel_bytes != 0) return F32Loop::by_lane;
  const bool is_deep = call.depth * call.a.taps >= 128 && call.depth >= 4 * f32_unroll;
  return is_deep && call.depth % f32_unroll == 0 ? F32Loop::unrolled : F32Loop::plain;
}

/// Rows of full height: whole panels, and then what is left of the last.
inline void multiply_tall(const F32Strip& strip, const F32TileChoice* tile, F32Area area,
                          Index whole_panels) noexcept {
  const Index columns = area.end_column;
  const Index whole = whole_panels * tile->width;
  if (columns - whole > tile->above) return tile->multiply(strip, area);
  area.end_column = whole;
  if (whole > 0) tile->multiply(strip, area);
  if (whole == columns) return;
  while (columns - whole <= tile->above) ++tile;
  tile->multiply(strip, {area.first, area.end_row, whole, columns,
                         area.b + whole_panels * strip.panel_stride});
}

inline void multiply_short(const F32Strip& strip, const F32TileChoice* tile,
                           F32Area area) noexcept {
  for (;; area.column += tile->width, area.b += tile->panels * strip.panel_stride) {
    const Index left = area.end_column - area.column;
    while (left <= tile->above) ++tile;
    tile->multiply(strip, area);
    if (left <= tile->width) return;
  }
}

/// `whole_panels` and `whole_strips` come from the caller, for whom the divisors are constants.
[[gnu::noinline]] inline void multiply_f32(const F32Tiles& tiles, const GemmCall& call,
                                           Index whole_strips, Index whole_panels) noexcept {
  if (call.columns == 0) return;
  const LeftOperand& a = call.a;
  const Activation& activation = call.epilogue.activation;
  const F32Strip strip = strip_of(tiles, call);
  const auto activate_rows = [&](Index first, Index end) {
    if (activation.kind <= ActivationKind::clamp) return;
    float* const c = strip.c + first * strip.c_stride;
    tiles.activate(activation, c, c, call.columns, end - first, strip.c_stride);
  };
  const bool is_long_row = call.rows == 1 && call.columns >= 256 && call.b.panel_bytes == 0 &&
                           a.table == nullptr && a.panel_bytes == 0;
  if (call.b.column_stride != 1 || is_long_row) {
    (call.b.column_stride != 1 ? tiles.dots : tiles.row)(strip, call);
    return activate_rows(0, call.rows);
  }

  const auto* b = static_cast<const float*>(call.b.data);
  std::array<const void*, F32Tiles::most_rows> first_rows;
  if (a.table == nullptr && strip.taps > 0) {
    const Index stride = a.panel_bytes != 0 ? 1 : a.row_stride;
    for (Index r = 0; r < std::min(tiles.mr, call.rows); ++r)
      first_rows[to_size(r)] = static_cast<const float*>(a.data) + r * stride;
  }
  const F32Tiles::Ladder& tall = tiles.tall[static_cast<std::size_t>(choose_loop(call))];
  // Shallow strips go several at a time, to spread the cost of a call.
  const Index band = call.depth * a.taps <= 96 ? 8 : 1;
  Prefetcher prefetcher(call.upcoming, whole_strips * whole_panels,
                        a.taps * (call.depth / f32_unroll));

  for (F32Rows at{0, a.table != nullptr ? a.table : first_rows.data(), a.offset};
       at.row < call.rows;) {
    const F32Rows first = at;
    if (const Index strips = std::min(band, whole_strips); strips > 0) {
      whole_strips -= strips;
      at = {at.row + strips * tiles.mr, at.entries + strips * strip.entries_per_strip,
            at.offset + strips * strip.offset_per_strip};

      multiply_tall(strip, tall.data(), {first, at.row, 0, call.columns, b, &prefetcher},
                    whole_panels);
    } else {
      const Index left = call.rows - at.row;
      const Index count =
          left <= tiles.most_odd_rows ? left : std::min((left + 1) / 2, tiles.most_odd_rows);
      at = {at.row + count, at.entries + count * strip.entry_stride, at.offset};
      multiply_short(strip, tiles.by_rows[to_size(count)].data(),
                     {first, at.row, 0, call.columns, b});
    }
    activate_rows(first.row, at.row);
  }
}

}  // namespace weft::detail
