// The loops of Winograd's method for a 3x3 convolution of stride 1, in float32.
//
// The output is cut into square *patches*. The input under a patch is transformed into one vector
// of channels for each of 16 or 36 *positions*. Each position is an ordinary matrix product with
// transformed weights, and a second transform turns the products into the patch's pixels.
// kernels/winograd.hpp has the transforms and says why this saves multiplications.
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

/// The image is channels-last without gaps, and so is the residual. That and the bias may be null.
struct WinogradOutput {
  float* image;
  const float* bias;
  const float* residual;
  Activation activation;
};

/// An odd number of cache lines, so that the positions of one patch fall into different cache sets.
constexpr Index position_stride(Index floats) noexcept { return (ceil_div(floats, 16) | 1) * 16; }

/// Patches are numbered row by row through the whole batch.
class WinogradLoops {
 public:
  /// `input` is the shape of a flat volume with contiguous channels.
  WinogradLoops(const WinogradKernels& kernels, const Window& window, const Shape& input,
                const Shape& input_strides, Index outputs)
      : kernels_(&kernels),
        rows_(window[1]),
        columns_(window[2]),
        batch_(input[0]),
        inputs_(input[1]),
        outputs_(outputs),
        input_strides_{input_strides[0], input_strides[3], input_strides[4]},
        output_strides_{window.pixels() * outputs, columns_.output * outputs, outputs} {}

  [[nodiscard]] const WinogradKernels& kernels() const noexcept { return *kernels_; }
  [[nodiscard]] Index patches() const noexcept { return batch_ * down() * across(); }
  [[nodiscard]] Index inputs() const noexcept { return inputs_; }
  [[nodiscard]] Index outputs() const noexcept { return outputs_; }

  /// From one patch's products to the next one's. The transform reads whole vectors of them.
  [[nodiscard]] Index product_pitch() const noexcept { return round_up(outputs_, 16); }

  /// `to` is at the run's first patch and at channel 0, and `stride` is that of its positions.
  void transform_input(const float* image, const PatchRun& run, float* to,
                       Index stride) const noexcept {
    for (Index i = 0; i < run.count; ++i) {
      kernels_->input(image + run.channel,
                      area(run.first + i, input_strides_, kernels_->patch + 2,
                           {rows_.pad, columns_.pad}, {rows_.input, columns_.input}),
                      run.channels, to + i * inputs_ + run.channel, stride);
    }
  }

  /// `from` and `stride` are as above.
  void transform_output(const WinogradOutput& output, const PatchRun& run, const float* from,
                        Index stride) const noexcept {
    const auto at_run = [&](const float* all) { return all != nullptr ? all + run.channel : all; };
    for (Index i = 0; i < run.count; ++i) {
      kernels_->output(from + i * product_pitch() + run.channel, stride, run.channels,
                       at_run(output.bias), at_run(output.residual), output.activation,
                       output.image + run.channel,
                       area(run.first + i, output_strides_, kernels_->patch, {0, 0},
                            {rows_.output, columns_.output}));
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

  [[nodiscard]] Index down() const noexcept { return ceil_div(rows_.output, kernels_->patch); }
  [[nodiscard]] Index across() const noexcept { return ceil_div(columns_.output, kernels_->patch); }

  /// The square of `side` pixels that belongs to a patch, in an image of those sizes.
  [[nodiscard]] PatchArea area(Index patch, const Strides& strides, Index side,
                               std::array<Index, 2> pads,
                               std::array<Index, 2> sizes) const noexcept {
    const Index row = patch / across();
    const Index y = row % down() * kernels_->patch - pads[0];
    const Index x = patch % across() * kernels_->patch - pads[1];
    return {row / down() * strides[0] + y * strides[1] + x * strides[2],
            strides[1],
            strides[2],
            std::max<Index>(-y, 0),
            std::min(side, sizes[0] - y),
            std::max<Index>(-x, 0),
            std::min(side, sizes[1] - x)};
  }

  const WinogradKernels* kernels_;
  WindowAxis rows_;
  WindowAxis columns_;
  Index batch_;
  Index inputs_;
  Index outputs_;
  Strides input_strides_;
  Strides output_strides_;
};

}  // namespace weft::detail
