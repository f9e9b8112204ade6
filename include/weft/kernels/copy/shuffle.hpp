// Copy kernels that rearrange elements within vectors of 16 bytes, which every target has.
//
// All are built from one permutation, the perfect shuffle ("riffle") of an array of vectors (a
// "deck"): it interleaves the first half with the second, and so moves element p of n to position
// 2p mod (n - 1). Hence k riffles transpose a matrix of 2^k rows, whatever its number of columns,
// and k inverse riffles transpose one of 2^k columns.
//
// Where a size is no multiple of the vector width, the last vector overlaps the one before it. A
// block that is smaller than one vector goes to the scalar kernel.
#pragma once

#include <algorithm>
#include <array>
#include <utility>

#include "weft/kernels/copy/block.hpp"

namespace weft::detail {

/// g++ loses the attribute of a dependent type that is a template argument in its own class.
template <class T>
struct SixteenBytesOf {
  using Type [[gnu::vector_size(16)]] = T;
};

template <class T>
class Shuffles {
 public:
  static constexpr Index bytes = 16;
  static constexpr Index size = sizeof(T);
  static constexpr Index width = bytes / size;  ///< The elements in a vector.

  using Vector = typename SixteenBytesOf<T>::Type;

  template <Index Count>
  using Deck = std::array<Vector, to_size(Count)>;

  /// A transposition: the target is contiguous along a row, and the source along a column.
  static void transpose(std::byte* to, const std::byte* from, Index rows, Index columns,
                        const CopyStrides& strides) noexcept {
    if (rows < width || columns < width)
      return copy_elements<size>(to, from, rows, columns, strides);
    const Index to_row = strides.to_row;
    const Index from_column = strides.from_column;
    for (Index next_row = 0; next_row < rows; next_row += width) {
      const Index row = std::min(next_row, rows - width);
      for (Index next_column = 0; next_column < columns; next_column += width) {
        const Index column = std::min(next_column, columns - width);
        Deck<width> deck;
        get(deck.data(), width, from + column * from_column + row * size, from_column);
        riffle<width>(deck);
        put(deck.data(), width, to + row * to_row + column * size, to_row);
      }
    }
  }

  /// Interleaves `Ways` contiguous planes, as from planar to packed RGB. The target has exactly
  /// `Ways` columns and no gaps.
  template <Index Ways>
  static void interleave(std::byte* to, const std::byte* from, Index rows, Index columns,
                         const CopyStrides& strides) noexcept {
    constexpr Index each = vectors_per_way(Ways);
    constexpr Index step = each * width;
    if (rows < step) return copy_elements<size>(to, from, rows, columns, strides);
    const Index from_column = strides.from_column;
    for (Index next = 0; next < rows; next += step) {
      const Index row = std::min(next, rows - step);
      Deck<Ways * each> deck;
      WEFT_UNROLL
      for (Index way = 0; way < Ways; ++way) {
        get(deck.data() + way * each, each, from + way * from_column + row * size);
      }
      if constexpr (each == 1) {
        riffle<Ways>(deck);
      } else {
        unriffle<step>(deck);
      }
      put(deck.data(), Ways * each, to + row * Ways * size);
    }
  }

  /// The inverse of `interleave`. There are exactly `Ways` rows, and the source has no gaps.
  template <Index Ways>
  static void deinterleave(std::byte* to, const std::byte* from, Index rows, Index columns,
                           const CopyStrides& strides) noexcept {
    constexpr Index each = vectors_per_way(Ways);
    constexpr Index step = each * width;
    if (columns < step) return copy_elements<size>(to, from, rows, columns, strides);
    const Index to_row = strides.to_row;
    for (Index next = 0; next < columns; next += step) {
      const Index column = std::min(next, columns - step);
      Deck<Ways * each> deck;
      get(deck.data(), Ways * each, from + column * Ways * size);
      if constexpr (each == 1) {
        unriffle<Ways>(deck);
      } else {
        riffle<step>(deck);
      }
      WEFT_UNROLL
      for (Index way = 0; way < Ways; ++way) {
        put(deck.data() + way * each, each, to + way * to_row + column * size);
      }
    }
  }

