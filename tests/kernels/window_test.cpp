// The float32 row kernels of depthwise convolution and pooling, on every instruction set.
#include "kernels/sweep.hpp"
#include "support/activation_reference.hpp"
#include "support/catch.hpp"
#include "weft/kernels/window/rows.hpp"

namespace weft::detail {
namespace {

using test::CheckedOutput;
using test::GuardedFloats;
using test::span_of;

struct RowGeometry {
  Index kernel;
  Index stride;
  Index dilation;
  Index origin;
  Index width;
  Index out_pixels;
  Index row_count;
};

// The first eight are the four sliding kernels, with and without padding. Outputs go in groups
// of 8.
constexpr RowGeometry geometries[] = {
    {3, 1, 1, -1, 19, 19, 3}, {3, 1, 1, 0, 10, 8, 1},   {3, 2, 1, -1, 18, 9, 2},
    {3, 2, 1, 2, 17, 7, 3},   {5, 1, 1, -2, 3, 3, 5},   {5, 1, 1, 0, 21, 17, 2},
    {5, 2, 1, -2, 33, 17, 4}, {5, 2, 1, 0, 5, 1, 1},    {1, 1, 1, 0, 9, 9, 1},
    {2, 2, 1, 0, 21, 11, 2},  {3, 3, 1, -1, 28, 10, 3}, {3, 1, 2, -2, 12, 12, 2},
    {7, 2, 3, -9, 14, 8, 2},  {2, 1, 1, -4, 3, 9, 1},   {3, 1, 1, -1, 5, 5, 0}};

/// The operands of one call. Pixels and weights have gaps between them.
struct RowCase {
  RowCase(const RowGeometry& g, Index channels)
      : bias(test::varied(channels, 9)),
        call{.row_count = g.row_count,
             .channels = channels,
             .width = g.width,
             .pixel_stride = channels + 2,
             .origin = g.origin,
             .kernel = g.kernel,
             .stride = g.stride,
             .dilation = g.dilation,
             .out_pixels = g.out_pixels,
             .out_stride = channels + 1,
             .weight_stride = channels + 3,
             .bias = bias.data(),
             .is_streamed = channels % 2 != 0} {
    for (double phase = 0; std::ssize(rows) < g.row_count; phase += 1) {
      pixels.push_back(test::varied(span_of(g.width, call.pixel_stride, channels), phase, 1));
      weights.push_back(test::varied(span_of(g.kernel, call.weight_stride, channels), -phase, 1));
      rows.push_back({pixels.back().data(), weights.back().data()});
    }
    call.rows = rows.data();
  }

  /// Runs `kernel`. Expects each output to be its channel's `start` after `fold(result, value,
  /// weight)` for each tap inside the input, and after the call's activation.
  CheckedOutput run(void (*kernel)(const WindowRowCall&), double (*fold)(double, double, double),
                    const float* start, Index start_stride) {
    CheckedOutput out(span_of(call.out_pixels, call.out_stride, call.channels));
    call.out = out.data();
    kernel(call);
    for (Index i = 0; i < call.out_pixels * call.channels; ++i) {
      const Index pixel = i / call.channels;
      const Index c = i % call.channels;
      double result = start[c * start_stride];
      for (const WindowRow& row : rows) {
        for (Index k = 0; k < call.kernel; ++k) {
          const Index x = call.origin + pixel * call.stride + k * call.dilation;
          if (x < 0 || x >= call.width) continue;
          result = fold(result, row.pixels[x * call.pixel_stride + c],
                        row.weights[k * call.weight_stride + c]);
        }
      }
      out.expect(pixel * call.out_stride + c, test::activated(call.activation, result));
    }
    return out;
  }

  std::vector<GuardedFloats> pixels;
  std::vector<GuardedFloats> weights;
  std::vector<WindowRow> rows;
  GuardedFloats bias;
  WindowRowCall call;
};

void sweep_rows(void (*check)(const WindowKernels&, RowCase&)) {
  for (const Isa isa : available_isas()) {
    for (const RowGeometry& geometry : geometries) {
      for (const Index channels : test::around_vectors) {
        CAPTURE(to_string(isa), &geometry - geometries, channels);
        RowCase operands(geometry, channels);
        check(WEFT_FOR_ISA(isa, window_kernels), operands);
      }
    }
  }
}

TEST_CASE("the depthwise row kernel adds the bias, skips the padding and applies the activation") {
  sweep_rows([](const WindowKernels& kernels, RowCase& row) {
    const auto add_product = [](double sum, double x, double w) { return sum + x * w; };
    for (const Activation& activation :
         {Activation{}, Activation::clamp(-1, 2), Activation::silu()}) {
      row.call.activation = activation;
      CHECK(row.run(kernels.depthwise, add_product, row.bias.data(), 1).first_wrong(5e-6) == -1);
    }
  });
}

TEST_CASE("the pooling row kernels skip the padding and pass NaN on") {
  sweep_rows([](const WindowKernels& kernels, RowCase& row) {
    if (!row.pixels.empty()) row.pixels.front()[2 * row.call.pixel_stride] = test::not_a_number;
    const auto add = [](double sum, double x, double) { return sum + x; };
    const auto larger = [](double a, double x, double) { return x > a || std::isnan(x) ? x : a; };
    const float zero = 0;
    const float lowest = -std::numeric_limits<float>::infinity();
    CHECK(row.run(kernels.sum, add, &zero, 0).first_wrong(5e-6) == -1);
    CHECK(row.run(kernels.maximum, larger, &lowest, 0).first_wrong(0) == -1);
  });
}

TEST_CASE("the kernel that divides a pool's sums stays within them") {
  for (const Isa isa : available_isas()) {
    for (const Index count : test::around_vectors) {
      CAPTURE(to_string(isa), count);
      CheckedOutput sums(count);
      for (Index i = 0; i < count; ++i) {
        sums.data()[i] = static_cast<float>(3 * i);
        sums.expect(i, static_cast<double>(i));
      }
      WEFT_FOR_ISA(isa, window_kernels).divide(sums.data(), count, 3);
      CHECK(sums.first_wrong(0) == -1);
    }
  }
}

}  // namespace
}  // namespace weft::detail
