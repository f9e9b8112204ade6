// The vector types, their mathematical functions and the activations, on every instruction set.
#include "weft/kernels/simd.hpp"

#include <bit>
#include <cmath>
#include <numeric>
#include <vector>

#include "support/activation_reference.hpp"
#include "support/catch.hpp"
#include "support/guarded_array.hpp"

namespace weft::detail {

enum class Operation : std::uint8_t {
  exp,
  exp_nonpositive,
  expm1,
  sigmoid,
  tanh,
  erf,
  sqrt,
  round,
  floor,
  ceil
};

struct SimdProbe {
  Index lanes;
  void (*apply)(Operation, const float*, float*, Index);
  std::array<float, 3> (*sum_min_max)(const float*, Index, float);
  void (*transpose)(float*);
  void (*activate)(const Activation&, const float*, float*, Index, Index, Index);
};

}  // namespace weft::detail

#define WEFT_ISA_BODY "kernels/simd_probe.inl"
#include "weft/kernels/simd/for_each_isa.inl"

namespace weft::detail {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr float nan = std::numeric_limits<float>::quiet_NaN();

struct Accuracy {
  Operation operation;
  double (*exact)(double);
  double ulps;
  float low = -infinity;
  float high = infinity;
};

constexpr std::array<Accuracy, 10> accuracies = {{
    {Operation::exp, [](double x) { return std::exp(x); }, 2},
    {Operation::exp_nonpositive, [](double x) { return std::exp(x); }, 2, -infinity, 0},
    {Operation::expm1, [](double x) { return std::expm1(x); }, 3, -infinity, 88},
    {Operation::sigmoid, [](double x) { return 1 / (1 + std::exp(-x)); }, 4},
    {Operation::tanh, [](double x) { return std::tanh(x); }, 4},
    {Operation::erf, [](double x) { return std::erf(x); }, 8},
    {Operation::sqrt, [](double x) { return std::sqrt(x); }, 0.5},
    {Operation::round, [](double x) { return std::rint(x); }, 0},
    {Operation::floor, [](double x) { return std::floor(x); }, 0},
    {Operation::ceil, [](double x) { return std::ceil(x); }, 0},
}};

/// Dense where the functions bend, sparse over all other exponents, and the special values.
std::vector<float> arguments(float low, float high) {
  std::vector<float> all = {0, 0.5F, 1.5F, 2.5F, 88.5F, 88.8F, 103, infinity};
  for (std::uint32_t bits = 0x01000000; bits < 0x7f800000;) {
    all.push_back(std::bit_cast<float>(bits));
    bits += all.back() > 0.01F && all.back() < 128 ? 4099U : 1000003U;
  }
  std::vector<float> chosen = {nan};
  for (const float x : all) {
    if (x <= high) chosen.push_back(x);
    if (-x >= low) chosen.push_back(-x);
  }
  return chosen;
}

double ulps_between(float actual, double exact) {
  const auto rounded = static_cast<float>(exact);
  if (std::isnan(rounded) || std::isnan(actual))
    return std::isnan(rounded) == std::isnan(actual) ? 0 : infinity;
  if (std::isinf(rounded)) return actual == rounded ? 0 : infinity;
  if (!std::isnormal(rounded)) return std::abs(actual) <= 0x1p-126F ? 0 : infinity;
  return std::abs(actual - exact) / std::ldexp(1.0, std::ilogb(rounded) - 23);
}

TEST_CASE("vector functions keep their stated error") {
  for (const Accuracy& accuracy : accuracies) {
    const std::vector<float> x = arguments(accuracy.low, accuracy.high);
    std::vector<double> exact(x.size());
    std::transform(x.begin(), x.end(), exact.begin(), accuracy.exact);
    for (const Isa isa : available_isas()) {
      std::vector<float> y(x.size());
      WEFT_FOR_ISA(isa, simd_probe).apply(accuracy.operation, x.data(), y.data(), std::ssize(x));
      double worst = 0;
      float worst_argument = 0;
      for (std::size_t i = 0; i < x.size(); ++i) {
        const double error = ulps_between(y[i], exact[i]);
        if (error > worst) worst_argument = x[i];
        worst = std::max(worst, error);
      }
      CAPTURE(to_string(isa), accuracy.operation, worst_argument);
      CHECK(worst <= accuracy.ulps);
    }
  }
}

TEST_CASE("partial loads, reductions and the transpose see the right lanes") {
  for (const Isa isa : available_isas()) {
    const SimdProbe& probe = WEFT_FOR_ISA(isa, simd_probe);
    for (Index count = 0; count <= probe.lanes; ++count) {
      CAPTURE(to_string(isa), count);
      const test::GuardedArray<float> x(count);
      std::iota(x.begin(), x.end(), 1.0F);
      const auto [sum, least, most] = probe.sum_min_max(x.data(), count, -1);
      CHECK(static_cast<Index>(sum) == count * (count + 1) / 2 - (probe.lanes - count));
      CHECK(static_cast<Index>(least) == (count == probe.lanes ? 1 : -1));
      CHECK(static_cast<Index>(most) == (count == 0 ? -1 : count));
    }
    const test::GuardedArray<float> square(probe.lanes * probe.lanes);
    std::iota(square.begin(), square.end(), 0.0F);
    probe.transpose(square.data());
    for (Index i = 0; i < square.size(); ++i) {
      REQUIRE(static_cast<Index>(square[i]) == i % probe.lanes * probe.lanes + i / probe.lanes);
    }
  }
}

TEST_CASE("activations match their definitions, pass NaN on and stay within their rows") {
  for (const Isa isa : available_isas()) {
    for (const Activation& activation : test::every_activation) {
      for (Index count = 1; count <= 33; ++count) {
        CAPTURE(to_string(isa), activation.kind, count);
        const Index stride = count + 1;
        const test::GuardedArray<float> x(stride + count);
        const test::GuardedArray<float> y(stride + count, 7);
        for (Index i = 0; i < x.size(); ++i) x[i] = static_cast<float>(i - count) * 0.37F;
        x[0] = nan;
        WEFT_FOR_ISA(isa, simd_probe).activate(activation, x.data(), y.data(), count, 2, stride);
        REQUIRE(std::isnan(y[0]));
        for (Index i = 1; i < x.size(); ++i) {
          const double exact = i == count ? 7 : test::activated(activation, x[i]);
          REQUIRE(y[i] == Approx(exact).epsilon(1e-6).margin(2e-6));
        }
      }
    }
  }
}

}  // namespace
}  // namespace weft::detail
