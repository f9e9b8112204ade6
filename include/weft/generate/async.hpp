// Generates tokens with Boost.Asio completion tokens.
#pragma once

#include "weft/async/detail/async_request.hpp"
#include "weft/generate/generator.hpp"

namespace weft {

/// Queues one call of `generator`, and completes as `void(GenerationResult)` by the rules of
/// `async_submit`. The prompt is copied. `options.on_token` runs on a worker, and can post each
/// token to wherever it is needed.
template <boost::asio::completion_token_for<void(GenerationResult)> CompletionToken>
auto async_generate(Generator& generator, std::span<const Token> prompt,
                    const GenerateOptions& options, CompletionToken&& token) {
  return detail::async_request<GenerationResult>(
      [generator, tokens = std::vector<Token>(prompt.begin(), prompt.end()),
       options](GenerationCallback callback) mutable {
        return generator.submit(tokens, options, std::move(callback));
      },
      std::forward<CompletionToken>(token));
}

}  // namespace weft
