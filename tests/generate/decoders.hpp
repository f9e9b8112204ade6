// Small decoders in the forms that exporters write, and their logits as a plain Model gives them.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "support/graph_text.hpp"
#include "support/graphs.hpp"
#include "weft/generate/decoder.hpp"
#include "weft/linked_operators.hpp"

namespace weft::test {

enum class AttentionForm : std::uint8_t { spelled_out, standard, multi_head, group_query };

struct DecoderSketch {
  static constexpr Index vocabulary = 70;
  static constexpr Index positions = 700;

  AttentionForm form = AttentionForm::spelled_out;
  Index heads = 4;
  Index groups = 2;
  Index depth = 16;
  Index window = positions;
  Index block = 0;         ///< If it is not 0, the embeddings have 4 bits in blocks of this size.
  std::string bias{};      ///< Statements that make `bias` of `causal`, in place of the usual one.
  bool is_merged = false;  ///< It also attends to the result of an encoder, as Whisper's does.
  bool is_traced = false;  ///< It is spelled out as `torch.onnx.export` does GPT-2 by tracing.
  Arithmetic trained_in = Arithmetic::f32;  ///< Its float32 weights are exact in this type.

  [[nodiscard]] Index width() const { return heads * depth; }

  [[nodiscard]] Graph graph() const {
    using detail::cat;
    std::string inputs = "in input_ids s64[?,?] ; in attention_mask s64[?,?] ; ";
    std::string outputs = "logits";
    for (const char* name : {"0.key", "0.value", "1.key", "1.value"}) {
      inputs += cat("in past_key_values.", name, " f32[?,", groups, ",?,", depth, "] ; ");
      outputs += cat(" present.", name);
    }
    std::string text = inputs + weights();
    if (is_merged) {
      const std::string memory = cat(" f32[?,1,?,", width(), "] ; ");
      outputs += " present.0.encoder.key";
      text += cat("in past_key_values.0.encoder.key", memory, "in encoded", memory,
                  "in use_cache_branch bool[1] ; If use_cache_branch then_branch={ Identity "
                  "past_key_values.0.encoder.key > present.0.encoder.key ; ",
                  body(), "out ", outputs,
                  " } else_branch={ MatMul encoded wq > present.0.encoder.key ; ", body(), "out ",
                  outputs, " } > ", outputs, " ; ");
    } else {
      text += body();
    }
    return with_random_weights(GraphText::parse(text + "out " + outputs));
  }

  /// Of the token after `tokens`, from one run without a cache.
  [[nodiscard]] Tensor expected_logits(const std::vector<Token>& tokens,
                                       const Tensor& encoded = {}) const {
    const Shape shape{1, std::ssize(tokens)};
    std::vector<Tensor> inputs = {Tensor(shape, tokens),
                                  Tensor(shape, std::vector<Index>(tokens.size(), 1))};
    inputs.insert(inputs.end(), 4, Tensor(DataType::f32, {1, groups, 0, depth}));
    if (is_merged) inputs.insert(inputs.end(), {encoded, encoded, Tensor(DataType::boolean, {1})});
    const Tensor all = run_model(
        make_model(graph(), linked_operators(), {.disabled = {"recognize_attention"}}), inputs)[0];
    return {{vocabulary}, all.values<float>().last(vocabulary)};
  }

 private:
  [[nodiscard]] std::string weights() const {
    using detail::cat;
    const std::string table =
        block == 0 ? cat("let wt #f32[", vocabulary, ",", width(), "] ; ")
                   : cat("let wt #u8[", vocabulary, ",", width() / block, ",", block / 2,
                         "] ; let ws #f32[", vocabulary, ",", width() / block, "] ; ");
    return cat(table, "let wp #f32[", positions, ",", width(), "] ; let wq #f32[", width(), ",",
               width(), "] ; let wk #f32[", width(), ",", groups * depth, "] ; let wv #f32[",
               width(), ",", groups * depth, "] ; let wc #f32[", positions, ",", depth / 2,
               "] ; let zero #s64[]=0 ; let one #s64[]=1 ; ");
  }

  [[nodiscard]] Graph with_random_weights(Graph graph) const {
    for (auto& [name, value] : graph.constants) {
      if (name[0] != 'w') continue;
      value = random_tensor(value.shape(), static_cast<unsigned>(name[1]), value.type());
      for (float& weight :
           value.type() == DataType::f32 ? value.values<float>() : std::span<float>()) {
        weight /= 4;
        if (trained_in == Arithmetic::f16) weight = static_cast<float>(Float16(weight));
        if (trained_in == Arithmetic::bf16) weight = static_cast<float>(BFloat16(weight));
      }
    }
    return graph;
  }

