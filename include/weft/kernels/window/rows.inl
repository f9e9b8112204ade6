// The body of rows.hpp. Each kernel does `window_pixels` outputs by one vector of channels at a
// time.

/// Bit j is set if input pixel `first + j * step` exists, for j below `count`.
WEFT_INLINE std::uint32_t pixels_inside(Index first, Index step, Index count, Index width) {
  if (first >= 0 && first + (count - 1) * step < width) return (1U << count) - 1;
  if (step == 1) {
    const Index begin = std::clamp<Index>(-first, 0, count);
    return (1U << std::clamp(width - first, begin, count)) - (1U << begin);
  }
  std::uint32_t mask = 0;
  for (Index j = 0; j < count; ++j, first += step)
    mask |= (first >= 0 && first < width ? 1U : 0U) << j;
  return mask;
}

// NOLINTBEGIN(*-avoid-c-arrays): std::array makes these unrolled loops slow to compile.

/// Prefetches one vector of channels' share of what the next `window_pixels` outputs write, and of
/// what they read in the last `Stride` rows. The previous output row has read the rows above those.
/// The shares of all channels add up to whole runs of memory if the pixels have no gaps.
template <Index Stride, Index Vectors>
WEFT_INLINE void prefetch_next_window(const WindowRowCall& call, Index at, const float* out,
                                      Index channel) {
  constexpr Index share = window_pixels * Vectors * Index{sizeof(Vec)};
  const Index ahead =
      at + (2 * window_pixels * Stride) * call.pixel_stride + channel * window_pixels * Stride;
  for (Index row = std::max<Index>(call.row_count - Stride, 0); row < call.row_count; ++row) {
    WEFT_UNROLL
    for (Index i = 0; i < share * Stride; i += cache_line)
      prefetch(address_number(call.rows[row].pixels, 4 * ahead + i));
  }
  WEFT_UNROLL
  for (Index i = 0; i < share; i += cache_line)
    prefetch(address_number(out, 4 * window_pixels * (2 * call.out_stride + channel) + i));
}

/// `window_pixels` outputs from pixel `x` on, for an undilated kernel and at least `Vectors`
/// vectors of channels. Each input pixel is loaded once and goes into all the outputs that it
/// reaches.
///
/// Unless it `ChecksAll`, only the outermost pixels may be missing: half a kernel at either end,
/// and the last output. Testing every pixel would take a third of the time.
template <Index Kernel, Index Stride, Index Vectors, bool ChecksAll>
[[gnu::noinline]] void slide_window(const WindowRowCall& call, Index offset, float* out,
                                    Index count, std::uint32_t inside) noexcept {
  constexpr Index span = (window_pixels - 1) * Stride + Kernel;
  const auto [activation, low, high] = call.activation;
  const Index channels = call.channels;
  const Index pixel_stride = call.pixel_stride;
  const Index weight_stride = call.weight_stride;
  const Index out_stride = call.out_stride;
  const WindowRow* const rows_end = call.rows + call.row_count;

  for (Index next = 0; next < channels; next += Vectors * lanes) {
    const Index channel = std::min(next, channels - Vectors * lanes);  // The last ones overlap.
    if (!ChecksAll && call.is_streamed)
      prefetch_next_window<Stride, Vectors>(call, offset, out, next);

    Vec sums[to_size(window_pixels * Vectors)];
    WEFT_UNROLL
    for (Index i = 0; i < window_pixels * Vectors; ++i)
      sums[i] = load(call.bias + channel + i % Vectors * lanes);
    for (const WindowRow* row = call.rows; row != rows_end; ++row) {
      Vec weights[to_size(Kernel * Vectors)];
      WEFT_UNROLL
      for (Index i = 0; i < Kernel * Vectors; ++i)
        weights[i] =
            load(row->weights + i / Vectors * weight_stride + channel + i % Vectors * lanes);
      // It is a number because the first pixels may lie before the image.
      std::uintptr_t address = address_number(row->pixels, 4 * (offset + channel));
      WEFT_UNROLL
      for (Index j = 0; j < span; ++j) {
        const auto* const pixel = reinterpret_cast<const float*>(address);
        address += static_cast<std::uintptr_t>(4 * pixel_stride);
        __asm__("" : "+r"(address));  // Otherwise g++ keeps each pixel's offset on the stack.
        const bool is_outer = j < Kernel / 2 || j >= span - Kernel / 2 - Stride;
        if ((ChecksAll || is_outer) && __builtin_expect((inside & (1U << j)) == 0, 0)) continue;
        WEFT_UNROLL
        for (Index v = 0; v < Vectors; ++v) {
          const Vec value = load(pixel + v * lanes);
          WEFT_UNROLL
          for (Index k = 0; k < Kernel; ++k) {
            const Index p = (j - k) / Stride;
            if (j >= k && (j - k) % Stride == 0 && p < window_pixels)
              sums[p * Vectors + v] = fma(value, weights[k * Vectors + v], sums[p * Vectors + v]);
          }
        }
      }
    }
    if (activation == ActivationKind::clamp) {
      WEFT_UNROLL
      for (Vec& sum : sums) sum = clamp(sum, low, high);
    }
    float* to = out + channel;
    WEFT_UNROLL
    for (Index p = 0; p < window_pixels; ++p, to += out_stride) {
      if ((ChecksAll || p + 1 == window_pixels) && p >= count) break;
      WEFT_UNROLL
      for (Index v = 0; v < Vectors; ++v) store(to + v * lanes, sums[p * Vectors + v]);
    }
  }
}

