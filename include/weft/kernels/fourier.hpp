// The kernel of short Fourier transforms, which fit into the cache.
//
// Each lane of a vector works on a *line* of its own, such as one frame of a spectrogram. So the
// butterflies need no shuffles, any length is as well vectorized as any other, and a line's result
// never depends on its neighbours. The kernel transposes a group of lines into a buffer, transforms
// them there in place by decimation in frequency, and transposes the bins back out. A *pass* splits
// every block of the buffer into *radix* smaller ones, which leaves the bins in digit-reversed
// order.
//
// A real line of even length is *packed*: it is transformed as half as many complex numbers, and
// each bin is then recovered from two of theirs. An inverse transform is a forward one between two
// conjugations.
#pragma once

#include <algorithm>
#include <type_traits>

#include "weft/core/shape.hpp"
#include "weft/kernels/simd.hpp"

namespace weft::detail {

/// A pass takes time in proportion to its radix, so larger primes are left to Bluestein's method.
inline constexpr Index largest_radix = 31;

/// What is the same for all lines of a step.
struct FourierShape {
  Index length = 1;  ///< Of the transform.
  Index given = 1;   ///< The elements of an input line, at most `length`. Zeros follow them.
  Index parts = 1;   ///< 1 if they are real, and 2 if they are complex.
  Index kept = 1;    ///< The bins of an output line, at most `length`.
  bool is_inverse = false;
  Shape radices{};  ///< Each is 4 or a prime, and their product is `points()`.

  [[nodiscard]] bool is_packed() const noexcept { return parts == 1 && length % 2 == 0; }

  /// The complex numbers that the passes work on.
  [[nodiscard]] Index points() const noexcept { return is_packed() ? length / 2 : length; }

  /// Where the passes leave that bin.
  [[nodiscard]] Index place_of(Index bin) const noexcept {
    Index place = 0;
    for (const Index radix : radices) {
      place = place * radix + bin % radix;
      bin /= radix;
    }
    return place;
  }
};

/// A complex number is two adjacent values of T, the real part first.
template <class T>
struct FourierCall {
  const FourierShape& shape;
  const T* roots;              ///< exp(-2 pi i k / length), for each k below `length`.
  const std::int32_t* places;  ///< `place_of(k)`, for each k below `points()`.
  const T* window;             ///< A real factor for each given element, or null.
  T scale;                     ///< A factor for all results.
  void* buffer;                ///< For `2 * points()` vectors, and aligned for them.
  std::array<const T*, most_lanes> lines{};
  Index count = 0;   ///< Of lines: at least one, and at most the lanes of a vector.
  T* out = nullptr;  ///< [count, kept, 2]
};

}  // namespace weft::detail

#define WEFT_ISA_BODY "weft/kernels/fourier.inl"
#include "weft/kernels/simd/for_each_isa.inl"
