// ONNX's sequences of tensors, as far as their lengths are known while planning.
//
// A sequence is an ordinary operand that holds all its tensors, together with a SequenceLayout that
// says where each one lies. So lifetimes, pauses and branches need no code for sequences. The
// runtime only sees to it that no operator but those of lowering/sequence.hpp, and a few that pass
// their inputs on, mistakes one for a tensor.
#pragma once

#include <memory>
#include <utility>

#include "weft/plan/operand.hpp"

namespace weft::detail {

/// Null if the operand is a tensor.
inline const SequenceLayout* sequence_layout(const Operand& operand) noexcept {
  return state_of(operand).get();
}

inline Operand as_sequence(Operand contents, std::shared_ptr<const SequenceLayout> layout) {
  state_of(contents) = std::move(layout);
  return contents;
}

/// Returns `contents`, as a sequence if `original` is one. Both have the same shape.
inline Operand like_sequence(const Operand& original, Operand contents) {
  return as_sequence(std::move(contents), state_of(original));
}

}  // namespace weft::detail