/// Covers an undilated row with `slide_window`. All its forms add in the same order.
template <Index Kernel, Index Stride>
void slide_along_row(const WindowRowCall& call, Index offset, Index out_offset) noexcept {
  // NEON has the registers for two vectors, which halves its instructions for loads and addresses.
  constexpr Index vectors = lanes == 4 && vector_registers == 32 ? 2 : 1;
  constexpr Index span = (window_pixels - 1) * Stride + Kernel;
  constexpr std::uint32_t inner = (1U << (span - Kernel / 2 - Stride)) - (1U << (Kernel / 2));
  for (Index next = 0; next < call.out_pixels; next += window_pixels) {
    // The last outputs overlap those before them.
    const Index x = std::max<Index>(std::min(next, call.out_pixels - window_pixels), 0);
    const Index count = std::min(window_pixels, call.out_pixels - x);
    const Index first = call.origin + x * Stride;
    const std::uint32_t inside = pixels_inside(first, 1, (count - 1) * Stride + Kernel, call.width);
    const bool is_usual =
        (inside & inner) == inner && count + 1 >= window_pixels && call.channels >= vectors * lanes;
    (is_usual ? slide_window<Kernel, Stride, vectors, false>
              : slide_window<Kernel, Stride, 1, true>)(call, offset + first * call.pixel_stride,
                                                       call.out + out_offset + x * call.out_stride,
                                                       count, inside);
  }
}

WEFT_INLINE Vec max_or_nan(Vec a, Vec b) {
  // NOLINTNEXTLINE(misc-redundant-expression): true for NaN, whose bits it then all sets.
  return vector_isa == Isa::neon ? max(a, b) : as_float(as_int(max(a, b)) | (a != a));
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
  for (Index done = 0; done < call.out_pixels; done += window_pixels) {
    const Index x = std::max<Index>(std::min(done, call.out_pixels - window_pixels), 0);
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
          const auto take = [&](bool checks) __attribute__((always_inline)) {
            Index at = first * call.pixel_stride + channel;
            WEFT_UNROLL
            for (Index p = 0; p < window_pixels; ++p, at += step) {
              if (checks && (inside & (1U << p)) == 0) continue;
              const Vec value = get(row->pixels + at);
              Vec& result = results[p];
              if (Fold == WindowFold::weighted) result = fma(value, weight, result);
              if (Fold == WindowFold::sum) result += value;
              if (Fold == WindowFold::maximum) result = max_or_nan(value, result);
            }
          };
          !Narrow&& inside == (1U << window_pixels) - 1 ? take(false) : take(true);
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
         (dilation == 1 || stride == 1) && channels >= lanes;
}

inline void depthwise_row(const WindowRowCall& call) noexcept {
  if (!has_sliding_kernel(call.kernel, call.stride, call.dilation, call.channels)) {
    fold_any_window<WindowFold::weighted>(call);
  } else if constexpr (vector_isa != Isa::portable) {
    auto* const slide = call.kernel == 3
                            ? call.stride == 1 ? slide_along_row<3, 1> : slide_along_row<3, 2>
                        : call.stride == 1 ? slide_along_row<5, 1>
                                           : slide_along_row<5, 2>;
    for_each_phase(call, [&](const WindowRowCall& phase, Index offset, Index first_output) {
      slide(phase, offset, first_output * call.out_stride);
    });
  }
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
