// The window loops and the element-wise loops without a planner: on bands of rows, with plain
// pointers, and with exactly the scratch that they ask for, in front of a guard page.
#include <functional>

#include "kernels/sweep.hpp"
#include "support/catch.hpp"
#include "weft/compute/elementwise/byte_loop.hpp"
#include "weft/compute/elementwise/map_loop.hpp"
#include "weft/compute/window/byte_depthwise.hpp"
#include "weft/compute/window/depthwise.hpp"
#include "weft/compute/window/pooling.hpp"

namespace weft::detail {
namespace {

using test::GuardedArray;
using Reals = std::vector<double>;

constexpr Index images = 2;
constexpr Index channels = 19;

WindowAxis axis_of(Index input, Index kernel, Index stride, Index pad, Index dilation = 1) {
  WindowAxis axis{input, 1, kernel, stride, dilation, pad, pad};
  axis.output = (input + 2 * pad - axis.extent()) / stride + 1;
  return axis;
}

/// The last has three parts, so that sums are carried both ways.
std::vector<Window> windows() {
  return {{{WindowAxis{}, axis_of(11, 3, 1, 1), axis_of(13, 3, 1, 1)}},
          {{WindowAxis{}, axis_of(14, 5, 2, 2), axis_of(21, 5, 2, 2)}},
          {{axis_of(3, 2, 1, 1), axis_of(7, 2, 1, 1, 2), axis_of(9, 3, 3, 0, 2)}},
          {{WindowAxis{}, axis_of(27, 25, 1, 1), axis_of(26, 25, 1, 1)}}};
}

VolumeStrides dense_volume(const Window& window, Index WindowAxis::* size) {
  const Index row = window[2].*size * channels;
  const Index plane = window[1].*size * row;
  return {window[0].*size * plane, plane, row, channels};
}

WindowLayout dense_layout(const WindowParts& parts, Index element_bytes) {
  return {parts,
          images,
          channels,
          element_bytes,
          dense_volume(parts.whole(), &WindowAxis::input),
          dense_volume(parts.whole(), &WindowAxis::output)};
}

/// Small integers, so that every sum here is exact, in floats too.
template <class T>
GuardedArray<T> integers(Index size, int low, int high) {
  GuardedArray<T> values(size);
  for (unsigned state = 1; T & value : values) {
    state = state * 1664525 + 1013904223;
    value = static_cast<T>(low + static_cast<int>(state >> 16) % (high - low + 1));
  }
  return values;
}

template <class T>
Reals reals_of(const GuardedArray<T>& values) {
  return {values.begin(), values.end()};
}

GuardedArray<std::byte> scratch_of(Index bytes) {
  return GuardedArray<std::byte>(round_up(bytes, cache_line));
}

/// The taps of one output that lie inside the input: the value of each, and the index of its
/// weight.
using Taps = std::vector<std::pair<double, Index>>;

/// The reference: `result(taps, channel)` for each element of a dense output.
Reals slide(const Window& window, const Reals& input,
            const std::function<double(const Taps&, Index)>& result) {
  Reals output;
  for (Index i = 0; i < images * window.pixels() * channels; ++i) {
    Taps taps;
    for (Index tap = 0; tap < window.taps(); ++tap) {
      Index pixel = i / channels;
      Index at = i % channels;
      Index stride = channels;
      bool inside = true;
      for (Index axis = 2, rest = tap; axis >= 0; --axis) {
        const WindowAxis& a = window[to_size(axis)];
        const Index position = pixel % a.output * a.stride - a.pad + rest % a.kernel * a.dilation;
        inside = inside && position >= 0 && position < a.input;
        at += position * stride;
        stride *= a.input;
        pixel /= a.output;
        rest /= a.kernel;
      }
      if (inside)
        taps.emplace_back(input[to_size(at + pixel * stride)], tap * channels + i % channels);
    }
    output.push_back(result(taps, i % channels));
  }
  return output;
}

double largest(const Taps& taps, Index /*channel*/) {
  return std::max_element(taps.begin(), taps.end())->first;
}

double mean(const Taps& taps, Index divisor) {
  double sum = 0;
  for (const auto& tap : taps) sum += tap.first;
  return static_cast<float>(sum) / static_cast<float>(divisor);
}

template <class T>
double weighted(const Taps& taps, const GuardedArray<T>& weights, double zero = 0) {
  double sum = 0;
  for (const auto& [value, index] : taps) sum += (value - zero) * weights[index];
  return sum;
}

/// Bands of three rows, with a remainder along every axis.
constexpr OutputBand odd_band{.rows = 3, .pixels = 5, .channels = 16};

/// Runs `loop(call)` for each part and band, the bands backwards, and returns the whole output.
template <class Out, class In, class Loop>
Reals run_bands(const BandGrid& grid, const GuardedArray<In>& input, const Loop& loop) {
  const WindowLayout& layout = grid.layout();
  const GuardedArray<Out> output(images * layout.output.image, 77);
  const auto scratch = scratch_of(grid.scratch_bytes());
  for (Index part = 0; part < grid.work().rounds; ++part) {
    for (Index item = grid.work().items; item-- > 0;) {
      loop(BandCall<In, Out>{layout, grid[item], input.data(),
                             output.data() + grid[item].offset(layout.output), scratch.data(),
                             part});
    }
  }
  return reals_of(output);
}

/// The grid that a step would use, and one of `odd_band`.
std::array<BandGrid, 2> row_grids(const WindowLayout& layout) {
  return {row_bands(layout, {}),
          BandGrid(layout, odd_band, {}, row_scratch_bytes(layout, odd_band))};
}

TEST_CASE("the float32 window loops are right on any bands") {
  const WindowKernels& kernels = best_window_kernels();
  for (const Window& window : windows()) {
    CAPTURE(window.taps());
    const WindowLayout layout = dense_layout(WindowParts(window), 4);
    const auto x = integers<float>(images * layout.input.image, -99, 99);
    const auto weights = integers<float>(window.taps() * channels, -3, 3);
    const auto bias = integers<float>(channels, -50, 50);
    const Reals convolved = slide(window, reals_of(x), [&](const Taps& taps, Index c) {
      return std::max(weighted(taps, weights) + bias[c], 0.0);
    });
    const Reals maxima = slide(window, reals_of(x), largest);
    const Reals means = slide(window, reals_of(x),
                              [](const Taps& taps, Index) { return mean(taps, std::ssize(taps)); });
    for (const BandGrid& grid : row_grids(layout)) {
      CHECK(convolved == run_bands<float>(grid, x, [&](const auto& call) {
              depthwise_band(kernels, call, weights.data(), bias.data(), Activation::relu());
            }));
      CHECK(maxima ==
            run_bands<float>(grid, x, [&](const auto& call) { max_pool_band(kernels, call); }));
      CHECK(means == run_bands<float>(grid, x, [&](const auto& call) {
              average_pool_band(kernels, call, false);
            }));
    }
  }
}

TEST_CASE("the 8-bit pooling loops are right on any bands") {
  const BytePoolKernels& kernels = WEFT_FOR_ISA(best_isa(), byte_pool_kernels);
  for (const Window& window : windows()) {
    CAPTURE(window.taps());
    const WindowLayout layout = dense_layout(WindowParts(window), 1);
    const auto x = integers<std::uint8_t>(images * layout.input.image, 0, 255);
    const Reals maxima = slide(window, reals_of(x), largest);
    const Reals means = slide(window, reals_of(x), [&](const Taps& taps, Index) {
      return std::rint(mean(taps, window.taps()));
    });
    for (const BandGrid& grid : row_grids(layout)) {
      CHECK(maxima == run_bands<std::uint8_t>(
                          grid, x, [&](const auto& call) { max_pool_band(kernels, call, false); }));
      if (layout.parts.count() > 1) continue;
      CHECK(means == run_bands<std::uint8_t>(grid, x, [&](const auto& call) {
              average_pool_band(kernels, call, true, {}, {});
            }));
    }
  }
}

TEST_CASE("the 8-bit depthwise loop is right on any bands") {
  for (const Window& window : windows()) {
    CAPTURE(window.taps());
    const WindowLayout layout = dense_layout(WindowParts(window), 1);
    if (layout.parts.count() > 1) continue;
    const auto x = integers<std::uint8_t>(images * layout.input.image, 0, 255);
    const auto weights = integers<std::int32_t>(window.taps() * channels, -128, 127);
    const auto bias = integers<std::int32_t>(channels, -999, 999);
    const ByteDepthwiseKernel& kernel = best_byte_depthwise(true);
    const DepthwiseFormat format = kernel.format(window_rows(window), window[2].kernel);
    const GuardedArray<std::byte> packed(ceil_div(channels, block_size) * format.block_bytes());
    for (Index c = 0; c < channels; c += block_size) {
      format.pack(&weights[c], channels, std::min(block_size, channels - c),
                  &packed[c / block_size * format.block_bytes()]);
    }
    const Reals convolved = slide(window, reals_of(x), [&](const Taps& taps, Index c) {
      return weighted(taps, weights, 100) + bias[c];
    });
    const auto loop = [&](const BandCall<std::uint8_t, std::int32_t>& call) {
      byte_depthwise_band(
          kernel,
          {layout, call.band, call.input, reinterpret_cast<std::byte*>(call.output), call.scratch},
          {{.zero = 100}, packed.data(), {.bias = bias.data()}});
    };
    OutputBand odd = odd_band;
    odd.channels = block_size;
    const BandGrid odd_grid(layout, odd, {}, byte_depthwise_scratch_bytes(layout, odd));
    CHECK(convolved == run_bands<std::int32_t>(byte_depthwise_bands(layout), x, loop));
    CHECK(convolved == run_bands<std::int32_t>(odd_grid, x, loop));
  }
}

const std::byte* bytes_of(const void* data) { return static_cast<const std::byte*>(data); }

TEST_CASE("depthwise convolution, a formula and pooling run band by band through small buffers") {
  const Window first = windows().front();
  const Window second{
      {WindowAxis{}, axis_of(first[1].output, 3, 2, 1), axis_of(first[2].output, 3, 2, 1)}};
  const WindowLayout convolution = dense_layout(WindowParts(first), 4);
  WindowLayout pool = dense_layout(WindowParts(second), 4);
  const Index row = convolution.output.row;
  const auto x = integers<float>(images * convolution.input.image, -99, 99);
  const auto weights = integers<float>(first.taps() * channels, -3, 3);
  const auto bias = integers<float>(channels, -50, 50);

  // max_pool((depthwise(x) - x) * bias), where two rows of the pool read five rows.
  constexpr Index pooled_rows = 2;
  constexpr Index buffer_rows = 5;
  pool.input.image = 0;
  const GuardedArray<float> convolved(buffer_rows * row);
  const GuardedArray<float> mapped(buffer_rows * row);
  const MapLine lines[] = {
      {{"", map_kernels().subtract, DataType::f32, true}, {0, 1}},
      {{"", map_kernels().multiply, DataType::f32, true}, {max_map_inputs, 2}}};
  const MapInput inputs[] = {{4, {channels, 1}}, {4, {channels, 1}}, {4, {0, 1}}};
  const MapLoop formula(lines, inputs, {buffer_rows * first[2].output, channels}, {0, 1});
  const auto scratch = scratch_of(formula.scratch_bytes());
  const OutputBand whole_rows{
      .rows = pooled_rows, .pixels = second[2].output, .channels = channels};
  const BandGrid grid(pool, whole_rows, {},
                      row_scratch_bytes(convolution, {.pixels = first[2].output}));

  const Reals got = run_bands<float>(grid, mapped, [&](BandCall<float> call) {
    const Index top = std::max<Index>(second[1].position(call.band.row, 0), 0);
    const Index end =
        std::min(second[1].position(call.band.row + call.band.rows - 1, 3), second[1].input);
    const OutputBand band{.image = call.band.image,
                          .row = top,
                          .rows = end - top,
                          .pixels = first[2].output,
                          .channels = channels};
    depthwise_band(best_window_kernels(),
                   {convolution, band, x.data(), convolved.data(), call.scratch}, weights.data(),
                   bias.data(), {});
    CHECK(formula.run({bytes_of(convolved.data()), bytes_of(&x[band.offset(convolution.input)]),
                       bytes_of(bias.data())},
                      reinterpret_cast<std::byte*>(mapped.data()), 0, band.rows * row,
                      scratch.data()) == nullptr);
    call.first_input_row = top;
    max_pool_band(best_window_kernels(), call);
  });

  Index element = 0;
  const Reals between = slide(first, reals_of(x), [&](const Taps& taps, Index c) {
    return (weighted(taps, weights) + bias[c] - x[element++]) * bias[c];
  });
  CHECK(got == slide(second, between, largest));
}

TEST_CASE(
    "the element-wise loop computes only its range, gathers strided inputs and reports failure") {
  constexpr Index rows = 3;
  constexpr Index columns = MapLoop::piece + 77;
  const auto a = integers<float>(rows * columns, -99, 99);
  const auto b = integers<float>(rows, 1, 9);
  const MapKernel failing = [](const MapCall& call) noexcept {
    map_kernels().negate(call);
    return "failed";
  };
  // (-a) * b + a, with a transposed and b the same along each row.
  const MapLine lines[] = {{{"", failing, DataType::f32, true}, {0}},
                           {{"", map_kernels().multiply, DataType::f32, true}, {max_map_inputs, 1}},
                           {{"", map_kernels().add, DataType::f32, true}, {max_map_inputs + 1, 0}}};
  const MapInput inputs[] = {{4, {1, rows}}, {4, {1, 0}}};
  const MapLoop loop(lines, inputs, {rows, columns}, {0, 1});
  const auto scratch = scratch_of(loop.scratch_bytes());
  for (const auto& [begin, end] :
       {std::pair<Index, Index>(0, rows * columns), {5, 6}, {columns - 3, 2 * columns + 4}}) {
    CAPTURE(begin, end);
    test::CheckedOutput out(rows * columns);
    const char* failure =
        loop.run({bytes_of(a.data()), bytes_of(b.data())}, reinterpret_cast<std::byte*>(out.data()),
                 begin, end, scratch.data());
    for (Index i = begin; i < end; ++i)
      out.expect(i, a[i % columns * rows + i / columns] * (1 - b[i / columns]));
    CHECK(out.first_wrong(0) == -1);
    CHECK((failure != nullptr && std::string_view(failure) == "failed"));
  }
}

TEST_CASE("the 8-bit element loop adds a band of a tensor and a row into a small buffer") {
  constexpr Index stride = channels + 4;
  const auto a = integers<std::uint8_t>(9 * stride, 0, 100);
  const auto b = integers<std::uint8_t>(channels, 50, 150);
  const GuardedArray<std::uint8_t> band(4 * channels, 255);
  const ByteLoop loop{best_element_kernels().add,
                      {{4, channels}, {Shape{channels, 1}, {stride, 1}, {0, 1}}}};
  loop.run(
      {.a = {&a[6 * stride]}, .b = {.data = b.data(), .coding = {.zero = 50}}, .out = band.data()},
      0, 3 * channels);
  Reals expected(4 * channels, 255);
  for (Index i = 0; i < 3 * channels; ++i)
    expected[to_size(i)] = a[(6 + i / channels) * stride + i % channels] + b[i % channels] - 50;
  CHECK(reals_of(band) == expected);
}

}  // namespace
}  // namespace weft::detail
