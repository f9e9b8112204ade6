// The interface between the public calls (`submit`, `run`, Workspace, Stream) and a loaded model.
// Plans, arenas and operators are behind these virtual functions, so only the file that makes a
// Model compiles them. inference.hpp and pooled_model.hpp implement them.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "weft/core/detail/non_copyable.hpp"
#include "weft/graph/description.hpp"
#include "weft/graph/io.hpp"
#include "weft/runtime/reports.hpp"
#include "weft/sched/detail/unique_function.hpp"
#include "weft/sched/step_job.hpp"

namespace weft {
struct InferenceResult;
}

namespace weft::detail {

class Program;

struct ModelSignature {
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
  ModelDescription description;
};

/// The job that runs a model. It serves one request at a time.
class ModelJob : public StepJob {
 public:
  /// A mistake in the arguments becomes the status of each run, until the next call.
  virtual void bind(const Inputs& inputs, const OutputBuffers& buffers) noexcept = 0;

  /// After `bind`: replaces an input with `state`, which an earlier request left in that output.
  virtual void feed_back(std::size_t input, std::size_t output,
                         const TensorView& state) noexcept = 0;

  /// After `bind`: starts from the `Graph::state` that `previous`, a job of the same model, has
  /// left.
  virtual void continue_from(const ModelJob& previous) noexcept = 0;

  [[nodiscard]] virtual const ModelSignature& signature() const noexcept = 0;

  /// Empty until the first `bind`.
  [[nodiscard]] virtual std::span<const TensorView> outputs() const noexcept = 0;

  virtual void start_profile() = 0;
  [[nodiscard]] virtual std::span<const StepProfile> profile() const noexcept = 0;

  std::optional<std::uint64_t> seed;  ///< The request's, for random operators.
  std::weak_ptr<ModelJob> self;       ///< Only in a job from `ModelCore::acquire`.
  UniqueFunction<const InferenceResult&> callback;
  std::uint64_t stream_resets = 0;  ///< For a stream's step: how many resets came before it.
};

/// Thread-safe. Its jobs may outlive it.
class ModelCore : public Interface {
 public:
  [[nodiscard]] virtual const std::shared_ptr<const Program>& program() const noexcept = 0;
  [[nodiscard]] virtual const ModelSignature& signature() const noexcept = 0;
  [[nodiscard]] virtual Index constant_bytes() const noexcept = 0;
  [[nodiscard]] virtual PlanInfo prepare(const std::vector<Shape>& shapes) const = 0;

  /// A job that is bound to these arguments. It goes back to a pool when its last pointer has gone.
  virtual std::shared_ptr<ModelJob> acquire(const Inputs& inputs, const OutputBuffers& buffers,
                                            std::optional<std::uint64_t> seed) = 0;

  /// A job that keeps an arena to itself.
  [[nodiscard]] virtual std::shared_ptr<ModelJob> make_job() const = 0;
};

}  // namespace weft::detail
