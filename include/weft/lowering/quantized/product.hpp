// What 8-bit convolutions and matrix products share: their inputs, their kernel and their epilogue.
//
// The product core sums (A - a_zero) (B - b_zero) in 32-bit integers. A SumRecipe holds the scales,
// zero points and bias that turn those sums into results, as operands. SumRefs finds their values
// when a request runs, since any of them may be computed, and QuantizedOutput hands them to the
// core.
#pragma once

#include "weft/kernels/gemm/int8.hpp"
#include "weft/lowering/activation.hpp"
#include "weft/lowering/product/steps.hpp"
#include "weft/lowering/product/tail.hpp"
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
  Index table = none;         ///< What each of the 256 results then becomes.
  bool quantizes_a = false;   ///< It is float32, and is quantized dynamically first.
  bool mixes_scales = false;  ///< Each of the two scales may be in the other's place.
};

/// All kernels for one type of B pack it alike, so weights are packed before A's type is known.
inline const GemmKernel& byte_kernel(DataType a, DataType b) {
  using S8 = std::int8_t;
  using U8 = std::uint8_t;
  if (a == DataType::u8)
    return b == DataType::u8 ? best_gemm_kernel<U8, U8>() : best_gemm_kernel<U8, S8>();
  return b == DataType::u8 ? best_gemm_kernel<S8, U8>() : best_gemm_kernel<S8, S8>();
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
  /// `left` and `weight_type` have been checked.
  SumRecipe(Quantized left, DataType weight_type, const Operands& in, const ProductInputs& at)
      : a(std::move(left)),
        b{Operand(Tensor(weight_type, {0})), in[at.b_scale], in[at.b_zero]},
        y{{}, in[at.y_scale], in[at.y_zero]},
        bias(in[at.bias]),
        table(in[at.table]) {
    b.check_types("the second operand");
    b.zero = simplest_zero(b.zero);
    output = a.scale || b.scale ? DataType::f32 : DataType::s32;
    if (y.scale) {
      output = y.zero ? y.zero.type() : a.values.type();
      Quantized{Operand(Tensor(output, {0})), y.scale, y.zero}.check_per_tensor("the output");
    }
    if (bias && bias.type() != DataType::s32 && bias.type() != DataType::f32) {
      fail_invalid("the bias must be int32 or float32, not ", bias.type());
    }
    require(!table || (is_byte(output) && is_byte(table.type()) && table.shape() == Shape{256}),
            "a table is 256 bytes, and needs a result of bytes");
  }

  /// Brings the operands into the form that SumRefs reads, for that many columns.
  void arrange(Planner& planner, Index columns) {
    b.scale = dense(planner, b.scale);
    table = dense(planner, table);
    if (b.zero) b.zero = widen_bytes(planner, b.zero);
    if (!bias) return;
    if (bias.rank() == 0) bias = bias.unsqueezed(0);
    Shape shape = bias.shape();
    shape.back() = columns;
    bias = dense(planner, bias.broadcast_to(shape));
  }

  [[nodiscard]] DataType final_type() const noexcept { return table ? table.type() : output; }

  /// Whether `test` holds for any of the operands that may differ within the result.
  [[nodiscard]] bool any_parameter(bool (*test)(const Operand&)) const {
    return test(a.scale) || test(a.zero) || test(b.scale) || test(b.zero) || test(bias);
  }

  Quantized a;
  Quantized b;   ///< Its values only give its type.
  Quantized y;   ///< Without values. Its type is `output`.
  Operand bias;  ///< int32 is added to the sums, and float32 after they are scaled.
  Operand table;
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
      : a_(planner, recipe.a),
        y_(planner, recipe.output, recipe.y.scale, recipe.y.zero),
        b_scale_(planner.read<float>(recipe.b.scale)),
        b_zero_(planner.read<std::int32_t>(recipe.b.zero)),
        bias_(planner.read<void>(recipe.bias)),
        fixed_{{.output = recipe.output, .scale = recipe.alpha}, nullptr, recipe.activation},
        scale_varies_(varies(recipe.b.scale)),
        zero_varies_(varies(recipe.b.zero)),
        bias_is_real_(recipe.bias && recipe.bias.type() == DataType::f32) {
    if (!is_unknown(recipe.y.scale) && !is_unknown(recipe.y.zero) &&
        !recipe.any_parameter(is_unknown)) {
      constant_ = find(Frame(nullptr), {});
    }
  }

  [[nodiscard]] Coding left_coding(const Frame& frame) const noexcept { return a_(frame); }

  SumEpilogue operator()(const Frame& frame, const Offsets& at = {}) const noexcept {
    return constant_ && (at[0] | at[1] | at[2] | at[3] | at[4]) == 0 ? *constant_ : find(frame, at);
  }

 private:
  [[nodiscard]] SumEpilogue find(const Frame& frame, const Offsets& at) const noexcept {
    const Coding a = a_(frame, at[0], at[1]);
    SumEpilogue epilogue = fixed_;
    Conversion& conversion = epilogue.conversion;
    conversion.a_zero = a.zero;
    conversion.scale *= a.scale;
    if (const float* scale = frame[b_scale_]) {
      if (scale_varies_) conversion.scales = scale + at[2];
      if (!scale_varies_) conversion.scale *= scale[at[2]];
    }
    if (const std::int32_t* zero = frame[b_zero_]) {
      if (zero_varies_) conversion.b_zeros = zero + at[3];
      if (!zero_varies_) conversion.b_zero = zero[at[3]];
    }
    if (const void* bias = frame[bias_]) {
      if (bias_is_real_) conversion.float_bias = static_cast<const float*>(bias) + at[4];
      if (!bias_is_real_) epilogue.bias = static_cast<const std::int32_t*>(bias) + at[4];
    }
    if (!is_byte(conversion.output)) return epilogue;

    const Coding y = y_(frame);
    conversion.c_zero = y.zero;
    std::tie(conversion.low, conversion.high) = byte_bounds(fixed_.activation, y);
    if (fixed_.activation.kind == ActivationKind::clamp) epilogue.activation = {};
    if (bias_is_real_ || fixed_.activation.kind > ActivationKind::clamp) {
      conversion.c_multiplier = 1 / y.scale;
    } else {
      conversion.scale /= y.scale;
    }
    return epilogue;
  }

  static bool is_unknown(const Operand& x) { return x && (!x.is_constant() || x.elements() == 0); }

  static bool varies(const Operand& x) noexcept {
    return x && x.rank() > 0 && x.shape().back() > 1;
  }

  CodingRef a_;
  CodingRef y_;
  Ref<const float> b_scale_;
  Ref<const std::int32_t> b_zero_;
  Ref<const void> bias_;
  SumEpilogue fixed_;  ///< What is known before a request runs.
  bool scale_varies_;
  bool zero_varies_;
  bool bias_is_real_;
  /// That for offsets of 0, if all operands are constants. A tiny step would notice finding it
  /// anew.
  std::optional<SumEpilogue> constant_;
};

