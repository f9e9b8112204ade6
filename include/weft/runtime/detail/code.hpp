// A graph as loading leaves it and planning reads it: instructions in the order in which they run,
// with numbers in place of names.
//
// The rule by which an instruction meets float16 is here too, since both planning and constant
// folding apply it.
#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "weft/plan/registry.hpp"

namespace weft::detail {

/// A node with its operator made and its values numbered. An absent value is `no_value`.
struct Instruction {
  static constexpr std::size_t no_value = SIZE_MAX;

  std::string label;
  std::unique_ptr<const AnyOperator> op;
  std::vector<Index> value_inputs;
  HalfRule half = HalfRule::widen;
  Index packed_bytes = 0;
  std::vector<std::size_t> inputs{};
  std::vector<std::size_t> outputs{};
  std::vector<std::size_t> last_uses{};  ///< The values that nothing needs after it.
};

/// The instructions of one graph. Its inputs are the first values, and the inputs of a subgraph end
/// with its captures.
struct Code {
  std::vector<Operand> values;  ///< The constants; all others are absent.
  std::vector<Instruction> instructions;
  std::vector<std::size_t> results;
  bool is_subgraph = false;
};

/// Widens float16 inputs as `rule` says. Returns whether the outputs then stand for float16.
inline bool widen_halves(Planner& planner, std::vector<Operand>& inputs, HalfRule rule) {
  if (rule == HalfRule::convert) return false;
  bool means_f16 = std::any_of(inputs.begin(), inputs.end(),
                               [](const Operand& input) { return input.stands_for_f16(); });
  if (rule == HalfRule::move && !means_f16) return false;
  for (Operand& input : inputs) {
    if (!input || input.type() != DataType::f16) continue;
    input = converted(planner, input, DataType::f32, input.order()).standing_for_f16(true);
    means_f16 = true;
  }
  return means_f16;
}

}  // namespace weft::detail
