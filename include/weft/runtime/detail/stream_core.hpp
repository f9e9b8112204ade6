// What the copies of a `Stream` and its steps share: the state, and the order of the steps.
//
// The executor keeps the order (see sched/detail/sequence.hpp), and calls back to give each step
// the state when its turn comes. So no thread waits for a turn, and a step that waits is a request
// like any other.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "weft/runtime/stream_state.hpp"
#include "weft/runtime/submit.hpp"
#include "weft/sched/detail/sequence.hpp"
#include "weft/sync/detail/mutex.hpp"

namespace weft::detail {

class StreamCore final : public Sequence {
 public:
  StreamCore(const Model& model, const std::vector<Feedback>& feedback, Index max_waiting)
      : Sequence(std::max<Index>(max_waiting, 0)),
        model_(model),
        state_(ModelAccess::core(model).signature(), feedback) {}

  /// Returns a job that is bound to the caller's inputs. It gets the state later, in `before_run`.
  std::shared_ptr<ModelJob> make_step(const Inputs& inputs, const OutputBuffers& buffers) {
    // The list is kept so that a step does not allocate. Rather than wait for it, a second thread
    // makes its own.
    const std::unique_lock lock(list_mutex_, std::try_to_lock);
    std::vector<Input> own_list;
    std::vector<Input>& all_inputs = lock ? kept_list_ : own_list;
    ModelCore& model = ModelAccess::core(model_);
    state_.complete(model.signature(), inputs, all_inputs);
    std::shared_ptr<ModelJob> step = model.acquire(all_inputs, buffers);
    all_inputs.clear();
    step->stream_resets = resets_.load(std::memory_order_relaxed);
    return step;
  }

  /// Steps that are made from now on do not see the state of earlier ones.
  void reset() noexcept { resets_.fetch_add(1, std::memory_order_relaxed); }

  /// Calls the step's callback. A waiting step that is cancelled or times out ends at once, on any
  /// worker, so a lock keeps the callbacks of one stream from overlapping.
  void report(ModelJob& step, const Result& result) noexcept {
    // A rejection is reported inside `submit`, which must not wait, least of all in a forked child.
    if (result.status == StatusCode::rejected) {
      report_to_callback(step, result);
      return;
    }
    const std::scoped_lock lock(callback_mutex_);
    const std::thread::id outer =
        reporter_.exchange(std::this_thread::get_id(), std::memory_order_relaxed);
    report_to_callback(step, result);
    reporter_.store(outer, std::memory_order_relaxed);
  }

  /// Whether this thread is in a callback of this stream, whose later steps wait for it to return.
  [[nodiscard]] bool is_in_callback() const noexcept {
    return reporter_.load(std::memory_order_relaxed) == std::this_thread::get_id();
  }

 private:
  void before_run(Job& job) noexcept override {
    auto& step = static_cast<ModelJob&>(job);
    if (step.stream_resets > resets_applied_) {
      resets_applied_ = step.stream_resets;
      state_.advance_to(nullptr);
    }
    state_.feed(step);
  }

  void after_success(Job& job) noexcept override {
    state_.advance_to(static_cast<ModelJob&>(job).self.lock());
  }

  Model model_;
  StreamState state_;
  std::atomic<std::uint64_t> resets_{0};
  std::uint64_t resets_applied_ = 0;

  Mutex list_mutex_;
  std::vector<Input> kept_list_;

  std::recursive_mutex callback_mutex_;  ///< A callback may submit a step that ends at once.
  std::atomic<std::thread::id> reporter_;
};

}  // namespace weft::detail
