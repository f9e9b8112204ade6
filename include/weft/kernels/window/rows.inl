// The body of rows.hpp. Each kernel does `window_pixels` outputs by one vector of channels at a
// time.

/// Bit j is set if input pixel `first + j * step` exists, for j below `count`.
WEFT_INLINE std::uint32_t pixels_inside(Index first, Index step, Index count, Index width) {
  if (first >= 0 && first + (count - 1) * step < width) return (1U << count) - 1;
  std::uint32_t mask = 0;
  for (Index j = 0; j < count; ++j, first += step)
    mask |= (first >= 0 && first < width ? 1U : 0U) << j;
  return mask;
}

// NOLINTBEGIN(*-avoid-c-arrays): std::array makes these unrolled loops slow to compile.

/// Prefetches for the next `window_pixels` outputs of one channel: the lines that they are stored
/// to, and the lines that they read in the last `Stride` rows. The rows above those are in the
/// cache already, because the previous output row has read them.
template <Index Stride>
WEFT_INLINE void prefetch_next_window(const WindowRowCall& call, Index x, Index channel) {
  const Index next = x + window_pixels;
  for (Index row = std::max<Index>(call.row_count - Stride, 0); row < call.row_count; ++row) {
    WEFT_UNROLL
    for (Index j = 0; j < window_pixels * Stride; ++j) {
      const Index pixel = call.origin + next * Stride + 2 + j;
      prefetch(address_number(call.rows[row].pixels, 4 * (pixel * call.pixel_stride + channel)));
    }
  }
  WEFT_UNROLL
  for (Index p = 0; p < window_pixels; ++p)
    prefetch(address_number(call.out, 4 * ((next + p) * call.out_stride + channel)));
}

/// For an undilated kernel and at least one vector of channels. Each input pixel is loaded once and
/// goes into all the outputs that it reaches.
template <Index Kernel, Index Stride>
[[gnu::noinline]] void depthwise_sliding(const WindowRowCall& call) noexcept {
  constexpr Index span = (window_pixels - 1) * Stride + Kernel;
  constexpr Index floats_per_line = cache_line / 4;
  const auto [activation, low, high] = call.activation;
  const Index channels = call.channels;
  const Index pixel_stride = call.pixel_stride;
  const Index weight_stride = call.weight_stride;
  const Index out_stride = call.out_stride;
  const WindowRow* const rows_end = call.rows + call.row_count;
  for (Index x = 0; x < call.out_pixels; x += window_pixels) {
    const Index count = std::min(window_pixels, call.out_pixels - x);
    const Index first = call.origin + x * Stride;
    const std::uint32_t inside = pixels_inside(first, 1, (count - 1) * Stride + Kernel, call.width);
    for (Index next = 0; next < channels; next += lanes) {
      const Index channel = std::min(next, channels - lanes);  // the last vector overlaps
      if (call.is_streamed && next % floats_per_line == 0)
        prefetch_next_window<Stride>(call, x, channel);
      Vec sums[window_pixels];
      WEFT_UNROLL
      for (Vec& sum : sums) sum = load(call.bias + channel);
      for (const WindowRow* row = call.rows; row != rows_end; ++row) {
        Vec weights[to_size(Kernel)];
        WEFT_UNROLL
        for (Index k = 0; k < Kernel; ++k)
          weights[k] = load(row->weights + k * weight_stride + channel);
        const float* const pixels = row->pixels;
        Index at = first * pixel_stride + channel;
        WEFT_UNROLL
        for (Index j = 0; j < span; ++j, at += pixel_stride) {
          if (__builtin_expect((inside & (1U << j)) == 0, 0)) continue;
          const Vec value = load(pixels + at);
          WEFT_UNROLL
          for (Index k = 0; k < Kernel; ++k) {
            const Index p = (j - k) / Stride;
            if (j >= k && (j - k) % Stride == 0 && p < window_pixels)
              sums[p] = fma(value, weights[k], sums[p]);
          }
        }
      }
      if (activation == ActivationKind::clamp) {
        WEFT_UNROLL
        for (Vec& sum : sums) sum = clamp(sum, low, high);
      }
      float* const out = call.out + x * out_stride + channel;
      WEFT_UNROLL
      for (Index p = 0; p < window_pixels; ++p) {
        if (p < count) store(out + p * out_stride, sums[p]);
      }
    }
  }
}

/// How `fold_window` combines the taps: as a convolution, as a maximum, or as a plain sum.
enum class WindowFold : std::uint8_t { weighted, maximum, sum };

