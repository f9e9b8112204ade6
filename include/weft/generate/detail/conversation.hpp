// What a Generator keeps from call to call: the tokens so far, and the cache of their keys and
// values.
//
// The first `cached_` tokens are in the cache. A step writes its keys and values behind those, and
// the count moves only once it has succeeded. So a failed step changes nothing, and rewinding is
// lowering the count. The token that was chosen last is not cached until the next step feeds it.
//
// The executor runs the calls one after the other (sched/detail/sequence.hpp), and the Generator's
// other members wait until there is none. So nothing here takes a lock.
#pragma once

#include <array>
#include <atomic>
#include <bit>

#include "weft/generate/decoder.hpp"
#include "weft/generate/detail/sampler.hpp"
#include "weft/sched/detail/sequence.hpp"

namespace weft::detail {

class Conversation final : public Sequence {
 public:
  Conversation(std::shared_ptr<const DecoderCore> core, Index max_waiting)
      : Sequence(std::max<Index>(max_waiting, 0)),
        sampler(core->vocabulary),
        core_(std::move(core)) {
    tokens_.reserve(to_size(core_->capacity));
    for (const Feed& feed : core_->step.feeds) {
      const bool has_memory = feed.source == Feed::Source::cache;
      memory_.push_back(has_memory ? Tensor::uninitialized(feed.initial.type, feed.initial.shape)
                                   : Tensor());
    }
    inputs_.reserve(memory_.size());
    for (auto& job : steps_) job = state_of(core_->step.model)->make_job();
    if (core_->context) context_job_ = state_of(core_->context->model)->make_job();
  }

  [[nodiscard]] const DecoderCore& decoder() const noexcept { return *core_; }
  [[nodiscard]] const std::vector<Token>& tokens() const noexcept { return tokens_; }

  /// Those that follow the last token, or nothing if they are not computed.
  [[nodiscard]] std::span<const float> logits() const {
    if (!has_logits_ || cached_ < std::ssize(tokens_)) return {};
    return steps_[current_]->outputs()[0].values<float>();
  }

  /// Throws, and changes nothing, if a token is unknown or there is no room.
  void append(std::span<const Token> added) {
    for (const Token token : added) {
      require(token >= 0 && token < core_->vocabulary, "token ", token,
              " is outside the vocabulary of ", core_->vocabulary);
    }
    require_room(std::ssize(added));
    tokens_.insert(tokens_.end(), added.begin(), added.end());
    length = std::ssize(tokens_);
  }

  void require_room(Index count) const {
    if (count <= core_->capacity - std::ssize(tokens_)) return;
    fail(ErrorKind::limit, "the cache is full: it holds ", tokens_.size(), " of ", core_->capacity,
         " tokens, and ", count, " more do not fit; rewind it, or raise DecoderOptions::capacity");
  }

  void rewind(Index count) noexcept {
    tokens_.resize(to_size(count));
    length = count;
    if (cached_ > count) forget_from(count);
  }

  void set_context(std::vector<Tensor> context) noexcept {
    context_ = std::move(context);
    is_context_derived_ = false;
    rewind(0);
  }

  /// The next job on the way to `logits`, or null if they are there. Call `job_succeeded` after it.
  Job* next_job() {
    if (!logits().empty()) return nullptr;
    require(!tokens_.empty(), "there is no token to continue from: the prompt is empty");
    if (context_.size() < core_->context_inputs.size()) {
      fail_invalid("the decoder needs ", list_names(core_->context_inputs),
                   ": give that to set_context");
    }
    if (context_job_ && !is_context_derived_)
      return bound(*context_job_, core_->context->feeds, chunk_ = 1);

    if (cached_ == std::ssize(tokens_)) forget_from(cached_ - 1);
    chunk_ = static_cast<Index>(
        std::bit_floor(to_size(std::min(std::ssize(tokens_) - cached_, core_->max_chunk))));
    has_logits_ = false;
    return bound(*steps_[next()], core_->step.feeds, chunk_);
  }

  void job_succeeded() noexcept {
    if (context_job_ && !std::exchange(is_context_derived_, true)) return;
    current_ = next();
    cached_ += chunk_;
    has_logits_ = true;
  }

  Sampler sampler;
  std::atomic<Index> length{0};  ///< Of `tokens`, for any thread to read.
  std::atomic<Index> calls{0};   ///< That are waiting or running.

 private:
  void before_run(Job& /*job*/) noexcept override {}
  void after_success(Job& /*job*/) noexcept override {}

  [[nodiscard]] bool copies_cache() const noexcept { return !core_->why_copied.empty(); }

  /// A cache that is copied is the outputs of the last step, so two jobs take turns.
  [[nodiscard]] std::size_t next() const noexcept { return copies_cache() ? 1 - current_ : 0; }

  /// A cache that is copied cannot be cut short, and is computed again from the tokens.
  void forget_from(Index count) noexcept {
    cached_ = copies_cache() ? 0 : count;
    has_logits_ = false;
  }

  Job* bound(ModelJob& job, const std::vector<Feed>& feeds, Index count) {
    inputs_.clear();
    for (const Feed& feed : feeds) inputs_.push_back(input_for(feed, inputs_.size(), count));
    job.bind(inputs_, {});
    return &job;
  }

  [[nodiscard]] TensorView input_for(const Feed& feed, std::size_t position, Index count) const {
    switch (feed.source) {
      case Feed::Source::tokens: return {DataType::s64, {1, count}, tokens_.data() + cached_};
      case Feed::Source::positions:
        return {DataType::s64, {1, count}, core_->positions.data() + cached_};
      case Feed::Source::mask: return {DataType::s64, {1, cached_ + count}, core_->ones.data()};
      case Feed::Source::length: return {DataType::s64, {1}, &cached_};
      case Feed::Source::cache: return memory_[position];
      case Feed::Source::past:
        return cached_ > 0 ? steps_[current_]->outputs()[feed.number]
                           : TensorView(feed.initial.type, feed.initial.shape, nullptr);
      case Feed::Source::derived: return context_job_->outputs()[feed.number];
      case Feed::Source::context: break;
    }
    return context_[feed.number];
  }

  std::shared_ptr<const DecoderCore> core_;
  std::vector<Token> tokens_;
  Index cached_ = 0;
  Index chunk_ = 0;  ///< The tokens of the job that is running.
  bool has_logits_ = false;

  std::vector<Tensor> memory_;  ///< For each input of the step. Only a cache in place has any.
  std::vector<TensorView> inputs_;
  std::array<std::shared_ptr<ModelJob>, 2> steps_;
  std::size_t current_ = 0;  ///< The step that succeeded last.

  std::vector<Tensor> context_;
  std::shared_ptr<ModelJob> context_job_;
  bool is_context_derived_ = false;
};

}  // namespace weft::detail
