// The ModelCore of a Program. It uses requests and arenas again, so that submitting does not
// allocate.
//
// A request borrows an arena only from its first tile to its last, and memory for its outputs from
// then until its result is dropped. So a long queue takes little memory, and the pool grows rather
// than make one request wait for a suspended one's.
#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "weft/runtime/detail/inference.hpp"
#include "weft/sched/run_inline.hpp"

namespace weft::detail {

class PooledInference final : public Inference {
 public:
  using Inference::Inference;

  void recycle() noexcept {
    {
      // The last reference to a caller's tensor may go here. One below a megabyte is freed in less
      // than a tile's time, and keeping its pages spares the caller's next tensor the faults.
      constexpr Index large_tensor_bytes = Index{1} << 20;
      const DisposalScope scope(nullptr,
                                CleanupSink::current != nullptr ? large_tensor_bytes : INT64_MAX);
      bindings().clear();
      callback = {};
    }
    release_outputs();
    self.reset();
  }

  /// Set while the model has surplus requests. Only a worker can schedule the sweep that frees
  /// them, and not the thread that submits, so the request does it when it starts to run.
  std::weak_ptr<Sweep> sweep;

 private:
  void will_open(const Plan& /*plan*/) override {
    if (const std::shared_ptr<Sweep> wanted = std::exchange(sweep, {}).lock()) wanted->schedule();
  }
};

/// A model's requests. After a backlog it destroys those that are no longer needed.
class RequestStore final : public Sweep {
 public:
  [[nodiscard]] bool may_have_surplus() noexcept override { return requests.size() > always_kept; }

  Recycler<PooledInference> requests;

 private:
  /// An idle request takes a few kilobytes.
  static constexpr Index always_kept = 32;

  bool sweep(TimePoint now) noexcept override {
    if (wanted_ == 0) {
      const Index most_out = requests.take_most_out();
      wanted_ = now == never ? always_kept : std::max(always_kept, most_out);
    }
    if (requests.size() > wanted_ && requests.drop_spare()) return true;
    wanted_ = 0;
    return false;
  }

  Index wanted_ = 0;  ///< Zero between sweeps.
};

class PooledModel final : public ModelCore, public Disposable {
 public:
  explicit PooledModel(std::shared_ptr<const Program> program) : program_(std::move(program)) {}

  /// A sweep may keep the store a little longer, but its requests must not keep the weights.
  ~PooledModel() override { store_->requests.close(); }

  [[nodiscard]] const std::shared_ptr<const Program>& program() const noexcept override {
    return program_;
  }
  [[nodiscard]] const ModelSignature& signature() const noexcept override { return *program_; }
  [[nodiscard]] Index constant_bytes() const noexcept override { return program_->constant_bytes; }

  [[nodiscard]] PlanInfo prepare(const std::vector<Shape>& shapes) const override {
    const std::vector<ValueInfo>& inputs = program_->inputs;
    require(shapes.size() == inputs.size(), "there are ", shapes.size(), " shapes for the inputs ",
            list_names(inputs));
    std::vector<TensorType> types;
    std::string key;
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      types.push_back({inputs[i].type.value_or(DataType::f32), shapes[i]});
      check_input(inputs[i], types.back().type, shapes[i]);
    }
    for (const StateVariable& variable : program_->state) {
      types.push_back({variable.initial.type(), variable.initial.shape()});
    }
    for (const auto& [type, shape] : types) append_to_key(key, type, shape);
    std::shared_ptr<const Plan> plan = program_->cache(true).find(key);
    if (!plan) {
      Owned<Plan> made = program_->start_planning(std::move(types))->finish_now();
      made->key = std::move(key);
      plan = program_->cache(true).insert(std::move(made));
    }
    PlanInfo info{plan->pause != nullptr, plan->outputs, plan->total_bytes, {}};
    if (!info.depends_on_data) info.outputs.resize(program_->outputs.size());
    for (const PlanStep& step : plan->segment.steps) {
      if (step.runs_ahead) run_inline((*step.runner)()->bind(Frame(nullptr)));
      info.steps.push_back({*step.node, step.kernel, step.tiles * step.work.rounds});
    }
    return info;
  }

  [[nodiscard]] std::shared_ptr<ModelJob> make_job() const override {
    return std::make_shared<Inference>(program_, make_pool());
  }

  std::shared_ptr<ModelJob> acquire(const Inputs& inputs, const OutputBuffers& buffers,
                                    std::optional<std::uint64_t> seed) override {
    std::shared_ptr<PooledInference> inference =
        store_->requests.acquire(program_, blocks_, arenas_);
    if (store_->may_have_surplus() && !store_->is_scheduled()) inference->sweep = store_;
    inference->self = inference;
    inference->seed = seed;
    inference->bind(inputs, buffers);
    return inference;
  }

 private:
  [[nodiscard]] std::shared_ptr<BlockPool> make_pool() const {
    return BlockPool::make(program_->options.max_workspace_bytes);
  }

  bool destroy_part() noexcept override { return store_->requests.drop_spare(); }

  std::shared_ptr<const Program> program_;
  std::shared_ptr<BlockPool> blocks_ = make_pool();
  std::shared_ptr<Recycler<Arena>> arenas_ = std::make_shared<Recycler<Arena>>();
  std::shared_ptr<RequestStore> store_ = std::make_shared<RequestStore>();
};

}  // namespace weft::detail
