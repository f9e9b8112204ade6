// One decoder on one runtime, with a conversation.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "weft/core/tensor.hpp"

namespace bench {

using Token = std::int64_t;

struct TalkerOptions {
  std::filesystem::path model;
  unsigned threads = 1;
  weft::Index capacity = 2304;
};

class Talker {
 public:
  Talker() = default;
  Talker(const Talker&) = delete;
  Talker& operator=(const Talker&) = delete;
  virtual ~Talker() = default;

  /// Starts a new conversation. `encoded` is the result of an encoder, for a decoder that needs
  /// one.
  virtual void restart(const weft::TensorView* encoded) = 0;

  /// Returns the likeliest token after these. Unless it `keeps` them, the conversation stays as it
  /// was, so that a step can be timed again and again at one length.
  virtual Token feed(std::span<const Token> tokens, bool keeps) = 0;

  /// What a step has to read from memory after so many tokens, or 0 if that is not known.
  [[nodiscard]] virtual weft::Index bytes_per_step(weft::Index /*length*/) const { return 0; }
};

std::unique_ptr<Talker> make_weft_talker(const TalkerOptions& options);
std::unique_ptr<Talker> make_onnxruntime_talker(const TalkerOptions& options);
std::unique_ptr<Talker> make_llama_talker(const TalkerOptions& options);

/// The folder in which benchmarks/support/export_generative.py has left the model of that name.
std::filesystem::path folder_of(const char* name);

/// Tokens that are the same in each run, and in the vocabulary of any of the models.
std::vector<Token> some_tokens(weft::Index count);

}  // namespace bench
