// Decodes and encodes vectors of bytes, and finishes sums. coding.hpp explains the terms. Each
// class holds its constants in vectors, so a kernel makes it once, outside its loops.

/// Turns bytes, which were loaded as unsigned into lanes of the type `Lane`, into their distances
/// from the zero point.
template <class V, class Lane>
struct Decoder {
  WEFT_INLINE explicit Decoder(const Coding& coding)
      : flip(V{} + static_cast<Lane>(coding.flip())), zero(flip + static_cast<Lane>(coding.zero)) {}

  WEFT_INLINE V operator()(V bytes) const { return (bytes ^ flip) - zero; }

  V flip;
  V zero;
};

using ByteDecoder = Decoder<IntVec, std::int32_t>;
using ShortDecoder = Decoder<ShortVec, std::int16_t>;

/// Turns distances into bytes: rounds to the nearest integer with ties to even, adds the zero
/// point, and saturates to the byte's type and to the bounds `least` and `most`. NaN counts as 0.
struct ByteEncoder {
  WEFT_INLINE explicit ByteEncoder(const Coding& coding, std::int32_t least = -128,
                                   std::int32_t most = 255)
      : low(broadcast(static_cast<float>(std::max(least, -coding.flip()) - coding.zero))),
        high(broadcast(static_cast<float>(std::min(most, 255 - coding.flip()) - coding.zero))),
        zero(IntVec{} + coding.zero) {}

  WEFT_INLINE explicit ByteEncoder(const Conversion& conversion)
      : ByteEncoder({.zero = conversion.c_zero, .is_signed = conversion.output == DataType::s8},
                    conversion.low, conversion.high) {}

  /// Stores the first `count` lanes.
  WEFT_INLINE void store(void* to, Vec v, Index count) const {
    store_u8(to, as_int(min(high, max(low, v)) + rounding_shifter) + zero, count);
  }

  Vec low;
  Vec high;
  IntVec zero;
};

inline constexpr Index block_vectors = block_size / lanes;

/// A ByteDecoder for a whole block, which gives floats.
struct BlockDecoder {
  WEFT_INLINE explicit BlockDecoder(const Coding& coding)
      : flip(Bytes16{} + static_cast<std::uint8_t>(coding.flip())),
        zero(coding.zero + coding.flip()) {}

  WEFT_INLINE void operator()(Bytes16 bytes, Vec* distances) const {
    IntVec whole[to_size(block_vectors)];
    widen_block(bytes ^ flip, zero, whole);
    WEFT_UNROLL
    for (Index v = 0; v < block_vectors; ++v) distances[v] = to_float(whole[v]);
  }

  Bytes16 flip;
  std::int32_t zero;
};

/// A ByteEncoder for a whole block, except that NaN gives any byte within the bounds. It encodes as
/// signed, and then flips the bytes if they are not.
class BlockEncoder {
 public:
  WEFT_INLINE explicit BlockEncoder(const Coding& coding, std::int32_t least = -128,
                                    std::int32_t most = 255)
      : low_(as_signed(std::max(least, -coding.flip()), coding)),
        high_(as_signed(std::min(most, 255 - coding.flip()), coding)),
        flip_(Bytes16{} + static_cast<std::uint8_t>(128 - coding.flip())),
        zero_(static_cast<std::int16_t>(coding.zero + coding.flip() - 128)) {}

  WEFT_INLINE explicit BlockEncoder(const Conversion& conversion)
      : BlockEncoder({.zero = conversion.c_zero, .is_signed = conversion.output == DataType::s8},
                     conversion.low, conversion.high) {}

  WEFT_INLINE Bytes16 operator()(const Vec* distances) const {
    SignedBytes16 bytes = narrow_block(distances, zero_);
    bytes = bytes < low_ ? low_ : bytes;
    return Bytes16(bytes > high_ ? high_ : bytes) ^ flip_;
  }

 private:
  WEFT_INLINE static SignedBytes16 as_signed(std::int32_t code, const Coding& coding) {
    return SignedBytes16{} + static_cast<std::int8_t>(code + coding.flip() - 128);
  }

  SignedBytes16 low_;
  SignedBytes16 high_;
  Bytes16 flip_;
  std::int16_t zero_;
};

/// Applies a SumEpilogue to the `count` channels from `channel` on, at most one vector of them.
class SumFinisher {
 public:
  WEFT_INLINE SumFinisher(const SumEpilogue& epilogue, Index channel, Index count)
      : encoder_(epilogue.conversion),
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
    // Floats are not encoded, so the encoder's bounds are free to hold those of the clamp.
    const bool clamps = epilogue.activation.kind == ActivationKind::clamp;
    constexpr float infinity = std::numeric_limits<float>::infinity();
    encoder_.low = broadcast(clamps ? epilogue.activation.alpha : -infinity);
    encoder_.high = broadcast(clamps ? epilogue.activation.beta : infinity);
  }

  /// `sums` belongs to four adjacent pixels. Writes the results of the first `pixels` of them,
  /// `stride` elements apart, starting at element `at` of `out`.
  WEFT_INLINE void store(void* out, Index at, Index stride, const IntVec (&sums)[4],
                         Index pixels) const {
    const bool is_bytes = output_ == DataType::u8 || output_ == DataType::s8;
    // The usual case has a loop of its own, with no branch on the type or the count.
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
