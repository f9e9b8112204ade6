// A model with state, such as a recurrent network that hears one frame of sound at a time.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/runtime/detail/stream_core.hpp"
#include "weft/sched/detail/sequence_access.hpp"

namespace weft {

struct StreamOptions {
  std::vector<Feedback> feedback{};
  Priority priority = Priority::medium;
  /// With this many steps waiting, a further `submit` is rejected.
  Index max_waiting = 256;
};

/// The choices for one step. They mean what they mean in RequestOptions.
struct StreamStepOptions {
  /// Counted from the call, so with the wait for earlier steps.
  Duration timeout = Duration::max();
  std::stop_token stop{};
  std::uint64_t tag = 0;
  TimePoint deadline = TimePoint::max();
  CompletionQueue* completions = nullptr;
  std::string_view name{};
  std::optional<std::uint64_t> seed{};
};

/// Runs its steps one after the other, in the order of the calls, and feeds chosen outputs of each
/// to the next. It also keeps the model's own state, such as the variables of a TFLite file. All of
/// it is thread-safe, and may be used inside a task.
///
/// Each step is an ordinary request. One that is cancelled or times out ends at once, even while it
/// waits for earlier steps, and like one that fails it leaves the state as it was. Steps that are
/// waiting go on when the stream is destroyed.
///
/// A step takes the inputs that are not state, by name or in their order. An output that is fed
/// back can be read in the result, but cannot have a buffer of the caller's.
class Stream {
 public:
  /// `executor` must outlive every call. Throws if the feedback does not fit the model.
  Stream(ExecutorBase& executor, const Model& model, const StreamOptions& options = {})
      : executor_(&executor),
        priority_(options.priority),
        core_(std::make_shared<detail::StreamCore>(model, options.feedback, options.max_waiting)) {}

  /// Runs a step after the earlier ones, and waits for it. In one of this stream's callbacks, where
  /// it would wait for ever, it ends as `invalid`.
  template <class = void>  // so that `{}` after the inputs means the options
  [[nodiscard]] InferenceResult run(const Inputs& inputs, const OutputBuffers& buffers,
                                    const StreamStepOptions& options = {}) {
    if (core_->is_in_callback()) {
      return {{.status = {StatusCode::invalid, waits_for_itself}, .tag = options.tag}};
    }
    const auto step = core_->make_step(inputs, buffers, options.seed);
    return {detail::SequenceAccess::run(*executor_, core_, step, request_options(options, true)),
            Outputs(step)};
  }

  [[nodiscard]] InferenceResult run(const Inputs& inputs, const StreamStepOptions& options = {}) {
    return run(inputs, OutputBuffers(), options);
  }

  /// Queues a step. `callback` gets its result exactly once. The callback of a step that has run
  /// returns before the next step starts, and only that of a rejected step may overlap another.
  template <class = void>
  InferenceRequest submit(const Inputs& inputs, const OutputBuffers& buffers,
                          const StreamStepOptions& options = {}, InferenceCallback callback = {}) {
    auto step = core_->make_step(inputs, buffers, options.seed);
    Callback report;
    if (callback) {
      report = [core = core_.get(), job = step.get()](const Result& result) {
        core->report(*job, result);
      };
    }
    step->callback = std::move(callback);
    return InferenceRequest(detail::SequenceAccess::submit(
        *executor_, core_, std::move(step), request_options(options, false), std::move(report)));
  }

  InferenceRequest submit(const Inputs& inputs, const StreamStepOptions& options = {},
                          InferenceCallback callback = {}) {
    return submit(inputs, OutputBuffers(), options, std::move(callback));
  }

  /// The next step to be submitted starts from the initial state.
  void reset() { core_->reset(); }

  /// Returns once no step is waiting or running. Throws `Error` in one of this stream's callbacks.
  void wait() const {
    detail::require(!core_->is_in_callback(), waits_for_itself);
    while (const Request last = detail::SequenceAccess::last(*executor_, *core_)) last.wait();
  }

 private:
  static constexpr const char* waits_for_itself =
      "a stream's callback cannot wait for that stream, whose next step starts only when the "
      "callback has returned: use submit";

  [[nodiscard]] RequestOptions request_options(const StreamStepOptions& options,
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
  std::shared_ptr<detail::StreamCore> core_;
};

}  // namespace weft
