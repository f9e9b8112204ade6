// How products of 8-bit and 16-bit operands are cut up, and the buffers between their stages.
//
// A band is up to mr rows of C by up to `band_columns`. For each band, and each chunk of the depth:
//
//   gather    copies the rows of A, from wherever they lie, into one padded buffer   gather.inl
//   stage     widens or interleaves them, if the instruction needs that              gather.inl
//   multiply  forms 32-bit sums with packed B                                        tile.inl
//   finish    applies the epilogue to the sums, which are still in L1                *_finish.inl
//
// Only `multiply` depends on the multiplying instruction, so a new kernel is a few lines long.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "weft/core/aligned_buffer.hpp"
#include "weft/kernels/gemm/conversion.hpp"
#include "weft/kernels/gemm/microkernel.hpp"

/// Before a loop that is often short. Clang would unroll it, and spend the time on the remainder.
#define WEFT_SHORT_LOOP _Pragma("GCC unroll 1")

namespace weft::detail {

inline constexpr Index band_rows = 8;
inline constexpr Index band_columns = 192;   ///< A multiple of every tile's width.
inline constexpr Index chunk_bytes = 2048;   ///< The most of one staged row.
inline constexpr Index chunk_multiple = 16;  ///< Rows are padded with zeros to as many elements.

/// Bytes between rows of A in a buffer: room for the padding, and no two rows in one cache set.
inline constexpr Index staged_stride = chunk_bytes + cache_line;
/// Bytes between rows of sums.
inline constexpr Index sums_stride = band_columns * 4;

template <Index Bytes>
struct alignas(cache_line) StackBuffer {
  std::array<std::byte, to_size(Bytes)> bytes;

  std::byte* data() noexcept { return bytes.data(); }
};

/// Rows of A, each contiguous.
struct ByteRows {
  const std::byte* data = nullptr;
  Index stride = 0;
};

/// A rectangle of a call's C.
struct Band {
  Index row = 0;
  Index rows = 0;
  Index column = 0;
  Index columns = 0;
};

/// A range of the depth, over all taps.
struct Chunk {
  Index first = 0;
  Index depth = 0;
};

/// The operands of `multiply`.
struct BandProduct {
  const std::byte* a = nullptr;  ///< Staged.
  const std::byte* b = nullptr;  ///< The chunk's start in the first panel.
  Index panel_bytes = 0;
  Index rows = 0;
  Index columns = 0;
  Index depth = 0;
  std::byte* sums = nullptr;  ///< Whole tiles are written.
};

/// One way to multiply, with its types erased.
struct BandScheme {
  Index mr = 0;
  Index nr = 0;
  Index element_bytes = 0;
  Index chunk_depth = 0;
  void (*gather)(const GemmCall& call, const Band& band, Chunk chunk, Index element_bytes,
                 std::uint8_t flip, std::byte* to) noexcept = nullptr;
  void (*stage)(ByteRows from, Index rows, Index depth, std::byte* to) noexcept = nullptr;
  void (*multiply)(const BandProduct& product) noexcept = nullptr;
};

inline const std::byte* first_panel(const BandScheme& scheme, const GemmCall& call,
                                    const Band& band) noexcept {
  return static_cast<const std::byte*>(call.b.data) + band.column / scheme.nr * call.b.panel_bytes;
}

/// Runs the first three stages. It holds their buffers, and belongs on the stack.
class BandMultiplier {
 public:
  /// Each byte of A is xor-ed with `flip`. The padding of B is zero, so that of A need not be,
  /// unless it could be NaN or is summed.
  // NOLINTNEXTLINE(*-member-init): the buffers are written before they are read.
  BandMultiplier(const BandScheme& scheme, const GemmCall& call, std::uint8_t flip,
                 bool needs_zeros) noexcept
      : scheme_(scheme),
        call_(call),
        depth_(call.depth * call.a.taps),
        flip_(flip),
        needs_zeros_(needs_zeros) {
    if (depth_ > scheme.chunk_depth) {
      step_ = round_up(ceil_div(depth_, ceil_div(depth_, scheme.chunk_depth)), chunk_multiple);
    }
  }

  /// Returns the band's sums. `add(to, from)` adds those of a later chunk, and `see(rows, depth)`
  /// may read each chunk of A.
  template <class Add, class See>
  std::byte* multiply(const Band& band, const Add& add, const See& see) {
    const std::byte* panels = first_panel(scheme_, call_, band);
    Index first = 0;
    do {
      const Chunk chunk = {first, std::min(step_, depth_ - first)};
      const ByteRows rows = find_rows(band, chunk);
      see(rows, chunk.depth);
      if (scheme_.stage != nullptr) scheme_.stage(rows, band.rows, chunk.depth, staged_.data());
      scheme_.multiply({.a = scheme_.stage != nullptr ? staged_.data() : rows.data,
                        .b = panels + first * scheme_.nr * scheme_.element_bytes,
                        .panel_bytes = call_.b.panel_bytes,
                        .rows = band.rows,
                        .columns = band.columns,
                        .depth = chunk.depth,
                        .sums = first == 0 ? sums_.data() : later_sums_.data()});
      if (first > 0) add(sums_.data(), later_sums_.data());
      first += step_;
    } while (first < depth_);
    return sums_.data();
  }

 private:
  /// `stage` reads A in place if that needs no padding, or if the following rows can serve as such.
  ByteRows find_rows(const Band& band, Chunk chunk) noexcept {
    const LeftOperand& a = call_.a;
    const Index size = scheme_.element_bytes;
    if (scheme_.stage != nullptr && a.table == nullptr && flip_ == 0) {
      const Index stride = a.panel_bytes != 0 ? depth_ : a.row_stride;
      const Index following = (call_.rows - band.row - band.rows) * depth_;
      if (chunk.depth % chunk_multiple == 0 ||
          (!needs_zeros_ && stride == depth_ && following >= chunk_multiple)) {
        return {static_cast<const std::byte*>(a.data) + (band.row * stride + chunk.first) * size,
                stride * size};
      }
    }
    scheme_.gather(call_, band, chunk, size, flip_, gathered_.data());
    return {gathered_.data(), staged_stride};
  }

  StackBuffer<band_rows * staged_stride> gathered_;
  StackBuffer<band_rows * staged_stride> staged_;
  StackBuffer<band_rows * sums_stride> sums_;
  StackBuffer<band_rows * sums_stride> later_sums_;
  const BandScheme& scheme_;
  const GemmCall& call_;
  Index depth_;
  Index step_ = scheme_.chunk_depth;
  std::uint8_t flip_;
  bool needs_zeros_;
};

}  // namespace weft::detail
