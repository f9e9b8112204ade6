// The element-wise, reducing and normalizing kernels on every instruction set, at every remainder.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "kernels/sweep.hpp"
#include "support/activation_reference.hpp"
#include "support/catch.hpp"
#include "weft/kernels/normalize.hpp"

namespace weft::detail {
namespace {

using test::agrees;
using test::GuardedFloats;
using test::not_a_number;
using test::span_of;
using test::varied;

constexpr float inf = std::numeric_limits<float>::infinity();
constexpr Index lengths[] = {1, 2, 3, 5, 7, 8, 9, 15, 16, 17, 31, 33, 64, 77, 150};

TEST_CASE("binary kernels, with either source fixed along a row") {
  const std::pair<MapKernel MapKernels::*, double (*)(double, double)> cases[] = {
      {&MapKernels::add, [](double a, double b) { return a + b; }},
      {&MapKernels::subtract, [](double a, double b) { return a - b; }},
      {&MapKernels::multiply, [](double a, double b) { return a * b; }},
      {&MapKernels::divide, [](double a, double b) { return a / b; }},
      {&MapKernels::minimum, [](double a, double b) { return a < b || std::isnan(a) ? a : b; }},
      {&MapKernels::maximum, [](double a, double b) { return a > b || std::isnan(a) ? a : b; }},
      {&MapKernels::penalty,
       [](double a, double b) -> double { return a == b || std::isnan(a) ? 0 : inf; }},
      {&MapKernels::prelu, [](double a, double b) { return a < 0 ? a * b : a; }},
  };
  constexpr Index rows = 5;
  for (const Isa isa : available_isas()) {
    for (const Index n : lengths) {
      const GuardedFloats a = varied(rows * n, 0);
      const GuardedFloats b = varied(rows * n, 1);
      const GuardedFloats out(rows * n);
      a[n] = b[3 * n] = not_a_number;
      Index wrong = 0;
      for (const auto& [kernel, exact] : cases) {
        for (const auto& [p, q] : {std::pair(1, 1), std::pair(1, 0), std::pair(0, 1)}) {
          (map_kernels(isa).*
           kernel)({out.data(), rows, n, {}, {{{a.data(), n, p}, {b.data(), n, q}}}});
          for (Index i = 0; i < rows * n; ++i) {
            const Index row = i - i % n;
            wrong += agrees(out[i], exact(a[row + i % n * p], b[row + i % n * q]), 3e-7) ? 0 : 1;
          }
        }
      }
      INFO(cat(isa, " ", n));
      CHECK(wrong == 0);
    }
  }
}

TEST_CASE("unary kernels, on one row and on rows with gaps") {
  constexpr Activation elu = Activation::elu(1.5F);
  const std::pair<MapKernel MapKernels::*, double (*)(double)> cases[] = {
      {&MapKernels::activate, [](double x) { return test::activated(Activation::elu(1.5F), x); }},
      {&MapKernels::negate, [](double x) { return -x; }},
      {&MapKernels::abs, [](double x) { return std::abs(x); }},
      {&MapKernels::floor, [](double x) { return std::floor(x); }},
      {&MapKernels::ceil, [](double x) { return std::ceil(x); }},
      {&MapKernels::round, [](double x) { return std::rint(x); }},
      {&MapKernels::sqrt, [](double x) { return std::sqrt(x); }},
      {&MapKernels::exp, [](double x) { return std::exp(x); }},
      {&MapKernels::expm1, [](double x) { return std::expm1(x); }},
      {&MapKernels::log, [](double x) { return std::log(x); }},
      {&MapKernels::erf, [](double x) { return std::erf(x); }},
      {&MapKernels::softplus, [](double x) { return std::log1p(std::exp(x)); }},
      {&MapKernels::sin, [](double x) { return std::sin(x); }},
      {&MapKernels::cos, [](double x) { return std::cos(x); }},
  };
  for (const Isa isa : available_isas()) {
    for (const Index n : test::around_vectors) {
      for (const Index rows : {1, 3}) {
        const GuardedFloats x = varied(span_of(rows, n + 2, n), 0);
        for (const auto& entry : cases) {
          CAPTURE(to_string(isa), n, rows, &entry - cases);
          test::CheckedOutput out(rows * n);
          (map_kernels(isa).*entry.first)({out.data(), rows, n, elu, {{{x.data(), n + 2, 1}}}});
          for (Index i = 0; i < rows * n; ++i)
            out.expect(i, entry.second(x[i / n * (n + 2) + i % n]));
          CHECK(out.first_wrong(1e-6) == -1);
        }
      }
    }
  }
}

TEST_CASE("gathering reads no further than its last element") {
  constexpr Index rows = 3;
  for (const Isa isa : available_isas()) {
    for (const Index n : lengths) {
      for (const Index stride : {0, 1, 2, 5}) {
        const Index pitch = (n - 1) * stride + 1;
        const GuardedFloats x = varied(rows * pitch, 0);
        const GuardedFloats out(rows * n);
        map_kernels(isa).gather({out.data(), rows, n, {}, {{{x.data(), pitch, stride}}}});
        Index wrong = 0;
        for (Index i = 0; i < rows * n; ++i)
          wrong += out[i] == x[i / n * pitch + i % n * stride] ? 0 : 1;
        INFO(cat(isa, " ", n, " ", stride));
        CHECK(wrong == 0);
      }
    }
  }
}

TEST_CASE("log, softplus, sin and cos keep their error over all floats") {
  constexpr Index count = 20000;
  const GuardedFloats x(count);
  const GuardedFloats y(count);
  for (Index i = 0; i < count; ++i)
    x[i] = std::bit_cast<float>(static_cast<std::uint32_t>(i * 214748));
  std::copy_n(std::array{inf, -inf, 1.0F, -0.0F}.begin(), 4, x.begin() + 1);
  const MapCall call{y.data(), 1, count, {}, {{{x.data(), 0, 1}}}};
  for (const Isa isa : available_isas()) {
    Index wrong = 0;
    map_kernels(isa).log(call);
    for (Index i = 0; i < count; ++i) {
      const bool is_flushed = sizeof(void*) == 4 && std::fpclassify(x[i]) == FP_SUBNORMAL;
      wrong += is_flushed || agrees(y[i], std::log(double{x[i]}), 3 * 0x1p-23) ? 0 : 1;
    }
    for (const bool is_sine : {true, false}) {
      (is_sine ? map_kernels(isa).sin : map_kernels(isa).cos)(call);
      for (Index i = 0; i < count; ++i) {
        const double exact = is_sine ? std::sin(double{x[i]}) : std::cos(double{x[i]});
        wrong += agrees(y[i], exact, 3 * 0x1p-23, 1e-10) ? 0 : 1;
      }
    }
    map_kernels(isa).softplus(call);
    for (Index i = 0; i < count; ++i) {
      const double exact = x[i] > 40 ? x[i] : std::log1p(std::exp(double{x[i]}));
      wrong += agrees(y[i], exact, 1e-6, 1e-37) ? 0 : 1;
    }
    INFO(to_string(isa));
    CHECK(wrong == 0);
  }
}

/// Counts the wrong results for lines that follow each other, or lie side by side with a gap.
Index check_lines(Isa isa, Index count, Index length, bool side_by_side) {
  const Index line_stride = side_by_side ? 1 : length;
  const Index stride = side_by_side ? count + 2 : 1;
  const GuardedFloats x = varied(side_by_side ? span_of(length, stride, count) : count * length, 0);
  const GuardedFloats scale = varied(length, 2);
  if (count > 1) x[line_stride + length / 2 * stride] = not_a_number;
  const auto reduced = [&](ReduceKernel kernel) {
    GuardedFloats out(count);
    kernel({x.data(), out.data(), count, length, line_stride, stride, 2});
    return out;
  };
  const auto softmax = [&](bool logarithmic) {
    GuardedFloats out(x.size());
    WEFT_FOR_ISA(isa, normalizing::kernels)
        .softmax({x.data(), out.data(), count, length, stride, logarithmic});
    return out;
  };
  const ReduceKernels& kernels = WEFT_FOR_ISA(isa, reducing::kernels);
  const GuardedFloats totals[] = {reduced(kernels.sum), reduced(kernels.sum_abs),
                                  reduced(kernels.sum_square), reduced(kernels.max),
                                  reduced(kernels.min)};
  const GuardedFloats shares = softmax(false);
  const GuardedFloats logarithms = softmax(true);
  const GuardedFloats standard(x.size());
  WEFT_FOR_ISA(isa, normalizing::kernels)
      .standardize(
          {x.data(), standard.data(), count, length, scale.data(), scale.data(), 0.5F, true});

  Index wrong = 0;
  for (Index line = 0; line < count; ++line) {
    std::array<double, 5> exact = {0, 0, 0, -inf, inf};
    double powers = 0;
    for (Index i = 0; i < length; ++i) {
      const double v = x[line * line_stride + i * stride];
      exact = {exact[0] + v, exact[1] + std::abs(v), exact[2] + v * v, std::max(exact[3], v),
               std::min(exact[4], v)};
      powers += std::exp(v);
    }
    if (std::isnan(powers)) exact.fill(powers);
    for (std::size_t k = 0; k < exact.size(); ++k)
      wrong += agrees(totals[k][line], exact[k] / 2, 1e-5, 1e-4) ? 0 : 1;
    const double mean = exact[0] / static_cast<double>(length);
    const double spread = std::sqrt(exact[2] / static_cast<double>(length) - mean * mean + 0.5);
    for (Index i = 0; i < length; ++i) {
      const Index at = line * line_stride + i * stride;
      wrong += agrees(shares[at], std::exp(double{x[at]}) / powers, 2e-6) ? 0 : 1;
      wrong += agrees(logarithms[at], x[at] - std::log(powers), 1e-6, 2e-6) ? 0 : 1;
      const double expected = ((x[at] - mean) / spread + 1) * scale[i];
      wrong += side_by_side || agrees(standard[at], expected, 0, 1e-5) ? 0 : 1;
    }
  }
  return wrong;
}

TEST_CASE("reductions, softmax and standardization of lines") {
  for (const Isa isa : available_isas()) {
    for (const Index length : lengths) {
      for (const Index count : {1, 6, 83}) {
        INFO(cat(isa, " ", count, " x ", length));
        CHECK(check_lines(isa, count, length, false) + check_lines(isa, count, length, true) == 0);
      }
    }
  }
}

TEST_CASE("standardization without centering, and with a scale and a bias for each line") {
  constexpr Index count = 9;
  for (const Isa isa : available_isas()) {
    for (const Index length : lengths) {
      for (const bool per_line : {false, true}) {
        CAPTURE(to_string(isa), length, per_line);
        const bool centered = per_line;
        const GuardedFloats x = varied(count * length, 0);
        const GuardedFloats scale = varied(per_line ? count : length, 1);
        const GuardedFloats bias = varied(scale.size(), 2);
        test::CheckedOutput out(x.size());
        WEFT_FOR_ISA(isa, normalizing::kernels)
            .standardize({x.data(), out.data(), count, length, scale.data(), bias.data(), 0.5F,
                          centered, per_line});
        for (Index line = 0; line < count; ++line) {
          const float* values = &x[line * length];
          const auto size = static_cast<double>(length);
          const double mean = centered ? std::accumulate(values, values + length, 0.0) / size : 0;
          double variance = 0;
          for (Index i = 0; i < length; ++i)
            variance += (values[i] - mean) * (values[i] - mean) / size;
          for (Index i = 0; i < length; ++i) {
            const Index k = per_line ? line : i;
            out.expect(line * length + i,
                       (values[i] - mean) / std::sqrt(variance + 0.5) * scale[k] + bias[k]);
          }
        }
        CHECK(out.first_wrong(5e-6) == -1);
      }
    }
  }
}

}  // namespace
}  // namespace weft::detail
