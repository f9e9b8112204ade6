// The body of winograd.hpp. The layouts in memory are:
//
//   packed weights     [36 positions, panels, pairs of inputs, 2 vectors]
//   transformed input  [patches, 36 positions, inputs]
//   sums               [patches, vectors of outputs, 36 positions]

inline void pack_byte_winograd(const std::int8_t* weights, Index outputs, Index inputs, Index panel,
                               std::int16_t* packed) noexcept {
  const Index panels = ceil_div(outputs, 2 * lanes);
  auto* const out = static_cast<ShortVec*>(static_cast<void*>(packed));
  for (Index i = 0; i < inputs; ++i) {  // Makes vector i % 2 of the panel, for input pair i / 2.
    const Index first = (2 * panel + i % 2) * lanes;
    IntVec transformed[2][36]{};
    for (Index lane = 0; lane < std::min(lanes, outputs - first); ++lane) {
      for (Index half = 0; half < 2; ++half) {
        const std::int8_t* w = weights + ((first + lane) * inputs + i / 2 * 2 + half) * 9;
        const auto top = transform_weights(w[0], w[1], w[2]);
        const auto middle = transform_weights(w[3], w[4], w[5]);
        const auto bottom = transform_weights(w[6], w[7], w[8]);
        for (std::size_t x = 0; x < 6; ++x) {
          const auto column = transform_weights(top[x], middle[x], bottom[x]);
          for (std::size_t y = 0; y < 6; ++y) transformed[half][y * 6 + x][lane] = column[y];
        }
      }
    }
    for (Index position = 0; position < 36; ++position) {
      out[(position * panels + panel) * inputs + i] =
          make_pairs(transformed[0][position], transformed[1][position]);
    }
  }
}

WEFT_INLINE void transform_input_line(ShortVec (&d)[6]) {
  const ShortVec even = d[4] - d[2];
  const ShortVec odd = d[3] - d[1];
  const ShortVec wide_even = d[4] - d[2] * 4;
  const ShortVec wide_odd = d[3] - d[1] * 4;
  d[0] = (d[0] - d[2]) * 4 + even;
  d[5] = d[5] - d[3] - odd * 4;
  d[1] = wide_even + wide_odd;
  d[2] = wide_even - wide_odd;
  d[3] = even + odd * 2;
  d[4] = even - odd * 2;
}

/// Turns six sums into four results, which it leaves in the first four elements.
WEFT_INLINE void transform_output_line(WordVec (&m)[6]) {
  const WordVec near_sum = m[1] + m[2];
  const WordVec near_difference = m[1] - m[2];
  const WordVec far_sum = m[3] + m[4];
  const WordVec far_difference = m[3] - m[4];
  m[0] += near_sum + far_sum;
  m[1] = near_difference + far_difference * 2;
  m[2] = near_sum + far_sum * 4;
  m[3] = near_difference + far_difference * 8 + m[5] * 4;
}

/// Pixels outside the image read `padding`, a pixel whose channels all hold the zero point.
[[gnu::noinline]] inline void transform_input_patch(const ByteWinogradCall& call,
                                                    const BytePatch& patch,
                                                    const std::uint8_t* padding,
                                                    std::int16_t* out) noexcept {
  const std::uint8_t* pixels[6][6];
  for (Index y = patch.y; auto& row : pixels) {
    const bool has_row = y >= 0 && y < call.height;
    for (Index x = patch.x; const std::uint8_t*& pixel : row) {
      const bool inside = has_row && x >= 0 && x < call.width;
      pixel = inside ? patch.image + y * call.row_stride + x * call.pixel_stride : padding;
      ++x;
    }
    ++y;
  }
  const ShortDecoder decode(call.coding);
  const Index inputs = call.inputs;
  for (Index next = 0; next < inputs; next += 2 * lanes) {
    const Index channel = std::min(next, inputs - 2 * lanes);
    ShortVec columns[6][6];
    for (Index y = 0; y < 6; ++y) {
      ShortVec d[6];
      WEFT_UNROLL
      for (Index x = 0; x < 6; ++x) d[x] = decode(load_u8_shorts(pixels[y][x] + channel));
      transform_input_line(d);
      WEFT_UNROLL
      for (Index x = 0; x < 6; ++x) columns[x][y] = d[x];
    }
    for (Index x = 0; x < 6; ++x) {
      ShortVec d[6];
      WEFT_UNROLL
      for (Index y = 0; y < 6; ++y) d[y] = columns[x][y];
      transform_input_line(d);
      WEFT_UNROLL
      for (Index y = 0; y < 6; ++y) store_as(out + (y * 6 + x) * inputs + channel, d[y]);
    }
  }
}

