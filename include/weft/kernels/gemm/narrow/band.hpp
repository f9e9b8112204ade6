// How products of 8-bit and 16-bit operands are cut up, and the buffers between their stages.
//
// These *narrow* types have many multiplying instructions, and each wants its operands in another
// form. A `Dot` (tile.inl) describes one instruction, and a `BandScheme` is a Dot with its types
// erased, so that everything around the inner loop is compiled only once.
//
// A *band* is up to mr rows of C by up to `band_columns`, and a *chunk* is a range of the depth
// whose rows of A fit the buffers on the stack. For each band, and each chunk of the depth:
//
//   gather    copies the rows of A, from wherever they lie, into one padded buffer   gather.inl
//   stage     widens or interleaves them, if the instruction needs that              gather.inl
//   multiply  forms 32-bit sums with packed B                                        tile.inl
//   finish    applies the epilogue to the sums, which are still in L1                *_finish.inl
//
// Where C is narrow, a band is as many rows as the buffer of sums holds, so that the cost of
// setting up each stage is shared by many tiles.
//
// An instruction that needs no staging mostly needs no gathering either: its tiles follow a table
// of pointers to the rows. Only `multiply` depends on the instruction, so a new kernel is a few
// lines long.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "weft/core/detail/aligned_buffer.hpp"
#include "weft/kernels/gemm/conversion.hpp"
#include "weft/kernels/gemm/microkernel.hpp"
#include "weft/kernels/simd/target.hpp"

/// Before a loop that is often short. Clang would unroll it, and spend the time on the remainder.
#define WEFT_SHORT_LOOP _Pragma("GCC unroll 1")

namespace weft::detail {

inline constexpr Index band_rows = 8;       ///< The largest mr of any tile.
inline constexpr Index band_columns = 192;  ///< A multiple of every tile's width.
/// The most bytes of one staged row, so that a band's rows take 16 KiB.
inline constexpr Index chunk_bytes = 2048;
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
  Index stride = sums_stride;  ///< Bytes between the rows of its sums.
};

/// A range of the depth, over all taps.
struct Chunk {
  Index first = 0;
  Index depth = 0;
};

/// Piece t of row r starts `offset` bytes after `entries[r * row_stride + t * tap_stride]`. Staged
/// rows are one piece, behind the first entry.
struct RowTable {
  const void* const* entries = nullptr;
  Index row_stride = 1;
  Index taps = 1;
  Index tap_stride = 0;
  Index offset = 0;
};

/// The operands of `multiply`.
struct BandProduct {
  RowTable a;
  const std::byte* b = nullptr;  ///< The chunk's start in the first panel.
  Index panel_bytes = 0;
  Index rows = 0;
  Index columns = 0;
  Index depth = 0;             ///< Of one tap.
  std::byte* sums = nullptr;   ///< Whole tiles are written.
  Index stride = sums_stride;  ///< Of the sums.

  /// The tiles repeat for this many times `mr` rows, if they need no staging. From one to the next,
  /// the entries and the offset of `a` advance by these.
  Index strips = 1;
  Index entries_per_strip = 0;
  Index offset_per_strip = 0;
};

/// A tile reads the rows of A in whole steps, and so beyond their last element. This says what it
/// may find there, and so whether A can be read in place or has to be copied and padded with zeros.
enum class RowEnds : std::uint8_t {
  any,     ///< Anything, because it is multiplied by the padding of B, which is zero.
  finite,  ///< Any finite float. NaN or infinity times zero would be NaN.
  summed,  ///< Only zeros, because the rows are also added up. Each row must then be in one piece.
};

/// The sizes and the stages of one `Dot`, with its types erased. `stage` may be null.
struct BandScheme {
  Index mr = 0;
  Index nr = 0;
  Index element_bytes = 0;
  Index group = 0;  ///< The depth of one step.
  Index chunk_depth = 0;
  void (*gather)(const GemmCall& call, const Band& band, Chunk chunk, Index element_bytes,
                 std::uint8_t flip, std::byte* to) noexcept = nullptr;
  void (*stage)(ByteRows from, Index rows, Index depth, std::byte* to) noexcept = nullptr;
  void (*multiply)(const BandProduct& product) noexcept = nullptr;
  /// The same scheme, but it flips the top bit of each byte of A as it goes. It may be null.
  const BandScheme* flipping = nullptr;
};

inline const std::byte* first_panel(const BandScheme& scheme, const GemmCall& call,
                                    const Band& band) noexcept {
  return static_cast<const std::byte*>(call.b.data) + band.column / scheme.nr * call.b.panel_bytes;
}

