// Runs a model with no executor.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "weft/runtime/model.hpp"
#include "weft/runtime/outputs.hpp"
#include "weft/sched/run_inline.hpp"

namespace weft {

/// The memory and the cursor for one request at a time. Give each thread its own; they share the
/// Model. A steady load on shapes that it has seen allocates nothing.
class Workspace {
 public:
  explicit Workspace(const Model& model)
      : inference_(detail::state_of(model)->make_job()), outputs_(inference_) {}

  Workspace(Workspace&&) noexcept = default;
  Workspace& operator=(Workspace&&) noexcept = default;
  ~Workspace() = default;

  /// Runs on the calling thread. Wrong inputs give the status `invalid`, with the cause.
  [[nodiscard]] Status run(const Inputs& inputs, const OutputBuffers& buffers = {}) {
    return run_inline(job(inputs, buffers));
  }

  /// The same request as a Job, for an executor to run, once or repeatedly. The workspace must
  /// outlive those runs, and is not to be used otherwise during one.
  [[nodiscard]] Job& job(const Inputs& inputs, const OutputBuffers& buffers = {}) noexcept {
    inference_->bind(inputs, buffers);
    return *inference_;
  }

  /// Makes the model's random operators give the same values in each run from now on, as
  /// `RequestOptions::seed` does for one request. An empty seed undoes that.
  void set_seed(std::optional<std::uint64_t> seed) noexcept { inference_->seed = seed; }

  /// Those of the last run. The next run overwrites them.
  [[nodiscard]] const Outputs& outputs() const noexcept { return outputs_; }

  /// Times each step of the runs from now on, which costs some 50 ns a step.
  void start_profile() { inference_->start_profile(); }

  /// The steps in the order in which they ran since `start_profile`.
  [[nodiscard]] std::span<const StepProfile> profile() const noexcept {
    return inference_->profile();
  }

 private:
  std::shared_ptr<detail::ModelJob> inference_;
  Outputs outputs_;
};

}  // namespace weft
