// All of Weft's operators. This is the one costly include, so keep it to one source file: the rest
// of a program needs only the Model. To compile less, include some of weft/operators/ and add those
// families to a registry of your own.
#pragma once

#include "weft/operators/activation.hpp"
#include "weft/operators/attention.hpp"
#include "weft/operators/binary.hpp"
#include "weft/operators/block_quantized.hpp"
#include "weft/operators/control.hpp"
#include "weft/operators/einsum.hpp"
#include "weft/operators/image.hpp"
#include "weft/operators/linear.hpp"
#include "weft/operators/movement.hpp"
#include "weft/operators/normalization.hpp"
#include "weft/operators/pooling.hpp"
#include "weft/operators/quantized.hpp"
#include "weft/operators/random.hpp"
#include "weft/operators/recurrent.hpp"
#include "weft/operators/reduction.hpp"
#include "weft/operators/sequence.hpp"
#include "weft/operators/shape.hpp"
#include "weft/operators/signal.hpp"
#include "weft/operators/unary.hpp"

namespace weft {

/// The operators that docs/operators.md lists, with their passes. Copy it to add your own.
inline const OperatorRegistry& standard_operators() {
  static const OperatorRegistry operators = [] {
    OperatorRegistry registry;
    add_activation_operators(registry);
    add_attention_operators(registry);
    add_binary_operators(registry);
    add_block_quantized_operators(registry);
    add_control_operators(registry);
    add_einsum_operators(registry);
    add_image_operators(registry);
    add_linear_operators(registry);
    add_movement_operators(registry);
    add_normalization_operators(registry);
    add_pooling_operators(registry);
    add_quantized_operators(registry);
    add_random_operators(registry);
    add_recurrent_operators(registry);
    add_reduction_operators(registry);
    add_sequence_operators(registry);
    add_shape_operators(registry);
    add_signal_operators(registry);
    add_unary_operators(registry);
    return registry;
  }();
  return operators;
}

}  // namespace weft
