// The 8-bit pooling kernels; see pool.hpp.

/// The maximum needs no widening, so it works on 16 bytes with every instruction set. It loads the
/// channels as `Piece`s, which are narrower for images with few channels, and does two at a time to
/// share the work on addresses. The last pieces overlap the ones before them.
template <class Piece>
[[gnu::noinline]] void largest_bytes(const BytePoolCall& given, std::uint8_t flip) noexcept {
  constexpr Index size = sizeof(Piece);
  const BytePoolCall call = given;
  const auto get = [&](const std::uint8_t* from) __attribute__((always_inline)) {
    if constexpr (size == 16) {
      return load_as<Bytes16>(from) ^ flip;
    } else {
      using Pieces __attribute__((vector_size(16))) = Piece;
      return Bytes16(Pieces{load_as<Piece>(from)}) ^ flip;
    }
  };
  for (Index pixel = 0; pixel < call.out_pixels; ++pixel) {
    const TapOffsets taps(call, pixel);
    for (Index next = 0; next < call.channels; next += 2 * size) {
      const Index first = std::min(next, call.channels - size);
      const Index second = std::min(next + size, call.channels - size);
      Bytes16 low{};
      Bytes16 high{};
      for (Index row = 0; row < call.row_count; ++row) {
        const std::uint8_t* const pixels = call.rows[row].pixels;
        for (Index k = 0, at = taps.first; k < taps.count; ++k, at += taps.step) {
          const Bytes16 a = get(pixels + at + first);
          const Bytes16 b = get(pixels + at + second);
          low = a > low ? a : low;
          high = b > high ? b : high;
        }
      }
      low ^= flip;
      high ^= flip;
      std::memcpy(call.out + pixel * call.out_stride + first, &low, size);
      std::memcpy(call.out + pixel * call.out_stride + second, &high, size);
    }
  }
}

inline void largest_bytes_of_row(const BytePoolCall& call, bool is_signed) noexcept {
  const std::uint8_t flip = is_signed ? 128 : 0;
  if (call.channels >= 16) return largest_bytes<Bytes16>(call, flip);
  if (call.channels >= 4) return largest_bytes<std::uint32_t>(call, flip);
  largest_bytes<std::uint8_t>(call, flip);
}

inline void average_bytes_of_row(const BytePoolCall& given, const Coding& from, const Coding& to,
                                 const float* counts) noexcept {
  const BytePoolCall call = given;
  const ByteDecoder decode(from);
  const ByteEncoder encoder(to);
  const float ratio = from.scale / to.scale;
  for (Index pixel = 0; pixel < call.out_pixels; ++pixel) {
    const TapOffsets taps(call, pixel);
    for_each_vector(call.channels, [&](Index channel, Index count) __attribute__((always_inline)) {
      WordVec sum{};
      for (Index row = 0; row < call.row_count; ++row) {
        const std::uint8_t* const pixels = call.rows[row].pixels + channel;
        for (Index k = 0; k < taps.count; ++k)
          sum += WordVec(decode(load_u8(pixels + taps.first + k * taps.step, count)));
      }
      encoder.store(call.out + pixel * call.out_stride + channel,
                    to_float(IntVec(sum)) / counts[pixel] * ratio, count);
    });
  }
}

inline constexpr BytePoolKernels byte_pool_kernels = {.maximum = largest_bytes_of_row,
                                                      .average = average_bytes_of_row};
