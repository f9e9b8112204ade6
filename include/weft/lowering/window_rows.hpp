// Cuts a depthwise convolution or a pool into pieces of output rows, for the row kernels. A large
// window is cut too: each round takes a part of it, and merges its results into the output.
#pragma once

#include "weft/kernels/window/rows.hpp"
#include "weft/lowering/window_parts.hpp"
#include "weft/platform/detail/caches.hpp"

namespace weft::detail {

class WindowRows {
 public:
  /// Where one item lies in the output.
  struct Place {
    Index batch;
    Index depth;
    Index height;
    Index first;  ///< Along the width.
    Index channel;
  };

  /// What a kernel spends on one vector of channels, apart from its arithmetic on the taps.
  struct Costs {
    Index scalars_per_tap = 2;  ///< The general kernels check each tap against the edges.
    Index flops_per_output = 0;
  };

  /// Both are volumes with contiguous channels.
  WindowRows(const Window& window, const Operand& input, const Operand& output, const Costs& costs)
      : parts_(window),
        in_(input.strides()),
        out_(output.strides()),
        channels_(input.shape()[1]),
        is_streamed_(input.elements() > cache_sizes().l2 / size_of(input.type())) {
    const Index lanes = vector_lanes();
    const Index taps = parts_.largest_taps();
    const Index size = size_of(input.type());
    const Index new_pixels = std::min(new_pixels_per_output(window, input), taps);
    // A prefetcher follows only so many streams, and then each line is waited for.
    constexpr Index most_streams = 16;
    const Index waits = new_pixels > most_streams && is_streamed_ ? 3 : 1;
    const Work vector{.flops = lanes * (2 * taps + costs.flops_per_output),
                      .scalars = costs.scalars_per_tap * taps,
                      .bytes = std::min(lanes, channels_) * size * (1 + waits * new_pixels)};
    const Index most = count_in_item(vector);
    const Index width = window[2].output;
    pixel_step_ = even_piece(width, most / std::max<Index>(ceil_div(channels_, lanes), 1), 8);
    channel_step_ = even_piece(channels_, most / std::min(pixel_step_, width + 1) * lanes, 16);
    pieces_ = ceil_div(width, pixel_step_);
    slices_ = ceil_div(channels_, channel_step_);

    const Index pixels = std::min(pixel_step_, width);
    const Index vectors = pixels * ceil_div(std::min(channel_step_, channels_), lanes);
    // A slice of the channels is a separate run in each pixel.
    const Index jumps = slices_ > 1 ? pixels * new_pixels : 0;
    work_ = {.items = input.shape()[0] * window[0].output * window[1].output * pieces_ * slices_,
             .rounds = parts_.count(),
             .flops = vectors * vector.flops,
             .scalars = vectors * vector.scalars + 80,
             .bytes = vectors * vector.bytes + jumps * bytes_per_jump(span_bytes(input))};
  }

  [[nodiscard]] const Work& work() const noexcept { return work_; }

  [[nodiscard]] bool is_last_round(const Tile& tile) const noexcept {
    return tile.round + 1 == work_.rounds;
  }