/// Multiplies one position of a group of patches by one panel of weights.
[[gnu::noinline]] inline void multiply_position(const std::int16_t* a, const ShortVec* b,
                                                Index inputs, IntVec* out,
                                                Index out_stride) noexcept {
  IntVec sums[byte_winograd_group][2];
  WEFT_UNROLL
  for (auto& row : sums) row[0] = row[1] = IntVec{};
  const Index stride = 36 * inputs;
  for (const ShortVec* const end = b + inputs; b != end; a += 2, b += 2) {
    const ShortVec left = b[0];
    const ShortVec right = b[1];
    WEFT_UNROLL
    for (Index p = 0; p < byte_winograd_group; ++p) {
      sums[p][0] = dot_pairs(sums[p][0], a + p * stride, left);
      sums[p][1] = dot_pairs(sums[p][1], a + p * stride, right);
    }
  }
  WEFT_UNROLL
  for (Index p = 0; p < byte_winograd_group; ++p) {
    out[p * out_stride] = sums[p][0];
    out[p * out_stride + 36] = sums[p][1];
  }
}

/// Transforms the sums of all patches back, for one vector of output channels, and finishes them.
/// The factor of 576 is removed by a multiplication with the inverse of 9, and a shift by 6.
[[gnu::noinline]] inline void transform_output_patches(const ByteWinogradCall& given,
                                                       const IntVec* sums, Index stride,
                                                       Index channel) noexcept {
  constexpr std::uint32_t inverse_of_nine = 0x38e38e39;
  const ByteWinogradCall call = given;
  const SumFinisher finisher(call.epilogue, channel, std::min(lanes, call.outputs - channel));
  for (Index number = 0; number < call.patch_count; ++number, sums += stride) {
    const BytePatch patch = call.patches[number];
    WordVec rows[4][6];
    for (Index x = 0; x < 6; ++x) {
      WordVec m[6];
      WEFT_UNROLL
      for (Index y = 0; y < 6; ++y) m[y] = WordVec(sums[y * 6 + x]);
      transform_output_line(m);
      WEFT_UNROLL
      for (Index y = 0; y < 4; ++y) rows[y][x] = m[y];
    }
    for (Index y = 0; y < patch.out_rows; ++y) {
      WordVec m[6];
      WEFT_UNROLL
      for (Index x = 0; x < 6; ++x) m[x] = rows[y][x];
      transform_output_line(m);
      IntVec results[4];
      WEFT_UNROLL
      for (Index x = 0; x < 4; ++x) results[x] = IntVec(m[x] * inverse_of_nine) >> 6;
      finisher.store(call.out, patch.out + y * call.out_row_stride + channel, call.out_stride,
                     results, patch.out_pixels);
    }
  }
}

inline void convolve_byte_winograd(const ByteWinogradCall& call) noexcept {
  const Index inputs = call.inputs;
  const Index panels = ceil_div(call.outputs, 2 * lanes);
  const Index patches = round_up(call.patch_count, byte_winograd_group);
  const Index sum_stride = panels * 2 * 36;
  auto* const sums = static_cast<IntVec*>(call.scratch);
  auto* const transformed =
      static_cast<std::int16_t*>(static_cast<void*>(sums + patches * sum_stride));
  auto* const padding =
      static_cast<std::uint8_t*>(static_cast<void*>(transformed + patches * 36 * inputs));
  std::memset(padding, call.coding.zero, to_size(inputs));
  for (Index p = 0; p < call.patch_count; ++p)
    transform_input_patch(call, call.patches[p], padding, transformed + p * 36 * inputs);
  std::fill(transformed + call.patch_count * 36 * inputs, transformed + patches * 36 * inputs, 0);

  const auto* packed = static_cast<const ShortVec*>(static_cast<const void*>(call.weights));
  for (Index position = 0; position < 36; ++position) {
    const ShortVec* weights = packed + position * call.packed_panels * inputs;
    for (Index panel = 0; panel < panels; ++panel, weights += inputs) {
      for (Index p = 0; p < patches; p += byte_winograd_group) {
        multiply_position(transformed + (p * 36 + position) * inputs, weights, inputs,
                          sums + p * sum_stride + panel * 2 * 36 + position, sum_stride);
      }
    }
  }
  for (Index vector = 0; vector * lanes < call.outputs; ++vector) {
    transform_output_patches(call, sums + vector * 36, sum_stride, vector * lanes);
  }
}

inline constexpr ByteWinogradKernel byte_winograd = {
    .panel = 2 * lanes, .pack = pack_byte_winograd, .convolve = convolve_byte_winograd};
