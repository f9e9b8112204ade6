// The soak's models, and inputs for them whose outputs are worked out without Weft.
#pragma once

#include <random>
#include <string>
#include <vector>

#include "weft/core/tensor.hpp"

namespace weft::soak {

class Dice {
 public:
  explicit Dice(Index seed) : engine_(static_cast<unsigned>(seed)) {}

  /// Both ends are included.
  Index between(Index least, Index most) {
    return std::uniform_int_distribution<Index>(least, most)(engine_);
  }
  bool one_in(Index count) { return between(1, count) == 1; }

  template <class List>
  auto& pick(List& list) {
    return list[static_cast<std::size_t>(between(0, std::ssize(list) - 1))];
  }

 private:
  std::mt19937 engine_;
};

/// All values are small whole numbers, so a right output differs by rounding at most.
struct Problem {
  Tensor input;
  Tensor expected;
};

/// No input or output is larger.
inline constexpr Index most_tensor_bytes = Index{512} << 10;

/// One input and one output, with open sizes. By `number` it is two matrix products, a convolution,
/// or a search whose output's shape depends on the data. Each number has its own weights.
class Network {
 public:
  static constexpr int kinds = 3;

  /// Writes its file into `folder`.
  Network(int number, const std::string& folder);

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] const std::string& path() const noexcept { return path_; }

  /// Of a random shape.
  Problem pose(Dice& dice) const;

 private:
  enum class Kind : std::uint8_t { products, convolution, search };

  [[nodiscard]] std::string graph() const;
  Problem pose_products(Dice& dice) const;
  Problem pose_convolution(Dice& dice) const;

  Kind kind_;
  std::string name_;
  std::string path_;
  Tensor weights_;
  /// The products' inputs are made of these rows, whose results are worked out once.
  Problem rows_;
};

}  // namespace weft::soak
