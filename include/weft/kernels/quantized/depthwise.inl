// The loops of depthwise.hpp. Include it in the namespace and the target region of a `Taps` class.

/// One output row of a `Size` x `Size` window without dilation, for results that are bytes.
///
/// Each step takes `Stride` columns of the input. It starts the sums of one output and completes
/// those of an earlier one, so `open` outputs are in the registers at a time.
template <Index Size, Index Stride, bool IsWhole>
[[gnu::noinline]] void slide(const ByteDepthwiseCall& call, const DepthwiseBlock& given,
                             const std::uint8_t* const* rows, Index offset,
                             std::byte* out) noexcept {
  constexpr Index open = ceil_div(Size, Stride);
  constexpr Index groups = ceil_div(Size, Taps::group);
  // A store of bytes may alias anything, so without these copies each value would be reloaded.
  const DepthwiseBlock block = given;
  const Index count = IsWhole ? block_size : block.count;
  const auto width = static_cast<std::uint64_t>(call.width);
  const Index out_stride = call.out_stride;
  Index x = call.origin;

  // A row of padding is the same block over and over.
  const std::uint8_t* next[to_size(Size)];
  Index steps[to_size(Size)];
  WEFT_UNROLL
  for (Index r = 0; r < Size; ++r) {
    steps[r] = rows[r] != nullptr ? call.pixel_stride : 0;
    next[r] =
        rows[r] != nullptr
            ? rows[r] + offset + block.channel + std::clamp<Index>(x, 0, call.width) * steps[r]
            : static_cast<const std::uint8_t*>(static_cast<const void*>(&given.padding));
  }

  IntVec sums[to_size(open)][to_size(block_vectors)]{};
  const Index pixels = call.out_pixels;
  for (Index done = 1 - open; done < pixels; ++done) {
    WEFT_UNROLL
    for (Index i = open * block_vectors - 1; i >= 0; --i) {
      const Index age = i / block_vectors;
      sums[age][i % block_vectors] = age > 0 ? sums[age - 1][i % block_vectors] : block.start[i];
    }
    WEFT_UNROLL
    for (Index j = 0; j < Stride; ++j, ++x) {
      const bool is_inside = static_cast<std::uint64_t>(x) < width;
      WEFT_UNROLL
      for (Index g = 0; g < groups; ++g) {
        Bytes16 taps[to_size(Taps::group)];
        WEFT_UNROLL
        for (Bytes16& tap : taps) tap = block.padding;
        if (__builtin_expect(is_inside, 1)) {
          WEFT_UNROLL
          for (Index t = 0, r = g * Taps::group; t < Taps::group; ++t, ++r) {
            if (r < Size) taps[t] = load_bytes(std::exchange(next[r], next[r] + steps[r]), count);
          }
        }
        WEFT_UNROLL
        for (Index t = 0; t < Taps::group; ++t) {
          if (g * Taps::group + t < Size) taps[t] ^= block.flip;
        }
        const Taps::Column column = Taps::column(taps);
        WEFT_UNROLL
        for (Index i = 0; i < open * block_vectors; ++i) {
          const Index k = i / block_vectors * Stride + j;
          IntVec& sum = sums[i / block_vectors][i % block_vectors];
          if (k < Size)
            sum = Taps::add(sum, column, block.weights + (k * groups + g) * Taps::group_bytes,
                            i % block_vectors);
        }
      }
    }
    if (done < 0) continue;
    Vec reals[to_size(block_vectors)];
    WEFT_UNROLL
    for (Index v = 0; v < block_vectors; ++v)
      reals[v] = fma(to_float(sums[open - 1][v]), block.scale[v], block.shift[v]);
    store_bytes(out + done * out_stride, block.encode(reals), count);
  }
}

