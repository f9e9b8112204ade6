// An integer operand with its scale and its zero point. kernels/quantized/coding.hpp explains the
// terms.
//
// In ONNX the scale and the zero point are inputs like any other, and may be known only when a
// request runs. So operators carry them as operands (`Quantized`), and a step reads them in each
// tile (`CodingRef`).
#pragma once

#include <cmath>

#include "weft/kernels/quantized/coding.hpp"
#include "weft/plan/operator.hpp"

namespace weft::detail {

constexpr bool is_byte(DataType type) noexcept {
  return type == DataType::u8 || type == DataType::s8;
}

/// Without a scale it is 1, and without a zero point 0.
struct Quantized {
  Operand values;
  Operand scale{};
  Operand zero{};

  /// Throws unless the types fit together. `name` is that of the values in the operator's manual.
  void check_types(const char* name) const {
    require(!scale || scale.type() == DataType::f32, "the scale of ", name,
            " must be float32 or float16, not ", scale ? scale.type() : DataType::f32);
    require(!zero || zero.type() == values.type(), "the zero point of ", name, " is ",
            zero ? zero.type() : values.type(), ", but ", name, " is ", values.type());
  }

  void check_bytes(const char* name) const {
    require(is_byte(values.type()), name, " must be int8 or uint8, not ", values.type());
    check_types(name);
  }

  /// Also throws unless there is one scale and one zero point.
  void check_per_tensor(const char* name) const {
    check_bytes(name);
    for (const Operand& parameter : {scale, zero}) {
      if (!parameter || parameter.elements() == 1) continue;
      fail_invalid(name, " needs one scale and one zero point, but is given ", parameter);
    }
  }
};

/// The values, the scale and the zero point, from input `first` on.
inline Quantized quantized_input(const Operands& in, Index first, const char* name) {
  require(in[first] && in[first + 1], name, " and its scale cannot be left out");
  Quantized input{in[first], in[first + 1], in[first + 2]};
  input.check_per_tensor(name);
  return input;
}

/// Allocates a result of the zero point's type, or else of `type`.
inline Quantized quantized_output(Planner& planner, DataType type, const Shape& shape,
                                  const Shape& order, const Operand& scale, const Operand& zero) {
  require(static_cast<bool>(scale), "the scale of the output cannot be left out");
  Quantized output{planner.allocate(zero ? zero.type() : type, shape, order), scale, zero};
  output.check_per_tensor("the output");
  return output;
}

/// How the next step finds the Coding of 8-bit values.
class CodingRef {
 public:
  CodingRef(Planner& planner, DataType type, const Operand& scale, const Operand& zero)
      : scale_(planner.read<float>(scale)),
        zero_(planner.read<void>(zero)),
        is_signed_(type == DataType::s8) {}
  CodingRef(Planner& planner, const Quantized& x)
      : CodingRef(planner, x.values.type(), x.scale, x.zero) {}

  /// `scale_at` and `zero_at` choose among several. It is always inlined because tiny tiles call it
  /// several times, and g++ stops inlining by itself in a file as large as the operator library.
  [[gnu::always_inline]] Coding operator()(const Frame& frame, Index scale_at = 0,
                                           Index zero_at = 0) const noexcept {
    Coding coding{.is_signed = is_signed_};
    if (const float* scale = frame[scale_]) coding.scale = scale[scale_at];
    if (const auto* zero = static_cast<const std::uint8_t*>(frame[zero_])) {
      coding.zero = (zero[zero_at] ^ coding.flip()) - coding.flip();
    }
    return coding;
  }

 private:
  Ref<const float> scale_;
  Ref<const void> zero_;
  bool is_signed_;
};

/// Rounds `distance` to the nearest integer with ties to even, adds `zero`, and limits the result
/// to the range from `low` to `high`. NaN gives `zero`.
inline std::int32_t saturate(float distance, std::int32_t zero, std::int32_t low,
                             std::int32_t high) noexcept {
  if (std::isnan(distance)) return zero;
  return static_cast<std::int32_t>(std::rint(std::clamp(distance, static_cast<float>(low - zero),
                                                        static_cast<float>(high - zero)))) +
         zero;
}

/// Translates a clamp of real numbers into bounds on their bytes, which a kernel applies for free
/// when it saturates. Any other activation gives the whole range of the type.
inline std::pair<std::int32_t, std::int32_t> byte_bounds(const Activation& clamp,
                                                         const Coding& coding) noexcept {
  const std::int32_t low = -coding.flip();
  const std::int32_t high = 255 + low;
  if (clamp.kind != ActivationKind::clamp) return {low, high};
  const std::int32_t first =
      saturate(std::min(clamp.alpha, clamp.beta) / coding.scale, coding.zero, low, high);
  const std::int32_t second = saturate(clamp.beta / coding.scale, coding.zero, low, high);
  return {std::min(first, second), std::max(first, second)};
}

/// The 256 values of an 8-bit type, in the order of their bit patterns.
inline Tensor all_bytes(DataType type) {
  Tensor codes = Tensor::uninitialized(type, {256});
  for (unsigned code = 0; std::byte & value : codes.bytes()) value = static_cast<std::byte>(code++);
  return codes;
}

}  // namespace weft::detail
