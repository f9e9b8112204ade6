// Partial loads and stores of integers, for the ends of rows. Each touches only `count` elements.

/// Loads the first `count` 32-bit elements of any type, and zero into the other lanes. A `count`
/// above `lanes` loads a whole vector.
template <class V>
WEFT_INLINE V load_first(const void* from, Index count) {
  if (count >= lanes) return load_as<V>(from);
  if constexpr (vector_isa == Isa::avx512) return load_masked<V>(from, 4 * count);
  V v{};
  std::memcpy(&v, from, to_size(4 * count));
  return v;
}

// The next two are out of line because they are rare, and would bloat every kernel's inner loop.

[[gnu::noinline]] inline IntVec load_few_bytes(const std::uint8_t* from, Index count) {
  // The bytes are assembled in 64-bit words. A CPU cannot forward a series of single-byte stores to
  // the vector load that follows, which would wait for all of them to reach the cache.
  std::array<std::uint64_t, 2> words{};
  for (std::size_t word = 0; word < words.size() && count > 0; ++word, count -= 8, from += 8) {
    std::uint64_t bits = 0;
    for (Index i = 0; i < std::min<Index>(count, 8); ++i) {
      bits |= std::uint64_t{from[i]}
              << 8 * (std::endian::native == std::endian::little ? i : 7 - i);
    }
    words[word] = bits;
  }
  return load_u8(words.data());
}

[[gnu::noinline]] inline void store_few_bytes(void* to, IntVec v, Index count) {
  for (Index i = 0; i < count; ++i) static_cast<std::byte*>(to)[i] = static_cast<std::byte>(v[i]);
}

/// `load_u8` and `store_u8` for the first `count` lanes, at most `lanes`.
WEFT_INLINE IntVec load_u8(const std::uint8_t* from, Index count) {
  return count == lanes ? load_u8(from) : load_few_bytes(from, count);
}

WEFT_INLINE void store_u8(void* to, IntVec v, Index count) {
  return count < lanes ? store_few_bytes(to, v, count) : store_u8(to, v);
}
