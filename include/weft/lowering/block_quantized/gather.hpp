// GatherBlockQuantized: a Gather from a table that is quantized in blocks, such as the embeddings
// of a language model. Only the slices that are asked for are dequantized.
//
// The table comes in two forms. One is uint8 with several codes in each byte of its last axis. The
// other is int4 or uint4 in the file, which the reader widens to a byte for each code. That form is
// packed again, so one step serves both.
#pragma once

#include <optional>

#include "weft/lowering/block_quantized/blocks.hpp"
#include "weft/lowering/movement/indexing.hpp"

namespace weft::detail {

class GatherBlockQuantized {
 public:
  explicit GatherBlockQuantized(Setup& setup)
      : blocks_(setup.attributes(), setup.attributes().get<Index>("block_size", 128)),
        gather_axis_(setup.attributes().get<Index>("gather_axis", 0)),
        quantize_axis_(setup.attributes().get<Index>("quantize_axis", 1)),
        is_widened_(setup.attributes().flag("weft.widened_4_bits")) {
    require(!is_widened_ || blocks_.bits == 4, "bits is ", blocks_.bits,
            ", but must be 4 for int4 and uint4 data");
    if (!is_widened_ || !setup.constant(0)) return;
    table_ = packed(setup.planner(), setup.constant(0));
    setup.release_input(0);
  }

  Lowered plan(Planner& planner, const Operands& in) const {
    const Table table = table_ ? *table_ : packed(planner, in[0]);
    const Shape& shape = table.shape;
    const Index axis = resolve_axis(gather_axis_, shape.rank());
    const Index blocked = resolve_axis(quantize_axis_, shape.rank());
    require(is_widened_ || blocked == shape.rank() - 1, "quantize_axis is ", quantize_axis_,
            ", but must be the last axis for uint8 data");
    require_indices(in[1]);
    check_parameters(table, blocked, in[2], in[3]);
    const Operand indices = dense(planner, in[1]);
    const Operand scales = dense(planner, in[2]);
    const Operand zeros = dense(planner, in[3]);
    Operand y = planner.allocate(DataType::f32, spliced(shape, axis, axis + 1, indices.shape()));
    if (y.elements() == 0) return y;

    const Index count = scales.shape()[blocked];
    const Step step{
        .blocks = blocks_,
        .index_count = indices.elements(),
        .has_wide_indices = indices.type() == DataType::s64,
        .positions = shape[axis],
        .slice = shape.slice(axis + 1, shape.rank()).elements(),
        .length = shape[blocked],
        .beside = shape.slice(blocked + 1, shape.rank()).elements(),
        .scales_per_line = count,
        .zeros_per_line = is_widened_ ? count : round_up(count, blocks_.codes_per_byte()),
        .usual_zero = is_widened_ && table.type == DataType::u8 ? 0 : blocks_.middle(),
        .zero_bits = is_widened_ ? 8 : blocks_.bits,
        .zero_flip = table.type == DataType::s8 ? 8 : 0,
        .indices = planner.read<void>(indices),
        .codes = planner.read<std::uint8_t>(table.codes),
        .scales = planner.read<float>(scales),
        .zeros = planner.read<void>(zeros),
        .y = planner.write<float>(y)};
    planner.add_step("gather block codes", step.work(y.elements(), span_bytes(table.codes)), step);
    return y;
  }

 private:
  struct Table {
    DataType type;
    Shape shape;    ///< In codes.
    Operand codes;  ///< Dense, unsigned and packed. Signed ones have been moved up by 8.
  };

  /// An item is one element of the result. The table is seen as [any, positions, slice] to gather,
  /// and as [any, length, beside] to find the scales.
  struct Step {
    CodeBlocks blocks;
    Index index_count;
    bool has_wide_indices;
    Index positions;
    Index slice;
    Index length;
    Index beside;
    Index scales_per_line;
    Index zeros_per_line;
    std::int32_t usual_zero;
    Index zero_bits;         ///< The room that each zero point has.
    std::int32_t zero_flip;  ///< Moves a signed zero point up as the codes were.
    Ref<const void> indices;
    Ref<const std::uint8_t> codes;
    Ref<const float> scales;
    Ref<const void> zeros;
    Ref<float> y;

    [[nodiscard]] Work work(Index elements, Index table_bytes) const noexcept {
      constexpr Index scalars_per_run = 120;  // It takes several divisions to find one.
      const Index run =
          std::clamp<Index>(beside > 1 ? beside : std::min(length, blocks.size), 1, slice);
      return {.items = elements,
              .scalars = 6 + scalars_per_run / run,
              .bytes = 5 + 3 * bytes_per_jump(table_bytes) / slice};
    }

