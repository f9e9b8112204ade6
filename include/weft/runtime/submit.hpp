// Runs models on an executor, at a priority.
//
// Wrong inputs end the request as `invalid`, with the cause. These calls throw only
// `std::bad_alloc`. They allocate only for new shapes, for more requests at once than lately, and
// after spare memory has gone back to the system.
#pragma once

#include <utility>

#include "weft/runtime/model.hpp"
#include "weft/runtime/outputs.hpp"
#include "weft/sched/executor_base.hpp"

namespace weft {

/// A Request whose result has outputs. It keeps them, and the model, alive.
class InferenceRequest : public Request {
 public:
  InferenceRequest() noexcept = default;

  /// For a request that comes out of a CompletionQueue. Throws unless it runs a model.
  explicit InferenceRequest(Request request) : Request(std::move(request)) {
    const auto* inference = *this ? dynamic_cast<detail::ModelJob*>(job()) : nullptr;
    detail::require(inference != nullptr && !inference->self.expired(),
                    "the request does not run a model");
  }

  // NOLINTNEXTLINE(modernize-use-nodiscard): waiting is a use.
  InferenceResult wait() const noexcept {
    return {Request::wait(), Outputs(static_cast<detail::ModelJob*>(job())->self.lock())};
  }
};

namespace detail {

/// Calls the inference's own callback, and destroys it after the last run.
inline void report_to_callback(ModelJob& inference, const Result& result) noexcept {
  try {
    inference.callback({result, Outputs(inference.self.lock())});
  } catch (...) {  // NOLINT(bugprone-empty-catch): discarded, as the executor does.
  }
  if (result.last) inference.callback = {};
}

}  // namespace detail

/// Queues one run of `model`, or with `options.period` a series of them on the same memory.
template <class = void>  // so that `{}` after the inputs means the options
InferenceRequest submit(ExecutorBase& executor, const Model& model, const Inputs& inputs,
                        const OutputBuffers& buffers, const RequestOptions& options = {},
                        InferenceCallback callback = {}) {
  auto inference = detail::state_of(model)->acquire(inputs, buffers, options.seed);
  Callback report;
  if (callback) {
    report = [job = inference.get()](const Result& result) {
      detail::report_to_callback(*job, result);
    };
  }
  inference->callback = std::move(callback);
  return InferenceRequest(executor.submit(std::move(inference), options, std::move(report)));
}

/// The same, with all outputs in memory of the runtime's.
inline InferenceRequest submit(ExecutorBase& executor, const Model& model, const Inputs& inputs,
                               const RequestOptions& options = {},
                               InferenceCallback callback = {}) {
  return submit(executor, model, inputs, OutputBuffers(), options, std::move(callback));
}

/// Runs `model` and waits. The calling thread may take a worker's place meanwhile.
template <class = void>
[[nodiscard]] InferenceResult run(ExecutorBase& executor, const Model& model, const Inputs& inputs,
                                  const OutputBuffers& buffers,
                                  const RequestOptions& options = {}) {
  const auto inference = detail::state_of(model)->acquire(inputs, buffers, options.seed);
  return {executor.run(*inference, options), Outputs(inference)};
}

/// The same, with all outputs in memory of the runtime's.
[[nodiscard]] inline InferenceResult run(ExecutorBase& executor, const Model& model,
                                         const Inputs& inputs, const RequestOptions& options = {}) {
  return run(executor, model, inputs, OutputBuffers(), options);
}

}  // namespace weft
