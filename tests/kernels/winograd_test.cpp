// The float32 Winograd transforms of every instruction set. The three transforms, with a product of
// each position between them, must give the plain convolution of each channel.
#include "weft/kernels/winograd.hpp"

#include "kernels/sweep.hpp"
#include "support/activation_reference.hpp"
#include "support/catch.hpp"

namespace weft::detail {
namespace {

using test::GuardedFloats;
using test::span_of;
using test::varied;

/// How many rows and columns of the input patch lie outside the image, at each edge.
struct Margins {
  Index top, bottom, left, right;
};

/// Returns the first wrong element of the output, or -1.
Index convolve_patch(const WinogradKernels& kernels, Index channels, Margins cut,
                     const Activation& activation, bool has_terms) {
  const Index side = kernels.side();
  const Index taps = kernels.taps();
  if (kernels.is_line) cut.top = cut.bottom = 0;
  const Index padded = round_up(channels, kernels.lanes);
  const Index run = padded + 1;
  const GuardedFloats weights = varied(span_of(taps, run, padded), 0, 1);
  const GuardedFloats weight_runs(span_of(kernels.positions(), run, padded));
  kernels.weights(weights.data(), run, padded, weight_runs.data(), run);

  // The image holds only the pixels that are inside, so the guard page follows the last of them.
  PatchArea in{
      0,        side * (channels + 2), channels + 1, cut.top, kernels.height(side) - cut.bottom,
      cut.left, side - cut.right};
  in.offset = -cut.top * in.row_stride - cut.left * in.pixel_stride;
  const auto at = [](const PatchArea& area, Index y, Index x) {
    return area.offset + y * area.row_stride + x * area.pixel_stride;
  };
  const GuardedFloats image = varied(at(in, in.end_row - 1, in.end_column - 1) + channels, 1, 1);
  const GuardedFloats image_runs(span_of(kernels.positions(), run, channels));
  kernels.input(image.data(), in, channels, image_runs.data(), run);
  for (Index i = 0; i < image_runs.size(); ++i) weight_runs[i] *= image_runs[i];

  // A margin of more than the padding also cuts the output.
  const PatchArea area{2,
                       side * (channels + 3),
                       channels + 3,
                       0,
                       kernels.height(kernels.patch) - cut.bottom / 2,
                       0,
                       kernels.patch - cut.right / 2};
  const Index size = at(area, area.end_row - 1, area.end_column - 1) + channels;
  const GuardedFloats bias = varied(channels, 2);
  const GuardedFloats residual = varied(size, 3);
  test::CheckedOutput out(size);
  kernels.output(weight_runs.data(), run, channels, has_terms ? bias.data() : nullptr,
                 has_terms ? residual.data() : nullptr, activation, out.data(), area);

  for (Index i = 0; i < area.end_row * area.end_column * channels; ++i) {
    const Index c = i % channels;
    const Index row = i / channels / area.end_column;
    const Index column = i / channels % area.end_column;
    const Index place = at(area, row, column) + c;
    double sum = has_terms ? double{bias[c]} + residual[place] : 0;
    for (Index tap = 0; tap < taps; ++tap) {
      const Index y = row + tap / kernels.kernel;
      const Index x = column + tap % kernels.kernel;
      if (y < in.first_row || y >= in.end_row || x < in.first_column || x >= in.end_column)
        continue;
      sum += double{weights[tap * run + c]} * image[at(in, y, x) + c];
    }
    out.expect(place, test::activated(activation, sum));
  }
  return out.first_wrong(2e-5);
}

TEST_CASE("Winograd's transforms give the plain convolution, also at the edges of an image") {
  constexpr Margins margins[] = {
      {0, 0, 0, 0}, {1, 0, 1, 0}, {0, 1, 0, 1}, {1, 2, 0, 0}, {0, 0, 1, 2}};
  for (const Isa isa : available_isas()) {
    for (const WinogradKernels& kernels : WEFT_FOR_ISA(isa, winograd_kernels)) {
      for (const Index channels : {16, 17, 23, 32, 35}) {
        for (const Margins& cut : margins) {
          CAPTURE(to_string(isa), kernels.patch, kernels.taps(), channels, &cut - margins);
          CHECK(convolve_patch(kernels, channels, cut, {}, false) == -1);
          CHECK(convolve_patch(kernels, channels, cut, Activation::clamp(-1, 2), true) == -1);
          CHECK(convolve_patch(kernels, channels, cut, Activation::silu(), true) == -1);
        }
      }
    }
  }
}

}  // namespace
}  // namespace weft::detail
