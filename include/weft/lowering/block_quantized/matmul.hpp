// MatMulNBits: a float32 matrix times weights that are quantized in blocks along K.
//
// The weights are packed into the format of kernels/gemm/block_codes.hpp, and are never widened as
// a whole. At `accuracy_level` 4, A is quantized to int8 as it is multiplied. Otherwise it stays
// float32.
#pragma once

#include <memory>
#include <optional>

#include "weft/kernels/gemm/block_dots.hpp"
#include "weft/lowering/block_quantized/blocks.hpp"
#include "weft/lowering/product/float_output.hpp"

namespace weft::detail {

class MatMulNBits {
 public:
  explicit MatMulNBits(Setup& setup)
      : blocks_(setup.attributes(), setup.attributes().get<Index>("block_size")),
        depth_(setup.attributes().get<Index>("K")),
        columns_(setup.attributes().get<Index>("N")),
        is_prepacked_(setup.attributes().flag("weft.packed")),
        kernel_(std::make_unique<const GemmKernel>(choose_kernel(setup))) {
    require(depth_ >= 0 && columns_ >= 0, "K is ", depth_, " and N is ", columns_,
            ", but neither can be negative");
    check_extent(Shape{depth_, columns_});
    check_options(setup);
    if (is_prepacked_) return;
    for (const Index position : {b, scales, zero_points}) {
      if (setup.has_input(position) && !setup.constant(position)) return;
    }
    weights_ = pack(setup.planner(), setup.constant(b), setup.constant(scales),
                    setup.constant(zero_points));
    for (const Index position : {b, scales, zero_points}) setup.release_input(position);
  }

  Lowered plan(Planner& planner, const Operands& in) const {
    require(in[0].type() == DataType::f32 && in[0].rank() > 0 && in[0].shape().back() == depth_,
            "A must be float32 or float16 with K = ", depth_, " columns, but it is ", in[0]);
    if (in[bias] && (in[bias].type() != DataType::f32 || in[bias].shape() != Shape{columns_})) {
      fail_invalid("the bias must be [", columns_, "] of A's type, but it is ", in[bias]);
    }
    const RightMatrix weights = weights_of(planner, in);
    Shape shape = in[0].shape();
    shape.back() = columns_;
    Operand y = planner.allocate(DataType::f32, shape);
    if (y.elements() == 0) return y;

    const Index rows = y.elements() / columns_;
    const Operand all = reshape(planner, in[0], {rows, depth_});
    const Operand a = with_unit_stride(planner, all.sliced(1, 0, weights.shape[0]), 1);
    const FloatEpilogue epilogue{.bias = dense(planner, in[bias])};
    const Operand c = reshape(planner, y, {rows, columns_});
    add_matrix_product(planner, quantizes_a() ? "gemm block codes int8" : "gemm block codes",
                       *kernel_, a, weights, FloatOutput(planner, epilogue, c));
    return y;
  }

  /// The packed weights. With the attribute "weft.packed", input B already is what this returns for
  /// a node without it.
  RightMatrix weights_of(Planner& planner, const Operands& in) const {
    if (weights_) return *weights_;
    if (!is_prepacked_) return pack(planner, in[b], in[scales], in[zero_points]);
    const PackedWeights weights = layout(depth_);
    require(in[b].type() == DataType::u8 && in[b].elements() == weights.bytes(),
            "B is not packed for this node");
    return {weights, dense(planner, reshape(planner, in[b], {weights.bytes()}))};
  }

 private:
  // The positions of the inputs after A.
  static constexpr Index b = 1;
  static constexpr Index scales = 2;
  static constexpr Index zero_points = 3;
  static constexpr Index g_idx = 4;
  static constexpr Index bias = 5;

  static const BlockCodeKernels& kernels() { return WEFT_FOR_ISA(best_isa(), block_code_kernels); }

  [[nodiscard]] GemmKernel choose_kernel(const Setup& setup) const {
    const BlockCodeFormat format{.bits = blocks_.bits,
                                 .group = std::min(blocks_.size, BlockCodeFormat::largest_group),
                                 .has_offsets = setup.has_input(zero_points)};
    const bool allows_bytes =
        setup.attributes().get<Index>("accuracy_level", 0) == 4 && setup.allows("int8_activations");
    return allows_bytes && BlockDotKernel::takes(format) ? best_block_dots().for_format(format)
                                                         : kernels().for_format(format);
  }

  [[nodiscard]] bool quantizes_a() const noexcept { return kernel_->pack_a != nullptr; }

  [[nodiscard]] PackedWeights layout(Index depth) const {
    const Index deepest = quantizes_a() ? BlockDotKernel::deepest : kernels().deepest;
    return {*kernel_, DepthBlocks({depth}, deepest, kernel_->b.depth_multiple), columns_};
  }

  [[nodiscard]] Index blocks_per_column() const noexcept { return ceil_div(depth_, blocks_.size); }

