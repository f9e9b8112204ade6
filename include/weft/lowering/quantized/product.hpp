// What 8-bit convolutions and matrix products share: their inputs, packed weights and epilogue.
#pragma once

#include "weft/kernels/gemm/int8.hpp"
#include "weft/lowering/activation.hpp"
#include "weft/lowering/product_grid.hpp"
#include "weft/lowering/quantized/depth_blocks.hpp"
#include "weft/lowering/quantized/element_steps.hpp"

namespace weft::detail {

/// Where an operator has each input of a product. The left operand is always the first.
struct ProductInputs {
  static constexpr Index none = INT64_MAX;

  Index a_scale = none;
  Index a_zero = none;
  Index b = none;
  Index b_scale = none;
  Index b_zero = none;
  Index bias = none;
  Index y_scale = none;
  Index y_zero = none;
  bool quantizes_a = false;  ///< It is float32, and is quantized dynamically first.

  /// Whether the right operand and its zero point are known when the model is loaded.
  [[nodiscard]] bool has_constant_weights(const Setup& setup) const {
    return setup.constant(b) && (setup.constant(b_zero) || !setup.has_input(b_zero));
  }
};

inline const GemmKernel& byte_kernel(DataType a, DataType b) {
  using S8 = std::int8_t;
  using U8 = std::uint8_t;
  if (a == DataType::u8)
    return b == DataType::u8 ? best_gemm_kernel<U8, U8>() : best_gemm_kernel<U8, S8>();
  return b == DataType::u8 ? best_gemm_kernel<S8, U8>() : best_gemm_kernel<S8, S8>();
}

/// From [batch..., depth, columns] to [batch..., bytes of all blocks]. They serve either type of A.
inline Operand pack_byte_panels(Planner& planner, const Operand& matrices,
                                const DepthBlocks& blocks) {
  const GemmKernel& kernel = byte_kernel(DataType::u8, matrices.type());
  const Index rank = matrices.rank();
  const Index columns = matrices.shape().back();
  const Index panels = ceil_div(columns, kernel.nr());
  const Index block_bytes = blocks.stride_bytes(kernel, columns);
  Shape shape = matrices.shape().slice(0, rank - 2);
  const LoopNest<1> batches(shape, {matrices.strides()}, natural_order(shape.rank()));
  shape.push_back(checked_product(blocks.count(), block_bytes));
  Operand result = planner.allocate(DataType::u8, shape);
  const Shape strides = matrices.strides().slice(rank - 2, rank);
  const auto from = planner.read<std::byte>(matrices);
  const auto to = planner.write<std::byte>(result);
  const Index jumps = std::abs(strides[0]) > cache_line ? blocks.largest_depth() : 0;
  const Work work{.items = batches.elements() * blocks.count() * panels,
                  .scalars = kernel.b.panel_bytes(blocks.largest_depth()) + 400,
                  .bytes = jumps * bytes_per_jump(span_bytes(matrices))};
  planner.add_step("pack int8", work, [=, kernel = &kernel](const Tile& tile) {
    for (Index item = tile.begin; item < tile.end; ++item) {
      const Index block = item / panels;  // through all batches
      const Index column = item % panels * kernel->nr();
      const auto [first, depth] = blocks[block % blocks.count()];
      const std::byte* source = tile[from] + batches.offsets(block / blocks.count())[0] +
                                first * strides[0] + column * strides[1];
      kernel->pack_b({source, strides[0], strides[1]}, depth,
                     std::min(kernel->nr(), columns - column),
                     tile[to] + block * block_bytes + kernel->b.bytes(depth, column));
    }
  });
  return result;
}

/// A scalar in place of a constant whose elements all agree.
inline Operand simplest_parameter(const Operand& x) {
  if (!x || !x.is_constant() || x.elements() == 0) return x;
  const std::vector<double> values = x.doubles();
  const bool agree = std::count(values.begin(), values.end(), values.front()) == std::ssize(values);
  return agree ? x.restrided({}, {}) : x;
}

/// The same for zero points, and absent if they are all known to be 0.
inline Operand simplest_zero(const Operand& given) {
  const Operand zero = simplest_parameter(given);
  const bool is_zero = zero && zero.rank() == 0 && zero.is_constant() && zero.ints().front() == 0;
  return is_zero ? Operand() : zero;
}

/// `values - zero` as dense int32. `zero` broadcasts to the bytes in `values`, or is absent.
inline Operand widen_bytes(Planner& planner, const Operand& values, const Operand& zero = {}) {
  Operand result = planner.allocate(DataType::s32, values.shape());
  const Operand zeros = zero ? zero.broadcast_to(values.shape()) : values;
  const LoopNest<2> nest(values.shape(), {values.strides(), zeros.strides()},
                         natural_order(values.rank()));
  const CodingRef value(planner, values.type(), {}, values);
  const CodingRef origin(planner, values.type(), {}, zero);
  const auto to = planner.write<std::int32_t>(result);
  planner.add_step("widen", {.items = nest.elements(), .scalars = 30}, [=](const Tile& tile) {
    for (Index i = tile.begin; i < tile.end; ++i) {
      const auto [value_at, zero_at] = nest.offsets(i);
      tile[to][i] = value(tile, 0, value_at).zero - origin(tile, 0, zero_at).zero;
    }
  });
  return result;
}

/// How the sums of a product become its results. Each operand may be absent. Those that follow the
/// columns do so along their last axis.
struct SumRecipe {
  /// `a` and `weight_type` have been checked.
  SumRecipe(const Quantized& a, DataType weight_type, const Operands& in, const ProductInputs& at)
      : a_type(a.values.type()),
        a_scale(a.scale),
        a_zero(a.zero),
        b_scale(in[at.b_scale]),
        b_zero(in[at.b_zero]),
        bias(in[at.bias]),
        y_scale(in[at.y_scale]),
        y_zero(in[at.y_zero]) {
    Quantized{Operand(Tensor(weight_type, {0})), b_scale, b_zero}.check_types("the second operand");
    b_zero = simplest_zero(b_zero);
    output = y_scale              ? (y_zero ? y_zero.type() : a_type)
             : a_scale || b_scale ? DataType::f32
                                  : DataType::s32;
    if (y_scale)
      Quantized{Operand(Tensor(output, {0})), y_scale, y_zero}.check_per_tensor("the output");
    if (bias && bias.type() != DataType::s32 && bias.type() != DataType::f32) {
      fail_invalid("the bias must be int32 or float32, not ", bias.type());
    }
  }

