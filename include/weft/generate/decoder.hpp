// A model that predicts the next token, ready to generate with.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "weft/generate/options.hpp"
#include "weft/runtime/model.hpp"

namespace weft {
namespace detail {

/// Where a generation takes one input of a decoder's models from.
struct Feed {
  enum class Source : std::uint8_t {
    tokens,     ///< int64 [1, n]: the chunk.
    positions,  ///< int64 [1, n]: its places in the conversation.
    mask,       ///< int64 [1, length + n]: ones.
    length,     ///< int64 [1]: how many tokens are cached.
    cache,      ///< The memory of one layer's cache in place, of the shape `initial`.
    past,       ///< Output `number` of the step before, and `initial` at first.
    derived,    ///< Output `number` of the context model.
    context,    ///< Input `number` of those that the user gives.
  };

  Source source;
  std::size_t number = 0;
  TensorType initial{};
};

struct FedModel {
  Model model;
  std::vector<Feed> feeds{};  ///< One for each input.
};

struct DecoderCore {
  FedModel step;  ///< Its output 0 is the logits of the chunk's last token.
  /// Computes what stays the same for all steps, such as the keys and values of cross-attention.
  std::optional<FedModel> context{};
  std::vector<ValueInfo> context_inputs{};
  std::string why_copied{};
  Index capacity = 0;
  Index max_chunk = 1;
  Index vocabulary = 0;
  Index cache_bytes = 0;
  std::vector<Index> positions{};  ///< From 0 up to the capacity.
  std::vector<Index> ones{};       ///< As many.
};

}  // namespace detail

/// Made by `compile_decoder`. Like a Model it is immutable and thread-safe, and copies share the
/// weights. Any number of Generators can use one.
class Decoder {
 public:
  [[nodiscard]] Index capacity() const noexcept { return state_->capacity; }

  /// Tokens are from 0 up to this number.
  [[nodiscard]] Index vocabulary_size() const noexcept { return state_->vocabulary; }

  /// Whether attention reads and extends the cache where it lies. If not, the graph copies it for
  /// each token, and `why_cache_is_copied` says what Weft did not recognize.
  [[nodiscard]] bool has_cache_in_place() const noexcept { return state_->why_copied.empty(); }
  [[nodiscard]] const std::string& why_cache_is_copied() const noexcept {
    return state_->why_copied;
  }

  /// The memory of one Generator's cache in place when it is full.
  [[nodiscard]] Index cache_bytes() const noexcept { return state_->cache_bytes; }

  /// The memory of the weights.
  [[nodiscard]] Index constant_bytes() const noexcept {
    return state_->step.model.constant_bytes() +
           (state_->context ? state_->context->model.constant_bytes() : 0);
  }

  /// The inputs that `Generator::set_context` takes, such as the result of an encoder.
  [[nodiscard]] std::span<const ValueInfo> context_inputs() const noexcept {
    return state_->context_inputs;
  }

 private:
  friend struct detail::Access;

  explicit Decoder(std::shared_ptr<const detail::DecoderCore> core) : state_(std::move(core)) {}

  std::shared_ptr<const detail::DecoderCore> state_;
};

}  // namespace weft
