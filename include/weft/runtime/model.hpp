// A network that is ready to run.
#pragma once

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "weft/core/detail/access.hpp"
#include "weft/runtime/detail/model_core.hpp"

namespace weft {

/// Made by `compile` or `load_onnx`. It is immutable, all of it is thread-safe, and copies share
/// one set of weights and plans. Requests keep it alive, so it may be dropped while they run.
class Model {
 public:
  [[nodiscard]] std::span<const ValueInfo> inputs() const noexcept {
    return state_->signature().inputs;
  }
  [[nodiscard]] std::span<const ValueInfo> outputs() const noexcept {
    return state_->signature().outputs;
  }

  /// What its file says of it: the producer, opsets, metadata and the names of open sizes.
  [[nodiscard]] const ModelDescription& description() const noexcept {
    return state_->signature().description;
  }

  /// The memory of its constants and packed weights.
  [[nodiscard]] Index constant_bytes() const noexcept { return state_->constant_bytes(); }

  /// Plans for these shapes, one for each input, so that no request has to. Throws an Error that
  /// names the input or the node for which they are wrong.
  // NOLINTNEXTLINE(modernize-use-nodiscard): it is also called only to fill the cache.
  PlanInfo prepare(const std::vector<Shape>& shapes) const { return state_->prepare(shapes); }

 private:
  friend struct detail::Access;

  explicit Model(std::shared_ptr<detail::ModelCore> core) : state_(std::move(core)) {}

  std::shared_ptr<detail::ModelCore> state_;
};

}  // namespace weft