  /// Brings the operands into the form that SumRefs reads, for that many columns.
  void arrange(Planner& planner, Index columns) {
    b_scale = dense(planner, b_scale);
    if (b_zero) b_zero = widen_bytes(planner, b_zero);
    if (!bias) return;
    if (bias.rank() == 0) bias = bias.unsqueezed(0);
    Shape shape = bias.shape();
    shape.back() = columns;
    bias = dense(planner, bias.broadcast_to(shape));
  }

  DataType a_type;
  Operand a_scale;
  Operand a_zero;
  Operand b_scale;
  Operand b_zero;
  Operand bias;  ///< int32 is added to the sums, and float32 after they are scaled.
  Operand y_scale;
  Operand y_zero;
  DataType output;
  float alpha = 1;
  Activation activation{};
};

/// How the next step finds its SumEpilogue.
class SumRefs {
 public:
  /// Into the scale and zero point of A, those of B, and the bias.
  using Offsets = std::array<Index, 5>;

  SumRefs(Planner& planner, const SumRecipe& recipe)
      : a_(planner, recipe.a_type, recipe.a_scale, recipe.a_zero),
        y_(planner, recipe.output, recipe.y_scale, recipe.y_zero),
        b_scale_(planner.read<float>(recipe.b_scale)),
        b_zero_(planner.read<std::int32_t>(recipe.b_zero)),
        bias_(planner.read<void>(recipe.bias)),
        activation_(recipe.activation),
        alpha_(recipe.alpha),
        output_(recipe.output),
        scale_varies_(varies(recipe.b_scale)),
        zero_varies_(varies(recipe.b_zero)),
        bias_is_real_(recipe.bias && recipe.bias.type() == DataType::f32) {}

  [[nodiscard]] Coding left_coding(const Frame& frame) const noexcept { return a_(frame); }

