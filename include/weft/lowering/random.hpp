// The operators that draw random numbers.
//
// Element i of a result depends only on the node's seed and on i, through `random_bits`. So the
// values are the same for any tiling and any number of workers. They are computed in float64 and
// then rounded, so a seed gives the same numbers in every element type.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <optional>

#include "weft/core/random.hpp"
#include "weft/lowering/shape/arguments.hpp"

namespace weft::detail {

/// Uniform from 0 up to but not including 1, with the 53 bits that a double holds.
inline double random_fraction(std::uint64_t seed, Index position) noexcept {
  const std::uint64_t bits = random_bits(seed, static_cast<std::uint64_t>(position));
  return static_cast<double>(static_cast<std::int64_t>(bits >> 11U)) * 0x1p-53;
}

/// Reads and writes the elements of any type as doubles. Drawing a number costs much more than
/// these indirect calls, so no loop here is compiled once for each type.
struct NumberAccess {
  explicit NumberAccess(DataType type) {
    visit_type(type, [&]<class T>(std::type_identity<T>) {
      using Wide = std::conditional_t<std::is_same_v<T, Float16>, float, T>;
      load = [](const void* data, Index i) noexcept {
        return static_cast<double>(static_cast<Wide>(static_cast<const T*>(data)[i]));
      };
      store = [](void* data, Index i, double value) noexcept {
        static_cast<T*>(data)[i] = static_cast<T>(static_cast<Wide>(value));
      };
    });
  }

  double (*load)(const void* data, Index i) noexcept = nullptr;
  void (*store)(void* data, Index i, double value) noexcept = nullptr;
};

/// The attribute `dtype`, if the node has it.
inline std::optional<DataType> chosen_type(const Setup& setup) {
  const Index* number = setup.attributes().find<Index>("dtype");
  return number != nullptr ? std::optional(from_onnx_type_number(*number)) : std::nullopt;
}

inline DataType type_in_model(const Operand& operand) {
  return operand.stands_for_f16() ? DataType::f16 : operand.type();
}

/// Makes the result of a random operator. Its shape and its default type are those of the node's
/// input if it has one, as RandomNormalLike does, and otherwise the attribute `shape` and float32.
class RandomResult {
 public:
  explicit RandomResult(const Setup& setup) : type_(chosen_type(setup)) {
    if (setup.has_input(0)) return;
    shape_ = Shape(setup.attributes().get<Ints>("shape"));
    static_cast<void>(shape_.elements());  // This throws if a size is negative.
  }

  [[nodiscard]] Operand allocate(Planner& planner, const Operand& model) const {
    const DataType type = type_.value_or(model ? type_in_model(model) : DataType::f32);
    require(is_floating(type), "the result must have a floating-point type, not ", type);
    return planner.allocate(type, model ? model.shape() : shape_);
  }

