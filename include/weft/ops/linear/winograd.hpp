// Winograd's method for 3x3 convolutions of stride 1, and the cost model that chooses it.
#pragma once

#include <array>
#include <mutex>

#include "weft/kernels/winograd.hpp"
#include "weft/ops/linear/conv_steps.hpp"

namespace weft::detail {

/// The patches of a batch of images, numbered row by row.
class PatchGrid {
 public:
  PatchGrid(const Window& window, Index patch)
      : rows_(window[1]), columns_(window[2]), patch_(patch) {}

  [[nodiscard]] Index per_image() const noexcept { return down() * across(); }

  /// The pixels that a patch reads in a volume with those strides.
  [[nodiscard]] PatchArea input_area(Index number, const Shape& strides) const noexcept {
    return area(number, strides, patch_ + 2, {rows_.pad, columns_.pad},
                {rows_.input, columns_.input});
  }

  [[nodiscard]] PatchArea output_area(Index number, const Shape& strides) const noexcept {
    return area(number, strides, patch_, {0, 0}, {rows_.output, columns_.output});
  }

 private:
  [[nodiscard]] Index down() const noexcept { return ceil_div(rows_.output, patch_); }
  [[nodiscard]] Index across() const noexcept { return ceil_div(columns_.output, patch_); }

  [[nodiscard]] PatchArea area(Index number, const Shape& strides, Index side,
                               std::array<Index, 2> pads,
                               std::array<Index, 2> sizes) const noexcept {
    const Index row = number / across();
    const Index y = row % down() * patch_ - pads[0];
    const Index x = number % across() * patch_ - pads[1];
    return {row / down() * strides[0] + y * strides[3] + x * strides[4],
            strides[3],
            strides[4],
            std::max<Index>(-y, 0),
            std::min(side, sizes[0] - y),
            std::max<Index>(-x, 0),
            std::min(side, sizes[1] - x)};
  }

  WindowAxis rows_;
  WindowAxis columns_;
  Index patch_;
};

/// The two transforms of one convolution, as the steps' bodies capture them. Transformed data is
/// [positions, patches, channels], with `stride` floats from one position to the next.
struct WinogradEnds {
  const WinogradKernels* kernels;
  PatchGrid grid;
  Operand input;
  ConvEpilogue tail;
  Operand output;

  [[nodiscard]] Index inputs() const noexcept { return input.shape()[1]; }
  [[nodiscard]] Index padded_outputs() const noexcept { return round_up(output.shape()[1], 16); }

  /// Returns `f(tile, first patch, patches, to, stride)`, for the next step.
  auto entry(Planner& planner) const {
    return [x = planner.read<float>(input), transform = kernels->input, patches = grid,
            strides = input.strides(), channels = inputs()](const Tile& tile, Index first,
                                                            Index count, float* to, Index stride) {
      for (Index i = 0; i < count; ++i) {
        transform(tile[x], patches.input_area(first + i, strides), channels, to + i * channels,
                  stride);
      }
    };
  }

