// What the copies of a `Stream` and its steps share: the state, and the order of the steps.
//
// The executor keeps the order (see sched/detail/sequence.hpp), and calls back to give each step
// the state when its turn comes. So no thread waits for a turn, and a step that waits is a request
// like any other.
//
// The state is never copied: it is the outputs of the last step that succeeded, which is kept alive
// for that. A step that fails leaves nothing behind.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "weft/runtime/stream_state.hpp"
#include "weft/runtime/submit.hpp"
#include "weft/sched/detail/sequence.hpp"
#include "weft/sync/detail/mutex.hpp"

namespace weft::detail {

class StreamCore final : public Sequence {
 public:
  /// Throws if a name is unknown or repeated, or an initial value does not fit.
  StreamCore(const Model& model, const std::vector<Feedback>& feedback, Index max_waiting)
      : Sequence(std::max<Index>(max_waiting, 0)),
        model_(state_of(model)),
        is_state_(model.inputs().size()) {
    const std::vector<ValueInfo>& inputs = model_->signature().inputs;
    const std::vector<ValueInfo>& outputs = model_->signature().outputs;
    for (const Feedback& loop : feedback) {
      const std::size_t input = find_value(inputs, loop.input, SIZE_MAX, "input");
      const std::size_t output = find_value(outputs, loop.output, SIZE_MAX, "output");
      require(!is_state_[input], "input ", quote(loop.input), " is fed twice");
      is_state_[input] = true;
      const Tensor initial = loop.initial ? Tensor(loop.initial->view()) : zeros(inputs[input]);
      check_input(inputs[input], initial.type(), initial.shape());
      links_.push_back({input, output, initial});
    }
  }

  /// Returns a job that is bound to the caller's inputs. It gets the state later, in `before_run`.
  std::shared_ptr<ModelJob> make_step(const Inputs& inputs, const OutputBuffers& buffers,
                                      std::optional<std::uint64_t> seed) {
    // The list is kept so that a step does not allocate. Rather than wait for it, a second thread
    // makes its own.
    const std::unique_lock lock(list_mutex_, std::try_to_lock);
    std::vector<Input> own_list;
    std::vector<Input>& all_inputs = lock ? kept_list_ : own_list;
    list_inputs(inputs, all_inputs);
    std::shared_ptr<ModelJob> step = model_->acquire(all_inputs, buffers, seed);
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
  /// A `Feedback`, with positions in place of names.
  struct Link {
    std::size_t input;
    std::size_t output;
    Tensor initial;
  };

  static Tensor zeros(const ValueInfo& input) {
    if (!input.shape || !input.type) {
      fail_invalid("input ", quote(input.name), " declares no shape, so it needs an initial value");
    }
    Shape shape = *input.shape;
    for (Index& size : shape) size = size < 0 ? 1 : size;
    return {*input.type, shape};
  }

  /// Lists all the model's inputs: those of the caller, whose positions skip the state, and the
  /// initial state. Mistakes are left for the request to report.
  void list_inputs(const Inputs& given, std::vector<Input>& all) const {
    const std::vector<ValueInfo>& declared = model_->signature().inputs;
    all.clear();
    for (const Link& link : links_) all.emplace_back(declared[link.input].name, link.initial);
    for (std::size_t i = 0, position = 0; i < given.size(); ++i, ++position) {
      while (position < declared.size() && is_state_[position]) ++position;
      GivenInput& input = state_of(all.emplace_back(item_of(given, i)));
      if (input.name.empty() && position < declared.size()) input.name = declared[position].name;
    }
  }

  /// Gives the step the current state in place of the initial one.
  void before_run(Job& job) noexcept override {
    auto& step = static_cast<ModelJob&>(job);
    if (step.stream_resets > resets_applied_) {
      resets_applied_ = step.stream_resets;
      last_ = nullptr;
    }
    if (last_) step.continue_from(*last_);
    for (const auto& [input, output, initial] : links_) {
      step.feed_back(input, output, last_ ? last_->outputs()[output] : initial.view());
    }
  }

  void after_success(Job& job) noexcept override {
    last_ = static_cast<ModelJob&>(job).self.lock();
  }

  std::shared_ptr<ModelCore> model_;
  std::vector<Link> links_;
  std::vector<bool> is_state_;            ///< For each input.
  std::shared_ptr<const ModelJob> last_;  ///< Null while the state is the initial one.
  std::atomic<std::uint64_t> resets_{0};
  std::uint64_t resets_applied_ = 0;

  Mutex list_mutex_;
  std::vector<Input> kept_list_;

  std::recursive_mutex callback_mutex_;  ///< A callback may submit a step that ends at once.
  std::atomic<std::thread::id> reporter_;
};

}  // namespace weft::detail