/// The Output that product/steps.hpp asks for.
class QuantizedOutput {
 public:
  /// `recipe` is arranged, and its operands broadcast to `c`, whose rows are contiguous.
  QuantizedOutput(Planner& planner, const SumRecipe& recipe, const Operand& c)
      : batches(c.shape(), recipe.any_parameter(changes_by_row)),
        costs{.flops_per_output = flops_per_sum + activation_flops(recipe.activation) +
                                  TailRecipe{.table = recipe.table}.flops(),
              .scalars_per_row = scalars_per_row},
        holds_sums(c.type() == DataType::s32),
        nest_(
            batches.nest<6>({c.strides(), batches.strides_of(recipe.a.scale),
                             batches.strides_of(recipe.a.zero), batches.strides_of(recipe.b.scale),
                             batches.strides_of(recipe.b.zero), batches.strides_of(recipe.bias)})),
        c_strides_(strides_of_matrix(c)),
        c_(planner.write<void>(c)),
        sums_(planner, recipe),
        tail_(planner, {.table = recipe.table}) {}

  ProductOutput operator()(const Frame& frame, Index matrix) const noexcept {
    const auto at = nest_.offsets(matrix);
    const SumEpilogue epilogue = sums_(frame, {at[1], at[2], at[3], at[4], at[5]});
    return {.c = placed(c_strides_, frame[c_], at[0]),
            .bias = epilogue.bias,
            .activation = epilogue.activation,
            .conversion = epilogue.conversion,
            .tail = tail_(frame)};
  }

  ProductBatches batches;
  BlockCosts costs;
  bool holds_sums;

 private:
  static constexpr Index flops_per_sum = 24;    ///< To turn it into a result.
  static constexpr Index scalars_per_row = 12;  ///< For the sum of its bytes, and its pointers.

  /// A microkernel has one set of parameters for all its rows. If they differ from row to row, each
  /// row has to be a product of its own.
  static bool changes_by_row(const Operand& x) {
    return x && x.rank() >= 2 && x.shape()[x.rank() - 2] > 1 && x.strides()[x.rank() - 2] != 0;
  }

  LoopNest<6> nest_;
  Strided c_strides_;
  Ref<void> c_;
  SumRefs sums_;
  TailRefs tail_;
};

}  // namespace weft::detail