/// Runs the first three stages. It holds their buffers, and belongs on the stack.
class BandMultiplier {
 public:
  /// Each byte of A is xor-ed with `flip`.
  // NOLINTNEXTLINE(*-member-init): the buffers are written before they are read.
  BandMultiplier(const BandScheme& scheme, const GemmCall& call, std::uint8_t flip,
                 RowEnds ends) noexcept
      : scheme_(scheme), call_(call), depth_(call.depth * call.a.taps), flip_(flip), ends_(ends) {
    if (depth_ > scheme.chunk_depth) {
      step_ = round_up(ceil_div(depth_, ceil_div(depth_, scheme.chunk_depth)), chunk_multiple);
    }
    const LeftOperand& a = call.a;
    stride_ = (a.panel_bytes != 0 ? depth_ : a.row_stride) * scheme.element_bytes;
    if (scheme.stage == nullptr && ends != RowEnds::summed) overrun_ = scheme.group;
    follows_table_ = scheme.stage == nullptr && a.table != nullptr && flip == 0 &&
                     ends != RowEnds::summed && depth_ > 0 && depth_ <= step_ &&
                     (call.depth & (scheme.group - 1)) == 0;
    // Rows that lie a multiple of half a page apart compete for the same sets of the L1 cache, and
    // B evicts them on its way through. Copying them pays once they are read for several panels.
    constexpr Index colliding_stride = 2048;
    constexpr Index few_columns = 64;
    const bool collides =
        scheme.stage == nullptr && stride_ % colliding_stride == 0 && call.columns > few_columns;
    reads_in_place_ = a.table == nullptr && flip == 0 && !collides;
  }

  /// A shortcut for sums that need no epilogue: the tiles store straight into C. They store whole
  /// tiles, so this does the band's columns for as many rows as fill them, and returns that number.
  Index multiply_into_c(Band band) noexcept {
    if (scheme_.stage != nullptr || depth_ > step_ || (band.columns & (scheme_.nr / 2 - 1)) != 0)
      return 0;
    const Index stride = 4 * call_.c_stride;
    std::byte* c = static_cast<std::byte*>(call_.c) + 4 * band.column;
    band.rows = scheme_.mr;
    BandProduct product = product_of(band);
    product.stride = stride;
    for (band.row = 0; band.row + band.rows <= call_.rows; band.row += band.rows) {
      product.sums = c + band.row * stride;
      if (!multiply_by_table(band, product)) multiply_chunk(band, {0, depth_}, product);
    }
    return band.row;
  }

  /// Makes `band` several times `mr` rows high and returns its sums, if the rows from its first on
  /// can be read where they lie. Otherwise it returns null.
  std::byte* multiply_tall(Band& band) noexcept {
    const LeftOperand& a = call_.a;
    if (depth_ > step_ || depth_ == 0 || ends_ != RowEnds::any ||
        !(reads_in_place_ || follows_table_)) {
      return nullptr;
    }
    // A row that is read beyond its end must have others after it, with no gaps.
    const bool overruns = reads_in_place_ && (depth_ & (overrun_ - 1)) != 0;
    if (overruns && stride_ != depth_ * scheme_.element_bytes) return nullptr;
    const Index spared = overruns ? ceil_div(overrun_, depth_) : 0;
    const Index stride = 4 * round_up(round_up(band.columns, scheme_.nr), chunk_multiple);
    const Index strips =
        std::min(call_.rows - band.row - spared, Index{sizeof sums_} / stride) / scheme_.mr;
    if (strips <= 0) return nullptr;

    band.rows = scheme_.mr;
    BandProduct product = product_of(band);
    band.rows = strips * scheme_.mr;
    band.stride = product.stride = stride;
    product.depth = call_.depth;
    if (follows_table_) {
      product.a = {a.table + band.row * a.row_stride, a.row_stride, a.taps, a.tap_stride,
                   a.offset * scheme_.element_bytes};
      product.entries_per_strip = scheme_.mr * a.row_stride;
    } else {
      const std::byte* row = static_cast<const std::byte*>(a.data) + band.row * stride_;
      product.a = {.entries = entries_.data()};
      product.offset_per_strip = scheme_.mr * stride_;
      for (Index strip = 0; scheme_.stage != nullptr && strip < strips; ++strip) {
        entries_[0] = staged_.data();
        scheme_.stage({row + strip * product.offset_per_strip, stride_}, scheme_.mr, depth_,
                      staged_.data());
        scheme_.multiply(product);
        product.sums += scheme_.mr * stride;
      }
      if (scheme_.stage != nullptr) return sums_.data();
      for (Index r = 0; r < scheme_.mr; ++r) entries_[to_size(r)] = row + r * stride_;
    }
    product.strips = strips;
    scheme_.multiply(product);
    return sums_.data();
  }

