// The 8-bit element, window and Winograd kernels of every instruction set, against scalar code, on
// buffers that end at a guard page.
#include <cmath>
#include <random>

#include "support/catch.hpp"
#include "support/guarded_array.hpp"
#include "weft/core/detail/aligned_buffer.hpp"
#include "weft/kernels/quantized/depthwise.hpp"
#include "weft/kernels/quantized/elements.hpp"
#include "weft/kernels/quantized/pool.hpp"
#include "weft/kernels/quantized/winograd.hpp"

namespace weft::detail {
namespace {

using test::GuardedArray;
using ByteArray = GuardedArray<std::uint8_t>;

template <class T = std::uint8_t>
GuardedArray<T> random_array(Index size, int low = 0, int high = 255) {
  GuardedArray<T> values(size);
  std::minstd_rand engine(static_cast<unsigned>(size + high));
  for (T& value : values)
    value = static_cast<T>(low + static_cast<int>(engine() >> 8) % (high - low + 1));
  return values;
}

int distance_of(std::uint8_t byte, const Coding& coding) {
  return (coding.is_signed ? static_cast<std::int8_t>(byte) : byte) - coding.zero;
}

std::uint8_t encoded(double real, const Coding& coding) {
  const double code = std::clamp<double>(std::rint(real / coding.scale) + coding.zero,
                                         -coding.flip(), 255 - coding.flip());
  return static_cast<std::uint8_t>(static_cast<int>(code));
}

/// The first element that is not `expected(i)`, or -1.
template <class T, class Expected>
Index first_wrong(const GuardedArray<T>& got, const Expected& expected) {
  for (Index i = 0; i < got.size(); ++i) {
    if (got[i] != expected(i)) return i;
  }
  return -1;
}

/// Calls `check(isa, coding, size)` for sizes on either side of each vector width.
template <class Check>
void sweep(std::initializer_list<Index> sizes, const Check& check) {
  for (const Isa isa : available_isas()) {
    for (const Coding coding : {Coding{0.5F, 201, false}, Coding{0.5F, -7, true}}) {
      for (const Index size : sizes) {
        CAPTURE(to_string(isa), coding.is_signed, size);
        check(isa, coding, size);
      }
    }
  }
}

/// A channels-last image of 5 by 9 pixels.
struct Image {
  static constexpr Index height = 5;
  static constexpr Index width = 9;

  [[nodiscard]] int at(Index y, Index x, Index channel) const {
    const bool inside = y >= 0 && y < height && x >= 0 && x < width;
    return inside ? distance_of(bytes[(y * width + x) * channels + channel], coding) : 0;
  }
  [[nodiscard]] const std::uint8_t* row(Index y) const {
    return bytes.data() + y * width * channels;
  }

