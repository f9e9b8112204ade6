// The loops of Winograd's method for a convolution of stride 1, in float32.
//
// The output is cut into *patches*. The input under a patch is transformed into one vector
// of channels for each of up to 36 *positions*. Each position is an ordinary matrix product with
// transformed weights, and a second transform turns the products into the patch's pixels.
// kernels/winograd.hpp has the transforms and says why this saves multiplications.
//
// With dilation, the pixels of a patch lie that far apart, and neighbouring patches interleave.
//
// Between the three stages, data is [positions, patches, channels]. `run_patches` takes a few
// patches through all three in scratch. For large weights, a caller runs each stage on many patches
// instead, so that the weights are read less often.
#pragma once

#include <array>

#include "weft/compute/product/multiply.hpp"
#include "weft/compute/window/window.hpp"
#include "weft/kernels/winograd.hpp"

namespace weft::detail {

/// Some channels of some patches. A run has at least 16 channels, if it is one of the input.
struct PatchRun {
  Index first;
  Index count;
  Index channel;
  Index channels;
};

/// The image is channels-last with evenly spaced pixels, and the residual and the addend of the
/// tail have the same strides. The residual and the bias may be null.
struct WinogradOutput {
  float* image;
  const float* bias;
  const float* residual;
  Activation activation;
  Tail tail{};
};

/// An odd number of cache lines, so that the positions of one patch fall into different cache sets.
constexpr Index position_stride(Index floats) noexcept { return (ceil_div(floats, 16) | 1) * 16; }

/// Patches are numbered row by row through the whole batch.
class WinogradLoops {
 public:
  /// `input` is the shape of a flat volume with contiguous channels.
  WinogradLoops(const WinogradKernels& kernels, const Window& window, const Shape& input,
                const Shape& input_strides, Index outputs, Index pixel_stride)
      : kernels_(&kernels),
        rows_(window[1]),
        columns_(window[2]),
        batch_(input[0]),
        inputs_(input[1]),
        outputs_(outputs),
        input_strides_{input_strides[0], input_strides[3], input_strides[4]},
        output_strides_{window.pixels() * pixel_stride, columns_.output * pixel_stride,
                        pixel_stride} {}

  [[nodiscard]] const WinogradKernels& kernels() const noexcept { return *kernels_; }
  [[nodiscard]] Index patches() const noexcept { return batch_ * down_ * across_; }
  [[nodiscard]] Index inputs() const noexcept { return inputs_; }
  [[nodiscard]] Index outputs() const noexcept { return outputs_; }

  /// From one patch's products to the next one's. The transform reads whole vectors of them.
  [[nodiscard]] Index product_pitch() const noexcept { return round_up(outputs_, 16); }

  /// `to` is at the run's first patch and at channel 0, and `stride` is that of its positions.
  void transform_input(const float* image, const PatchRun& run, float* to,
                       Index stride) const noexcept {
    for (Index i = 0; i < run.count; ++i) {
      kernels_->input(image + run.channel,
                      area(run.first + i, input_strides_, kernels_->side(),
                           {rows_.pad, columns_.pad}, {rows_.input, columns_.input}),
                      run.channels, to + i * inputs_ + run.channel, stride);
    }
  }

  /// `from` and `stride` are as above.
  void transform_output(const WinogradOutput& output, const PatchRun& run, const float* from,
                        Index stride) const noexcept {
    const auto at_run = [&](const float* all) { return all != nullptr ? all + run.channel : all; };
    for (Index i = 0; i < run.count; ++i) {
      const PatchArea to = area(run.first + i, output_strides_, kernels_->patch, {0, 0},
                                {rows_.output, columns_.output});
      kernels_->output(from + i * product_pitch() + run.channel, stride, run.channels,
                       at_run(output.bias), at_run(output.residual), output.activation,
                       output.image + run.channel, to);
      if (output.tail.kernel == nullptr) continue;
      Tail tail = output.tail;
      tail.addend_stride = to.pixel_stride;
      for (Index y = 0, at = to.offset; y < to.end_row && to.end_column > 0;
           ++y, at += to.row_stride) {
        if (tail.addend != nullptr) tail.addend = output.tail.addend + at;
        tail.apply(output.image + at + run.channel, to.pixel_stride, 0, to.end_column, run.channel,
                   run.channels);
      }
    }
  }

