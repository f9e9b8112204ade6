// The native side of executors, models and streams. python/weft/ wraps each class.
#pragma once

#include <memory>
#include <stop_token>

#include "arrays.hpp"
#include "weft/executor.hpp"
#include "weft/runtime/stream.hpp"
#include "weft/runtime/submit.hpp"

namespace binding {

class Executor {
 public:
  Executor(unsigned threads, weft::Index trace_capacity)
      : options_{.workers = threads, .trace_capacity = trace_capacity} {
    // A call that waited for room would do so with the interpreter's lock.
    for (const weft::Priority level : weft::all_priorities)
      options_.queues[level].overflow = weft::Overflow::reject;
    start();
  }

  /// The executor of this process. A forked child has no workers, and starts its own.
  const std::shared_ptr<weft::Executor<>>& get() {
    if (fork_->in_child()) start();
    return executor_;
  }

 private:
  void start() {
    executor_ = {new weft::Executor<>(options_), [](weft::Executor<>* executor) {
                   executor->shutdown(weft::Shutdown::cancel);
                   delete executor;
                 }};
    fork_.emplace();
  }

  weft::ExecutorOptions options_;
  std::optional<weft::detail::ForkDetector> fork_;
  std::shared_ptr<weft::Executor<>> executor_;
};

/// A request that runs while Python goes on.
class Pending {
 public:
  Pending(nb::handle feed, std::span<const weft::ValueInfo> declared, bool copies_outputs)
      : inputs(feed, declared), copies_outputs_(copies_outputs) {}
  Pending(const Pending&) = delete;
  Pending& operator=(const Pending&) = delete;

  ~Pending() {
    request.cancel();
    if (request) request.wait();
  }

  /// Waits, and raises if the request has failed.
  [[nodiscard]] nb::list outputs(nb::handle names) const {
    if (!request.done()) finish(request);
    const weft::InferenceResult result = request.wait();
    raise_unless_ok(result.status);
    return arrays_of(result.outputs, names, copies_outputs_);
  }

  HeldInputs inputs;
  weft::InferenceRequest request;

 private:
  bool copies_outputs_;
};

/// The arguments that every call has.
struct Choices {
  weft::Priority priority;
  std::optional<double> timeout;
  const std::stop_source* stop;
  std::optional<std::uint64_t> seed;
  weft::CompletionQueue* completions = nullptr;
  std::uint64_t tag = 0;

  template <class Options>
  [[nodiscard]] Options in(Options options) const {
    options.timeout = duration_of(timeout);
    if (stop != nullptr) options.stop = stop->get_token();
    options.seed = seed;
    options.completions = completions;
    options.tag = tag;
    return options;
  }
};

/// Chooses between the two ways to run a request and wait for it.
///
/// A thread that runs tiles itself saves a hand-off of some microseconds, but cannot see signals
/// meanwhile. So the main thread does that only if the last run on inputs of this size was short.
class Caller {
 public:
  template <class Run, class Submit>
  weft::InferenceResult call(weft::Index input_bytes, const Run& run, const Submit& submit) {
    constexpr std::chrono::milliseconds short_run(10);
    weft::InferenceResult result = [&] {
      if (input_bytes == short_bytes_ || !is_main_thread()) {
        const Unlocked unlocked;
        return run();
      }
      const weft::InferenceRequest request = submit();
      finish(request);
      return request.wait();
    }();
    raise_unless_ok(result.status);
    short_bytes_ = result.latency() < short_run ? input_bytes : -1;
    return result;
  }

 private:
  weft::Index short_bytes_ = -1;  ///< The interpreter's lock guards it.
};

struct Model {
  nb::list run(Executor& own, nb::handle feed, nb::handle names, const Choices& choices) {
    const HeldInputs inputs(feed, model.inputs());
    const std::shared_ptr<weft::Executor<>> executor = own.get();
    const weft::RequestOptions options =
        choices.in(weft::RequestOptions{.priority = choices.priority, .name = name});
    const weft::InferenceResult result = caller.call(
        inputs.bytes(), [&] { return weft::run(*executor, model, inputs.list(), options); },
        [&] { return weft::submit(*executor, model, inputs.list(), options); });
    return arrays_of(result.outputs, names, false);
  }

  [[nodiscard]] std::unique_ptr<Pending> submit(Executor& executor, nb::handle feed,
                                                const Choices& choices) const {
    auto pending = std::make_unique<Pending>(feed, model.inputs(), false);
    pending->request =
        weft::submit(*executor.get(), model, pending->inputs.list(),
                     choices.in(weft::RequestOptions{.priority = choices.priority, .name = name}));
    return pending;
  }

  weft::Model model;
  std::string name;  ///< For traces.
  Caller caller{};
};

/// Its outputs are copied, since the next step may read them as its state.
class Stream {
 public:
  Stream(Executor& executor, const Model& model, const weft::StreamOptions& options)
      : executor_(executor.get()), stream_(*executor_, model.model, options), name_(model.name) {
    for (const weft::ValueInfo& input : model.model.inputs()) {
      if (std::ranges::count(options.feedback, input.name, &weft::Feedback::input) == 0)
        inputs_.push_back(input);
    }
  }

  nb::list run(nb::handle feed, nb::handle names, const Choices& choices) {
    const HeldInputs inputs(feed, inputs_);
    const weft::StreamStepOptions options = choices.in(weft::StreamStepOptions{.name = name_});
    const weft::InferenceResult result = caller_.call(
        inputs.bytes(), [&] { return stream_.run(inputs.list(), options); },
        [&] { return stream_.submit(inputs.list(), options); });
    return arrays_of(result.outputs, names, true);
  }

  std::unique_ptr<Pending> submit(nb::handle feed, const Choices& choices) {
    auto pending = std::make_unique<Pending>(feed, inputs_, true);
    pending->request =
        stream_.submit(pending->inputs.list(), choices.in(weft::StreamStepOptions{.name = name_}));
    return pending;
  }

  void reset() { stream_.reset(); }

 private:
  std::shared_ptr<weft::Executor<>> executor_;
  weft::Stream stream_;
  std::string name_;
  std::vector<weft::ValueInfo> inputs_;  ///< Those that are not state.
  Caller caller_;
};

}  // namespace binding
