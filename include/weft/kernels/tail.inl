// The body of tail.hpp.

template <bool HasSlopes, bool HasAddend>
WEFT_INLINE void apply_float_tail(const Tail& given, float* row, Index stride, Index rows,
                                  Index columns) {
  const Tail tail = given;
  const Vec scale = broadcast(tail.scale);
  // Adding -0 changes nothing, where adding 0 would change the sign of a zero.
  const Vec shift = broadcast(tail.shift == 0 ? -0.0F : tail.shift);
  for (Index r = 0; r < rows; ++r, row += stride) {
    const auto result = [&](Index i, const auto& get) __attribute__((always_inline)) {
      Vec x = get(row + i);
      if (HasSlopes) x = select(x < 0.0F, x * get(tail.slopes + i), x);
      x = fma(x, scale, shift);
      return HasAddend ? x + get(tail.addend + r * tail.addend_stride + i) : x;
    };
    Index i = 0;
    for (; i + lanes <= columns; i += lanes)
      store(row + i, result(i, [&](const float* from) { return load(from); }));
    if (i == columns) continue;
    store_partial(row + i,
                  result(i, [&](const float* from) { return load_partial(from, columns - i); }),
                  columns - i);
  }
}

inline void float_tail(const Tail& tail, void* results, Index stride, Index rows,
                       Index columns) noexcept {
  auto* const floats = static_cast<float*>(results);
  if (tail.slopes != nullptr) {
    return tail.addend != nullptr
               ? apply_float_tail<true, true>(tail, floats, stride, rows, columns)
               : apply_float_tail<true, false>(tail, floats, stride, rows, columns);
  }
  if (stride == columns && (tail.addend == nullptr || tail.addend_stride == columns))
    columns *= std::exchange(rows, 1);
  return tail.addend != nullptr
             ? apply_float_tail<false, true>(tail, floats, stride, rows, columns)
             : apply_float_tail<false, false>(tail, floats, stride, rows, columns);
}

inline void byte_tail(const Tail& tail, void* results, Index stride, Index rows,
                      Index columns) noexcept {
  auto* const bytes = static_cast<std::uint8_t*>(results);
  look_up_bytes(tail.table, {bytes, stride, bytes, stride, rows, columns});
}
