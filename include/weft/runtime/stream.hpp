// A model with state, such as a recurrent network that hears one frame of sound at a time.
#pragma once

#include <algorithm>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <stop_token>
#include <utility>
#include <vector>

#include "weft/runtime/stream_state.hpp"
#include "weft/runtime/submit.hpp"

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
};

/// Runs its steps one after the other, in the order of the calls, and feeds chosen outputs of each
/// to the next. A step that fails or is cancelled leaves the state as it was. All of it is
/// thread-safe, and steps that are waiting go on when it is destroyed.
///
/// A step takes the inputs that are not state, by name or in their order. An output that is fed
/// back can be read in the result, but cannot have a buffer of the caller's.
class Stream {
 public:
  /// `executor` must outlive every call. Throws if the feedback does not fit the model.
  Stream(ExecutorBase& executor, const Model& model, const StreamOptions& options)
      : core_(std::make_shared<Core>(executor, model, options)) {}

  /// Waits for earlier steps, and then runs this one. Not for use in this stream's callbacks.
  template <class = void>  // so that `{}` after the inputs means the options
  [[nodiscard]] InferenceResult run(const Inputs& inputs, const OutputBuffers& buffers,
                                    const StreamStepOptions& options = {}) {
    std::unique_lock lock(core_->mutex);
    const Step step = core_->make_step(inputs, buffers, options, true);
    core_->steps.push_back(step);
    core_->changed.wait(lock, [&] { return core_->steps.front().inference == step.inference; });
    lock.unlock();
    core_->prepare(step);
    InferenceResult result{core_->executor.run(*step.inference, step.options),
                           Outputs(step.inference)};
    Core::finish(core_, result);
    return result;
  }

  [[nodiscard]] InferenceResult run(const Inputs& inputs, const StreamStepOptions& options = {}) {
    return run(inputs, OutputBuffers(), options);
  }

  /// Queues a step. `callback` gets its result exactly once, before the next step starts.
  void submit(const Inputs& inputs, const OutputBuffers& buffers, const StreamStepOptions& options,
              InferenceCallback callback) {
    std::unique_lock lock(core_->mutex);
    if (std::ssize(core_->steps) > core_->max_waiting) {
      lock.unlock();
      if (callback) callback({{.status = StatusCode::rejected, .tag = options.tag}});
      return;
    }
    const Step step = core_->make_step(inputs, buffers, options, false);
    step.inference->callback = std::move(callback);
    core_->steps.push_back(step);
    const bool is_first = core_->steps.size() == 1;
    lock.unlock();
    if (is_first) Core::start(core_, step);
  }

  void submit(const Inputs& inputs, const StreamStepOptions& options, InferenceCallback callback) {
    submit(inputs, OutputBuffers(), options, std::move(callback));
  }

  /// The next step to be submitted starts from the initial state.
  void reset() {
    const std::scoped_lock lock(core_->mutex);
    core_->resets = true;
  }

  /// Returns once no step is waiting or running.
  void wait() const {
    std::unique_lock lock(core_->mutex);
    core_->changed.wait(lock, [&] { return core_->steps.empty(); });
  }

 private:
  struct Step {
    std::shared_ptr<detail::ModelJob> inference;
    RequestOptions options;
    bool resets = false;
    bool has_caller = false;  ///< A thread waits to run it.
  };

  struct Core {
    Core(ExecutorBase& runner, const Model& network, const StreamOptions& options)
        : executor(runner),
          model(network),
          priority(options.priority),
          max_waiting(std::max<Index>(options.max_waiting, 0)),
          state(detail::ModelAccess::core(network).signature(), options.feedback) {}

    /// With the mutex.
    Step make_step(const Inputs& inputs, const OutputBuffers& buffers,
                   const StreamStepOptions& options, bool has_caller) {
      if (steps.size() == steps.capacity()) steps.reserve(2 * steps.size() + 1);
      detail::ModelCore& network = detail::ModelAccess::core(model);
      state.complete(network.signature(), inputs, all_inputs);
      auto inference = network.acquire(all_inputs, buffers);
      all_inputs.clear();
      const bool has_timeout = options.timeout != Duration::max();
      return {std::move(inference),
              {.priority = priority,
               .deadline =
                   has_timeout ? detail::later(Clock::now(), options.timeout) : TimePoint::max(),
               .stop = options.stop,
               .tag = options.tag,
               .may_block = has_caller},
              std::exchange(resets, false),
              has_caller};
    }

    /// For the first step, which alone touches the state.
    void prepare(const Step& step) noexcept {
      if (step.resets) state.advance_to(nullptr);
      state.feed(*step.inference);
    }

    // NOLINTBEGIN(misc-no-recursion): only steps that are refused at once recurse, `max_waiting`
    // deep.
    static void start(const std::shared_ptr<Core>& core, const Step& step) noexcept {
      core->prepare(step);
      const auto report = [&] {
        return detail::report_to_callback(step.inference.get(),
                                          [core](const Result& result) { finish(core, result); });
      };
      try {
        core->executor.submit(step.inference, step.options, report());
      } catch (const std::bad_alloc&) {
        report()({.status = StatusCode::out_of_memory, .tag = step.options.tag});
      }
    }

    static void finish(const std::shared_ptr<Core>& core, const Result& result) noexcept {
      std::unique_lock lock(core->mutex);
      if (result.ok()) core->state.advance_to(core->steps.front().inference);
      core->steps.erase(core->steps.begin());
      const Step next = core->steps.empty() ? Step{} : core->steps.front();
      core->changed.notify_all();
      lock.unlock();
      if (next.inference && !next.has_caller) start(core, next);
    }
    // NOLINTEND(misc-no-recursion)

    ExecutorBase& executor;
    Model model;
    Priority priority;
    Index max_waiting;
    detail::StreamState state;

    std::mutex mutex;
    std::condition_variable changed;
    std::vector<Step> steps;  ///< The first is running.
    std::vector<Input> all_inputs;
    bool resets = false;
  };

  std::shared_ptr<Core> core_;
};

}  // namespace weft
