// What the sweeps of float32 kernels share: inputs that end at a guard page, and outputs that are
// compared with a reference in double precision, gaps included.
#pragma once

#include <cmath>
#include <limits>
#include <vector>

#include "support/guarded_array.hpp"

namespace weft::test {

using GuardedFloats = GuardedArray<float>;

inline constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

/// Sizes on either side of each vector width, which is 4, 8 or 16.
inline constexpr Index around_vectors[] = {1, 3, 4, 5, 8, 9, 15, 16, 19, 35};

/// Values between plus and minus `amplitude`. Each `phase` gives different ones.
inline GuardedFloats varied(Index size, double phase, double amplitude = 4) {
  GuardedFloats values(size);
  for (float& value : values) value = static_cast<float>(amplitude * std::sin(phase += 1.7));
  return values;
}

inline bool agrees(float got, double exact, double relative, double absolute = 0) {
  return got == exact || (std::isnan(got) && std::isnan(exact)) ||
         (std::isfinite(exact) && std::abs(got - exact) <= relative * std::abs(exact) + absolute);
}

/// The elements of `count` rows of `length`, `stride` apart, with nothing after the last row.
constexpr Index span_of(Index count, Index stride, Index length) {
  return (count - 1) * stride + length;
}

/// A kernel's output, and what it should hold. An element of which nothing is expected must stay as
/// it was.
class CheckedOutput {
 public:
  explicit CheckedOutput(Index size)
      : got_(size, untouched), expected_(detail::to_size(size), untouched) {}

  [[nodiscard]] float* data() const { return got_.data(); }
  void expect(Index at, double value) { expected_.at(detail::to_size(at)) = value; }

  /// The first element whose error exceeds `tolerance` times (1 + its size), or -1.
  [[nodiscard]] Index first_wrong(double tolerance) const {
    for (Index i = 0; i < got_.size(); ++i) {
      if (!agrees(got_[i], expected_[detail::to_size(i)], tolerance, tolerance)) return i;
    }
    return -1;
  }

 private:
  static constexpr float untouched = -777;

  GuardedFloats got_;
  std::vector<double> expected_;
};

}  // namespace weft::test