 private:
  std::optional<DataType> type_;
  Shape shape_;
};

/// RandomUniform and RandomUniformLike.
inline Lowering random_uniform_op(const Setup& setup) {
  const RandomResult result(setup);
  const double low = setup.attributes().get<float>("low", 0);
  const double high = setup.attributes().get<float>("high", 1);
  return [=](Planner& planner, const Operands& in) -> Lowered {
    const Operand y = result.allocate(planner, in[0]);
    const auto to = planner.write<void>(y);
    const NumberAccess numbers(y.type());
    planner.add_step("uniform", {.items = y.elements(), .scalars = 24, .bytes = 8},
                     [=](const Tile& tile) {
                       const std::uint64_t seed = tile.seed();
                       void* out = tile[to];
                       for (Index i = tile.begin; i < tile.end; ++i) {
                         numbers.store(out, i, low + (high - low) * random_fraction(seed, i));
                         // Rounding to a narrower type may reach the upper bound, which is
                         // excluded.
                         if (low < high && numbers.load(out, i) >= high) numbers.store(out, i, low);
                       }
                     });
    return y;
  };
}

/// RandomNormal and RandomNormalLike. The Box-Muller transform turns two uniform numbers into two
/// normal ones, so an item is a pair of elements.
inline Lowering random_normal_op(const Setup& setup) {
  const RandomResult result(setup);
  const double mean = setup.attributes().get<float>("mean", 0);
  const double scale = setup.attributes().get<float>("scale", 1);
  return [=](Planner& planner, const Operands& in) -> Lowered {
    const Operand y = result.allocate(planner, in[0]);
    const Index count = y.elements();
    const auto to = planner.write<void>(y);
    const NumberAccess numbers(y.type());
    const Work work{.items = ceil_div(count, 2), .scalars = 140, .bytes = 16};
    planner.add_step("normal", work, [=](const Tile& tile) {
      const std::uint64_t seed = tile.seed();
      for (Index i = 2 * tile.begin; i < 2 * tile.end; i += 2) {
        const double radius = scale * std::sqrt(-2 * std::log(1 - random_fraction(seed, i)));
        const double angle = 2 * std::numbers::pi * random_fraction(seed, i + 1);
        const double first = mean + radius * std::cos(angle);
        const double second = mean + radius * std::sin(angle);
        numbers.store(tile[to], i, first);
        if (i + 1 < count) numbers.store(tile[to], i + 1, second);
      }
    });
    return y;
  };
}

inline Lowering bernoulli_op(const Setup& setup) {
  const std::optional<DataType> type = chosen_type(setup);
  return [=](Planner& planner, const Operands& in) -> Lowered {
    require(is_floating(in[0].type()), "the probabilities must be floats, not ", in[0].type());
    const Operand y = planner.allocate(type.value_or(type_in_model(in[0])), in[0].shape());
    const auto from = planner.read<void>(dense(planner, in[0]));
    const auto to = planner.write<void>(y);
    const auto load = NumberAccess(in[0].type()).load;
    const auto store = NumberAccess(y.type()).store;
    const Work work{.items = y.elements(), .scalars = 24, .bytes = 16};
    planner.add_step("bernoulli", work, [=](const Tile& tile) {
      const std::uint64_t seed = tile.seed();
      for (Index i = tile.begin; i < tile.end; ++i) {
        store(tile[to], i, static_cast<double>(random_fraction(seed, i) < load(tile[from], i)));
      }
    });
    return y;
  };
}

/// For each row of `logits`, the running sum of exp(logit - the row's largest), in float64. A long
/// row takes several rounds: the first half of them find the largest, and the second half add.
inline Operand cumulative_weights(Planner& planner, const Operand& logits) {
  const Index rows = logits.shape()[0];
  const Index classes = logits.shape()[1];
  const Work each{.scalars = 40, .bytes = 16};
  const Index stretch = std::min(classes, count_in_item(each));
  const Index stretches = ceil_div(classes, stretch);
  Operand result = planner.allocate(DataType::f64, logits.shape());
  const auto from = planner.read<void>(dense(planner, logits));
  const auto peaks = planner.write<double>(planner.allocate(DataType::f64, {rows}));
  const auto to = planner.write<double>(result);
  const auto load = NumberAccess(logits.type()).load;
  const Work work{rows, 2 * stretches, 0, stretch * each.scalars, stretch * each.bytes};
  planner.add_step("class weights", work, [=](const Tile& tile) {
    const Index first = tile.round % stretches * stretch;
    for (Index row = tile.begin; row < tile.end; ++row) {
      double& peak = tile[peaks][row];
      double* sums = tile[to] + row * classes;
      if (tile.round == 0) peak = -std::numeric_limits<double>::infinity();
      for (Index i = first; i < std::min(first + stretch, classes); ++i) {
        const double logit = load(tile[from], row * classes + i);
        if (tile.round < stretches) {
          peak = std::max(peak, logit);
        } else {
          sums[i] = (i > 0 ? sums[i - 1] : 0) + std::exp(logit - peak);
        }
      }
    }
  });
  return result;
}

inline Lowering multinomial_op(const Setup& setup) {
  const DataType type = chosen_type(setup).value_or(DataType::s32);
  const auto samples = setup.attributes().get<Index>("sample_size", 1);
  require(type == DataType::s32 || type == DataType::s64, "dtype must be int32 or int64, not ",
          type);
  require(samples >= 0, "sample_size is negative: ", samples);
  return [=](Planner& planner, const Operands& in) -> Lowered {
    require(is_floating(in[0].type()) && in[0].rank() == 2 && in[0].shape()[1] > 0 &&
                in[0].shape()[1] <= INT32_MAX,
            "the input must be floats of the shape [batch, classes], but it is ", in[0]);
    const Index classes = in[0].shape()[1];
    const Operand y = planner.allocate(type, {in[0].shape()[0], samples});
    const auto from = planner.read<double>(cumulative_weights(planner, in[0]));
    const auto to = planner.write<void>(y);
    const auto store = NumberAccess(type).store;
    // Each turn of the binary search may mispredict a branch and miss the cache.
    const auto turns = static_cast<Index>(std::log2(static_cast<double>(classes))) + 1;
    const Work work{.items = y.elements(), .scalars = 30 + 20 * turns, .bytes = 32 * turns};
    planner.add_step("multinomial", work, [=](const Tile& tile) {
      const std::uint64_t seed = tile.seed();
      for (Index i = tile.begin; i < tile.end; ++i) {
        const double* sums = tile[from] + i / samples * classes;
        const double total = sums[classes - 1];
        if (std::isnan(total)) return tile.fail("a row has NaN, +inf or only -inf as its logits");
        const double drawn = total * random_fraction(seed, i);
        const Index found = std::upper_bound(sums, sums + classes - 1, drawn) - sums;
        store(tile[to], i, static_cast<double>(found));
      }
    });
    return y;
  };
}

}  // namespace weft::detail
