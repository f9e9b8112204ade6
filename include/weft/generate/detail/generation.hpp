// One call of a Generator, as a job. Its steps are the inferences for the chunks of the prompt, and
// then for each token the pieces of the sampler and one more inference.
//
// So a whole answer is one request, which no thread has to drive, and whose every tile can be
// interrupted.
#pragma once

#include "weft/generate/detail/conversation.hpp"
#include "weft/sched/step_job.hpp"

namespace weft::detail {

class Generation final : public StepJob {
 public:
  Generation(std::shared_ptr<Conversation> conversation, std::span<const Token> prompt,
             const GenerateOptions& options)
      : conversation_(std::move(conversation)),
        prompt_(prompt.begin(), prompt.end()),
        max_tokens_(options.max_tokens),
        stop_tokens_(options.stop_tokens),
        sampling_(options.sampling),
        on_token_(options.on_token),
        seed_(sampling_.seed.value_or(
            random_bits(static_cast<std::uint64_t>(Clock::now().time_since_epoch().count()),
                        std::hash<const void*>()(this)))) {
    tokens_.reserve(to_size(std::clamp<Index>(max_tokens_, 0, conversation_->decoder().capacity)));
    conversation_->calls.fetch_add(1, std::memory_order_relaxed);
  }

  ~Generation() override { leave(); }

  Status end(Status status) noexcept override {
    status = StepJob::end(std::move(status));
    // A call that has nothing to show for its prompt takes it back.
    if (!status.ok() && tokens_.empty() && length_before_) conversation_->rewind(*length_before_);
    if (!status.ok()) finish_ = FinishReason::unfinished;
    on_token_ = nullptr;
    leave();
    return status;
  }

  /// Once it has ended.
  [[nodiscard]] GenerationResult result(const Result& base) const {
    return {base, tokens_, finish_};
  }

  GenerationCallback callback;

 private:
  Step next_step() noexcept override {
    try {
      if (!length_before_) start();
      if (std::exchange(is_inferring_, false)) conversation_->job_succeeded();
      if (finish_ != FinishReason::unfinished) return {};
      if (is_sampling_) return {.tiles = 1};

      if (max_tokens_ > 0) conversation_->require_room(1);
      if (Job* job = conversation_->next_job()) {
        is_inferring_ = true;
        return {.nested = job};
      }
      if (max_tokens_ == 0) {
        finish_ = FinishReason::max_tokens;
        return {};
      }
      conversation_->sampler.start(conversation_->logits(), sampling_,
                                   random_bits(seed_, conversation_->tokens().size()));
      is_sampling_ = true;
      return {.tiles = 1};
    } catch (...) {
      fail(Status::from_current_exception());
      return {};
    }
  }

  void run_tile(Index /*tile*/, Worker& /*worker*/) noexcept override {
    try {
      if (const std::optional<Token> token = conversation_->sampler.advance()) take(*token);
    } catch (...) {
      fail(Status::from_current_exception());
    }
  }

  void start() {
    length_before_ = std::ssize(conversation_->tokens());
    require(max_tokens_ >= 0, "max_tokens is ", max_tokens_, ", but cannot be negative");
    Sampler::check(sampling_);
    conversation_->append(prompt_);
  }

  void take(Token token) {
    is_sampling_ = false;
    conversation_->append({&token, 1});
    tokens_.push_back(token);
    if (std::ssize(tokens_) == max_tokens_) finish_ = FinishReason::max_tokens;
    if (on_token_ && !on_token_(token)) finish_ = FinishReason::callback;
    if (std::ranges::find(stop_tokens_, token) != stop_tokens_.end())
      finish_ = FinishReason::stop_token;
  }

  /// The release pairs with the acquire in Generator, whose caller may then touch the conversation.
  void leave() noexcept {
    if (const auto conversation = std::exchange(conversation_, nullptr))
      conversation->calls.fetch_sub(1, std::memory_order_release);
  }

  std::shared_ptr<Conversation> conversation_;  ///< Null once it has ended.
  std::vector<Token> prompt_;
  Index max_tokens_;
  std::vector<Token> stop_tokens_;
  Sampling sampling_;
  std::function<bool(Token)> on_token_;
  std::uint64_t seed_;

  std::optional<Index> length_before_;  ///< Set once it has started.
  bool is_inferring_ = false;
  bool is_sampling_ = false;
  std::vector<Token> tokens_;
  FinishReason finish_ = FinishReason::unfinished;
};

}  // namespace weft::detail
