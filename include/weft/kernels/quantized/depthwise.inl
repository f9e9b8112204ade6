// The body of depthwise.hpp. The scratch holds the staged rows, then a vector of weights for each
// pair of taps, and then the offset of each such pair in the staged rows.

class ByteDepthwise {
 public:
  WEFT_INLINE explicit ByteDepthwise(const ByteDepthwiseCall& call)
      : call_(call),
        spacing_(call.spacing()),
        width_(call.staged_width()),
        taps_(call.kernel_rows * call.pairs()),
        staged_(static_cast<ShortVec*>(call.scratch)),
        weights_(staged_ + call.row_count() * width_),
        offsets_(static_cast<Index*>(static_cast<void*>(weights_ + taps_))) {
    const Index pair_step = 2 * call.dilation / spacing_;
    for (Index row = 0, tap = 0; row < call.kernel_rows; ++row) {
      for (Index pair = 0; pair < call.pairs(); ++pair)
        offsets_[tap++] = row * width_ + pair * pair_step;
    }
    const Index room = call.width - call.dilation - call.origin;
    first_inside_ = std::min(ceil_div(std::max<Index>(-call.origin, 0), spacing_), width_);
    end_inside_ = std::clamp(ceil_div(std::max<Index>(room, 0), spacing_), first_inside_, width_);
  }

  WEFT_INLINE void run() const noexcept {
    const Index count = std::min(lanes, call_.channels);
    const Index step = call_.stride / spacing_;
    for (Index next = 0; next < call_.channels; next += lanes) {
      const Index channel = std::min(next, call_.channels - count);  // the last vector overlaps
      pair_weights(channel, count);
      stage(channel, count);
      if (step == 1) {
        multiply<true>(channel, count, 1);
      } else {
        multiply<false>(channel, count, step);
      }
    }
  }

 private:
  /// Pairs the weights of neighbouring taps, as `stage` pairs their pixels.
  WEFT_INLINE void pair_weights(Index channel, Index count) const noexcept {
    ShortVec* pair = weights_;
    for (Index row = 0; row < call_.kernel_rows; ++row) {
      for (Index k = 0; k < call_.kernel; k += 2) {
        const std::int32_t* first =
            call_.weights + (row * call_.kernel + k) * call_.weight_stride + channel;
        *pair++ =
            make_pairs(load_first<IntVec>(first, count),
                       k + 1 < call_.kernel ? load_first<IntVec>(first + call_.weight_stride, count)
                                            : IntVec{});
      }
    }
  }

  /// Staged vector i of a row pairs the pixel `origin + i * spacing` with the one `dilation`
  /// further. Those that touch the padding, or have less than a vector of channels, take the slow
  /// path.
  [[gnu::noinline]] void stage(Index channel, Index count) const noexcept {
    const ByteDepthwiseCall call = call_;
    const ByteDecoder decode(call.coding);
    const ShortDecoder decode_pairs(call.coding);
    const Index step = spacing_ * call.pixel_stride;
    const Index second = call.dilation * call.pixel_stride;
    const Index end_inside = count == lanes ? end_inside_ : first_inside_;
    for (Index row = 0; row < call.row_count(); ++row) {
      ShortVec* const out = staged_ + row * width_;
      if (call.rows[row] == nullptr) {
        for (Index i = 0; i < width_; ++i) out[i] = ShortVec{};
        continue;
      }
      const std::uint8_t* const pixels = call.rows[row] + channel;
      const auto pixel = [&](Index x) __attribute__((always_inline)) {
        return x >= 0 && x < call.width ? decode(load_u8(pixels + x * call.pixel_stride, count))
                                        : IntVec{};
      };
      const auto stage_edge = [&](Index first, Index end) __attribute__((always_inline)) {
        for (Index i = first, x = call.origin + first * spacing_; i < end; ++i, x += spacing_) {
          out[i] = make_pairs(pixel(x), pixel(x + call.dilation));
        }
      };
      stage_edge(0, first_inside_);
      Index at = (call.origin + first_inside_ * spacing_) * call.pixel_stride;
      for (Index i = first_inside_; i < end_inside; ++i, at += step) {
        out[i] = decode_pairs(load_u8_pairs(pixels + at, pixels + at + second));
      }
      stage_edge(end_inside, width_);
    }
  }

  /// `given_step` is the distance in staged vectors between two outputs. With `Adjacent` it is 1,
  /// and the loads get constant offsets.
  template <bool Adjacent>
  [[gnu::noinline]] void multiply(Index channel, Index count, Index given_step) const noexcept {
    // A store of bytes may alias anything, so without these copies each member would be reloaded.
    const ByteDepthwise self = *this;
    const ByteDepthwiseCall call = call_;
    const SumFinisher finisher(call.epilogue, channel, count);
    const Index step = Adjacent ? 1 : given_step;
    for (Index y = 0; y < call.out_rows; ++y) {
      const ShortVec* patch = self.staged_ + y * call.row_step * self.width_;
      Index at = y * call.out_row_stride + channel;
      for (Index left = call.out_pixels; left > 0;
           left -= 4, patch += 4 * step, at += 4 * call.out_stride) {
        IntVec sums[4]{};
        if (call.carried != nullptr) {
          WEFT_UNROLL
          for (Index p = 0; p < 4; ++p) {
            if (p < left)
              sums[p] = load_first<IntVec>(call.carried + at + p * call.out_stride, count);
          }
        }
        for (Index tap = 0; tap < self.taps_; ++tap) {
          const ShortVec* const pairs = patch + self.offsets_[tap];
          WEFT_UNROLL
          for (Index p = 0; p < 4; ++p)
            sums[p] = dot_pairs(sums[p], pairs[p * step], self.weights_[tap]);
        }
        finisher.store(call.out, at, call.out_stride, sums, left);
      }
    }
  }

  const ByteDepthwiseCall& call_;
  Index spacing_;
  Index width_;
  Index taps_;  ///< Counts pairs of taps.
  ShortVec* staged_;
  ShortVec* weights_;
  Index* offsets_;  ///< Of each tap in the staged patch.
  // The staged pairs of a row that have both pixels inside the image.
  Index first_inside_;
  Index end_inside_;
};

inline void byte_depthwise(const ByteDepthwiseCall& call) noexcept { ByteDepthwise(call).run(); }
