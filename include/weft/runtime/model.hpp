// A network that is ready to run.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "weft/runtime/request_pool.hpp"

namespace weft {
namespace detail {
struct ModelAccess;
}

/// What a request with certain input shapes will do and need.
struct PlanInfo {
  struct Step {
    std::string node;
    std::string kernel;
    Index tiles = 0;
  };

  /// If so, a branch or a shape depends on the inputs' values. Everything here then describes the
  /// part before it, and the rest is planned by the first request that comes with those values.
  bool depends_on_data = false;
  std::vector<TensorType> outputs;  ///< Empty if it depends on data.
  Index workspace_bytes = 0;        ///< For each request that has started, with its outputs.
  std::vector<Step> steps;
};

/// Made by `compile` or `load_onnx`. It is immutable, all of it is thread-safe, and copies share
/// one set of weights and plans. Requests keep it alive, so it may be dropped while they run.
class Model {
 public:
  [[nodiscard]] std::span<const ValueInfo> inputs() const noexcept { return program_->inputs; }
  [[nodiscard]] std::span<const ValueInfo> outputs() const noexcept { return program_->outputs; }

  /// The memory of its constants and packed weights.
  [[nodiscard]] Index constant_bytes() const noexcept { return program_->constant_bytes; }

  /// Plans for these shapes, one for each input, so that no request has to. Throws an Error that
  /// names the input or the node for which they are wrong.
  // NOLINTNEXTLINE(modernize-use-nodiscard): it is also called only to fill the cache.
  PlanInfo prepare(const std::vector<Shape>& shapes) const {
    detail::require(shapes.size() == inputs().size(), "there are ", shapes.size(),
                    " shapes for the inputs ", detail::list_names(program_->inputs));
    std::vector<TensorType> types;
    std::string key;
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      types.push_back({inputs()[i].type.value_or(DataType::f32), shapes[i]});
      detail::check_input(inputs()[i], types.back().type, shapes[i]);
      detail::append_to_key(key, types.back().type, shapes[i]);
    }
    std::shared_ptr<const detail::Plan> plan = program_->cache(true).find(key);
    if (!plan) {
      std::unique_ptr<detail::Plan> made = program_->start_planning(types)->finish_now();
      made->key = std::move(key);
      plan = program_->cache(true).insert(std::move(made));
    }
    PlanInfo info{plan->pause != nullptr, plan->outputs, plan->total_bytes, {}};
    for (const detail::PlanStep& step : plan->segment.steps) {
      info.steps.push_back({*step.node, step.kernel, step.tiles * step.work.rounds});
    }
    return info;
  }

 private:
  friend struct detail::ModelAccess;

  explicit Model(std::shared_ptr<const detail::Program> program)
      : program_(std::move(program)), pool_(std::make_shared<detail::RequestPool>(program_)) {}

  std::shared_ptr<const detail::Program> program_;
  std::shared_ptr<detail::RequestPool> pool_;
};

namespace detail {

struct ModelAccess {
  static Model make(std::shared_ptr<const Program> program) { return Model(std::move(program)); }
  static const auto& program(const Model& model) noexcept { return model.program_; }
  static RequestPool& pool(const Model& model) noexcept { return *model.pool_; }
};

}  // namespace detail
}  // namespace weft