  /// Its positions and its mask count from the length of the past.
  [[nodiscard]] std::string body() const {
    using detail::cat;
    const std::string blocks = cat(" bits=4 block_size=", block);
    std::string text =
        block == 0 ? "Gather wt input_ids > e ; "
                   : cat("Reshape wt #s64[2]=", vocabulary,
                         ",-1 > flat ; com.microsoft.GatherBlockQuantized flat input_ids ws",
                         blocks, " > e ; ");
    text += cat(
        "Shape past_key_values.0.key > ps ; Gather ps #s64[]=2 > cached ; Shape input_ids > is ; "
        "Gather is one > n ; Add cached n > total ; ",
        is_traced ? "Range zero n one > new ; Add new cached > at ; "
                  : "Range cached total one > at ; ",
        "Gather wp at > pe ; Add e pe > x0 ; "
        "Range zero total one > keys ; Unsqueeze at #s64[3]=0,1,3 > queries ; Sub queries keys > "
        "behind ; Less behind zero > ahead ; "
        "Greater behind #s64[]=",
        window, " > far ; Or ahead far > hidden ; Where hidden #f32[]=-inf #f32[]=0 > causal ; ",
        bias.empty() ? "Identity causal > bias ; " : bias, layer(0), layer(1));
    const char* last = "x2";
    if (is_merged) {
      text +=
          "Unsqueeze x2 #s64[1]=1 > cq ; Attention cq present.0.encoder.key present.0.encoder.key "
          "> ca ; Squeeze ca #s64[1]=1 > cx ; Add x2 cx > x3 ; ";
      last = "x3";
    }
    return text + (block == 0 ? cat("Transpose wt > head ; MatMul ", last, " head > logits ; ")
                              : cat("com.microsoft.MatMulNBits ", last, " wt ws K=", width(),
                                    " N=", vocabulary, blocks, " > logits ; "));
  }

  /// From x<number> to the next. In its text, @ stands for the number.
  [[nodiscard]] std::string layer(int number) const {
    using detail::cat;
    const std::string pasts = " past_key_values.@.key past_key_values.@.value ";
    const std::string results = " > a@ present.@.key present.@.value ; ";
    std::string text = "MatMul x@ wq > q@ ; MatMul x@ wk > k@ ; MatMul x@ wv > w@ ; ";
    switch (form) {
      case AttentionForm::standard:
        text += cat("Attention q@ k@ w@ bias", pasts, "q_num_heads=", heads,
                    " kv_num_heads=", groups, results);
        break;
      case AttentionForm::multi_head:
        text += cat("com.microsoft.MultiHeadAttention q@ k@ w@ _ _ bias", pasts,
                    "num_heads=", heads, results);
        break;
      case AttentionForm::group_query:
        text +=
            cat("ReduceSum attention_mask #s64[1]=1 > sum@ ; Sub sum@ one > last@ ; "
                "com.microsoft.GroupQueryAttention q@ k@ w@",
                pasts, "last@ total wc wc do_rotary=1 num_heads=", heads, " kv_num_heads=", groups,
                " local_window_size=", window + 1, results);
        break;
      case AttentionForm::spelled_out:
        for (const char* name : {"q@", "k@", "w@"}) {
          text += cat("Reshape ", name, " #s64[4]=0,0,-1,", depth, " > r", name, " ; Transpose r",
                      name, " perm=[0,2,1,3] > t", name, " ; ");
        }
        for (const auto& [name, kind] : {std::pair("k@", "key"), {"w@", "value"}}) {
          std::string past = cat("past_key_values.@.", kind);
          if (is_traced)
            text +=
                cat("Concat ", std::exchange(past, cat("c", name)), " axis=-2 > c", name, " ; ");
          text += cat("Concat ", past, " t", name, " axis=-2 > present.@.", kind,
                      " ; Unsqueeze present.@.", kind, " #s64[1]=2 > u", name, " ; Expand u", name,
                      " #s64[3]=", heads / groups, ",1,1 > e", name, " ; Reshape e", name,
                      " #s64[4]=1,", heads, ",-1,", depth, " > all", name, " ; ");
        }
        text += "Transpose allk@ perm=[0,1,3,2] > kt@ ; MatMul tq@ kt@ > s@ ; ";
        text += is_traced ? "Shape present.@.value > vs@ ; Gather vs@ #s64[]=3 > d@ ; Cast d@ to=1 "
                            "> f@ ; Pow f@ #f32[]=0.5 > root@ ; Div s@ root@ > n@ ; Where ahead "
                            "#f32[]=-3e38 n@ > m@ ; "
                          : "Mul s@ #f32[]=0.25 > m@ ; ";
        text +=
            "Add m@ bias > b@ ; Softmax b@ > p@ ; MatMul p@ allw@ > o@ ; "
            "Transpose o@ perm=[0,2,1,3] > j@ ; Reshape j@ #s64[3]=0,0,-1 > a@ ; ";
    }
    text += cat("Add x@ a@ > y@ ; Tanh y@ > x", number + 1, " ; ");
    std::ranges::replace(text, '@', static_cast<char>('0' + number));
    return text;
  }
};

inline std::vector<Token> some_prompt(Index count) {
  std::vector<Token> tokens(static_cast<std::size_t>(count));
  for (Token i = 0; Token & token : tokens) token = (3 + 11 * i++) % DecoderSketch::vocabulary;
  return tokens;
}

}  // namespace weft::test