  /// Copies every other element of a source row into a contiguous row.
  static void take_evens(std::byte* to, const std::byte* from, Index rows, Index columns,
                         const CopyStrides& strides) noexcept {
    if (columns < width) return copy_elements<size>(to, from, rows, columns, strides);
    const Index to_row = strides.to_row;
    const Index from_row = strides.from_row;
    const Index last = (columns - width) * size;
    for (Index row = 0; row < rows; ++row) {
      std::byte* out = to + row * to_row;
      const std::byte* in = from + row * from_row;
      Deck<2> deck;
      for (Index at = 0; at < last; at += bytes) {
        get(deck.data(), 2, in + 2 * at);
        unriffle<2>(deck);
        put(deck.data(), 1, out + at);
      }
      // The gap after the last element may lie outside the buffer.
      get(deck.data(), 2, in + 2 * last, bytes - size);
      deck[0] = evens_then_odds(deck[0], deck[1], lanes);
      put(deck.data(), 1, out + last);
    }
  }

  /// Fills each contiguous row of the target with one element of the source.
  static void fill(std::byte* to, const std::byte* from, Index rows, Index columns,
                   const CopyStrides& strides) noexcept {
    if (columns < width) return copy_elements<size>(to, from, rows, columns, strides);
    const Index to_row = strides.to_row;
    const Index from_row = strides.from_row;
    const Index last = (columns - width) * size;
    for (Index row = 0; row < rows; ++row) {
      T value;
      std::memcpy(&value, from + row * from_row, size);
      const Vector all = Vector{} + value;
      WEFT_PRAGMA(GCC unroll 2)
      for (Index at = 0; at < last; at += bytes) put(&all, 1, to + row * to_row + at);
      put(&all, 1, to + row * to_row + last);
    }
  }

  /// Riffles log2(Rows) times. If the deck is `Rows` rows, it then holds the first element of each,
  /// then the second of each, and so on.
  template <Index Rows, std::size_t Count>
  WEFT_INLINE static void riffle(std::array<Vector, Count>& deck) {
    const auto old = deck;
    WEFT_UNROLL
    for (std::size_t i = 0; i < Count / 2; ++i) {
      deck[2 * i] = zip<0>(old[i], old[i + Count / 2], lanes);
      deck[2 * i + 1] = zip<1>(old[i], old[i + Count / 2], lanes);
    }
    if constexpr (Rows > 2) riffle<Rows / 2>(deck);
  }

 private:
  static constexpr std::make_integer_sequence<int, width> lanes{};

  /// A deck needs an even number of vectors.
  static constexpr Index vectors_per_way(Index ways) { return ways % 2 + 1; }

  WEFT_INLINE static void get(Vector* to, Index count, const std::byte* from,
                              Index stride = bytes) {
    WEFT_UNROLL
    for (Index i = 0; i < count; ++i) {
      Vector vector;
      std::memcpy(&vector, from + i * stride, bytes);
      to[i] = vector;
    }
  }

  WEFT_INLINE static void put(const Vector* from, Index count, std::byte* to,
                              Index stride = bytes) {
    WEFT_UNROLL
    for (Index i = 0; i < count; ++i) {
      const Vector vector = from[i];
      std::memcpy(to + i * stride, &vector, bytes);
    }
  }

  template <int Half, int... Lane>
  WEFT_INLINE static Vector zip(Vector a, Vector b, std::integer_sequence<int, Lane...> /*lanes*/) {
    return __builtin_shufflevector(a, b, (Half * width / 2 + Lane / 2 + Lane % 2 * width)...);
  }

  template <int Parity, int... Lane>
  WEFT_INLINE static Vector unzip(Vector a, Vector b,
                                  std::integer_sequence<int, Lane...> /*lanes*/) {
    return __builtin_shufflevector(a, b, (2 * Lane + Parity)...);
  }

  template <int... Lane>
  WEFT_INLINE static Vector evens_then_odds(Vector a, Vector b,
                                            std::integer_sequence<int, Lane...> order) {
    if constexpr (size == 1) {
      // Without a byte shuffle, as on plain x86-64, only this form stays in registers.
      return unzip<0>(a, __builtin_shufflevector(b, Vector{}, (Lane + 1)...), order);
    } else {
      return __builtin_shufflevector(a, b, (2 * Lane + 2 * Lane / width)...);
    }
  }

  template <Index Columns, std::size_t Count>
  WEFT_INLINE static void unriffle(std::array<Vector, Count>& deck) {
    const auto old = deck;
    WEFT_UNROLL
    for (std::size_t i = 0; i < Count / 2; ++i) {
      deck[i] = unzip<0>(old[2 * i], old[2 * i + 1], lanes);
      deck[i + Count / 2] = unzip<1>(old[2 * i], old[2 * i + 1], lanes);
    }
    if constexpr (Columns > 2) unriffle<Columns / 2>(deck);
  }
};

}  // namespace weft::detail
