// The choices for a Decoder, for a Generator and for one call of it, and what that call returns.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "weft/runtime/options.hpp"
#include "weft/sched/request_options.hpp"

namespace weft {

/// The number of a token in the model's vocabulary.
using Token = std::int64_t;

struct DecoderOptions {
  /// The most tokens that a conversation can hold. A cache takes memory only as it fills.
  Index capacity = 4096;

  /// A prompt is computed in chunks of at most this many tokens, each a power of two.
  Index max_chunk = 128;

  /// If false, the graph runs as it is written, and copies its cache for each token.
  bool cache_in_place = true;

  ModelOptions model{};
};

struct GeneratorOptions {
  Priority priority = Priority::medium;

  /// With this many calls waiting, a further `submit` is rejected.
  Index max_waiting = 256;
};

/// How the next token is chosen. The logits are divided by the temperature, then `top_k` applies,
/// and then `top_p` to what that has left.
struct Sampling {
  float temperature = 0;  ///< With 0, it is always the likeliest token.
  Index top_k = 0;        ///< Only so many of the likeliest tokens can be chosen. 0 means all.
  float top_p = 1;        ///< Only the fewest likeliest tokens that have this much probability.

  /// With a seed, the same tokens so far give the same next one.
  std::optional<std::uint64_t> seed{};
};

struct GenerateOptions {
  /// With 0, the call only feeds its prompt.
  Index max_tokens = 1;

  /// The call ends with the first of these that it chooses.
  std::vector<Token> stop_tokens{};

  Sampling sampling{};

  /// Gets each new token, and ends the call by returning false. It runs on a worker, so keep it
  /// short. An exception from it fails the call.
  std::function<bool(Token)> on_token{};

  // These mean what they mean in RequestOptions.
  Duration timeout = Duration::max();
  TimePoint deadline = TimePoint::max();
  std::stop_token stop{};
  CompletionQueue* completions = nullptr;
  std::uint64_t tag = 0;
  std::string_view name{};
};

enum class FinishReason : std::uint8_t {
  unfinished,  ///< The status says why.
  max_tokens,
  stop_token,
  callback,
};

struct GenerationResult : Result {
  /// The new tokens, with a stop token if one was chosen. A call that was cut short has those that
  /// it had chosen by then, and the conversation keeps them too.
  std::vector<Token> tokens{};
  FinishReason finish = FinishReason::unfinished;
};

/// Any `void(const GenerationResult&)` callable. It is stored and called as a `Callback` is.
using GenerationCallback = detail::UniqueFunction<const GenerationResult&>;

}  // namespace weft
