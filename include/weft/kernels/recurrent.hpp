// The cells of RNN, LSTM and GRU: everything in one time step that follows the matrix products.
//
// A cell has one to four *gates*. The argument of each is the sum of two *shares*: the input's,
// which the caller has *projected* for all time steps at once, and the state's, which is a product
// with the previous state. The kernel adds them, applies the gate functions and writes the next
// state in one pass, with a vector of *units* (hidden channels) in registers. A cell's *memory* is
// whatever it keeps besides that state. The equations are those of the ONNX specification.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "weft/kernels/simd.hpp"

namespace weft::detail {

/// The activation of a gate. Its argument is first clamped to plus or minus `clip`.
struct GateFunction {
  enum class Kind : std::uint8_t {
    sigmoid,
    tanh,
    relu,
    affine,
    leaky_relu,
    thresholded_relu,
    scaled_tanh,
    hard_sigmoid,
    elu,
    softsign,
    softplus,
  };

  Kind kind = Kind::tanh;
  float alpha = 0;
  float beta = 0;
  float clip = std::numeric_limits<float>::infinity();

  [[gnu::noinline]] float operator()(float unclipped) const noexcept {
    const float x = std::clamp(unclipped, -clip, clip);
    switch (kind) {
      case Kind::sigmoid: return 1 / (1 + std::exp(-x));
      case Kind::tanh: return std::tanh(x);
      case Kind::relu: return std::max(x, 0.0F);
      case Kind::affine: return alpha * x + beta;
      case Kind::leaky_relu: return x < 0 ? alpha * x : x;
      case Kind::thresholded_relu: return x <= alpha ? 0 : x;
      case Kind::scaled_tanh: return alpha * std::tanh(beta * x);
      case Kind::hard_sigmoid: return std::clamp(alpha * x + beta, 0.0F, 1.0F);
      case Kind::elu: return x < 0 ? alpha * std::expm1(x) : x;
      case Kind::softsign: return x / (1 + std::abs(x));
      case Kind::softplus: break;
    }
    return std::max(x, 0.0F) + std::log1p(std::exp(-std::abs(x)));
  }
};

enum class CellKind : std::uint8_t {
  rnn,
  lstm,  ///< Gates i, o, f, c. The memory is its cell state.
  gru,   ///< Gates z, r, h, with the reset applied after the product.
  /// A GRU that applies the reset before the product needs a second product within each time step,
  /// so it is two cells. This is the first. It leaves z in the memory, and r times h as its result.
  gru_gates,
  gru_update,  ///< The second, which reads z from the next memory.
};

constexpr Index gates_of(CellKind kind) noexcept {
  return kind == CellKind::lstm        ? 4
         : kind == CellKind::gru       ? 3
         : kind == CellKind::gru_gates ? 2
                                       : 1;
}

/// One row for each sequence of a batch.
template <class T>
struct StateRows {
  T* data = nullptr;
  Index stride = 0;

  [[nodiscard]] T* operator[](Index row) const noexcept { return data + row * stride; }
};

/// One time step of some units in some sequences. Pointers are to the first of each. An array that
/// is "by gate" has `width` floats for each gate in turn. `width` is `units` or more, and a
/// multiple of the vector length, so those arrays are read in whole vectors.
struct CellCall {
  Index rows = 0;
  Index units = 0;
  Index width = 0;
  StateRows<const float> projected;  ///< By gate: the input's share, with its bias.
  const float* bias = nullptr;       ///< By gate: that of the state's share.

  /// By gate: the state's share. If it is null, the cell multiplies `factor` by `weights` itself,
  /// which is faster than a call of GEMM where there are only a few units.
  StateRows<const float> product;
  StateRows<const float> factor;
  StateRows<const float> weights;  ///< `units` rows, each by gate.

  StateRows<const float> previous;
  StateRows<float> next;
  StateRows<const float> previous_memory;
  StateRows<float> next_memory;  ///< May be `previous_memory`.

  const float* peepholes = nullptr;         ///< By gate, or null.
  const GateFunction* functions = nullptr;  ///< f, g and h of the ONNX specification.
  bool couples_forget = false;              ///< The forget gate is 1 minus the input gate.
};

using CellKernel = void (*)(const CellCall& call) noexcept;

struct CellKernels {
  Index lanes;
  std::array<CellKernel, 5> by_kind;
};

}  // namespace weft::detail

#define WEFT_ISA_BODY "weft/kernels/recurrent.inl"
#include "weft/kernels/simd/for_each_isa.inl"
