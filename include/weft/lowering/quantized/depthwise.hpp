// The step that computes an 8-bit depthwise convolution. Images are volumes with contiguous
// channels.
//
// An item is a patch of the output. A large window takes several rounds, each with a part of the
// taps, and the sums wait in int32 tensors in between.
#pragma once

#include "weft/kernels/quantized/depthwise.hpp"
#include "weft/lowering/quantized/product.hpp"
#include "weft/lowering/window_parts.hpp"

namespace weft::detail {

/// Fills the rows of a depthwise call whose first output row is `y` of the plane `z`.
inline void find_input_rows(const Window& window, const Shape& strides, const std::uint8_t* image,
                            Index z, Index y, Index count, const std::uint8_t** rows) noexcept {
  const WindowAxis& depth = window[0];
  const WindowAxis& height = window[1];
  for (Index tap_z = 0; tap_z < depth.kernel; ++tap_z) {
    const Index plane = depth.position(z, tap_z);
    for (Index tap_y = 0; tap_y < count / depth.kernel; ++tap_y) {
      const Index row = height.position(y, tap_y);
      const bool inside = plane >= 0 && plane < depth.input && row >= 0 && row < height.input;
      *rows++ = inside ? image + plane * strides[2] + row * strides[3] : nullptr;
    }
  }
}

/// The cost of one call of the 8-bit depthwise kernel, on an image with that many `channels`.
inline Work depthwise_work(const ByteDepthwiseCall& call, Index channels) {
  const Index lanes = vector_lanes();
  const Index used = std::min(channels, call.channels);
  const Index pairs = call.kernel_rows * call.pairs();
  const Index staged = call.row_count() * call.staged_width() + pairs;
  const Index pixels = call.out_rows * round_up(call.out_pixels, 4);
  return {.flops = round_up(used, lanes) * (pixels * (4 * pairs + 16) + 8 * staged),
          // Less than a vector of channels is loaded and stored byte by byte.
          .scalars = channels < lanes ? 24 * staged + 16 * pixels : 0,
          .bytes = pixels * used * (1 + call.row_step * call.stride)};
}

/// Halves a call until it is short enough, first in the ways that add the least staging. Each call
/// stages its own margins and weights, so on a fast core it may take twice as long as other items.
inline void shorten(ByteDepthwiseCall& call, Index channels) {
  const double longest = item_nanoseconds() * (vector_lanes() >= 8 ? 2 : 1);
  while (estimated_nanoseconds(depthwise_work(call, channels)) > longest) {
    if (call.channels > 16 && (call.channels > cache_line || call.out_rows == 1)) {
      call.channels = round_up(call.channels / 2, 16);
    } else if (call.out_rows > 1) {
      call.out_rows = ceil_div(call.out_rows, 2);
    } else if (call.out_pixels > 8) {
      call.out_pixels = round_up(call.out_pixels / 2, 4);
    } else {
      return;
    }
  }
}

/// A call stages all the pixels from its first tap to its last, so a part also limits that span.
inline WindowParts depthwise_parts(const Window& window) {
  constexpr Index widest_span = 1024;
  const Index fitting = widest_span / window[2].dilation + 1;
  return WindowParts(
      window, std::min(window[2].kernel > fitting ? fitting : INT32_MAX, WindowParts::most_taps));
}

/// The largest call for a part of the window, without its pointers.
inline ByteDepthwiseCall largest_depthwise_call(const Window& window, const Operand& input,
                                                const Operand& output) {
  const WindowAxis& height = window[1];
  const WindowAxis& width = window[2];
  const Shape in = input.strides();
  const Shape out = output.strides();
  const Index channels = input.shape()[1];
  ByteDepthwiseCall most{.kernel_rows = window[0].kernel * height.kernel,
                         .row_step = height.stride,
                         .width = width.input,
                         .pixel_stride = in[4],
                         .kernel = width.kernel,
                         .stride = width.stride,
                         .dilation = width.dilation,
                         .weight_stride = channels,
                         .out_row_stride = out[3],
                         .out_stride = out[4]};

  // An item is a patch whose staged pairs stay in the L1 cache. Its output rows share input rows.
  constexpr Index staged_pairs = 768;
  const Index results = 400'000 / (window.taps() + 4);
  most.out_pixels = even_piece(
      width.output, std::min(results / 16, std::max(128 / width.stride, width.extent())), 4);
  if (window[0].kernel == 1 && height.dilation == 1) {
    const Index fitting = (staged_pairs / most.staged_width() - height.kernel) / height.stride + 1;
    most.out_rows = even_piece(height.output, std::min(fitting, results / most.out_pixels /
                                                                    std::min<Index>(channels, 64)));
  }
  most.channels = even_piece(channels, results / most.out_pixels / most.out_rows, 16);
  shorten(most, channels);
  return most;
}

/// `weights` is int32 [taps, channels], dense. The activation is none or a clamp.
inline void add_byte_depthwise(Planner& planner, const Window& window, const Operand& input,
                               const Operand& weights, const SumRecipe& recipe,
                               const Operand& output) {
  const Shape in = input.strides();
  const Shape out = output.strides();
  const Index channels = input.shape()[1];
  const WindowParts parts = depthwise_parts(window);
  const ByteDepthwiseCall most = largest_depthwise_call(parts[0].window, input, output);
  const Index list_bytes = round_up(most.row_count() * Index{sizeof(void*)}, cache_line);
  if (const Index bytes = list_bytes + most.scratch_bytes(); bytes > Scratch::capacity) {
    fail(ErrorKind::limit, "the kernel is too large: a tile would need ", bytes, " bytes, but has ",
         Scratch::capacity);
  }
  const Index slices = ceil_div(channels, most.channels);
  const Index pieces = ceil_div(window[2].output, most.out_pixels);
  const Index bands = ceil_div(window[1].output, most.out_rows);
  Work work = depthwise_work(most, channels);
  work.items = output.shape()[0] * window[0].output * bands * pieces * slices;
  work.rounds = parts.count();
  if (work.rounds > 1) {  // Each pixel's sums are a run of their own, read and written.
    work.bytes += 2 * most.out_rows * most.out_pixels *
                  (4 * std::min(channels, most.channels) + bytes_per_jump(4 * span_bytes(output)));
  }

  const ByteDepthwiseKernel kernel = best_byte_depthwise();
  const Index out_size = size_of(output.type());
  const SumRefs sums(planner, recipe);
  const auto x = planner.read<void>(input);
  const auto w = planner.read<std::int32_t>(weights);
  const auto result = planner.write<std::byte>(output);
  // Rounds read one and write the other, since the kernel may do a channel twice.
  std::array<Ref<std::int32_t>, 2> carried{};
  for (Index i = 0; i < std::min<Index>(work.rounds - 1, 2); ++i) {
    carried[to_size(i)] =
        planner.write<std::int32_t>(planner.allocate(DataType::s32, {output.elements()}));
  }
  planner.add_step("depthwise int8", work, [=](const Tile& tile) {
    const auto [part, first_tap] = parts[tile.round];
    auto** const rows = tile.scratch<const std::uint8_t*>();
    ByteDepthwiseCall call = most;
    call.kernel_rows = part[0].kernel * part[1].kernel;
    call.kernel = part[2].kernel;
    call.rows = rows;
    call.scratch = tile.scratch<std::byte>() + list_bytes;
    call.coding = sums.left_coding(tile);
    for (Index item = tile.begin; item < tile.end; ++item) {
      const Index channel = item % slices * most.channels;
      const Index first = item / slices % pieces * most.out_pixels;
      const Index y = item / slices / pieces % bands * most.out_rows;
      const Index z = item / slices / pieces / bands % window[0].output;
      const Index batch = item / slices / pieces / bands / window[0].output;
      call.channels = std::min(most.channels, channels - channel);
      call.out_pixels = std::min(most.out_pixels, window[2].output - first);
      call.out_rows = std::min(most.out_rows, window[1].output - y);
      call.origin = part[2].position(first, 0);
      call.weights = tile[w] + first_tap * channels + channel;
      const Index at = batch * out[0] + channel + z * out[2] + y * out[3] + first * out[4];
      if (tile.round > 0) call.carried = tile[carried[to_size((tile.round - 1) % 2)]] + at;
      if (tile.round + 1 < work.rounds) {
        call.out = tile[carried[to_size(tile.round % 2)]] + at;
        call.epilogue = {.conversion = {.output = DataType::s32}};
      } else {
        call.out = tile[result] + at * out_size;
        call.epilogue = sums(tile, channel);
      }
      const auto* image = static_cast<const std::uint8_t*>(tile[x]) + batch * in[0] + channel;
      find_input_rows(part, in, image, z, y, call.row_count(), rows);
      kernel(call);
    }
  });
}

}  // namespace weft::detail