inline void convolve_sliding(const ByteDepthwiseCall& call) noexcept {
  const bool is_small = call.format.width == 3;
  DepthwiseBlock block(call, Taps::is_signed);
  for (Index channel = 0; channel < call.channels; channel += block_size) {
    block.move_to(call, channel);
    const auto choose = [&]<bool IsWhole>() {
      return is_small           ? call.stride == 1 ? slide<3, 1, IsWhole> : slide<3, 2, IsWhole>
                       : call.stride == 1 ? slide<5, 1, IsWhole>
                                : slide<5, 2, IsWhole>;
    };
    auto* const row = block.count == block_size ? choose.template operator()<true>()
                                                : choose.template operator()<false>();
    for_each_phase(call, [&](const ByteDepthwiseCall& phase, Index offset, Index first_output) {
      std::byte* const out =
          static_cast<std::byte*>(call.out) + first_output * call.out_stride + channel;
      for (Index y = 0; y < call.out_rows; ++y)
        row(phase, block, call.rows + y * call.format.rows, offset, out + y * call.out_row_stride);
    });
  }
}

/// The sums of one pixel. `load_tap(slot)` gives the block of channels that a slot multiplies.
template <class LoadTap>
WEFT_INLINE void sum_slots(const DepthwiseBlock& block, Index slots, const LoadTap& load_tap,
                           IntVec* sums) {
  WEFT_UNROLL
  for (Index v = 0; v < block_vectors; ++v) sums[v] = block.start[v];
  const std::byte* weights = block.weights;
  for (Index slot = 0; slot < slots; weights += Taps::group_bytes) {
    Bytes16 taps[to_size(Taps::group)];
    WEFT_UNROLL
    for (Bytes16& tap : taps) tap = load_tap(slot++) ^ block.flip;
    const Taps::Column column = Taps::column(taps);
    WEFT_UNROLL
    for (Index v = 0; v < block_vectors; ++v) sums[v] = Taps::add(sums[v], column, weights, v);
  }
}

/// Any window, and any type of result.
[[gnu::noinline]] inline void convolve_generally(const ByteDepthwiseCall& call) noexcept {
  const Index slots = call.format.slots();
  const Index reach = (call.format.width - 1) * call.dilation;
  WindowSlots window;
  DepthwiseBlock block(call, Taps::is_signed);
  for (Index y = 0; y < call.out_rows; ++y) {
    const bool has_all_rows = window.find(call, y);
    for (Index channel = 0; channel < call.channels; channel += block_size) {
      block.move_to(call, channel);
      for (Index pixel = 0; pixel < call.out_pixels; ++pixel) {
        const Index first = call.origin + pixel * call.stride;
        const Index start = first * call.pixel_stride + channel;
        const auto inner_tap = [&](Index slot) __attribute__((always_inline)) {
          return load_as<Bytes16>(window.rows[slot] + (start + window.offsets[slot]));
        };
        const auto any_tap = [&](Index slot) __attribute__((always_inline)) {
          const Index at = start + window.offsets[slot];
          const Index x = first + window.distances[slot];
          return window.rows[slot] != nullptr && x >= 0 && x < call.width
                     ? load_bytes(window.rows[slot] + at, block.count)
                     : block.padding;
        };
        IntVec sums[to_size(block_vectors)];
        if (has_all_rows && block.count == block_size && first >= 0 && first + reach < call.width) {
          sum_slots(block, slots, inner_tap, sums);
        } else {
          sum_slots(block, slots, any_tap, sums);
        }
        const Index at = y * call.out_row_stride + pixel * call.out_stride + channel;
        block.finish(sums, static_cast<std::byte*>(call.out) + at * block.size);
      }
    }
  }
}

inline void convolve(const ByteDepthwiseCall& call) noexcept {
  if constexpr (Taps::isa != Isa::portable) {
    if (call.slides() && size_of(call.epilogue.conversion.output) == 1)
      return convolve_sliding(call);
  }
  convolve_generally(call);
}

inline constexpr ByteDepthwiseKernel kernel = {Taps::isa, Taps::group, Taps::weight_bytes,
                                               convolve};
