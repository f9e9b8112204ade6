// An 8-bit convolution's weights in the form that its kernel wants, and the choice of that kernel.
#pragma once

#include "weft/lowering/quantized/depthwise.hpp"
#include "weft/lowering/quantized/winograd.hpp"

namespace weft::detail {

class ByteConvolver {
 public:
  /// `weights` is [groups, outputs of a group, inputs of a group, depth, height, width], and `zero`
  /// is absent, a scalar or [outputs]. `kernel` has the strides and dilations to come.
  ByteConvolver(Planner& planner, const Operand& weights, const Operand& zero, const Window& kernel,
                bool allows_winograd)
      : type_(weights.type()), groups_(weights.shape()[0]), outputs_(groups_ * weights.shape()[1]) {
    const Index inputs = weights.shape()[2];
    const Index taps = weights.shape().slice(3, 6).elements();
    is_depthwise_ = inputs == 1 && groups_ > 1;
    if (is_depthwise_) {
      weights_ = widen_bytes(planner,
                             reshape(planner, weights, {outputs_, taps}).transposed({1, 0}), zero);
      return;
    }
    packed_ = pack_convolution_weights(planner, byte_kernel(DataType::u8, type_), weights);
    if (allows_winograd && !zero && suits_winograd(weights, kernel)) {
      transformed_ =
          pack_byte_winograd(planner, reshape(planner, weights, {outputs_, inputs, taps}));
    }
  }

  [[nodiscard]] DataType type() const noexcept { return type_; }

  /// `input` is a volume in any layout, and `recipe` is arranged. The result is channels-last.
  Operand convolve(Planner& planner, Window window, Operand input, const SumRecipe& recipe) const {
    const Shape shape = window.output_shape(input.shape()[0], outputs_);
    if (shape.elements() == 0) return planner.allocate(recipe.output, shape);
    // Winograd multiplies whole groups of whole patches, and must save at least half.
    const Index patches = shape[0] * ceil_div(shape[3], 4) * ceil_div(shape[4], 4);
    const bool transforms =
        transformed_ && window[0].input == 1 && shape[2] == 1 && window[0].pad == 0 &&
        2 * 36 * round_up(patches, byte_winograd_group) <= 9 * shape[0] * window.pixels();
    if (recipe.activation.kind > ActivationKind::clamp && (is_depthwise_ || transforms)) {
      return convolve_then_activate(planner, window, input, recipe);
    }
    const Operand padding =
        recipe.a_zero ? recipe.a_zero.restrided({}, {}) : Operand(Tensor(input.type(), {}));
    input = transforms ? with_unit_stride(planner, input, 1)
                       : arranged_for_convolution(planner, window, input, groups_,
                                                  is_depthwise_ ? outputs_ / groups_ : 1, padding);
    Operand output = planner.allocate(recipe.output, shape, channels_last());
    if (is_depthwise_) {
      add_byte_depthwise(planner, window, input, weights_, recipe, output);
    } else if (transforms) {
      add_byte_winograd(planner, window, input, transformed_, recipe, output);
    } else {
      add_convolution(planner, {"pointwise int8", "indirect int8"},
                      byte_kernel(input.type(), type_), window, input, *packed_,
                      QuantizedOutput(planner, recipe, as_pixel_matrix(output)));
    }
    return output;
  }

 private:
  /// Winograd's method multiplies 16-bit numbers, so it loses on a CPU with dot products of bytes.
  /// Its weights take eight times the memory, and must be few enough to stay in a cache. Its sums
  /// must also stay exact, whatever the input.
  [[nodiscard]] bool suits_winograd(const Operand& weights, const Window& kernel) const {
    const auto is_plain = [](const WindowAxis& axis) {
      return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1;
    };
    const Isa isa = byte_kernel(DataType::u8, type_).isa;
    const Index panel = best_byte_winograd().panel;
    const Index inputs = weights.shape()[2];
    if ((isa != Isa::portable && isa != Isa::avx2 && isa != Isa::avx512 && isa != Isa::neon) ||
        kernel[0].kernel != 1 || !is_plain(kernel[1]) || !is_plain(kernel[2]) || groups_ != 1 ||
        type_ != DataType::s8 || !weights.is_constant() || inputs < panel || inputs % 2 != 0 ||
        outputs_ < panel / 2 || inputs * round_up(outputs_, panel) > 128 * 128) {
      return false;
    }
    const Tensor values = weights.value();
    const auto* next = static_cast<const std::int8_t*>(values.data());
    for (Index output = 0; output < outputs_; ++output) {
      Index largest_sum = 0;
      for (Index i = 0; i < 9 * inputs; ++i) largest_sum += 255 * std::abs(*next++);
      if (largest_sum >= byte_winograd_limit) return false;
    }
    return true;
  }

  // NOLINTNEXTLINE(misc-no-recursion): the second call has no activation.
  Operand convolve_then_activate(Planner& planner, const Window& window, const Operand& input,
                                 const SumRecipe& recipe) const {
    SumRecipe plain = recipe;
    plain.output = DataType::f32;
    plain.activation = {};
    Operand reals =
        activate_reals(planner, convolve(planner, window, input, plain), recipe.activation);
    if (!is_byte(recipe.output)) return reals;
    Operand bytes = planner.allocate(recipe.output, reals.shape(), channels_last());
    recode(planner, {reals}, {bytes, recipe.y_scale, recipe.y_zero});
    return bytes;
  }

  DataType type_;
  Index groups_;
  Index outputs_;
  bool is_depthwise_;
  Operand weights_;                    ///< For a depthwise convolution.
  std::optional<RightMatrix> packed_;  ///< For any other.
  Operand transformed_;                ///< For Winograd, or absent.
};

}  // namespace weft::detail