  void check_options(Setup& setup) const {
    const auto level = setup.attributes().get<Index>("accuracy_level", 0);
    require(level >= 0 && level <= 4, "accuracy_level is ", level, ", but must be from 0 to 4");
    if (setup.attributes().flag("weight_prepacked")) {
      fail_unsupported("attribute \"weight_prepacked\" says that B is laid out for a GPU");
    }
    if (!setup.has_input(g_idx)) return;
    const Operand given = setup.constant(g_idx);
    bool is_plain = given && given.type() == DataType::s32 && given.elements() >= depth_;
    const Ints numbers = is_plain ? given.ints() : Ints();
    for (Index k = 0; is_plain && k < depth_; ++k)
      is_plain = numbers[to_size(k)] == k / blocks_.size;
    if (!is_plain) {
      fail_unsupported(
          "input \"g_idx\" is supported only as a constant that keeps the rows of B "
          "in their own blocks");
    }
    setup.release_input(g_idx);
  }

  /// Older files have flat lists in place of the matrices of the specification.
  void check_columns(const char* name, const Operand& given, DataType type, Index each) const {
    const bool has_columns = given.rank() <= 1 || given.shape()[0] == columns_;
    require(given.type() == type && has_columns && given.elements() == columns_ * each, name,
            " must have ", columns_, " x ", each, " elements of ", type, " for K = ", depth_,
            ", bits = ", blocks_.bits, " and block_size = ", blocks_.size, ", but it is ", given);
  }

  /// An empty B stands for a matrix of zeros, and gets a depth of 0.
  RightMatrix pack(Planner& planner, const Operand& codes, const Operand& factors,
                   const Operand& zeros) const {
    const Index depth = codes.elements() == 0 ? 0 : depth_;
    const PackedWeights weights = layout(depth);
    const Operand bytes = planner.allocate(DataType::u8, {weights.bytes()});
    if (depth == 0) return {weights, bytes};
    const Index count = blocks_per_column();
    check_columns("B", codes, DataType::u8, blocks_.bytes_for(count * blocks_.size));
    check_columns("scales", factors, DataType::f32, count);
    if (zeros && zeros.type() == DataType::f32) {
      check_columns("zero_points", zeros, DataType::f32, count);
    } else if (zeros) {
      check_columns("zero_points", zeros, DataType::u8, blocks_.bytes_for(count));
    }
    add_packing(planner, weights,
                {dense(planner, codes), dense(planner, factors), dense(planner, zeros)}, bytes);
    return {weights, bytes};
  }

  /// `source` is B, the scales and the zero points, all dense. An item is one group of one panel.
  void add_packing(Planner& planner, const PackedWeights& weights,
                   const std::array<Operand, 3>& source, const Operand& bytes) const {
    const PanelFormat format = kernel_->b;
    const Index count = blocks_per_column();
    const Index groups = ceil_div(depth_, format.depth_multiple);
    const bool has_real_zeros = source[2] && source[2].type() == DataType::f32;
    const auto codes = planner.read<std::uint8_t>(source[0]);
    const auto factors = planner.read<float>(source[1]);
    const auto real_zeros = planner.read<float>(has_real_zeros ? source[2] : Operand());
    const auto coded_zeros = planner.read<std::uint8_t>(has_real_zeros ? Operand() : source[2]);
    const auto to = planner.write<std::byte>(bytes);
    const Work work{.items = ceil_div(columns_, format.width) * groups,
                    .scalars = 100 + format.width * (20 + 2 * format.depth_multiple),
                    .bytes = 3 * format.group_bytes()};
    planner.add_step("pack", work, [=, blocks = blocks_](const Tile& tile) {
      const Index column_bytes = blocks.bytes_for(count * blocks.size);
      const Index zeros_per_column = round_up(count, blocks.codes_per_byte());
      for (Index item = tile.begin; item < tile.end; ++item) {
        const Index first = item / groups * format.width;
        const Index k = item % groups * format.depth_multiple;
        const Index block = k / blocks.size;
        const DepthBlock part = weights.blocks().containing(k);
        std::byte* const group =
            tile[to] + weights.offset(part, first) + format.panel_bytes(k - part.first);
        for (Index n = first; n < first + format.width; ++n) {
          CodeColumn column;
          if (n < weights.columns()) {
            column.codes = tile[codes] + n * column_bytes + k * blocks.bits / 8;
            column.scale = tile[factors][n * count + block];
            if (has_real_zeros) column.zero = tile[real_zeros][n * count + block];
            if (const std::uint8_t* zeros = tile[coded_zeros]) {
              column.zero =
                  static_cast<float>(code_at(zeros, n * zeros_per_column + block, blocks.bits));
            }
          }
          pack_block_codes(format, column, n - first, group);
        }
      }
    });
  }

  CodeBlocks blocks_;
  Index depth_;
  Index columns_;
  bool is_prepacked_;
  std::unique_ptr<const GemmKernel> kernel_;  ///< Packed weights and steps point to it.
  std::optional<RightMatrix> weights_;        ///< If they are constant.
};

}  // namespace weft::detail
