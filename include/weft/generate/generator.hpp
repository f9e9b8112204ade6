// One conversation with a Decoder.
#pragma once

#include "weft/generate/detail/generation.hpp"
#include "weft/graph/io.hpp"
#include "weft/sched/detail/sequence_access.hpp"

namespace weft {

/// A Request whose result has tokens.
class GenerationRequest : public Request {
 public:
  GenerationRequest() noexcept = default;

  /// For a request that comes out of a CompletionQueue. Throws unless it generates tokens.
  explicit GenerationRequest(Request request) : Request(std::move(request)) {
    detail::require(*this && dynamic_cast<detail::Generation*>(job()) != nullptr,
                    "the request does not generate tokens");
  }

  // NOLINTNEXTLINE(modernize-use-nodiscard): waiting is a use.
  GenerationResult wait() const {
    const Result result = Request::wait();
    return done() ? static_cast<detail::Generation*>(job())->result(result)
                  : GenerationResult{result};
  }
};

/// Holds the tokens so far and their cache. Copies name the same conversation.
///
/// Each call adds its prompt, and then chooses tokens and adds those. It is an ordinary request:
/// urgent work interrupts it, and it can be cancelled or time out at any tile. One that is cut
/// short keeps the tokens that it has chosen, and if there are none it leaves the conversation as
/// it was.
///
/// Any thread may make calls, which run in the order in which they are made. The members that say
/// so need an idle Generator: they throw while a call is waiting or running, and no other thread
/// may use the Generator during them.
class Generator {
 public:
  /// `executor` must outlive every call.
  Generator(ExecutorBase& executor, const Decoder& decoder, const GeneratorOptions& options = {})
      : executor_(&executor),
        priority_(options.priority),
        conversation_(std::make_shared<detail::Conversation>(detail::state_of(decoder),
                                                             options.max_waiting)) {}

  /// Waits for the result. The prompt may be empty, to go on from the last token. Do not call it
  /// from a callback of this Generator, since the next call starts only when that has returned.
  [[nodiscard]] GenerationResult generate(std::span<const Token> prompt,
                                          const GenerateOptions& options = {}) {
    if (in_callback == conversation_.get()) {
      return {{.status = {StatusCode::invalid,
                          "a generator's callback cannot wait for that generator: use submit"},
               .tag = options.tag}};
    }
    const auto job = make_job(prompt, options);
    return job->result(detail::SequenceAccess::run(*executor_, conversation_, job,
                                                   request_options(options, true)));
  }

  /// Queues a call, and copies the prompt. `callback` gets its result exactly once.
  GenerationRequest submit(std::span<const Token> prompt, const GenerateOptions& options = {},
                           GenerationCallback callback = {}) {
    auto job = make_job(prompt, options);
    Callback report;
    if (callback) {
      report = [own = job.get(), conversation = conversation_.get()](const Result& result) {
        const InCallback scope(conversation);
        std::exchange(own->callback, {})(own->result(result));
      };
    }
    job->callback = std::move(callback);
    return GenerationRequest(
        detail::SequenceAccess::submit(*executor_, conversation_, std::move(job),
                                       request_options(options, false), std::move(report)));
  }

  /// The number of tokens so far: those of the prompts, and those that were chosen.
  [[nodiscard]] Index length() const noexcept { return conversation_->length; }

  /// For an idle Generator. The view lasts until the conversation next changes.
  [[nodiscard]] std::span<const Token> tokens() const { return idle().tokens(); }

  /// For an idle Generator: the logits of the next token, after a call whose `max_tokens` was 0.
  /// They are otherwise empty. The view lasts until the next call.
  [[nodiscard]] std::span<const float> logits() const { return idle().logits(); }

  /// For an idle Generator: keeps only the first `count` tokens. Throws if it has fewer.
  void rewind(Index count) {
    detail::require(count >= 0 && count <= idle().length, "cannot rewind to ", count,
                    " tokens, since there are ", length());
    conversation_->rewind(count);
  }

  /// For an idle Generator: copies the `Decoder::context_inputs`, and starts a new conversation.
  /// Throws if one is missing or wrong.
  void set_context(const Inputs& inputs) {
    const std::vector<ValueInfo>& declared = idle().decoder().context_inputs;
    std::vector<Tensor> context(declared.size());
    std::vector<bool> is_given(declared.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const detail::GivenInput input = detail::given_at(inputs, i);
      const std::size_t at = detail::find_value(declared, input.name, i, "context input");
      detail::check_input(declared[at], input.view.type(), input.view.shape());
      context[at] = Tensor(input.view);
      is_given[at] = true;
    }
    for (std::size_t i = 0; i < declared.size(); ++i) {
      detail::require(is_given[i], "context input ", detail::quote(declared[i].name),
                      " is missing");
    }
    conversation_->set_context(std::move(context));
  }

 private:
  /// The conversation whose callback this thread is in.
  static inline thread_local const void* in_callback = nullptr;

  struct InCallback : detail::NonCopyable {
    explicit InCallback(const void* conversation) noexcept
        : outer(std::exchange(in_callback, conversation)) {}
    ~InCallback() { in_callback = outer; }
    const void* outer;
  };

  [[nodiscard]] std::shared_ptr<detail::Generation> make_job(std::span<const Token> prompt,
                                                             GenerateOptions options) const {
    if (options.on_token) {
      options.on_token = [conversation = conversation_.get(),
                          call = std::move(options.on_token)](Token token) {
        const InCallback scope(conversation);
        return call(token);
      };
    }
    return std::make_shared<detail::Generation>(conversation_, prompt, options);
  }

  [[nodiscard]] const detail::Conversation& idle() const {
    detail::require(conversation_->calls.load(std::memory_order_acquire) == 0,
                    "the generator is busy: wait for its calls to end first");
    return *conversation_;
  }

  [[nodiscard]] RequestOptions request_options(const GenerateOptions& options,
                                               bool may_block) const noexcept {
    return {.priority = priority_,
            .timeout = options.timeout,
            .deadline = options.deadline,
            .stop = options.stop,
            .completions = options.completions,
            .tag = options.tag,
            .name = options.name,
            .may_block = may_block};
  }

  ExecutorBase* executor_;
  Priority priority_;
  std::shared_ptr<detail::Conversation> conversation_;
};

}  // namespace weft