  /// Calls `visit(call, place)` for each item, with all of `call` set but bias and activation. The
  /// call covers the round's part of the window. `weights` is [taps, channels], or null.
  template <class T, class Visit>
  void for_each(const Tile& tile, const T* input, const float* weights, T* output,
                const Visit& visit) const {
    const Window& whole = parts_.whole();
    const auto [part, first_tap] = parts_[tile.round];
    const auto& [depth, height, width] = static_cast<const std::array<WindowAxis, 3>&>(part);
    auto* rows = tile.scratch<WindowRowOf<T>>();
    WindowRowCallOf<T> call{.rows = rows,
                            .width = width.input,
                            .pixel_stride = in_[4],
                            .kernel = width.kernel,
                            .stride = width.stride,
                            .dilation = width.dilation,
                            .out_stride = out_[4],
                            .weight_stride = channels_,
                            .is_streamed = is_streamed_};
    for (Index item = tile.begin; item < tile.end; ++item) {
      const Place at = place(item);
      const auto [first_z, end_z] = depth.taps_inside(at.depth);
      const auto [first_y, end_y] = height.taps_inside(at.height);
      call.row_count = 0;
      for (Index z = first_z; z < end_z; ++z) {
        for (Index y = first_y; y < end_y; ++y) {
          const Index tap = first_tap + (z * whole[1].kernel + y) * whole[2].kernel;
          rows[call.row_count++] = {
              input + at.batch * in_[0] + at.channel + depth.position(at.depth, z) * in_[2] +
                  height.position(at.height, y) * in_[3],
              weights != nullptr ? weights + tap * channels_ + at.channel : nullptr};
        }
      }
      call.channels = std::min(channel_step_, channels_ - at.channel);
      call.origin = width.position(at.first, 0);
      call.out_pixels = std::min(pixel_step_, width.output - at.first);
      call.out = output + at.batch * out_[0] + at.channel + at.depth * out_[2] +
                 at.height * out_[3] + at.first * out_[4];
      visit(call, at);
    }
  }

  /// The scratch behind the list of rows.
  template <class T>
  static T* spare_scratch(const Tile& tile) noexcept {
    return tile.scratch<T>() + WindowParts::most_taps * sizeof(WindowRow) / sizeof(T);
  }

  /// Runs `kernel(call)`. After the first round its results go to the scratch, and each output
  /// becomes `merge(output, result)`, which costs little beside that many taps.
  template <class T, class Kernel, class Merge>
  static void run_round(const Tile& tile, const WindowRowCallOf<T>& call, const Kernel& kernel,
                        const Merge& merge) noexcept {
    if (tile.round == 0) return kernel(call);
    WindowRowCallOf<T> apart = call;
    apart.out = spare_scratch<T>(tile);
    apart.out_stride = call.channels;
    if (call.bias != nullptr) {  // The first round has added it.
      float* const zeros = spare_scratch<float>(tile) + call.out_pixels * call.channels;
      std::fill_n(zeros, call.channels, 0.0F);
      apart.bias = zeros;
    }
    kernel(apart);
    for (Index pixel = 0; pixel < call.out_pixels; ++pixel) {
      T* const out = call.out + pixel * call.out_stride;
      const T* const results = apart.out + pixel * call.channels;
      for (Index c = 0; c < call.channels; ++c) out[c] = merge(out[c], results[c]);
    }
  }

 private:
  /// How many of the pixels under a window come from memory, and not from the cache where the
  /// windows before it left them.
  static Index new_pixels_per_output(const Window& window, const Operand& input) {
    Index pixels = 1;
    for (Index axis = 2; const WindowAxis& side : window) {
      const Index step = std::abs(input.strides()[axis++]) * size_of(input.type());
      const bool is_kept = std::min(side.extent(), side.input) * step <= 4 * cached_bytes;
      const Index fresh = side.input / std::max<Index>(side.output, 1);
      pixels *= is_kept ? std::min(side.kernel, std::max(side.stride, fresh)) : side.kernel;
    }
    return pixels;
  }

  [[nodiscard]] Place place(Index item) const noexcept {
    const Window& window = parts_.whole();
    const Index row = item / (slices_ * pieces_);
    const Index part = item - row * slices_ * pieces_;
    const Index plane = row / window[1].output;
    return {plane / window[0].output, plane % window[0].output, row % window[1].output,
            part / slices_ * pixel_step_, part % slices_ * channel_step_};
  }

  WindowParts parts_;
  Shape in_;
  Shape out_;
  Index channels_;
  bool is_streamed_;
  Index pixel_step_;
  Index channel_step_;
  Index pieces_;
  Index slices_;
  Work work_;
};

}  // namespace weft::detail
