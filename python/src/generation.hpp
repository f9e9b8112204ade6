// The native side of a Generator, whose tokens Python takes one by one.
#pragma once

#include <condition_variable>
#include <mutex>

#include "requests.hpp"
#include "weft/generate/generator.hpp"

namespace binding {

struct Generator {
  Generator(Executor& own, const weft::Decoder& model, weft::Priority priority)
      : executor(own.get()), decoder(model), generator(*executor, model, {.priority = priority}) {}

  std::shared_ptr<weft::Executor<>> executor;
  weft::Decoder decoder;
  weft::Generator generator;
};

/// One call of a Generator. The workers go on while Python is busy with earlier tokens.
class Answer {
 public:
  Answer(Generator& source, const std::vector<weft::Token>& prompt, weft::GenerateOptions options)
      : executor_(source.executor) {
    tokens_.reserve(static_cast<std::size_t>(
        std::clamp<weft::Index>(options.max_tokens, 0, source.decoder.capacity())));
    options.on_token = [this](weft::Token token) {
      publish([&] { tokens_.push_back(token); });
      return true;
    };
    request_ = source.generator.submit(prompt, options, [this](const weft::GenerationResult&) {
      publish([&] { has_ended_ = true; });
    });
  }

  Answer(const Answer&) = delete;
  Answer& operator=(const Answer&) = delete;
  ~Answer() { stop(); }

  /// Returns nothing after the last token, or raises if the call has failed.
  std::optional<weft::Token> next() {
    std::optional<weft::Token> token;
    wait_interruptibly([&](weft::Duration timeout) {
      std::unique_lock lock(mutex_);
      const auto is_ready = [&] {
        return taken_ < tokens_.size() || has_ended_ || fork_.in_child();
      };
      if (!changed_.wait_for(lock, std::min<weft::Duration>(timeout, std::chrono::hours(1)),
                             is_ready))
        return false;
      if (taken_ < tokens_.size()) token = tokens_[taken_++];
      return true;
    });
    if (!token) raise_unless_ok(request_.wait().status);
    return token;
  }

  /// Cancels what is left, and returns how many tokens were chosen that Python has not taken.
  std::size_t stop() noexcept {
    request_.cancel();
    static_cast<const weft::Request&>(request_).wait();
    return tokens_.size() - taken_;
  }

 private:
  void publish(const auto& change) {
    {
      const std::scoped_lock lock(mutex_);
      change();
    }
    changed_.notify_all();
  }

  std::shared_ptr<weft::Executor<>> executor_;
  weft::detail::ForkDetector fork_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<weft::Token> tokens_;
  std::size_t taken_ = 0;
  bool has_ended_ = false;
  weft::GenerationRequest request_;
};

}  // namespace binding