/// The general kernel, for any window. `Narrow` is for fewer channels than one vector holds.
template <WindowFold Fold, bool Narrow>
[[gnu::noinline]] void fold_window(const WindowRowCall& call) noexcept {
  const auto [activation, low, high] = call.activation;
  const Index channels = call.channels;
  const Index step = call.stride * call.pixel_stride;
  const auto get = [&](const float* from) __attribute__((always_inline)) {
    return Narrow ? load_partial(from, channels) : load(from);
  };
  for (Index x = 0; x < call.out_pixels; x += window_pixels) {
    const Index count = std::min(window_pixels, call.out_pixels - x);
    for (Index next = 0; next < channels; next += lanes) {
      const Index channel = Narrow ? 0 : std::min(next, channels - lanes);
      Vec start{};
      if (Fold == WindowFold::weighted) start = get(call.bias + channel);
      if (Fold == WindowFold::maximum) start = broadcast(-std::numeric_limits<float>::infinity());
      Vec results[window_pixels];
      WEFT_UNROLL
      for (Vec& result : results) result = start;
      for (Index k = 0; k < call.kernel; ++k) {
        const Index first = call.origin + x * call.stride + k * call.dilation;
        const std::uint32_t inside = pixels_inside(first, call.stride, count, call.width);
        for (const WindowRow* row = call.rows; row != call.rows + call.row_count; ++row) {
          Vec weight{};
          if (Fold == WindowFold::weighted)
            weight = get(row->weights + k * call.weight_stride + channel);
          Index at = first * call.pixel_stride + channel;
          WEFT_UNROLL
          for (Index p = 0; p < window_pixels; ++p, at += step) {
            if (__builtin_expect((inside & (1U << p)) == 0, 0)) continue;
            const Vec value = get(row->pixels + at);
            Vec& result = results[p];
            if (Fold == WindowFold::weighted) result = fma(value, weight, result);
            if (Fold == WindowFold::sum) result += value;
            if (Fold == WindowFold::maximum)
              // NOLINTNEXTLINE(misc-redundant-expression): true for NaN.
              result = select(value != value, value, max(value, result));
          }
        }
      }
      float* const out = call.out + x * call.out_stride + channel;
      WEFT_UNROLL
      for (Index p = 0; p < window_pixels; ++p) {
        if (p >= count) continue;
        const bool clamps = Fold == WindowFold::weighted && activation == ActivationKind::clamp;
        const Vec result = clamps ? clamp(results[p], low, high) : results[p];
        store_partial(out + p * call.out_stride, result, Narrow ? channels : lanes);
      }
    }
  }
}

// NOLINTEND(*-avoid-c-arrays)

template <WindowFold Fold>
void fold_any_window(const WindowRowCall& call) noexcept {
  return call.channels < lanes ? fold_window<Fold, true>(call) : fold_window<Fold, false>(call);
}

/// Only the windows that mobile networks use have one, because each is a large, unrolled function.
inline bool has_sliding_kernel(Index kernel, Index stride, Index dilation,
                               Index channels) noexcept {
  return vector_isa != Isa::portable && (kernel == 3 || kernel == 5) && stride <= 2 &&
         dilation == 1 && channels >= lanes;
}

inline void depthwise_row(const WindowRowCall& call) noexcept {
  auto* kernel = fold_any_window<WindowFold::weighted>;
  if constexpr (vector_isa != Isa::portable) {
    if (has_sliding_kernel(call.kernel, call.stride, call.dilation, call.channels)) {
      if (call.kernel == 3)
        kernel = call.stride == 1 ? depthwise_sliding<3, 1> : depthwise_sliding<3, 2>;
      if (call.kernel == 5)
        kernel = call.stride == 1 ? depthwise_sliding<5, 1> : depthwise_sliding<5, 2>;
    }
  }
  kernel(call);
  // The kernels apply a clamp in their registers. Any other activation takes a pass over the row.
  if (call.activation.kind > ActivationKind::clamp) {
    activate(call.activation, call.out, call.out, call.channels, call.out_pixels, call.out_stride);
  }
}

inline void divide_in_place(float* values, Index count, float divisor) noexcept {
  for (; count >= lanes; count -= lanes, values += lanes) store(values, load(values) / divisor);
  if (count > 0) store_partial(values, load_partial(values, count) / divisor, count);
}

inline constexpr WindowKernels window_kernels = {.depthwise = depthwise_row,
                                                 .slides = has_sliding_kernel,
                                                 .maximum = fold_any_window<WindowFold::maximum>,
                                                 .sum = fold_any_window<WindowFold::sum>,
                                                 .divide = divide_in_place,
                                                 .activate = activate};
