// Convolutions without a planner: on bands of pixels, through small buffers, against plain loops.
// The values are small integers, so that every sum is exact in any order.
#include "weft/compute/conv/convolution.hpp"

#include <vector>

#include "support/catch.hpp"
#include "support/guarded_array.hpp"
#include "weft/compute/conv/winograd.hpp"
#include "weft/gemm.hpp"

namespace weft::test {
namespace {

using detail::ConvolutionShape;
using detail::PackedWeights;
using detail::to_size;

template <class T>
std::vector<T> small_integers(Index count, Index offset) {
  std::vector<T> values(to_size(count));
  for (Index i = 0; i < count; ++i) values[to_size(i)] = static_cast<T>(i * i % 13 % 5 + offset);
  return values;
}

/// One channels-last image, under a square kernel with the padding that keeps its size.
ConvolutionShape same_size(Index height, Index width, Index channels, Index kernel, Index groups) {
  ConvolutionShape shape{.window = {},
                         .input = {1, channels, 1, height, width},
                         .input_strides = {0, 1, 0, width * channels, channels},
                         .groups = groups};
  shape.window[1] = {.input = height, .output = height, .kernel = kernel, .pad = kernel / 2};
  shape.window[2] = {.input = width, .output = width, .kernel = kernel, .pad = kernel / 2};
  return shape;
}

/// `weights` is [groups, taps, inputs of a group, outputs of a group].
template <class A, class B>
std::vector<float> plain_convolution(const ConvolutionShape& shape, const std::vector<A>& image,
                                     const std::vector<B>& weights, Index outputs, int zero = 0) {
  const detail::WindowAxis& rows = shape.window[1];
  const detail::WindowAxis& columns = shape.window[2];
  const Index inputs = shape.input[1] / shape.groups;
  std::vector<float> result;
  for (Index at = 0; at < shape.window.pixels() * shape.groups * outputs; ++at) {
    const Index pixel = at / outputs / shape.groups;
    const Index group = at / outputs % shape.groups;
    float sum = 0;
    for (Index k = 0; k < shape.window.taps() * inputs; ++k) {
      const Index y = rows.position(pixel / columns.output, k / inputs / columns.kernel);
      const Index x = columns.position(pixel % columns.output, k / inputs % columns.kernel);
      if (y < 0 || y >= rows.input || x < 0 || x >= columns.input) continue;
      const Index channel = group * inputs + k % inputs;
      const A a = image[to_size((y * columns.input + x) * shape.input[1] + channel)];
      const B b =
          weights[to_size((group * shape.window.taps() * inputs + k) * outputs + at % outputs)];
      sum += (static_cast<float>(a) - static_cast<float>(zero)) * static_cast<float>(b);
    }
    result.push_back(sum);
  }
  return result;
}

/// A convolution with its packed weights, in depth blocks so shallow that there are several.
struct Layer {
  template <class B>
  Layer(const detail::GemmKernel& kernel, const ConvolutionShape& shape,
        const std::vector<B>& weights, Index outputs)
      : packed(
            kernel,
            {{shape.input[1] / shape.groups, shape.window[2].kernel, shape.window[1].kernel}, 32},
            outputs),
        memory(shape.groups * packed.bytes()),
        loop(kernel, packed, shape),
        scratch(loop.scratch_bytes()) {
    const Index depth = packed.blocks().depth();
    for (Index group = 0; group < shape.groups; ++group) {
      packed.pack({weights.data() + group * depth * outputs, outputs, 1, sizeof(B)}, 0, depth, 0,
                  outputs, memory.data() + group * packed.bytes());
    }
  }

  void run_band(Index first, Index end, const void* input,
                const detail::ProductOutput& output) const {
    loop.run_band(first, end, {input, memory.data(), output, scratch.data()});
  }