  /// Returns the band's sums. `add(to, from)` adds those of a later chunk, and with `summed` ends,
  /// `see(rows, depth)` reads each chunk of A.
  template <class Add, class See>
  WEFT_INLINE std::byte* multiply(const Band& band, const Add& add, const See& see) {
    BandProduct product = product_of(band);
    if (multiply_by_table(band, product)) return sums_.data();
    for (Index first = 0;; product.sums = later_sums_.data()) {
      const Chunk chunk = {first, std::min(step_, depth_ - first)};
      const ByteRows rows = multiply_chunk(band, chunk, product);
      if (ends_ == RowEnds::summed) see(rows, chunk.depth);
      if (first > 0) add(sums_.data(), later_sums_.data());
      first += step_;
      if (first >= depth_) return sums_.data();
      product.b += step_ * scheme_.nr * scheme_.element_bytes;
    }
  }

 private:
  WEFT_INLINE BandProduct product_of(const Band& band) noexcept {
    return {.a = {},
            .b = first_panel(scheme_, call_, band),
            .panel_bytes = call_.b.panel_bytes,
            .rows = band.rows,
            .columns = band.columns,
            .sums = sums_.data()};
  }

  /// Multiplies an indirect A through its own table of pointers, and returns whether it could. That
  /// needs a tile of exactly the band's rows, since a taller one would read past the table.
  WEFT_INLINE bool multiply_by_table(const Band& band, BandProduct& product) const noexcept {
    if (!follows_table_ || (band.rows != scheme_.mr && band.rows != 4 && band.rows > 2))
      return false;
    const LeftOperand& a = call_.a;
    product.a = {a.table + band.row * a.row_stride, a.row_stride, a.taps, a.tap_stride,
                 a.offset * scheme_.element_bytes};
    product.depth = call_.depth;
    scheme_.multiply(product);
    return true;
  }

  WEFT_INLINE ByteRows multiply_chunk(const Band& band, Chunk chunk,
                                      BandProduct& product) noexcept {
    const ByteRows rows = find_rows(band, chunk);
    if (scheme_.stage != nullptr) {
      scheme_.stage(rows, band.rows, chunk.depth, staged_.data());
      entries_[0] = staged_.data();
    } else {
      const std::byte* row = rows.data;
      WEFT_UNROLL
      for (Index r = 0; r < band_rows; ++r) {
        entries_[to_size(r)] = row;
        if (r + 1 < band.rows) row += rows.stride;
      }
    }
    product.a = {.entries = entries_.data()};
    product.depth = chunk.depth;
    scheme_.multiply(product);
    return rows;
  }

  /// Whether the tiles read just one 16-bit float beyond each row, and all of those are finite. A
  /// value with all the bits of `exponent` set carries into the top bit when 0x400 is added.
  WEFT_INLINE bool ends_before_finite(ByteRows rows, Index count, Index depth) const noexcept {
    // All of f16's exponent, and the top five bits of bf16's.
    constexpr unsigned exponent = 0x7c00;
    if (ends_ != RowEnds::finite || overrun_ != 2) return false;
    unsigned overflow = 0;
    for (const std::byte* next = rows.data + 2 * depth; count > 0; --count, next += rows.stride) {
      std::uint16_t bits = 0;
      std::memcpy(&bits, next, sizeof bits);
      overflow |= (bits & exponent) + 0x400;
    }
    return overflow < 0x8000;
  }

  /// Returns the rows of A in place if the tiles stay within them, or run over only into later rows
  /// of A whose values do no harm. Otherwise it gathers them into a padded buffer.
  WEFT_INLINE ByteRows find_rows(const Band& band, Chunk chunk) noexcept {
    const Index size = scheme_.element_bytes;
    if (reads_in_place_) {
      const ByteRows rows = {
          static_cast<const std::byte*>(call_.a.data) + band.row * stride_ + chunk.first * size,
          stride_};
      if ((chunk.depth & (overrun_ - 1)) == 0) return rows;
      const Index following = (call_.rows - band.row - band.rows) * depth_;
      if (stride_ == depth_ * size && following >= overrun_ &&
          (ends_ == RowEnds::any || ends_before_finite(rows, band.rows, chunk.depth))) {
        return rows;
      }
    }
    scheme_.gather(call_, band, chunk, size, flip_, gathered_.data());
    return {gathered_.data(), staged_stride};
  }

  StackBuffer<band_rows * staged_stride> gathered_;
  StackBuffer<band_rows * staged_stride> staged_;
  StackBuffer<2 * band_rows * sums_stride> sums_;
  StackBuffer<band_rows * sums_stride> later_sums_;
  std::array<const void*, band_rows> entries_;
  const BandScheme& scheme_;
  const GemmCall& call_;
  Index depth_;
  Index step_ = scheme_.chunk_depth;
  Index stride_ = 0;                ///< In bytes, between rows in place.
  Index overrun_ = chunk_multiple;  ///< Rows are read up to a multiple of this power of two.
  std::uint8_t flip_;
  RowEnds ends_;
  bool follows_table_ = false;
  bool reads_in_place_ = false;
};

}  // namespace weft::detail