  /// Returns `f(tile, first patch, patches, from, stride)`, for the next step.
  auto exit(Planner& planner) const {
    return [bias = planner.read<float>(tail.bias), residual = planner.read<float>(tail.residual),
            y = planner.write<float>(output), transform = kernels->output, patches = grid,
            strides = output.strides(), channels = output.shape()[1], pitch = padded_outputs(),
            activation = tail.activation](const Tile& tile, Index first, Index count,
                                          const float* from, Index stride) {
      for (Index i = 0; i < count; ++i) {
        transform(from + i * pitch, stride, channels, tile[bias], tile[residual], activation,
                  tile[y], patches.output_area(first + i, strides));
      }
    };
  }
};

/// An odd number of cache lines, so that the positions of one patch fall into different cache sets.
constexpr Index position_stride(Index floats) noexcept { return (ceil_div(floats, 16) | 1) * 16; }

/// For small weights: each tile takes a few patches all the way, through its worker's scratch.
inline void add_fused_winograd(Planner& planner, const WinogradEnds& ends,
                               const RightMatrix& weights) {
  const GemmKernel* kernel = &f32_kernel();
  const Index positions = ends.kernels->positions();
  const Index depth = ends.inputs();
  const Index columns = weights.shape.back();
  const Index pitch = ends.padded_outputs();
  const Index patches = ends.input.shape()[0] * ends.grid.per_image();
  const Index group = 2 * kernel->mr();
  const Index in_stride = position_stride(group * depth);
  const Index out_stride = position_stride(group * pitch);
  const Index weight_stride = weights.data.strides()[0];
  const Work work{.items = ceil_div(patches, group),
                  .flops = group * positions * (2 * depth * columns + 12 * (depth + pitch)),
                  .bytes = group * ends.kernels->patch * ends.kernels->patch * (depth + pitch) * 4};
  const auto w = planner.read<float>(weights.data);
  planner.add_step(
      "winograd f32", work,
      [=, entry = ends.entry(planner), exit = ends.exit(planner)](const Tile& tile) {
        auto* const transformed = tile.scratch<float>();
        float* const products = transformed + positions * in_stride;
        for (Index item = tile.begin; item < tile.end; ++item) {
          const Index count = std::min(group, patches - item * group);
          entry(tile, item * group, count, transformed, in_stride);
          for (Index p = 0; p < positions; ++p) {
            kernel->multiply({.rows = count,
                              .columns = columns,
                              .depth = depth,
                              .a = LeftOperand::in_place(transformed + p * in_stride, depth),
                              .b = RightOperand::packed(tile[w] + p * weight_stride,
                                                        kernel->b.panel_bytes(depth)),
                              .c = products + p * out_stride,
                              .c_stride = pitch});
          }
          exit(tile, item * group, count, products, out_stride);
        }
      });
}

/// For large weights: three steps for each band of patches, so that the weights are read seldom.
inline void add_staged_winograd(Planner& planner, const WinogradEnds& ends,
                                const RightMatrix& weights) {
  const Index positions = ends.kernels->positions();
  const Index patches = ends.input.shape()[0] * ends.grid.per_image();
  const Index band = even_piece(patches, std::max<Index>(96, patches / 64), f32_kernel().mr());
  for (Index first = 0; first < patches; first += band) {
    const Index count = std::min(band, patches - first);
    const auto allocate = [&](Index columns, Index pitch) {
      const Index stride = position_stride(count * pitch);
      return planner.allocate(DataType::f32, {positions, stride})
          .restrided({positions, count, columns}, {stride, pitch, 1});
    };
    const auto add_transform = [&](const char* name, const Operand& data, auto ref,
                                   auto transform) {
      const Index pitch = data.strides()[1];
      const Work work{
          .items = count, .flops = 12 * positions * pitch, .bytes = 6 * positions * pitch};
      planner.add_step(name, work, [=, stride = data.strides()[0]](const Tile& tile) {
        transform(tile, first + tile.begin, tile.end - tile.begin, tile[ref] + tile.begin * pitch,
                  stride);
      });
    };
    const Operand transformed = allocate(ends.inputs(), ends.inputs());
    const Operand products = allocate(weights.shape.back(), ends.padded_outputs());
    add_transform("winograd input", transformed, planner.write<float>(transformed),
                  ends.entry(planner));
    add_f32_product(planner, transformed, weights, products, {});
    add_transform("winograd output", products, planner.read<float>(products), ends.exit(planner));
  }
}

/// Thread-safe. The best patch size depends on the image, so the weights are transformed when a
/// plan first wants them, and kept for later plans.
class Winograd {
 public:
  /// Adds the convolution's steps and returns true, if this method suits it and is the fastest.
  /// `panels` are the constant weights of one group, as `add_indirect` takes them.
  bool add_steps(Planner& planner, const Window& window, const Operand& input,
                 const Operand& panels, const ConvEpilogue& tail, const Operand& output) {
    const Index inputs = input.shape()[1];
    const Index outputs = output.shape()[1];
    const auto is_plain = [](const WindowAxis& axis) {
      return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1;
    };
    const bool is_flat = window[0].kernel == 1 && window[0].input == 1 && window[0].output == 1 &&
                         window[0].pad == 0;
    if (!is_flat || !is_plain(window[1]) || !is_plain(window[2]) || inputs < 16) return false;

    double least = 0.85 * cost(input.shape()[0] * window.pixels(), 9, inputs, outputs, 0);
    std::size_t best = variants_.size();
    for (std::size_t i = 0; i < variants_.size(); ++i) {
      const WinogradKernels& kernels = best_winograd_kernels()[i];
      const Index patches = input.shape()[0] * PatchGrid(window, kernels.patch).per_image();
      const double time = cost(patches, kernels.positions(), inputs, outputs, 40);
      if (time >= least) continue;
      least = time;
      best = i;
    }
    if (best == variants_.size()) return false;

    const WinogradKernels& kernels = best_winograd_kernels()[best];
    const WinogradEnds ends{&kernels, PatchGrid(window, kernels.patch), input, tail, output};
    const RightMatrix weights = transformed(best, panels, outputs);
    const bool is_small = kernels.positions() * inputs * ends.padded_outputs() <= 36 * 64 * 64;
    (is_small ? add_fused_winograd : add_staged_winograd)(planner, ends, weights);
    return true;
  }

 private:
  /// In the time of one multiplication. Weights too large for the cache come from memory.
  static double cost(Index rows, Index products, Index inputs, Index outputs, double per_channel) {
    const auto weights = static_cast<double>(products * inputs * round_up(outputs, 8));
    const double transforms = per_channel * static_cast<double>(products * (inputs + outputs));
    return static_cast<double>(rows) * (2 * weights + transforms / 2) + 14 * weights;
  }

  RightMatrix transformed(std::size_t variant, const Operand& panels, Index outputs) {
    const WinogradKernels& kernels = best_winograd_kernels()[variant];
    const Index panel_count = panels.shape()[1];
    const Index depth = panels.shape()[3];
    const Index run = depth * panels.shape()[4];
    const std::scoped_lock lock(mutex_);
    if (!variants_[variant]) {
      Tensor result = Tensor::uninitialized(
          DataType::f32, {kernels.positions(), panel_count, 1, depth, panels.shape()[4]});
      const Tensor source = panels.value();
      for (Index panel = 0; panel < panel_count; ++panel) {
        kernels.weights(source.values<float>().data() + panel * 9 * run, run, run,
                        result.values<float>().data() + panel * run, panel_count * run);
      }
      variants_[variant] = Operand(result);
    }
    // The transforms read whole vectors, so the zeros that fill the last panel are multiplied too.
    RightMatrix matrix(variants_[variant]);
    matrix.shape = {kernels.positions(), depth, round_up(outputs, kernels.lanes)};
    matrix.is_packed = true;
    return matrix;
  }

  std::mutex mutex_;
  std::array<Operand, 2> variants_;
};

}  // namespace weft::detail
