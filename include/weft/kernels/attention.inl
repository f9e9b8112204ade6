// The body of attention.hpp.

namespace attending {

inline constexpr float hidden = -std::numeric_limits<float>::infinity();

/// The keys from `first` up to `end` that any row sees, and those that all rows see.
struct SeenKeys {
  Index first;
  Index end;
  Index first_of_all = 0;
  Index end_of_all = INT64_MAX;

  SeenKeys(const AttentionCall& call, Index from, Index to) noexcept : first(to), end(from) {
    for (const AttentionRow* row = call.rows; row != call.rows + call.count; ++row) {
      first_of_all = std::max(first_of_all, row->first);
      end_of_all = std::min(end_of_all, row->end);
      if (row->first >= row->end) continue;
      first = std::min(first, std::max(from, row->first));
      end = std::max(end, std::min(to, row->end));
    }
  }
};

[[gnu::noinline]] inline void cap_scores(float softcap, float* scores, Index count) noexcept {
  for (Index i = 0; i < count; i += lanes)
    store(scores + i, tanh(load(scores + i) / softcap) * softcap);
}

/// Sets `to[i][r]`, a matrix of the call's width, to `factor` times element `first + i` of what
/// `member` of row r points to, or with `adds` adds that. Spare lanes repeat the last row.
[[gnu::noinline]] inline void transpose_rows(const AttentionCall& call,
                                             const float* AttentionRow::* member, Index first,
                                             Index count, float factor, bool adds,
                                             float* to) noexcept {
  for (Index column = 0; column < call.count; column += lanes) {
    std::array<const float*, lanes> from;
    for (Index r = 0; r < lanes; ++r)
      from[to_size(r)] = call.rows[std::min(column + r, call.count - 1)].*member + first;
    for (Index i = 0; i < count; i += lanes) {
      const Index taken = std::min(lanes, count - i);
      std::array<Vec, lanes> square;
      WEFT_UNROLL
      for (std::size_t r = 0; r < lanes; ++r)
        square[r] = taken == lanes ? load(from[r] + i) : load_partial(from[r] + i, taken);
      transpose(square);
      WEFT_UNROLL
      for (Index k = 0; k < lanes; ++k) {
        if (k >= taken) break;
        float* const at = to + (i + k) * call.width + column;
        store(at, adds ? load(at) + square[to_size(k)] : square[to_size(k)] * factor);
      }
    }
  }
}

/// `scores` is [keys, width], for the keys from `first` on.
inline void hide_unseen_keys(const AttentionCall& call, Index first, Index keys,
                             float* scores) noexcept {
  for (Index column = 0; column < call.count; column += lanes) {
    IntVec from{};
    IntVec to{};
    for (Index r = 0; r < lanes; ++r) {
      const AttentionRow& row = call.rows[std::min(column + r, call.count - 1)];
      from[r] = static_cast<std::int32_t>(std::clamp<Index>(row.first - first, 0, keys));
      to[r] = static_cast<std::int32_t>(std::clamp<Index>(row.end - first, 0, keys));
    }
    float* at = scores + column;
    for (std::int32_t k = 0; k < keys; ++k, at += call.width)
      store(at, select((from <= k) & (to > k), load(at), broadcast(hidden)));
  }
}

/// Turns the scores of one vector of rows into powers, and brings their state to the new peak.
WEFT_INLINE void advance_softmax(const AttentionCall& call, Index column, Index keys,
                                 float* scores) {
  const Index width = call.width;
  float* const state = call.state + column;
  float* const end = scores + keys * width;
  const Vec old_peak = load(state);
  Vec peak = old_peak;
  for (const float* at = scores; at != end; at += width) peak = max(load(at), peak);
  Vec sum{};
  for (float* at = scores; at != end; at += width) {
    const Vec power = exp_nonpositive(load(at) - peak);
    store(at, power);
    sum += power;
  }
  const Vec decay = exp_nonpositive(old_peak - peak);
  store(state, peak);
  store(state + width, fma(load(state + width), decay, sum));
  if (reduce_min(decay) == 1) return;
  float* const last = state + call.state_floats();
  for (float* at = state + 2 * width; at != last; at += width) store(at, load(at) * decay);
}

inline void add_keys_wide(const AttentionCall& call, Index first, Index end) noexcept {
  const SeenKeys seen(call, first, end);
  if (seen.first >= seen.end) return;
  const Index width = call.width;
  const Index columns = round_up(call.count, lanes);
  float* const queries = call.scratch;
  float* const scores = queries + call.depth * width;
  transpose_rows(call, &AttentionRow::query, 0, call.depth, call.scale, false, queries);
  for (Index key = seen.first; key < seen.end; key += call.block_keys) {
    const Index keys = std::min(call.block_keys, seen.end - key);
    GemmF32::multiply(
        {.rows = keys,
         .columns = columns,
         .depth = call.depth,
         .a = LeftOperand::in_place(call.keys + key * call.key_stride, call.key_stride),
         .b = RightOperand::in_place(queries, width),
         .c = scores,
         .c_stride = width});
    for (Index k = 0; call.softcap != 0 && k < keys; ++k)
      cap_scores(call.softcap, scores + k * width, columns);
    if (call.rows->bias != nullptr)
      transpose_rows(call, &AttentionRow::bias, key, keys, 1, true, scores);
    if (key < seen.first_of_all || key + keys > seen.end_of_all)
      hide_unseen_keys(call, key, keys, scores);
    for (Index column = 0; column < columns; column += lanes)
      advance_softmax(call, column, keys, scores + column);
    GemmF32::multiply(
        {.rows = call.value_depth,
         .columns = columns,
         .depth = keys,
         .a = LeftOperand::transposed(call.values + key * call.value_stride, call.value_stride),
         .b = RightOperand::in_place(scores, width),
         .c = call.state + 2 * width,
         .c_stride = width,
         .epilogue = {.beta = 1}});
  }
}

inline void finish_wide(const AttentionCall& call, Index /*parts*/, Index /*stride*/) noexcept {
  const Index width = call.width;
  for (Index column = 0; column < call.count; column += lanes) {
    const Index rows = std::min(lanes, call.count - column);
    const float* const state = call.state + column;
    Vec factors{};
    for (Index r = 0; r < rows; ++r)
      factors[r] = call.final_factor(call.rows[column + r], state[r], state[width + r]);
    for (Index i = 0; i < call.value_depth; i += lanes) {
      const Index taken = std::min(lanes, call.value_depth - i);
      std::array<Vec, lanes> square;
      WEFT_UNROLL
      for (Index k = 0; k < lanes; ++k)
        square[to_size(k)] = load(state + (2 + i + std::min(k, taken - 1)) * width) * factors;
      transpose(square);
      for (Index r = 0; r < rows; ++r)
        store_partial(call.rows[column + r].out + i, square[to_size(r)], taken);
    }
  }
}

/// The products of a query with `lanes` keys, one in each lane.
WEFT_INLINE Vec dot_with_keys(const float* query, const std::array<const float*, lanes>& keys,
                              Index depth) {
  std::array<Vec, lanes> sums{};
  for (Index i = 0; i < depth; i += lanes) {
    const Vec part = load(query + i);
    WEFT_UNROLL
    for (std::size_t k = 0; k < lanes; ++k) sums[k] = fma(part, load(keys[k] + i), sums[k]);
  }
  transpose(sums);
  WEFT_UNROLL
  for (std::size_t k = 1; k < lanes; ++k) sums[0] += sums[k];
  return sums[0];
}

/// Turns the scores of row `r` for the keys from `first` on into powers, and brings its state to
/// the new peak. The scores fill whole vectors.
inline void advance_row(const AttentionCall& call, Index r, Index first, Index keys,
                        float* scores) noexcept {
  const AttentionRow& row = call.rows[r];
  const Index padded = round_up(keys, lanes);
  if (call.softcap != 0) cap_scores(call.softcap, scores, padded);
  for (Index k = 0; row.bias != nullptr && k < keys; k += lanes)
    store(scores + k,
          load(scores + k) + load_partial(row.bias + first + k, std::min(lanes, keys - k)));
  std::fill(scores, scores + std::clamp<Index>(row.first - first, 0, keys), hidden);
  std::fill(scores + std::clamp<Index>(row.end - first, 0, keys), scores + padded, hidden);
  const Vec old_peak = broadcast(call.state[r]);
  Vec peak = old_peak;
  for (Index k = 0; k < padded; k += lanes) peak = max(load(scores + k), peak);
  peak = broadcast(reduce_max(peak));
  Vec sum{};
  for (Index k = 0; k < padded; k += lanes) {
    const Vec power = exp_nonpositive(load(scores + k) - peak);
    store(scores + k, power);
    sum += power;
  }
  const Vec decay = exp_nonpositive(old_peak - peak);
  call.state[r] = peak[0];
  call.state[call.width + r] = call.state[call.width + r] * decay[0] + reduce_sum(sum);
  float* const weighted = call.state + 2 * call.width + r * call.value_depth;
  for (Index i = 0; i < call.value_depth; i += lanes)
    store(weighted + i, load(weighted + i) * decay);
}

inline void add_keys_narrow(const AttentionCall& call, Index first, Index end) noexcept {
  constexpr Index stride = AttentionCall::most_block_keys;  // between the rows of scores
  const SeenKeys seen(call, first, end);
  float* const scores = call.scratch;
  for (Index key = seen.first; key < seen.end; key += call.block_keys) {
    const Index keys = std::min(call.block_keys, seen.end - key);
    for (Index k = 0; k < keys; k += lanes) {
      std::array<const float*, lanes> from;
      for (Index lane = 0; lane < lanes; ++lane) {
        const Index number = key + std::min(k + lane, keys - 1);
        from[to_size(lane)] = call.keys + number * call.key_stride;
        // A long cache comes from memory. The values and later keys are fetched meanwhile.
        constexpr Index keys_ahead = 16;
        for (Index i = 0; i < 4 * call.depth; i += cache_line)
          prefetch(address_number(from[to_size(lane)], 4 * keys_ahead * call.key_stride + i));
        for (Index i = 0; i < call.value_depth; i += cache_line / Index{sizeof(float)})
          __builtin_prefetch(call.values + number * call.value_stride + i);
      }
      for (Index r = 0; r < call.count; ++r)
        store(scores + r * stride + k,
              dot_with_keys(call.rows[r].query, from, call.depth) * call.scale);
    }
    for (Index r = 0; r < call.count; ++r) advance_row(call, r, key, keys, scores + r * stride);
    GemmF32::multiply(
        {.rows = call.count,
         .columns = call.value_depth,
         .depth = keys,
         .a = LeftOperand::in_place(scores, stride),
         .b = RightOperand::in_place(call.values + key * call.value_stride, call.value_stride),
         .c = call.state + 2 * call.width,
         .c_stride = call.value_depth,
         .epilogue = {.beta = 1}});
  }
}

inline void finish_narrow(const AttentionCall& call, Index parts, Index stride) noexcept {
  for (Index r = 0; r < call.count; ++r) {
    float peak = call.state[r];
    for (Index part = 1; part < parts; ++part) peak = std::max(peak, call.state[part * stride + r]);
    float* const total = call.scratch;
    std::fill_n(total, call.value_depth, 0.0F);
    float sum = 0;
    for (const float* state = call.state; state != call.state + parts * stride; state += stride) {
      const Vec decay = exp_nonpositive(broadcast(state[r] - peak));
      sum += state[call.width + r] * decay[0];
      const float* const weighted = state + 2 * call.width + r * call.value_depth;
      for (Index i = 0; i < call.value_depth; i += lanes)
        store(total + i, fma(load(weighted + i), decay, load(total + i)));
    }
    const float factor = call.final_factor(call.rows[r], peak, sum);
    for (Index i = 0; i < call.value_depth; i += lanes)
      store(call.rows[r].out + i, load(total + i) * factor);
  }
}

inline void rotate(const float* x, const float* cosines, const float* sines, float* out,
                   Index pairs, bool interleaved) noexcept {
  Index i = 0;
  for (; !interleaved && i + lanes <= pairs; i += lanes) {
    const Vec a = load(x + i);
    const Vec b = load(x + pairs + i);
    store(out + i, a * load(cosines + i) - b * load(sines + i));
    store(out + pairs + i, b * load(cosines + i) + a * load(sines + i));
  }
  for (; i < pairs; ++i) {
    const Index first = interleaved ? 2 * i : i;
    const Index second = interleaved ? first + 1 : first + pairs;
    const float a = x[first];
    const float b = x[second];
    out[first] = a * cosines[i] - b * sines[i];
    out[second] = b * cosines[i] + a * sines[i];
  }
}

inline constexpr AttentionKernels kernels = {
    .wide = {std::min(2 * f32_nr, AttentionCall::most_rows), add_keys_wide, finish_wide},
    .narrow = {4, add_keys_narrow, finish_narrow},
    .rotate = rotate};

}  // namespace attending
