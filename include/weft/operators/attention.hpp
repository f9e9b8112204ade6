// The attention operators of transformers.
#pragma once

#include "weft/lowering/attention/group_query.hpp"
#include "weft/lowering/attention/multi_head.hpp"
#include "weft/lowering/attention/recognized.hpp"
#include "weft/passes/recognize_attention.hpp"
#include "weft/plan/registry.hpp"

namespace weft {

/// Adds Attention, RotaryEmbedding and TensorScatter, and GroupQueryAttention, MultiHeadAttention
/// and RotaryEmbedding of the domain com.microsoft. Its pass is "recognize_attention".
inline void add_attention_operators(OperatorRegistry& registry) {
  using namespace detail;
  registry.add<FunctionOp>(
      "Attention",
      {.inputs = {3, 7},
       .outputs = {1, 4},
       .note = "The softmax has the precision of Q, and at least that of float32.",
       .attributes = "is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode "
                     "right_window_size scale softcap softmax_precision",
       .typed_like = {0, 1, 2, 0}},
      attention_op);
  registry.add<FunctionOp>(
      "RotaryEmbedding",
      {.inputs = {3, 4}, .attributes = "interleaved num_heads rotary_embedding_dim"},
      rotary_embedding_op, false);
  registry.add<FunctionOp>("TensorScatter",
                           {.inputs = {2, 3}, .half = HalfRule::move, .attributes = "axis mode"},
                           tensor_scatter_op);
  registry.add<GroupQueryAttention>(
      "com.microsoft.GroupQueryAttention",
      {.inputs = {1, 17},
       .outputs = {1, 4},
       .value_inputs = {GroupQueryAttention::total_length},
       .note = "No quantized cache and no sliding_window_cache.",
       .attributes = "causal do_rotary k_norm_epsilon k_quant_type kv_cache_bit_width kv_num_heads "
                     "local_window_size num_heads q_norm_epsilon qk_norm_epsilon qk_output "
                     "rotary_interleaved scale sliding_window_cache smooth_softmax softcap "
                     "v_quant_type"});
  registry.add<MultiHeadAttention>(
      "com.microsoft.MultiHeadAttention",
      {.inputs = {1, 10},
       .outputs = {1, 4},
       .note = "No past_sequence_length and no cache_indirection.",
       .attributes = "mask_filter_value num_heads scale unidirectional"});
  registry.add<FunctionOp>(
      "com.microsoft.RotaryEmbedding",
      {.inputs = {4},
       .note = "No packed batches, and a scale of 1.",
       .attributes = "interleaved is_packed_batching num_heads rotary_embedding_dim scale"},
      rotary_embedding_op, true);

  registry.add<RecognizedAttention>("weft.Attention", {.inputs = {3, 4}});
  registry.add_pass({"recognize_attention", 15, NodePass{recognize_attention}});
}

}  // namespace weft
