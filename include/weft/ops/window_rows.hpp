// Cuts a depthwise convolution or a pool into pieces of output rows, for the row kernels.
#pragma once

#include "weft/kernels/window/rows.hpp"
#include "weft/ops/window.hpp"
#include "weft/platform/caches.hpp"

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

  /// Both are volumes with contiguous channels.
  WindowRows(const Window& window, const Operand& input, const Operand& output)
      : window_(window),
        in_(input.strides()),
        out_(output.strides()),
        batch_(input.shape()[0]),
        channels_(input.shape()[1]),
        is_streamed_(input.elements() > cache_sizes().l2 / size_of(input.type())) {
    constexpr Index most_taps_in_item = 200'000;
    if (window[0].kernel * window[1].kernel > Scratch::capacity / Index{sizeof(WindowRow)} / 2) {
      fail(ErrorKind::limit, "the kernel has too many rows");
    }
    const Index most = most_taps_in_item / window.taps();
    pixel_step_ = even_piece(window[2].output, most / std::max<Index>(channels_, 1), 8);
    channel_step_ = even_piece(channels_, most / std::min(pixel_step_, window[2].output + 1), 16);
    pieces_ = ceil_div(window[2].output, pixel_step_);
    slices_ = ceil_div(channels_, channel_step_);
  }

  [[nodiscard]] Work work() const noexcept {
    const Index outputs =
        std::min(pixel_step_, window_[2].output) * std::min(channel_step_, channels_);
    return {.items = batch_ * window_[0].output * window_[1].output * pieces_ * slices_,
            .flops = 2 * outputs * window_.taps(),
            .scalars = 40,
            .bytes = 4 * outputs *
                     (1 + std::min(window_[1].stride * window_[2].stride, window_.taps()))};
  }

  /// Calls `visit(call, place)` for each item, with all of `call` set but bias and activation.
  /// `weights` is [taps, channels], or null.
  template <class T, class Visit>
  void for_each(const Tile& tile, const T* input, const float* weights, T* output,
                const Visit& visit) const {
    const auto& [depth, height, width] = static_cast<const std::array<WindowAxis, 3>&>(window_);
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
          const Index tap = (z * height.kernel + y) * width.kernel;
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

 private:
  [[nodiscard]] Place place(Index item) const noexcept {
    const Index row = item / (slices_ * pieces_);
    const Index part = item - row * slices_ * pieces_;
    const Index plane = row / window_[1].output;
    return {plane / window_[0].output, plane % window_[0].output, row % window_[1].output,
            part / slices_ * pixel_step_, part % slices_ * channel_step_};
  }

  Window window_;
  Shape in_;
  Shape out_;
  Index batch_;
  Index channels_;
  bool is_streamed_;
  Index pixel_step_;
  Index channel_step_;
  Index pieces_;
  Index slices_;
};

}  // namespace weft::detail
