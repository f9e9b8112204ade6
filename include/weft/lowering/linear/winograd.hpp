// Winograd's method for 3x3 convolutions of stride 1, and the cost model that chooses it.
#pragma once

#include <array>
#include <atomic>
#include <memory>

#include "weft/lowering/linear/conv_steps.hpp"
#include "weft/lowering/linear/winograd_weights.hpp"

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

/// Some channels of some patches.
struct PatchRun {
  Index first;
  Index count;
  Index channel;
  Index channels;
};

/// The two transforms of one convolution, as the steps' bodies capture them. Transformed data is
/// [positions, patches, channels], with `stride` floats from one position to the next.
struct WinogradEnds {
  const WinogradKernels* kernels;
  PatchGrid grid;
  Operand input;
  ConvEpilogue tail;
  Operand output;
  Operand weights_token;  ///< See `SharedWork::add_step`.

  [[nodiscard]] Index inputs() const noexcept { return input.shape()[1]; }
  [[nodiscard]] Index padded_outputs() const noexcept { return round_up(output.shape()[1], 16); }

  /// Returns `f(tile, run, to, stride)`, for the next step. `to` is at the run's first patch, and
  /// at channel 0. A run has at least 16 channels.
  auto entry(Planner& planner) const {
    static_cast<void>(planner.read<void>(weights_token));
    return [x = planner.read<float>(input), transform = kernels->input, patches = grid,
            strides = input.strides(),
            pitch = inputs()](const Tile& tile, const PatchRun& run, float* to, Index stride) {
      for (Index i = 0; i < run.count; ++i) {
        transform(tile[x] + run.channel, patches.input_area(run.first + i, strides), run.channels,
                  to + i * pitch + run.channel, stride);
      }
    };
  }

  /// Returns `f(tile, run, from, stride)` in the same way.
  auto exit(Planner& planner) const {
    return [bias = planner.read<float>(tail.bias), residual = planner.read<float>(tail.residual),
            y = planner.write<float>(output), transform = kernels->output, patches = grid,
            strides = output.strides(), pitch = padded_outputs(), activation = tail.activation](
               const Tile& tile, const PatchRun& run, const float* from, Index stride) {
      const auto at_run = [&](const float* all) {
        return all != nullptr ? all + run.channel : all;
      };
      for (Index i = 0; i < run.count; ++i) {
        transform(from + i * pitch + run.channel, stride, run.channels, at_run(tile[bias]),
                  at_run(tile[residual]), activation, tile[y] + run.channel,
                  patches.output_area(run.first + i, strides));
      }
    };
  }
};

/// An odd number of cache lines, so that the positions of one patch fall into different cache sets.
constexpr Index position_stride(Index floats) noexcept { return (ceil_div(floats, 16) | 1) * 16; }

/// Each fused tile reads all the weights. For the first tile they would come from memory, which
/// takes longer than its arithmetic. This step brings them into the caches beforehand, a panel at a
/// time.
inline void add_weight_fetch(Planner& planner, const RightMatrix& weights, const Operand& token) {
  const Index nr = f32_kernel().nr();
  const Index depth = weights.shape[1];
  const Index columns = weights.shape[2];
  if (weights.shape.elements() * Index{sizeof(float)} <= cached_bytes / 2) return;
  const Index panels = ceil_div(columns, nr);
  static_cast<void>(planner.read<void>(token));
  const auto w = planner.read<float>(weights.data);
  const Work work{.items = weights.shape[0] * panels, .bytes = depth * nr * Index{sizeof(float)}};
  planner.add_step("winograd fetch", work, [=](const Tile& tile) {
    constexpr Index line_floats = cache_line / Index{sizeof(float)};
    for (Index item = tile.begin; item < tile.end; ++item) {
      const volatile float* row = tile[w] + item * depth * nr;
      const Index used = std::min(nr, columns - item % panels * nr);
      for (Index k = 0; k < depth; ++k, row += nr) {
        for (Index column = 0; column < used; column += line_floats) {
          [[maybe_unused]] const float fetched = row[column];
        }
      }
    }
  });
}

/// For small weights: each tile takes a few patches all the way, through its worker's scratch.
inline void add_fused_winograd(Planner& planner, const WinogradEnds& ends,
                               const RightMatrix& weights) {
  add_weight_fetch(planner, weights, ends.weights_token);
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
  const Index outputs = ends.output.shape()[1];
  const Index pixels = ends.kernels->patch * ends.kernels->patch;
  const Work work{.items = patches,
                  .flops = positions * (2 * depth * columns + 12 * (depth + pitch)) +
                           pixels * pitch * activation_flops(ends.tail.activation),
                  .bytes = pixels * (depth + pitch) * 4,
                  .grain = group};
  const auto w = planner.read<float>(weights.data);
  planner.add_step(
      "winograd f32", work,
      [=, entry = ends.entry(planner), exit = ends.exit(planner)](const Tile& tile) {
        auto* const transformed = tile.scratch<float>();
        float* const products = transformed + positions * in_stride;
        for (Index first = tile.begin; first < tile.end; first += group) {
          const Index count = std::min(group, tile.end - first);
          entry(tile, {first, count, 0, depth}, transformed, in_stride);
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
          exit(tile, {first, count, 0, outputs}, products, out_stride);
        }
      });
}

