// Concatenation in place. Convolutions write their results straight into their channels of one
// *joint* tensor, and the concatenation copies only the parts that other operators have made.
//
// The pass in passes/link_convolutions.hpp arranges this. The first of the convolutions allocates
// the joint tensor. Each hands it on as a second output, to the next and in the end to a
// "weft.Join" node, which takes the place of the Concat. So nothing else sees it half filled.
#pragma once

#include "weft/lowering/window.hpp"
#include "weft/plan/operator.hpp"

namespace weft::detail {

inline Operand allocate_joint(Planner& planner, DataType type, const Shape& shape) {
  Operand joint = planner.allocate(type, shape, order_with_last(shape.rank(), 1));
  storage_of(joint).is_joint = true;
  return joint;
}

/// `joint` as memory that a node may write to. It is a copy if the tensor was folded into a
/// constant, or if it is no joint tensor at all.
inline Operand writable_joint(Planner& planner, const Operand& joint) {
  require(joint.rank() >= 3, "a joint tensor is an image, not ", joint);
  if (storage_of(joint).is_joint && !joint.is_constant() &&
      joint.is_dense(order_with_last(joint.rank(), 1))) {
    return joint;
  }
  Operand own = allocate_joint(planner, joint.type(), joint.shape());
  copy(planner, joint, own);
  return own;
}

/// The channels of `joint` from `first` on, for a part of that shape. Throws if it does not fit.
inline Operand place_in_joint(const Operand& joint, Index first, const Shape& part) {
  Shape expected = joint.shape();
  if (part.rank() > 1) expected[1] = part[1];
  require(part == expected && first >= 0 && first <= joint.shape()[1] - part[1], "a part of shape ",
          part, " does not fit the concatenation ", joint.shape());
  return joint.sliced(1, first, part[1]);
}

/// Its inputs are the joint tensor and the parts to copy, whose first channels are in "starts".
struct Join {
  explicit Join(Setup& setup) : starts(setup.attributes().get<Ints>("starts")) {}

  Lowered plan(Planner& planner, const Operands& in) const {
    const Operand joint = writable_joint(planner, in[0]);
    CopyStep step(planner);
    for (Index i = 1; const Index first : starts) {
      const Operand& part = in[i++];
      require(part && part.type() == joint.type(), "all parts must be ", joint.type());
      step.add(part, place_in_joint(joint, first, part.shape()));
    }
    step.finish("concat");
    return joint;
  }

  Ints starts;
};

}  // namespace weft::detail