  SumEpilogue operator()(const Frame& frame, Index column, const Offsets& at = {}) const noexcept {
    const Coding a = a_(frame, at[0], at[1]);
    SumEpilogue epilogue{
        {.output = output_, .a_zero = a.zero, .scale = a.scale * alpha_}, nullptr, activation_};
    Conversion& conversion = epilogue.conversion;
    if (const float* scale = frame[b_scale_]) {
      if (scale_varies_) conversion.scales = scale + at[2] + column;
      if (!scale_varies_) conversion.scale *= scale[at[2]];
    }
    if (const std::int32_t* zero = frame[b_zero_]) {
      if (zero_varies_) conversion.b_zeros = zero + at[3] + column;
      if (!zero_varies_) conversion.b_zero = zero[at[3]];
    }
    if (const void* bias = frame[bias_]) {
      if (bias_is_real_) conversion.float_bias = static_cast<const float*>(bias) + at[4] + column;
      if (!bias_is_real_) epilogue.bias = static_cast<const std::int32_t*>(bias) + at[4] + column;
    }
    if (!is_byte(output_)) return epilogue;

    const Coding y = y_(frame);
    conversion.c_zero = y.zero;
    std::tie(conversion.low, conversion.high) = byte_bounds(activation_, y);
    if (activation_.kind == ActivationKind::clamp) epilogue.activation = {};
    if (bias_is_real_ || activation_.kind > ActivationKind::clamp) {
      conversion.c_multiplier = 1 / y.scale;
    } else {
      conversion.scale /= y.scale;
    }
    return epilogue;
  }

 private:
  static bool varies(const Operand& x) noexcept {
    return x && x.rank() > 0 && x.shape().back() > 1;
  }

  CodingRef a_;
  CodingRef y_;
  Ref<const float> b_scale_;
  Ref<const std::int32_t> b_zero_;
  Ref<const void> bias_;
  Activation activation_;
  float alpha_;
  DataType output_;
  bool scale_varies_;
  bool zero_varies_;
  bool bias_is_real_;
};

/// What turning one sum into a result costs, in flops.
inline constexpr Index byte_finish_flops = 24;

/// How the next step multiplies and where its results go. With several blocks of depth, the sums
/// wait from round to round in an int32 tensor that is laid out as the result is.
class ByteProduct {
 public:
  /// `c` has no gaps, and each packed matrix has `columns` columns.
  ByteProduct(Planner& planner, const GemmKernel& kernel, const DepthBlocks& blocks, Index columns,
              const Operand& c)
      : kernel_(&kernel),
        rounds_(blocks.count()),
        block_bytes_(blocks.stride_bytes(kernel, columns)),
        c_size_(size_of(c.type())),
        c_(planner.write<std::byte>(c)),
        sums_(planner.write<std::int32_t>(
            rounds_ > 1 ? planner.allocate(DataType::s32, {c.elements()}) : Operand())) {}

  /// One block in the tile's round. `a` is at the block's first row and the round's first column,
  /// with taps of that `depth`. `b` is at the start of the packed matrix. `c_at` numbers the
  /// element of the result in the block's first row and the matrix's column 0.
  void multiply(const Tile& tile, const ProductGrid::Block& block, Index depth,
                const LeftOperand& a, const std::byte* b, Index c_at, Index c_stride,
                SumEpilogue tail) const noexcept {
    const Index panel_bytes = kernel_->b.panel_bytes(depth * a.taps);
    const Index at = c_at + block.column;
    b += tile.round * block_bytes_ + block.column / kernel_->nr() * panel_bytes;
    GemmCall call{
        .rows = block.rows,
        .columns = block.columns,
        .depth = depth,
        .a = a,
        .b = RightOperand::packed(b, panel_bytes),
        .c = tile[c_] + at * c_size_,
        .c_stride = c_stride,
        .epilogue = {
            .bias = tail.bias, .activation = tail.activation, .conversion = &tail.conversion}};
    if (tile.round + 1 < rounds_) {
      tail.conversion.output = DataType::s32;
      call.c = tile[sums_] + at;
      call.epilogue = {.beta = tile.round > 0 ? 1.0F : 0.0F, .conversion = &tail.conversion};
    } else if (tile.round > 0) {
      call.epilogue.residual = tile[sums_] + at;
      call.epilogue.residual_stride = c_stride;
    }
    kernel_->multiply(call);
  }

 private:
  const GemmKernel* kernel_;
  Index rounds_;
  Index block_bytes_;
  Index c_size_;
  Ref<std::byte> c_;
  Ref<std::int32_t> sums_;
};

}  // namespace weft::detail