  /// What `run_patches` needs, to take `group` patches at a time.
  [[nodiscard]] Index scratch_floats(Index group) const noexcept {
    return kernels_->positions() *
           (position_stride(group * inputs_) + position_stride(group * product_pitch()));
  }

  /// Computes the patches from `first` up to `end` completely. `memory` has the packed weights of
  /// each position.
  void run_patches(Index first, Index end, Index group, const float* image,
                   const PackedWeights& weights, const std::byte* memory,
                   const WinogradOutput& output, float* scratch) const noexcept {
    const Index in_stride = position_stride(group * inputs_);
    const Index out_stride = position_stride(group * product_pitch());
    float* const products = scratch + kernels_->positions() * in_stride;
    for (; first < end; first += group) {
      const Index count = std::min(group, end - first);
      transform_input(image, {first, count, 0, inputs_}, scratch, in_stride);
      for (Index p = 0; p < kernels_->positions(); ++p) {
        multiply_depth_blocks({.rows = count, .columns = weights.columns()}, 0,
                              weights.blocks().count(), {scratch + p * in_stride, inputs_}, weights,
                              memory + p * weights.bytes(),
                              {.c = {products + p * out_stride, product_pitch()}});
      }
      transform_output(output, {first, count, 0, outputs_}, products, out_stride);
    }
  }

 private:
  using Strides = std::array<Index, 3>;  ///< Of images, rows and pixels.

  static Index patches_along(const WindowAxis& axis, Index patch) noexcept {
    const Index span = patch * axis.dilation;
    return axis.output / span * axis.dilation + std::min(axis.output % span, axis.dilation);
  }

  /// The pixels that belong to a patch, `side` in each of their rows, in an image of those sizes.
  [[nodiscard]] PatchArea area(Index patch, const Strides& strides, Index side,
                               std::array<Index, 2> pads,
                               std::array<Index, 2> sizes) const noexcept {
    // Where the patch of that number starts, and the range of its pixels that is inside the image.
    // A line has so little arithmetic that divisions would count, so most patches avoid them.
    const auto along = [](Index number, Index outputs, Index pixels, Index dilation, Index pad,
                          Index size) {
      const auto steps = [&](Index distance) {
        return distance <= 0                   ? 0
               : distance >= pixels * dilation ? pixels
                                               : ceil_div(distance, dilation);
      };
      const Index phase = dilation == 1 ? 0 : number % dilation;
      const Index start = (number - phase) * outputs + phase - pad;
      return std::array{start, steps(-start), steps(size - start)};
    };
    const Index row = patch < across_ ? 0 : patch / across_;
    const Index image = row < down_ ? 0 : row / down_;
    const auto [y, first_row, end_row] =
        along(row - image * down_, kernels_->height(kernels_->patch), kernels_->height(side),
              rows_.dilation, pads[0], sizes[0]);
    const auto [x, first_column, end_column] =
        along(patch - row * across_, kernels_->patch, side, columns_.dilation, pads[1], sizes[1]);
    return {image * strides[0] + y * strides[1] + x * strides[2],
            strides[1] * rows_.dilation,
            strides[2] * columns_.dilation,
            first_row,
            end_row,
            first_column,
            end_column};
  }

  const WinogradKernels* kernels_;
  WindowAxis rows_;
  WindowAxis columns_;
  Index batch_;
  Index inputs_;
  Index outputs_;
  Strides input_strides_;
  Strides output_strides_;
  Index down_ = patches_along(rows_, kernels_->height(kernels_->patch));
  Index across_ = patches_along(columns_, kernels_->patch);
};

}  // namespace weft::detail
