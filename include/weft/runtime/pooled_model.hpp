// The ModelCore of a Program. It uses requests and arenas again, so that submitting does not
// allocate.
//
// A request borrows an arena only from its first tile to its last, so a long queue takes no memory,
// and the pool grows rather than make one request wait for a suspended one's.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "weft/runtime/inference.hpp"
#include "weft/sched/run_inline.hpp"
#include "weft/sync/recycler.hpp"

namespace weft::detail {

class PooledInference final : public Inference {
 public:
  PooledInference(std::shared_ptr<const Program> program, std::shared_ptr<Recycler<Arena>> arenas)
      : Inference(std::move(program)), arenas_(std::move(arenas)) {}

  Status end(Status status) noexcept override {
    status = Inference::end(std::move(status));
    arena_ = nullptr;
    return status;
  }

  void recycle() noexcept {
    bindings().clear();
    callback = {};
    self.reset();
  }

 private:
  Arena& arena() override {
    if (!arena_) arena_ = arenas_->acquire();
    return *arena_;
  }

  std::shared_ptr<Recycler<Arena>> arenas_;
  std::shared_ptr<Arena> arena_;
};

class PooledModel final : public ModelCore {
 public:
  explicit PooledModel(std::shared_ptr<const Program> program) : program_(std::move(program)) {}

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
      append_to_key(key, types.back().type, shapes[i]);
    }
    std::shared_ptr<const Plan> plan = program_->cache(true).find(key);
    if (!plan) {
      std::unique_ptr<Plan> made = program_->start_planning(types)->finish_now();
      made->key = std::move(key);
      plan = program_->cache(true).insert(std::move(made));
    }
    PlanInfo info{plan->pause != nullptr, plan->outputs, plan->total_bytes, {}};
    for (const PlanStep& step : plan->segment.steps) {
      if (step.runs_ahead) run_inline((*step.runner)()->bind(Frame(nullptr)));
      info.steps.push_back({*step.node, step.kernel, step.tiles * step.work.rounds});
    }
    return info;
  }

  [[nodiscard]] std::shared_ptr<ModelJob> make_job() const override {
    return std::make_shared<SelfContainedInference>(program_);
  }

  std::shared_ptr<ModelJob> acquire(const Inputs& inputs, const OutputBuffers& buffers) override {
    std::shared_ptr<PooledInference> inference = requests_.acquire(program_, arenas_);
    inference->self = inference;
    inference->bind(inputs, buffers);
    return inference;
  }

 private:
  std::shared_ptr<const Program> program_;
  std::shared_ptr<Recycler<Arena>> arenas_ = std::make_shared<Recycler<Arena>>();
  Recycler<PooledInference> requests_;
};

}  // namespace weft::detail
