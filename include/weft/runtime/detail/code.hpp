// A graph as loading leaves it and planning reads it: instructions in the order in which they run,
// with numbers in place of names.
//
// The rules by which an instruction meets float16 are here too, since both planning and constant
// folding apply them.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "weft/plan/detail/sequence.hpp"
#include "weft/plan/registry.hpp"

namespace weft::detail {

/// A node with its operator made and its values numbered. An absent value is `no_value`.
struct Instruction {
  static constexpr std::size_t no_value = SIZE_MAX;

  std::string label;
  std::vector<Index> value_inputs;
  HalfRule half = HalfRule::widen;
  std::vector<Index> typed_like{};
  bool takes_sequences = false;
  std::unique_ptr<const NodeSeed> seed{};  ///< Set if its steps must run anew for each request.
  std::unique_ptr<const AnyOperator> op{};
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
};

inline std::uint64_t mixed_with_text(std::uint64_t seed, std::string_view text) noexcept {
  for (const char c : text) seed = random_bits(seed, static_cast<unsigned char>(c));
  return seed;
}

/// A number that tells the node from all others in its model, and does not depend on the passes.
inline std::uint64_t place_of(const Node& node, std::uint64_t scope) noexcept {
  for (const std::string& name : node.outputs) scope = mixed_with_text(scope, name);
  return scope;
}

/// All of the instruction that follows from the node and its operator's traits.
inline Instruction instruction_for(const Node& node, const OperatorEntry& entry,
                                   std::uint64_t scope) {
  const OperatorTraits& traits = entry.traits;
  Instruction instruction{to_string(node), traits.value_inputs, traits.half, traits.typed_like,
                          entry.takes_sequences};
  if (!varies_between_runs(node, traits)) return instruction;
  const float* attribute = traits.is_random ? node.attributes.find<float>("seed") : nullptr;
  const std::uint64_t key =
      attribute != nullptr ? std::bit_cast<std::uint32_t>(*attribute) : place_of(node, scope);
  instruction.seed = std::make_unique<const NodeSeed>(NodeSeed{key, attribute != nullptr});
  return instruction;
}

/// Which float32 outputs of a node stand for float16.
struct HalfOutputs {
  static constexpr std::size_t last_bit = 63;

  bool has_half_input = false;
  std::uint64_t bits = 0;  ///< One for each output. The last serves all further outputs.

  [[nodiscard]] bool contains(std::size_t output) const noexcept {
    return ((bits >> std::min(output, last_bit)) & 1U) != 0;
  }
};

/// Widens float16 inputs as the instruction's rule says.
inline HalfOutputs widen_halves(Planner& planner, std::vector<Operand>& inputs,
                                const Instruction& instruction) {
  if (instruction.half == HalfRule::convert) return {};
  bool has_half_input = std::any_of(inputs.begin(), inputs.end(),
                                    [](const Operand& input) { return input.stands_for_f16(); });
  if (instruction.half == HalfRule::move && !has_half_input) return {};
  for (Operand& input : inputs) {
    if (!input || input.type() != DataType::f16) continue;
    input = like_sequence(input, converted(planner, input, DataType::f32, input.order()))
                .standing_for_f16(true);
    has_half_input = true;
  }
  if (!has_half_input) return {};
  const std::vector<Index>& sources = instruction.typed_like;
  if (sources.empty()) return {true, ~std::uint64_t{0}};
  HalfOutputs halves{true};
  for (std::size_t output = 0; output <= HalfOutputs::last_bit; ++output) {
    const Index source = sources[std::min(output, sources.size() - 1)];
    if (source < 0 || source >= std::ssize(inputs)) continue;
    if (inputs[to_size(source)].stands_for_f16()) halves.bits |= std::uint64_t{1} << output;
  }
  return halves;
}

/// Output number `position` of the instruction, marked if it stands for float16.
inline Operand marked(const Operand& output, std::size_t position, const Instruction& instruction,
                      HalfOutputs halves) {
  if (instruction.half == HalfRule::convert) return output;
  return output.standing_for_f16(halves.contains(position));
}

}  // namespace weft::detail