    void operator()(const Tile& tile) const noexcept {
      for (Index next = tile.begin; next < tile.end;) {
        const Index number = next / slice;
        const Index count = std::min((number + 1) * slice, tile.end) - next;
        const Index at = number % index_count;
        const Index index = has_wide_indices
                                ? read_once(static_cast<const Index*>(tile[indices])[at])
                                : read_once(static_cast<const std::int32_t*>(tile[indices])[at]);
        if (index < -positions || index >= positions) {
          std::fill_n(tile[y] + next, count, 0.0F);
        } else {
          const Index source =
              number / index_count * positions + index + (index < 0 ? positions : 0);
          dequantize(tile, source * slice + next % slice, count, tile[y] + next);
        }
        next += count;
      }
    }

    /// Goes in runs, along which the scale either stays or advances with each code.
    void dequantize(const Tile& tile, Index first, Index count, float* out) const noexcept {
      const std::uint8_t* const table = tile[codes];
      const auto* const points = static_cast<const std::uint8_t*>(tile[zeros]);
      const Index bits = blocks.bits;
      const std::int32_t mask = (1 << bits) - 1;
      const Index step = beside > 1 ? 1 : 0;
      for (const Index end = first + count; first < end;) {
        const Index line = first / beside / length;
        const Index along = first / beside % length;
        const Index block = along / blocks.size;
        const Index run = beside > 1 ? beside - first % beside
                                     : std::min((block + 1) * blocks.size, length) - along;
        const float* scale =
            tile[scales] + (line * scales_per_line + block) * beside + first % beside;
        Index zero_at = (line * zeros_per_line + block) * beside + first % beside;
        for (const Index last = std::min(first + run, end); first < last; ++first) {
          const std::int32_t zero = points != nullptr
                                        ? (code_at(points, zero_at, zero_bits) & mask) ^ zero_flip
                                        : usual_zero;
          *out++ = static_cast<float>(code_at(table, first, bits) - zero) * *scale;
          scale += step;
          zero_at += step;
        }
      }
    }
  };

  Table packed(Planner& planner, const Operand& data) const {
    const DataType type = data.type();
    require(data.rank() > 0 && (type == DataType::u8 || (is_widened_ && type == DataType::s8)),
            "data must be a tensor of uint8, uint4 or int4, but it is ", data);
    Table table{type, data.shape(), dense(planner, data)};
    if (!is_widened_) {
      table.shape.back() *= blocks_.codes_per_byte();
      return table;
    }
    const Index count = data.elements();
    const unsigned flip = type == DataType::s8 ? 0x88 : 0;
    const auto from = planner.read<void>(table.codes);
    table.codes = planner.allocate(DataType::u8, {ceil_div(count, 2)});
    const auto to = planner.write<std::uint8_t>(table.codes);
    const Work work{.items = table.codes.elements(), .scalars = 3, .bytes = 3};
    planner.add_step("pack", work, [=](const Tile& tile) {
      const auto* const wide = static_cast<const std::uint8_t*>(tile[from]);
      std::uint8_t* const pairs = tile[to];
      for (Index i = tile.begin, end = tile.end; i < end; ++i) {
        const unsigned high = wide[std::min(2 * i + 1, count - 1)];
        pairs[i] = static_cast<std::uint8_t>(((wide[2 * i] & 15U) | high << 4U) ^ flip);
      }
    });
    return table;
  }

  void check_parameters(const Table& table, Index blocked, const Operand& scales,
                        const Operand& zeros) const {
    Shape shape = table.shape;
    shape[blocked] = ceil_div(shape[blocked], blocks_.size);
    require(scales.type() == DataType::f32 && scales.shape() == shape,
            "scales must be float32 or float16 ", shape, " for blocks of ", blocks_.size,
            " in a table of ", table.shape, ", but they are ", scales);
    if (!is_widened_) shape[blocked] = blocks_.bytes_for(shape[blocked]);
    if (zeros && (zeros.type() != table.type || zeros.shape() != shape)) {
      fail_invalid("zero_points must be ", shape, " of the data's type, but they are ", zeros);
    }
  }

  CodeBlocks blocks_;
  Index gather_axis_;
  Index quantize_axis_;
  bool is_widened_;
  std::optional<Table> table_;  ///< If it was packed when the model was loaded.
};

}  // namespace weft::detail