  PackedWeights packed;
  detail::AlignedBuffer memory;
  detail::Convolution loop;
  detail::AlignedBuffer scratch;
};

}  // namespace

TEST_CASE("two convolutions run band by band through a small buffer") {
  constexpr Index height = 7;
  constexpr Index width = 9;
  constexpr Index band = 2 * width;
  const Index channels = GENERATE(6, 80);
  const ConvolutionShape first = same_size(height, width, channels, 3, 2);
  const ConvolutionShape second = same_size(height, width, 38, 1, 1);
  const auto image = small_integers<float>(height * width * channels, -2);
  const auto first_weights = small_integers<float>(9 * channels * 19, -1);
  const auto second_weights = small_integers<float>(38 * 70, -2);
  const std::vector expected = plain_convolution(
      second, plain_convolution(first, image, first_weights, 19), second_weights, 70);

  for (const detail::GemmKernel* kernel : detail::GemmKernels<float, float>::all) {
    if (!is_available(kernel->isa)) continue;
    CAPTURE(channels, to_string(kernel->isa));
    const Layer spatial(*kernel, first, first_weights, 19);
    const Layer pointwise(*kernel, second, second_weights, 70);
    CHECK((!spatial.loop.is_pointwise() && pointwise.loop.is_pointwise()));
    const GuardedArray<float> between(band * 38);
    std::vector<float> result(expected.size());
    for (Index pixel = 0; pixel < height * width; pixel += band) {
      const Index count = std::min(band, height * width - pixel);
      spatial.run_band(pixel, pixel + count, image.data(), {.c = {between.data(), 38}});
      pointwise.run_band(0, count, between.data(), {.c = {result.data() + pixel * 70, 70}});
    }
    CHECK((result == expected));
  }
}

TEST_CASE("a convolution of bytes pads with its zero point and keeps its partial sums apart") {
  constexpr int zero = 3;
  const Index channels = GENERATE(5, 45);
  const ConvolutionShape shape = same_size(6, 5, channels, 3, 1);
  const auto image = small_integers<std::uint8_t>(30 * channels, 1);
  const auto weights = small_integers<std::int8_t>(9 * channels * 21, -2);
  const std::vector expected = plain_convolution(shape, image, weights, 21, zero);

  for (const detail::GemmKernel* kernel : detail::GemmKernels<std::uint8_t, std::int8_t>::all) {
    if (!is_available(kernel->isa)) continue;
    CAPTURE(channels, kernel->name);
    const Layer layer(*kernel, shape, weights, 21);
    const detail::ProductBlock largest = layer.loop.grid().largest_block();
    const GuardedArray<std::int32_t> sums(largest.rows * largest.columns);
    std::vector<float> result(expected.size());
    for (const auto& [first, end] : {std::pair<Index, Index>{13, 30}, {0, 13}}) {
      layer.run_band(first, end, image.data(),
                     {.c = {result.data() + first * 21, 21},
                      .conversion = {{.output = DataType::f32, .a_zero = zero}},
                      .partial_sums = sums.data()});
    }
    CHECK((result == expected));
  }
}

TEST_CASE("Winograd's method runs on any range of patches") {
  constexpr Index channels = 16;
  const ConvolutionShape shape = same_size(7, 10, channels, 3, 1);
  const auto image = small_integers<float>(70 * channels, -2);
  const auto weights = small_integers<float>(9 * channels * channels, -2);
  // The transforms for patches of 2 only halve and add, so they are exact here too.
  const detail::WinogradKernels& kernels = detail::best_winograd_kernels()[0];
  constexpr Index matrix = channels * channels;
  std::vector<float> transformed(to_size(kernels.positions() * matrix));
  kernels.weights(weights.data(), matrix, matrix, transformed.data(), matrix);
  const PackedWeights packed(detail::best_gemm_kernel<float>(), {{channels}, channels}, channels);
  const detail::AlignedBuffer memory(kernels.positions() * packed.bytes());
  for (Index p = 0; p < kernels.positions(); ++p) {
    packed.pack({transformed.data() + p * matrix, channels}, 0, channels, 0, channels,
                memory.data() + p * packed.bytes());
  }

  const detail::WinogradLoops loops(kernels, shape.window, shape.input, shape.input_strides,
                                    channels, channels);
  const GuardedArray<float> scratch(loops.scratch_floats(4));
  std::vector<float> result(to_size(70 * channels));
  for (const auto& [first, end] : {std::pair<Index, Index>{7, loops.patches()}, {0, 7}}) {
    loops.run_patches(first, end, 4, image.data(), packed, memory.data(),
                      {result.data(), nullptr, nullptr, {}}, scratch.data());
  }
  CHECK((result == plain_convolution(shape, image, weights, channels)));
}

}  // namespace weft::test