  Index channels;
  Coding coding;
  ByteArray bytes = random_array(height * width * channels);
};

}  // namespace

TEST_CASE("8-bit element kernels round to even and saturate") {
  sweep({1, 3, 4, 7, 8, 15, 17, 33, 300}, [](Isa isa, const Coding& coding, Index size) {
    const ElementKernels& kernels = WEFT_FOR_ISA(isa, element_kernels);
    const Coding other = {1, 101, !coding.is_signed};
    const ByteArray a = random_array(2 * size);
    const ByteArray b = random_array(256, 0, 254);
    const ByteArray bytes(2 * size);
    const GuardedArray<float> reals(2 * size);
    const auto real = [&](Index i) { return distance_of(a[i], coding) * 0.5; };
    ElementCall call{
        2,    size, {a.data(), size, false, coding}, {b.data(), 1, true, other}, bytes.data(),
        size, other};
    kernels.requantize(call);
    CHECK(first_wrong(bytes, [&](Index i) { return encoded(real(i), other); }) == -1);
    kernels.add(call);
    CHECK(first_wrong(bytes, [&](Index i) {
            return encoded(real(i) + distance_of(b[i / size], other), other);
          }) == -1);
    kernels.subtract(call);
    CHECK(first_wrong(bytes, [&](Index i) {
            return encoded(real(i) - distance_of(b[i / size], other), other);
          }) == -1);
    kernels.multiply(call);
    CHECK(first_wrong(bytes, [&](Index i) {
            return encoded(real(i) * distance_of(b[i / size], other), other);
          }) == -1);
    kernels.look_up(call);
    CHECK(first_wrong(bytes, [&](Index i) { return b[a[i]]; }) == -1);

    const GuardedArray<float> sums(size, 1);
    call.out = sums.data();
    kernels.sum_columns(call);
    CHECK(first_wrong(sums, [&](Index i) { return 1 + real(i) + real(size + i); }) == -1);
    call.out = reals.data();
    kernels.dequantize(call);
    CHECK(first_wrong(reals, real) == -1);
    const ValueRange range = kernels.range(reals.data(), reals.size());
    CHECK(range.low == std::min(0.0F, *std::min_element(reals.begin(), reals.end())));
    CHECK(range.high == std::max(0.0F, *std::max_element(reals.begin(), reals.end())));
    kernels.quantize({.rows = 2,
                      .columns = size,
                      .a = {reals.data(), size},
                      .out = bytes.data(),
                      .out_stride = size,
                      .coding = other});
    CHECK(first_wrong(bytes, [&](Index i) { return encoded(real(i), other); }) == -1);
  });
}

TEST_CASE("8-bit pools skip the padding") {
  sweep({1, 5, 16, 19, 40}, [](Isa isa, const Coding& coding, Index channels) {
    const Image image{channels, coding};
    const std::array<WindowRowOf<std::uint8_t>, 2> rows = {
        {{image.row(2), nullptr}, {image.row(4), nullptr}}};
    const ByteArray out(5 * channels);
    const BytePoolCall call{rows.data(), 2, channels, Image::width, channels, -1,
                            3,           2, 1,        out.data(),   5,        channels};
    const auto expected = [&](Index i, bool averages) {
      int largest = -255;
      int sum = 0;
      for (Index x = std::max<Index>(i / channels * 2 - 1, 0);
           x < std::min(i / channels * 2 + 2, Image::width); ++x) {
        largest = std::max({largest, image.at(2, x, i % channels), image.at(4, x, i % channels)});
        sum += image.at(2, x, i % channels) + image.at(4, x, i % channels);
      }
      return encoded((averages ? sum / 4.0 : largest) * coding.scale, coding);
    };
    WEFT_FOR_ISA(isa, byte_pool_kernels).maximum(call, coding.is_signed);
    CHECK(first_wrong(out, [&](Index i) { return expected(i, false); }) == -1);
    WEFT_FOR_ISA(isa, byte_pool_kernels)
        .average(call, coding, coding, GuardedArray<float>(5, 4).data());
    CHECK(first_wrong(out, [&](Index i) { return expected(i, true); }) == -1);
  });
}

TEST_CASE("the 8-bit blend gives the weighted mean of four pixels") {
  sweep({1, 8, 17, 40}, [](Isa isa, const Coding& coding, Index channels) {
    const Image image{channels, coding};
    const std::array<Index, 4> offsets = {0, channels, 7 * channels, 8 * channels};
    const std::array weights = {0.25F, 0.75F, 1.0F, 0.0F};
    const Coding to{1, 99, false};
    const ByteArray out(2 * channels);
    WEFT_FOR_ISA(isa, element_kernels)
        .blend({{image.row(3), image.row(4)},
                {0.5F, 0.5F},
                offsets.data(),
                weights.data(),
                2,
                channels,
                coding,
                to,
                out.data()});
    const auto column = [&](Index x, Index c) {
      return (image.at(3, x, c) + image.at(4, x, c)) * 0.25;
    };
    CHECK(first_wrong(out, [&](Index i) {
            return encoded(
                i < channels ? column(0, i) / 4 + column(1, i) * 3 / 4 : column(7, i - channels),
                to);
          }) == -1);
  });
}

TEST_CASE("the 8-bit depthwise kernels give exact sums, floats and bytes") {
  const Index stride = GENERATE(1, 2, 3);
  const Index dilation = GENERATE(1, 2);
  const Index height = GENERATE(2, 3, 5);
  const Index width = std::max<Index>(height, 3);
  const Index pixels = ceil_div(Image::width, stride);
  CAPTURE(stride, dilation, height);
  const auto check = [&](const ByteDepthwiseKernel& kernel, const Coding& coding, Index channels) {
    const Image image{channels, coding};
    std::vector<const std::uint8_t*> rows;  // The second output reads a row of padding.
    const Index top = Image::height - height;
    for (Index i = 0; i < 2 * height; ++i)
      rows.push_back(i + 1 < 2 * height ? image.row(top + i / height + i % height) : nullptr);
    const int largest = kernel.weight_bytes == 1 ? 127 : 255;
    const auto weights =
        random_array<std::int32_t>(height * width * channels, -largest - 1, largest);
    const auto bias = random_array<std::int32_t>(channels, -999, 999);
    const auto scales = random_array<float>(channels, 1, 2);
    const DepthwiseFormat format = kernel.format(height, width);
    const GuardedArray<std::byte> packed(ceil_div(channels, block_size) * format.block_bytes());
    for (Index c = 0; c < channels; c += block_size) {
      format.pack(&weights[c], channels, std::min(block_size, channels - c),
                  &packed[c / block_size * format.block_bytes()]);
    }
    const auto sum = [&](Index i) {
      std::int32_t total = bias[i % channels];
      for (Index tap = 0; tap < height * width; ++tap) {
        total +=
            weights[tap * channels + i % channels] *
            image.at(top + i / channels / pixels + tap / width,
                     i / channels % pixels * stride - 1 + tap % width * dilation, i % channels);
      }
      return total;
    };
    const auto real = [&](Index i) { return sum(i) / 512.0 * scales[i % channels]; };
    const auto results = [&]<class T>(T) {
      GuardedArray<T> out(2 * pixels * channels);
      kernel.convolve(
          {rows.data(),
           channels,
           Image::width,
           channels,
           coding,
           -1,
           stride,
           dilation,
           format,
           packed.data(),
           out.data(),
           2,
           pixels,
           pixels * channels,
           channels,
           {{.output = data_type_of<T>, .scale = 1.0F / 512, .scales = scales.data(), .c_zero = 77},
            bias.data()}});
      return out;
    };
    CHECK(first_wrong(results(std::int32_t{}), sum) == -1);
    CHECK(first_wrong(results(float{}), real) == -1);
    CHECK(first_wrong(results(std::uint8_t{}),
                      [&](Index i) { return encoded(real(i), {1, 77}); }) == -1);
  };
  sweep({1, 7, 16, 19}, [&](Isa isa, const Coding& coding, Index channels) {
    check(best_byte_depthwise(true, isa), coding, channels);
  });
}

TEST_CASE("the integer Winograd kernel gives the sums of the plain convolution") {
  sweep({9, 35}, [](Isa isa, const Coding& coding, Index outputs) {
    constexpr Index inputs = 38;
    const ByteWinogradKernel& kernel = WEFT_FOR_ISA(isa, byte_winograd);
    const Image image{inputs, coding};
    const auto weights = random_array<std::int8_t>(outputs * inputs * 9, -128, 127);
    const AlignedBuffer packed(72 * inputs * round_up(outputs, kernel.panel));
    for (Index panel = 0; panel * kernel.panel < outputs; ++panel) {
      kernel.pack(weights.data(), outputs, inputs, panel, packed.data<std::int16_t>());
    }
    std::vector<BytePatch> patches;
    for (Index y = 0; y < Image::height; y += 4) {
      for (Index x = 0; x < Image::width; x += 4) {
        patches.push_back({image.row(0), y - 1, x - 1, (y * Image::width + x) * outputs,
                           std::min<Index>(4, Image::height - y), Image::width - x});
      }
    }
    const GuardedArray<std::int32_t> out(Image::height * Image::width * outputs);
    const AlignedBuffer scratch(
        byte_winograd_group * 36 * (4 * round_up(outputs, kernel.panel) + 2 * inputs) + inputs);
    kernel.convolve({patches.data(),
                     std::ssize(patches),
                     inputs,
                     outputs,
                     ceil_div(outputs, kernel.panel),
                     Image::height,
                     Image::width,
                     Image::width * inputs,
                     inputs,
                     coding,
                     packed.data<std::int16_t>(),
                     out.data(),
                     Image::width * outputs,
                     outputs,
                     {},
                     scratch.data()});
    const auto sum = [&](Index i) {
      const Index pixel = i / outputs;
      std::int32_t total = 0;
      for (Index k = 0; k < 9 * inputs; ++k) {
        total +=
            weights[i % outputs * 9 * inputs + k] *
            image.at(pixel / Image::width - 1 + k % 9 / 3, pixel % Image::width - 1 + k % 3, k / 9);
      }
      return total;
    };
    CHECK(first_wrong(out, sum) == -1);
  });
}

}  // namespace weft::detail
