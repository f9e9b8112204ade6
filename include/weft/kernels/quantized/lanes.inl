// Decoding and encoding bytes, and finishing sums. A `count` is a number of lanes, 1 to `lanes`.

// The ragged ends are out of line, which keeps the kernels small.

[[gnu::noinline]] inline IntVec load_few_bytes(const std::uint8_t* from, Index count) {
  // Whole words, because a load has to wait for a series of smaller stores to reach the cache.
  std::array<std::uint64_t, 2> words{};
  for (std::size_t word = 0; count > 0; ++word, count -= 8, from += 8) {
    std::uint64_t bits = 0;
    for (Index i = 0; i < std::min<Index>(count, 8); ++i) {
      bits |= std::uint64_t{from[i]}
              << 8 * (std::endian::native == std::endian::little ? i : 7 - i);
    }
    words[word] = bits;
  }
  return load_bytes(static_cast<const std::uint8_t*>(static_cast<const void*>(words.data())));
}

[[gnu::noinline]] inline void store_few_bytes(std::uint8_t* to, IntVec v, Index count) {
  for (Index i = 0; i < count; ++i) to[i] = static_cast<std::uint8_t>(v[i]);
}

/// The first `count` 32-bit elements, and zero in the other lanes.
template <class Vector>
WEFT_INLINE Vector load_first(const void* from, Index count) {
  return load_columns<Vector>(from, 0, count);
}

WEFT_INLINE IntVec load_bytes(const std::uint8_t* from, Index count) {
  return count == lanes ? load_bytes(from) : load_few_bytes(from, count);
}

WEFT_INLINE void store_bytes(std::uint8_t* to, IntVec v, Index count) {
  if (count < lanes) return store_few_bytes(to, v, count);
  store_low_bytes(static_cast<std::byte*>(static_cast<void*>(to)), v);
}

/// Covers `size` elements with calls of `visit(first, count)`. Unless there are fewer than `lanes`,
/// each count is `lanes`, and the last call overlaps the one before.
template <class Visit>
WEFT_INLINE void for_each_vector(Index size, const Visit& visit) {
  if (size < lanes) return visit(0, size);
  for (Index next = 0; next < size; next += lanes) visit(std::min(next, size - lanes), lanes);
}

/// From bytes to their distance from the zero point.
struct ByteDecoder {
  WEFT_INLINE explicit ByteDecoder(const Coding& coding)
      : flip(IntVec{} + coding.flip()), zero(flip + coding.zero) {}

  WEFT_INLINE IntVec operator()(IntVec bytes) const { return (bytes ^ flip) - zero; }

  IntVec flip;
  IntVec zero;
};

/// The same on 16-bit lanes.
struct ShortDecoder {
  WEFT_INLINE explicit ShortDecoder(const Coding& coding)
      : flip(ShortVec{} + static_cast<std::int16_t>(coding.flip())),
        zero(flip + static_cast<std::int16_t>(coding.zero)) {}

  WEFT_INLINE ShortVec operator()(ShortVec bytes) const { return (bytes ^ flip) - zero; }

  ShortVec flip;
  ShortVec zero;
};

/// From distances to bytes: rounds to even, adds the zero point, and saturates. NaN counts as 0.
struct ByteEncoder {
  WEFT_INLINE explicit ByteEncoder(const Coding& coding, std::int32_t least = -128,
                                   std::int32_t most = 255)
      : low(broadcast(static_cast<float>(std::max(least, -coding.flip()) - coding.zero))),
        high(broadcast(static_cast<float>(std::min(most, 255 - coding.flip()) - coding.zero))),
        zero(IntVec{} + coding.zero) {}

  WEFT_INLINE void store(std::uint8_t* to, Vec v, Index count) const {
    // Floats of this size are integers, and their lowest byte is that of the addend, rounded.
    store_bytes(to, as_int(min(high, max(low, v)) + 0x1.8p23F) + zero, count);
  }

  Vec low;
  Vec high;
  IntVec zero;
};

/// A SumEpilogue for one vector of channels.
class SumFinisher {
 public:
  WEFT_INLINE SumFinisher(const SumEpilogue& epilogue, Index channel, Index count)
      : encoder_({.zero = epilogue.conversion.c_zero,
                  .is_signed = epilogue.conversion.output == DataType::s8},
                 epilogue.conversion.low, epilogue.conversion.high),
        scale_(broadcast(epilogue.conversion.scale)),
        multiplier_(broadcast(epilogue.conversion.c_multiplier)),
        count_(count),
        output_(epilogue.conversion.output) {
    const Conversion& conversion = epilogue.conversion;
    if (epilogue.bias != nullptr) bias_ = load_first<WordVec>(epilogue.bias + channel, count);
    if (conversion.scales != nullptr) scale_ *= load_first<Vec>(conversion.scales + channel, count);
    if (conversion.float_bias != nullptr)
      offset_ = load_first<Vec>(conversion.float_bias + channel, count);
    if (output_ != DataType::f32) return;
    const bool clamps = epilogue.activation.kind == ActivationKind::clamp;
    constexpr float infinity = std::numeric_limits<float>::infinity();
    encoder_.low = broadcast(clamps ? epilogue.activation.alpha : -infinity);
    encoder_.high = broadcast(clamps ? epilogue.activation.beta : infinity);
  }

  /// Writes the first `pixels` of four sums, `stride` elements apart from element `at` of `out`.
  WEFT_INLINE void store(void* out, Index at, Index stride, const IntVec (&sums)[4],
                         Index pixels) const {
    const bool is_bytes = output_ == DataType::u8 || output_ == DataType::s8;
    if (is_bytes && count_ == lanes) {
      WEFT_UNROLL
      for (Index p = 0; p < 4; ++p) {
        if (p < pixels)
          encoder_.store(static_cast<std::uint8_t*>(out) + at + p * stride,
                         real(sums[p]) * multiplier_, lanes);
      }
      return;
    }
    WEFT_UNROLL
    for (Index p = 0; p < 4; ++p, at += stride) {
      if (p >= pixels) break;
      if (is_bytes) {
        encoder_.store(static_cast<std::uint8_t*>(out) + at, real(sums[p]) * multiplier_, count_);
      } else if (output_ == DataType::f32) {
        store_partial(static_cast<float*>(out) + at,
                      min(encoder_.high, max(encoder_.low, real(sums[p]))), count_);
      } else {
        const WordVec sum = WordVec(sums[p]) + bias_;
        std::memcpy(static_cast<std::int32_t*>(out) + at, &sum,
                    to_size(count_) * sizeof(std::int32_t));
      }
    }
  }

 private:
  [[nodiscard]] WEFT_INLINE Vec real(IntVec sum) const {
    return fma(to_float(IntVec(WordVec(sum) + bias_)), scale_, offset_);
  }

  ByteEncoder encoder_;
  WordVec bias_{};
  Vec scale_;
  Vec offset_{};
  Vec multiplier_;
  Index count_;
  DataType output_;
};
