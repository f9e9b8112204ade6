// The operators on sequences of tensors.
#pragma once

#include "weft/lowering/sequence.hpp"
#include "weft/plan/registry.hpp"

namespace weft {

/// Adds SplitToSequence, SequenceConstruct, SequenceAt and ConcatFromSequence.
inline void add_sequence_operators(OperatorRegistry& registry) {
  using namespace detail;
  constexpr HalfRule move = HalfRule::move;
  const char* const note =
      "A sequence cannot be an input or output of a model, or pass into a Loop or Scan.";
  registry.add<FunctionOp>("SplitToSequence",
                           {.inputs = {1, 2},
                            .value_inputs = {1},
                            .half = move,
                            .note = note,
                            .attributes = "axis keepdims"},
                           split_to_sequence_op);
  registry.add<FunctionOp>(
      "SequenceConstruct",
      {.inputs = {1, Arity::any}, .half = move, .note = note, .attributes = ""},
      sequence_construct_op);
  registry.add<FunctionOp>("SequenceAt",
                           {.inputs = {2}, .value_inputs = {1}, .half = move, .attributes = ""},
                           sequence_at_op);
  registry.add<FunctionOp>("ConcatFromSequence", {.half = move, .attributes = "axis new_axis"},
                           concat_from_sequence_op);
  let_take_sequences(registry, "SequenceAt");
  let_take_sequences(registry, "ConcatFromSequence");
}

}  // namespace weft