/// For large weights: three steps for each band of patches, so that the weights are read seldom.
inline void add_staged_winograd(Planner& planner, const WinogradEnds& ends,
                                const RightMatrix& weights) {
  const Index positions = ends.kernels->positions();
  const Index patches = ends.input.shape()[0] * ends.grid.per_image();
  constexpr Index most_bands = 16;  // since each takes some microseconds to plan
  const Index band =
      even_piece(patches, std::max<Index>(96, patches / most_bands), f32_kernel().mr());
  for (Index first = 0; first < patches; first += band) {
    const Index count = std::min(band, patches - first);
    const auto allocate = [&](Index columns, Index pitch) {
      const Index stride = position_stride(count * pitch);
      return planner.allocate(DataType::f32, {positions, stride})
          .restrided({positions, count, columns}, {stride, pitch, 1});
    };
    const auto add_transform = [&](const char* name, const Operand& data, Index channels, auto ref,
                                   auto transform) {
      // An item is a slice of one patch's channels. The last slice also takes those left over.
      constexpr Index slice = 128;
      const Index slices = std::max<Index>(channels / slice, 1);
      const Index pitch = data.strides()[1];
      const Work work{.items = count * slices,
                      .flops = 12 * positions * pitch / slices,
                      .bytes = 8 * positions * pitch / slices,
                      .grain = slices};
      planner.add_step(name, work, [=, stride = data.strides()[0]](const Tile& tile) {
        for (Index item = tile.begin; item < tile.end;) {
          const Index patch = item / slices;
          const Index channel = item % slices * slice;
          item = std::min(tile.end, (patch + 1) * slices);
          const Index end = item % slices == 0 ? channels : item % slices * slice;
          transform(tile, {first + patch, 1, channel, end - channel}, tile[ref] + patch * pitch,
                    stride);
        }
      });
    };
    const Operand transformed = allocate(ends.inputs(), ends.inputs());
    const Operand products = allocate(weights.shape.back(), ends.padded_outputs());
    add_transform("winograd input", transformed, ends.inputs(), planner.write<float>(transformed),
                  ends.entry(planner));
    add_f32_product(planner, transformed, weights, products, {});
    add_transform("winograd output", products, ends.output.shape()[1],
                  planner.read<float>(products), ends.exit(planner));
  }
}

/// Thread-safe, and without a lock.
class Winograd {
 public:
  Winograd() = default;
  Winograd(const Winograd&) = delete;
  Winograd& operator=(const Winograd&) = delete;
  ~Winograd() {
    for (const auto& variant : variants_) delete variant.load(std::memory_order_relaxed);
  }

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
    WinogradWeights& transformed = variant(best, panels);
    const WinogradEnds ends{&kernels, PatchGrid(window, kernels.patch),
                            input,    tail,
                            output,   transformed.add_step(planner, "winograd weights")};
    // The transforms read whole vectors, so the zeros that fill the last panel are multiplied too.
    RightMatrix weights{Operand(transformed.result())};
    weights.shape = {kernels.positions(), inputs, round_up(outputs, kernels.lanes)};
    weights.is_packed = true;
    // Each fused tile reads all the weights. An instruction set that slow cores have allows fewer.
    const Index most_channels = vector_lanes() >= 8 ? 64 : 32;
    const bool is_small =
        kernels.positions() * inputs * ends.padded_outputs() <= 36 * most_channels * most_channels;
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

  /// Of two plans that want it at once, the one that comes second drops its own, untouched.
  WinogradWeights& variant(std::size_t number, const Operand& panels) {
    // Both acquires pair with the release of the exchange.
    WinogradWeights* known = variants_[number].load(std::memory_order_acquire);
    if (known != nullptr) return *known;
    auto made = std::make_unique<WinogradWeights>(best_winograd_kernels()[number], panels.value());
    const bool is_first =
        variants_[number].compare_exchange_strong(known, made.get(), std::memory_order_acq_rel);
    return is_first ? *made.release() : *known;
  }

  std::array<std::atomic<WinogradWeights*>, 2> variants_{};  ///< Owned, and by patch size.
};

}  // namespace weft::detail
