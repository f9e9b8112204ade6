// Operators from bytes to bytes without a window: arithmetic, functions by table, concatenation.
#pragma once

#include "weft/lowering/activation.hpp"
#include "weft/lowering/joint.hpp"
#include "weft/lowering/movement/assemble.hpp"
#include "weft/lowering/quantized/element_steps.hpp"

namespace weft::detail {

/// Inputs: x, its scale and zero point, and those of the output.
struct Requantize {
  static Lowered plan(Planner& planner, const Operands& in) {
    const Quantized x = quantized_input(in, 0, "x");
    const Quantized y =
        quantized_output(planner, DataType::u8, x.values.shape(), x.values.order(), in[3], in[4]);
    if (have_same_coding(x, y)) return x.values;
    recode(planner, x, y);
    return y.values;
  }
};

/// Inputs: x, and what each of its 256 bit patterns becomes.
struct LookUp {
  static Lowered plan(Planner& planner, const Operands& in) {
    require(is_byte(in[0].type()), "x must be int8 or uint8, not ", in[0].type());
    require(is_byte(in[1].type()) && in[1].shape() == Shape{256},
            "the table must be 256 bytes, not ", in[1]);
    return look_up(planner, in[0], in[1]);
  }
};

/// QLinearSigmoid and QLinearLeakyRelu. With constant scales, the table is made while planning.
class QLinearActivation {
 public:
  QLinearActivation(Setup& setup, const Activation& activation)
      : activation_{activation.kind, setup.attributes().get<float>("alpha", activation.alpha)} {}

  Lowered plan(Planner& planner, const Operands& in) const {
    const Quantized x = quantized_input(in, 0, "X");
    const Quantized table = quantized_output(planner, x.values.type(), {256}, {0}, in[3], in[4]);
    const Operand reals = planner.allocate(DataType::f32, {256});
    recode(planner, {Operand(all_bytes(x.values.type())), x.scale, x.zero}, {reals});
    recode(planner, {activate_reals(planner, reals, activation_)}, table);
    return look_up(planner, x.values, table.values);
  }

 private:
  Activation activation_;
};

/// QLinearAdd, QLinearMul and their relative for Sub. A pass may add a clamp.
class QLinearBinary {
 public:
  QLinearBinary(Setup& setup, const char* name, ElementKernels::Kernel ElementKernels::* kernel)
      : clamp_(get_activation(setup.attributes())),
        name_(name),
        kernel_(best_element_kernels().*kernel) {
    require(clamp_.kind <= ActivationKind::clamp, "the only activation that it applies is a clamp");
  }

  Lowered plan(Planner& planner, const Operands& in) const {
    Quantized a = quantized_input(in, 0, "A");
    Quantized b = quantized_input(in, 3, "B");
    const Shape shape = broadcast_shape(a.values.shape(), b.values.shape());
    const Operand& larger = a.values.elements() >= b.values.elements() ? a.values : b.values;
    const Quantized c = quantized_output(planner, a.values.type(), shape,
                                         larger.broadcast_to(shape).order(), in[6], in[7]);
    for (Operand* x : {&a.values, &b.values}) {
      *x = x->broadcast_to(shape);
      const bool repeats =
          LoopNest<2>(shape, {c.values.strides(), x->strides()}).loop(0).strides[1] == 0;
      if (!repeats) *x = in_runs_of(planner, *x, c.values);
    }
    add_element_step(planner, name_, kernel_, a, b, c, clamp_);
    return c.values;
  }

 private:
  Activation clamp_;
  const char* name_;
  ElementKernels::Kernel kernel_;
};

/// The element kernels write contiguous runs, so a part of the output that has none gets a copy.
inline void recode_part(Planner& planner, const Quantized& from, const Quantized& to) {
  if (have_same_coding(from, to)) return copy(planner, from.values, to.values);
  if (LoopNest<1>(to.values.shape(), {to.values.strides()}).loop(0).strides[0] <= 1)
    return recode(planner, from, to);
  const Operand gapless =
      planner.allocate(to.values.type(), to.values.shape(), from.values.order());
  recode(planner, from, {gapless, to.scale, to.zero});
  copy(planner, gapless, to.values);
}

class QLinearConcat {
 public:
  explicit QLinearConcat(Setup& setup) : axis_(setup.attributes().get<Index>("axis")) {}

  Lowered plan(Planner& planner, const Operands& in) const {
    require(in.size() % 3 == 2,
            "it needs the output's scale and zero point, and then three inputs for each tensor, "
            "but has ",
            in.size(), " inputs");
    const Index axis = resolve_axis(axis_, in[2].rank());
    Shape shape = in[2].shape();
    Index total = 0;
    const Operand* largest = &in[2];
    for (Index i = 2; i < in.size(); i += 3) {
      const Shape sizes = quantized_input(in, i, "each tensor").values.shape();
      if (sizes.rank() == shape.rank()) shape[axis] = sizes[axis];
      require(sizes == shape, "cannot join ", in[2].shape(), " and ", sizes, " along axis ", axis);
      total = checked_sum(total, sizes[axis]);
      if (in[i].elements() > largest->elements()) largest = &in[i];
    }
    shape[axis] = total;
    const Quantized y =
        quantized_output(planner, in[2].type(), shape, order_to_grow(*largest), in[0], in[1]);
    for (Index i = 2, first = 0; i < in.size(); first += in[i].shape()[axis], i += 3) {
      recode_part(planner, {in[i], in[i + 1], in[i + 2]},
                  {y.values.sliced(axis, first, in[i].shape()[axis]), y.scale, y.zero});
    }
    return y.values;
  }

 private:
  Index axis_;
};

/// What Join (lowering/joint.hpp) is to Concat, this is to QLinearConcat. The joint tensor and each
/// part have a scale and a zero point.
struct QuantizedJoin : Join {
  using Join::Join;

  Lowered plan(Planner& planner, const Operands& in) const {
    const Quantized y = quantized_input(in, 0, "the output");
    const Operand joint = writable_joint(planner, y.values);
    for (Index i = 0; const Index first : starts) {
      const Quantized part = quantized_input(in, i += 3, "each tensor");
      recode_part(planner, part,
                  {place_in_joint(joint, first, part.values.shape()), y.scale, y.zero});
    }
    return joint;
  }
};

}  // namespace weft::detail
