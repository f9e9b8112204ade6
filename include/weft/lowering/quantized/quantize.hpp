// The operators QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear.
//
// The usual case, bytes with one scale, is a call of `recode`. Everything else (a scale for each
// channel or block, and wider integers) is reshaped until the scale broadcasts, and takes one
// general step.
#pragma once

#include "weft/lowering/quantized/element_steps.hpp"

namespace weft::detail {

/// Calls `use(T{})` with the C++ type of quantized values.
template <class Use>
void visit_quantized_type(DataType type, const Use& use) {
  switch (type) {
    case DataType::s8: return use(std::int8_t{});
    case DataType::u8: return use(std::uint8_t{});
    case DataType::s16: return use(std::int16_t{});
    case DataType::u16: return use(std::uint16_t{});
    case DataType::s32: return use(std::int32_t{});
    default: fail_invalid("quantized values are 8-bit or 16-bit integers or int32, not ", type);
  }
}

/// The type in which QuantizeLinear divides. The values are ONNX's numbers.
enum class Precision : std::uint8_t { f32 = 1, f16 = 10, f64 = 11, bf16 = 16 };

/// `x / scale`, with both and the result rounded to that type.
inline float quotient_in(Precision precision, float x, float scale) noexcept {
  const auto in = [&]<class Narrow>(Narrow /*type*/) {
    const auto rounded = [](float value) { return static_cast<float>(Narrow(value)); };
    return rounded(rounded(x) / rounded(scale));
  };
  if (precision == Precision::f32) return x / scale;
  if (precision == Precision::f64) return static_cast<float>(std::rint(double{x} / double{scale}));
  return precision == Precision::f16 ? in(Float16{}) : in(BFloat16{});
}

/// Converts between the floats in `real` and the integers in `codes`, which have the same shape.
/// The scale has been broadcast to that shape, and the zero point is read with the scale's strides.
template <class T>
void add_varying_conversion(Planner& planner, const Operand& real, const Quantized& codes,
                            bool quantizes, Precision precision = Precision::f32) {
  const Operand& target = quantizes ? codes.values : real;
  const LoopNest<3> nest(real.shape(),
                         {real.strides(), codes.values.strides(), codes.scale.strides()},
                         target.order());
  const auto scales = planner.read<float>(codes.scale);
  const auto zeros = planner.read<T>(codes.zero);
  const auto from = planner.read<void>(quantizes ? real : codes.values);
  const auto to = planner.write<void>(target);
  const auto step = nest.loop(0).strides;
  // The vector kernels can take a row of contiguous bytes that all have the same scale.
  const bool is_plain = precision == Precision::f32;
  const bool has_runs = is_plain && sizeof(T) == 1 && step[0] == 1 && step[1] == 1 && step[2] == 0;
  const auto kernel =
      quantizes ? best_element_kernels().quantize : best_element_kernels().dequantize;
  const Work work{.items = nest.elements(),
                  .scalars = (has_runs   ? 0
                              : is_plain ? 4
                                         : 40) +
                             loop_scalars(nest, 100, 0),
                  .bytes = 8};
  const char* const name = quantizes ? "quantize by parts" : "dequantize by parts";
  planner.add_step(name, work, [=](const Tile& tile) {
    for (Index next = tile.begin; next < tile.end;) {
      const Index count = std::min(nest.loop(0).size - next % nest.loop(0).size, tile.end - next);
      const auto [real_at, code_at, part] = nest.offsets(next);
      next += count;
      const float* const scale = tile[scales] + part;
      const T* const zero = tile[zeros] + part;
      const Coding coding{*scale, *zero, std::is_signed_v<T>};
      if (quantizes) {
        const float* const x = static_cast<const float*>(tile[from]) + real_at;
        T* const y = static_cast<T*>(tile[to]) + code_at;
        if (has_runs) kernel({.columns = count, .a = {x}, .out = y, .coding = coding});
        for (Index i = 0; i < count && !has_runs && sizeof(T) <= 2; ++i) {
          y[i * step[1]] = static_cast<T>(saturate(
              quotient_in(precision, x[i * step[0]], scale[i * step[2]]), zero[i * step[2]],
              std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
        }
      } else {
        const T* const x = static_cast<const T*>(tile[from]) + code_at;
        float* const y = static_cast<float*>(tile[to]) + real_at;
        if (has_runs) kernel({.columns = count, .a = {.data = x, .coding = coding}, .out = y});
        for (Index i = 0; i < count && !has_runs; ++i) {
          y[i * step[0]] =
              static_cast<float>(Index{x[i * step[1]]} - zero[i * step[2]]) * scale[i * step[2]];
        }
      }
    }
  });
}

/// Which scale and zero point belong to an element: one for all, one for each position along an
/// axis, or one for each block along it.
class Granularity {
 public:
  explicit Granularity(const Attributes& attributes)
      : axis_(attributes.get<Index>("axis", 1)), block_(attributes.get<Index>("block_size", 0)) {
    require(block_ >= 0, "block_size is ", block_, ", but cannot be negative");
  }

  /// Fills `codes.values` from `real` if it `quantizes`, and otherwise `real` from them.
  void convert(Planner& planner, const Operand& real, Quantized codes, bool quantizes,
               Precision precision = Precision::f32) const {
    codes.check_types(quantizes ? "y" : "x");
    const Shape sizes = codes.scale.shape();
    const bool is_single = sizes.elements() == 1;
    if (codes.zero && codes.zero.shape() != sizes && !(is_single && codes.zero.elements() == 1)) {
      fail_invalid("the scale is ", sizes, ", but the zero point is ", codes.zero.shape());
    }
    if (is_single && is_byte(codes.values.type()) && precision == Precision::f32) {
      return quantizes ? recode(planner, {real}, codes) : recode(planner, codes, {real});
    }
    codes.scale = dense(planner, codes.scale);
    codes.zero =
        codes.zero ? dense(planner, codes.zero) : zero_filled(planner, codes.values.type(), sizes);
    const auto add = [&](const Operand& part, const Operand& values, const Operand& scale,
                         const Operand& zero) {
      visit_quantized_type(values.type(), [&]<class T>(T) {
        add_varying_conversion<T>(planner, part, {values, scale.broadcast_to(part.shape()), zero},
                                  quantizes, precision);
      });
    };
    if (is_single) return add(real, codes.values, codes.scale.restrided({}, {}), codes.zero);

    const Index axis = resolve_axis(axis_, real.rank());
    const Index size = real.shape()[axis];
    if (block_ == 0) {
      require(sizes == Shape{size}, "the scale is ", sizes, ", but axis ", axis, " of ",
              real.shape(), " needs [", size, "] or a scalar");
      Shape along = Shape::filled(real.rank(), 1);
      along[axis] = size;
      return add(real, codes.values, reshape(planner, codes.scale, along), codes.zero);
    }
    const Index whole = size / block_;
    const Index rest = size % block_;
    Shape expected = real.shape();
    expected[axis] = whole + (rest > 0 ? 1 : 0);
    require(sizes == expected, "the scale is ", sizes, ", but blocks of ", block_, " along axis ",
            axis, " of ", real.shape(), " need ", expected);
    // The axis is split into [blocks, length]. A last block that is shorter gets a step of its own.
    const auto add_blocks = [&](Index first, Index count, Index length) {
      if (count == 0 || length == 0) return;
      Shape split = real.shape();
      split[axis] = length;
      split.insert(axis, count);
      const auto blocks = [&](const Operand& x) {
        return reshape(planner, x.sliced(axis, first * block_, count * length), split);
      };
      add(blocks(real), blocks(codes.values),
          codes.scale.sliced(axis, first, count).unsqueezed(axis + 1),
          codes.zero.sliced(axis, first, count));
    };
    add_blocks(0, whole, block_);
    add_blocks(whole, 1, rest);
  }

 private:
  Index axis_;
  Index block_;
};

inline std::optional<DataType> output_dtype(const Attributes& attributes) {
  const Index number = attributes.get<Index>("output_dtype", 0);
  return number == 0 ? std::nullopt : std::optional(from_onnx_type_number(number));
}

/// float16 and int32 become float32. Throws for other types.
inline Operand as_real(Planner& planner, const Operand& x, const char* name) {
  if (x.type() == DataType::f32) return x;
  require(x.type() == DataType::f16 || x.type() == DataType::s32, name,
          " must be float32, float16 or int32, not ", x.type());
  Operand real = planner.allocate(DataType::f32, x.shape(), x.order());
  if (x.type() == DataType::f16) {
    copy(planner, x, real);
  } else {
    const Operand one = Operand(Tensor::scalar(1.0F)).broadcast_to(x.shape());
    add_varying_conversion<std::int32_t>(planner, real,
                                         {x, one, Operand(Tensor(DataType::s32, {}))}, false);
  }
  return real;
}

class QuantizeLinear {
 public:
  explicit QuantizeLinear(Setup& setup)
      : granularity_(setup.attributes()),
        type_(output_dtype(setup.attributes())),
        precision_(setup.attributes().get<Index>("precision", 0)) {
    const auto is = [&](Precision type) { return precision_ == static_cast<Index>(type); };
    require(precision_ == 0 || is(Precision::f32) || is(Precision::f16) || is(Precision::f64) ||
                is(Precision::bf16),
            "precision is ", precision_, ", which is no floating-point type to divide in");
  }

  Lowered plan(Planner& planner, const Operands& in) const {
    const DataType type = type_.value_or(in[2] ? in[2].type() : DataType::u8);
    require(!is_floating(type) && type != DataType::boolean && size_of(type) <= 2,
            "y must be an 8-bit or 16-bit integer, not ", type);
    const Operand y = planner.allocate(type, in[0].shape(), in[0].order());
    const Precision of_scale = in[1].stands_for_f16() ? Precision::f16 : Precision::f32;
    granularity_.convert(planner, as_real(planner, in[0], "x"),
                         {y, as_real(planner, in[1], "the scale"), in[2]}, true,
                         precision_ != 0 ? static_cast<Precision>(precision_) : of_scale);
    return y;
  }

 private:
  Granularity granularity_;
  std::optional<DataType> type_;
  Index precision_;  ///< 0 for that of the scale.
};

class DequantizeLinear {
 public:
  explicit DequantizeLinear(Setup& setup)
      : granularity_(setup.attributes()), type_(output_dtype(setup.attributes())) {
    require(!type_ || type_ == DataType::f32 || type_ == DataType::f16,
            "output_dtype must be float32 or float16");
  }

  Lowered plan(Planner& planner, const Operands& in) const {
    const Operand y = planner.allocate(DataType::f32, in[0].shape(), in[0].order());
    granularity_.convert(planner, y, {in[0], as_real(planner, in[1], "the scale"), in[2]}, false);
    return y.standing_for_f16(type_ ? type_ == DataType::f16
                                    : in[1].type() == DataType::f16 || in[1].stands_for_f16());
  }

 private:
  Granularity granularity_;
  std::optional<DataType> type_;
};

struct DynamicQuantizeLinear {
  static Lowered plan(Planner& planner, const Operands& in) {
    const auto [values, scale, zero] = quantize_dynamically(planner, in[0]);
    return {values, scale, zero};
  }
};

}  // namespace weft::detail
