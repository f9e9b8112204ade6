// What the attributes of RNN, LSTM and GRU say.
#pragma once

#include <array>
#include <cctype>
#include <string>

#include "weft/kernels/recurrent.hpp"
#include "weft/lowering/shape/arguments.hpp"

namespace weft::detail {

struct NamedGateFunction {
  std::string_view name;
  int parameters = 0;  ///< How many of alpha and beta it takes.
  float alpha = 0;
  float beta = 0;
};

/// In the order of `GateFunction::Kind`, with the defaults of the operators of those names.
inline constexpr std::array<NamedGateFunction, 11> gate_functions = {{
    {"sigmoid"},
    {"tanh"},
    {"relu"},
    {"affine", 2, 1, 0},
    {"leakyrelu", 1, 0.01F},
    {"thresholdedrelu", 1, 1},
    {"scaledtanh", 2, 1, 1},
    {"hardsigmoid", 2, 0.2F, 0.5F},
    {"elu", 1, 1},
    {"softsign"},
    {"softplus"},
}};

class RecurrentSettings {
 public:
  /// `cell` is rnn, lstm or gru.
  RecurrentSettings(const Setup& setup, CellKind cell)
      : gates(gates_of(cell)),
        kind(cell == CellKind::gru && !setup.attributes().flag("linear_before_reset")
                 ? CellKind::gru_gates
                 : cell),
        stated_units(setup.attributes().get<Index>("hidden_size", open_size)),
        is_batch_first(is_one(setup.attributes(), "layout")),
        couples_forget(setup.attributes().flag("input_forget")) {
    const int direction = choice_of(setup, "direction", {"forward", "reverse", "bidirectional"});
    directions = direction == 2 ? 2 : 1;
    first_backward = direction == 1 ? 0 : 1;
    read_functions(setup.attributes());
  }

  /// A GRU that resets its state before the product needs two passes over the units for each step.
  [[nodiscard]] Index phases() const noexcept { return kind == CellKind::gru_gates ? 2 : 1; }

  [[nodiscard]] const CellKernels& kernels() const {
    return WEFT_FOR_ISA(best_isa(), cell_kernels)[has_usual_functions_ ? 1 : 0];
  }

  Index gates;
  CellKind kind;  ///< Of the first phase.
  Index stated_units;
  Index directions = 1;
  Index first_backward = 1;  ///< The directions from this one on go back in time.
  bool is_batch_first;
  bool couples_forget;
  bool is_quantized = false;  ///< The operands of its products are rounded to 8 bits.
  std::array<std::array<GateFunction, 3>, 2> functions{};  ///< By direction.

 private:
  using Kind = GateFunction::Kind;

  static Kind kind_named(const std::string& name) {
    std::string lower = name;
    for (char& letter : lower)
      letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    for (std::size_t number = 0; number < gate_functions.size(); ++number) {
      if (gate_functions[number].name == lower) return static_cast<Kind>(number);
    }
    fail_invalid("activation ", quote(name), " is unknown");
  }

  /// Each function that has parameters takes the next alpha, and the next beta.
  void read_functions(const Attributes& attributes) {
    const auto* names = attributes.find<Strings>("activations");
    const auto alphas = attributes.get<Floats>("activation_alpha", {});
    const auto betas = attributes.get<Floats>("activation_beta", {});
    const auto clip = attributes.get<float>("clip", GateFunction().clip);
    require(clip > 0, "clip ", clip, " is not positive");
    const std::size_t each = to_size(std::max<Index>(gates - 1, 1));
    const std::size_t count = each * to_size(directions);
    require(names == nullptr || names->size() >= count, "activations needs ", count, " names");
    has_usual_functions_ = std::isinf(clip);
    for (std::size_t i = 0, alpha = 0, beta = 0; i < count; ++i) {
      const Kind usual = i % each == 0 && each > 1 ? Kind::sigmoid : Kind::tanh;
      GateFunction& function = functions[i / each][i % each];
      function.kind = names != nullptr ? kind_named((*names)[i]) : usual;
      const NamedGateFunction& named = gate_functions[static_cast<std::size_t>(function.kind)];
      function.alpha =
          named.parameters > 0 && alpha < alphas.size() ? alphas[alpha++] : named.alpha;
      function.beta = named.parameters > 1 && beta < betas.size() ? betas[beta++] : named.beta;
      if (i % each < 2) function.clip = clip;  // An LSTM's cell state is no gate.
      has_usual_functions_ = has_usual_functions_ && function.kind == usual;
    }
  }

  bool has_usual_functions_ = true;
};

}  // namespace weft::detail
