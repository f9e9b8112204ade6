// The steps that quantize, dequantize and otherwise map 8-bit tensors element by element.
#pragma once

#include "weft/compute/elementwise/byte_loop.hpp"
#include "weft/lowering/quantized/coding.hpp"

namespace weft::detail {

/// Returns `x`, or a copy of it, that is contiguous along the innermost axis of `target`, as the
/// element kernels need it. Both have the same shape.
inline Operand in_runs_of(Planner& planner, const Operand& x, const Operand& target) {
  const LoopNest<2> nest(target.shape(), {target.strides(), x.strides()});
  const auto& runs = nest.loop(0);
  return runs.size <= 1 || runs.strides[1] == 1 ? x : dense(planner, x, target.order());
}

/// Adds a step that runs an element kernel from `a`, and from `b` if it has values, to `out`. All
/// have the same shape, and each has one scale and one zero point. The innermost axis of `out` is
/// contiguous, and so is that of a source unless the kernel lets it repeat. `table` takes the place
/// of `b` for the kernel `look_up`.
inline void add_element_step(Planner& planner, const char* name, ElementKernels::Kernel kernel,
                             const Quantized& a, const Quantized& b, const Quantized& out,
                             const Activation& clamp = {}, const Operand& table = {}) {
  const Shape& shape = out.values.shape();
  const Shape b_strides = b.values ? b.values.strides() : Shape::filled(shape.rank(), 0);
  const ByteLoop loop{kernel,
                      {shape, {out.values.strides(), a.values.strides(), b_strides}},
                      size_of(a.values.type()),
                      size_of(out.values.type())};
  const LoopNest<3>& nest = loop.nest;
  const CodingRef a_coding(planner, a);
  const CodingRef b_coding(planner, b.values ? b.values.type() : DataType::u8, b.scale, b.zero);
  const CodingRef coding(planner, out);
  const auto x = planner.read<std::byte>(a.values);
  const auto y = planner.read<std::byte>(table ? table : b.values);
  const auto result = planner.write<std::byte>(out.values);
  // Rows shorter than a vector are loaded and stored byte by byte.
  const bool is_narrow = nest.loop(0).size < vector_lanes();
  const Work work{.items = nest.elements(),
                  .flops = table ? 32 : 8,
                  .scalars = is_narrow ? 8 + loop_scalars(nest, 60, 60)
                                       : loop_scalars(nest, table ? 64 : 16, 60),
                  .bytes = loop.a_size + loop.out_size + (b.values ? 1 : 0)};
  planner.add_step(name, work, [=](const Tile& tile) {
    ElementCall call{.a = {.data = tile[x], .coding = a_coding(tile)},
                     .b = {.data = tile[y], .coding = b_coding(tile)},
                     .out = tile[result],
                     .coding = coding(tile)};
    std::tie(call.low, call.high) = byte_bounds(clamp, call.coding);
    loop.run(call, tile.begin, tile.end);
  });
}

/// Quantizes, dequantizes or requantizes, as the two types say. A side that is bytes has one scale
/// and one zero point, and the other side is float32.
inline void recode(Planner& planner, Quantized from, const Quantized& to) {
  from.values = in_runs_of(planner, from.values, to.values);
  const ElementKernels& kernels = best_element_kernels();
  if (!is_byte(from.values.type())) {
    add_element_step(planner, "quantize", kernels.quantize, from, {}, to);
  } else if (!is_byte(to.values.type())) {
    add_element_step(planner, "dequantize", kernels.dequantize, from, {}, to);
  } else {
    add_element_step(planner, "requantize", kernels.requantize, from, {}, to);
  }
}

inline Operand reals_of(Planner& planner, const Quantized& x) {
  Operand reals = planner.allocate(DataType::f32, x.values.shape(), x.values.order());
  recode(planner, x, {reals});
  return reals;
}

/// Whether it is known while planning that a byte stands for the same number in both.
inline bool have_same_coding(const Quantized& a, const Quantized& b) {
  const auto same = [](const Operand& x, const Operand& y) {
    const auto is_known = [](const Operand& z) { return !z || z.is_constant(); };
    const auto number = [](const Operand& z) { return z ? z.doubles().front() : 0; };
    return is_known(x) && is_known(y) && number(x) == number(y);
  };
  return a.values.type() == b.values.type() && same(a.scale, b.scale) && same(a.zero, b.zero);
}

/// Replaces each byte of `x` by an entry of `table`, which has 256 bytes. The byte's bit pattern,
/// read as unsigned, is the index.
inline Operand look_up(Planner& planner, const Operand& x, const Operand& table) {
  Operand result = planner.allocate(table.type(), x.shape(), x.order());
  const Operand entries = dense(planner, table);
  add_element_step(planner, "look up", best_element_kernels().look_up,
                   {in_runs_of(planner, x, result)}, {}, {result}, {}, entries);
  return result;
}

/// Applies an activation to float32 values without gaps, in place.
inline Operand activate_reals(Planner& planner, Operand reals, const Activation& activation) {
  auto* const kernel = WEFT_FOR_ISA(best_isa(), activate);
  const auto from = planner.read<float>(reals);
  const auto to = planner.write<float>(reals);
  planner.add_step("activation", {.items = reals.elements(), .flops = 24, .bytes = 8},
                   [=](const Tile& tile) {
                     kernel(activation, tile[from] + tile.begin, tile[to] + tile.begin,
                            tile.end - tile.begin, 1, 0);
                   });
  return reals;
}

/// The uint8 coding that just covers a range, which includes 0.
inline Coding coding_of_range(float low, float high) noexcept {
  const float scale = high == low ? 1 : (high - low) / 255;
  return {scale, saturate(-low / scale, 0, 0, 255)};
}

/// Quantizes to uint8, with the scale and zero point that just cover the values and 0. A large
/// tensor's range is found in two steps: first that of each piece, and then the range of those.
inline Quantized quantize_dynamically(Planner& planner, const Operand& given) {
  require(given.type() == DataType::f32, "dynamic quantization needs float32, not ", given.type());
  constexpr Index piece = 1 << 14;  // An item reads 64 KiB.
  const Operand x = dense(planner, given, given.order());
  const Index count = x.elements();
  const Index pieces = ceil_div(count, piece);
  const Operand ranges = planner.allocate(DataType::f32, {pieces, 2});
  const Quantized result{planner.allocate(DataType::u8, x.shape(), x.order()),
                         planner.allocate(DataType::f32, {}), planner.allocate(DataType::u8, {})};
  auto* const range_of = best_element_kernels().range;
  if (pieces > 1) {
    const auto values = planner.read<float>(x);
    const auto found = planner.write<float>(ranges);
    planner.add_step("range", {.items = pieces, .bytes = 4 * piece}, [=](const Tile& tile) {
      for (Index i = tile.begin; i < tile.end; ++i) {
        const auto [low, high] =
            range_of(tile[values] + i * piece, std::min(piece, count - i * piece));
        tile[found][2 * i] = low;
        tile[found][2 * i + 1] = high;
      }
    });
  }
  const Operand& rest = pieces > 1 ? ranges : x;
  const Index rest_count = rest.elements();
  const auto values = planner.read<float>(rest);
  const auto scale = planner.write<float>(result.scale);
  const auto zero = planner.write<std::uint8_t>(result.zero);
  planner.add_step("range", {.bytes = 4 * rest_count}, [=](const Tile& tile) {
    const auto [low, high] = range_of(tile[values], rest_count);
    const Coding coding = coding_of_range(low, high);
    *tile[scale] = coding.scale;
    *tile[zero] = static_cast<std::uint8_t>(coding.zero);
  });
  recode(planner, {x}, result);
  return result;
}

}  // namespace weft::detail
