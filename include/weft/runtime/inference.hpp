// One request as a job: it finds or makes the plans for its inputs and walks through their steps.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "weft/platform/float_mode.hpp"
#include "weft/runtime/arena.hpp"
#include "weft/runtime/model_core.hpp"
#include "weft/runtime/profiler.hpp"

namespace weft::detail {

class Inference : public ModelJob {
 public:
  explicit Inference(std::shared_ptr<const Program> program)
      : program_(std::move(program)), allowance_(program_->options.max_workspace_bytes) {}

  void bind(const Inputs& inputs, const OutputBuffers& buffers) noexcept final {
    try {
      bindings_.bind(*program_, inputs, buffers);
      mistake_ = {};
    } catch (...) {
      mistake_ = Status::from_current_exception();
    }
  }

  void feed_back(std::size_t input, std::size_t output, const TensorView& state) noexcept final {
    try {
      if (mistake_.ok()) bindings_.feed_back(*program_, input, output, state);
    } catch (...) {
      mistake_ = Status::from_current_exception();
    }
  }

  [[nodiscard]] const ModelSignature& signature() const noexcept final { return *program_; }
  [[nodiscard]] std::size_t output_count() const noexcept final { return bindings_.output_count(); }
  [[nodiscard]] const TensorView& output(std::size_t position) const noexcept final {
    return bindings_.output(position);
  }

  [[nodiscard]] const Program& program() const noexcept { return *program_; }
  [[nodiscard]] const Bindings& bindings() const noexcept { return bindings_; }
  Bindings& bindings() noexcept { return bindings_; }

  /// For a subgraph, which gets the part of `max_workspace_bytes` that its request has left.
  void allow(Index bytes) noexcept { allowance_ = bytes; }

  /// By the plans and the runners of the last run.
  [[nodiscard]] Index bytes_taken() const noexcept { return planned_bytes_ + runner_bytes_; }

  void start_profile() final { profiler_ = std::make_unique<Profiler>(); }
  [[nodiscard]] std::span<const StepProfile> profile() const noexcept final {
    return profiler_ ? std::span(profiler_->rows()) : std::span<const StepProfile>();
  }

  void begin(unsigned workers) noexcept override {
    StepJob::begin(workers);
    opened_ = 0;
    planned_bytes_ = runner_bytes_ = 0;
    runner_ = nullptr;
    step_ = steps_end_ = nullptr;
    if (profiler_ != nullptr) profiler_->rewind();
    if (!mistake_.ok()) fail(mistake_);
  }

  Progress advance(Worker& worker) noexcept override {
    const FlushDenormals mode(program_->options.flush_denormals);
    return StepJob::advance(worker);
  }

  Status end(Status status) noexcept override {
    planning_ = nullptr;
    return StepJob::end(std::move(status));
  }

 protected:
  /// The memory for this run. It is asked for once the run has started.
  virtual Arena& arena() = 0;

  /// Called before the run's plan number `depth` takes any memory. Throwing fails the request.
  virtual void will_open(const Plan& /*plan*/, std::size_t /*depth*/) {}

 private:
  Step next_step() noexcept override {
    try {
      if (runner_ != nullptr) runner_bytes_ += std::exchange(runner_, nullptr)->bytes_taken();
      if (step_ != steps_end_ && ++round_ >= step_->work.rounds) {
        ++step_;
        round_ = 0;
      }
      while (step_ == steps_end_) {
        if (profiler_ != nullptr) profiler_->stop();
        if (opened_ > 0 && !plans_[opened_ - 1]->pause) return {};
        if (planning_ || !find_plan()) return {.tiles = 1};
        if (!open_plan()) return {};
      }
      if (profiler_ != nullptr && round_ == 0) profiler_->start(*step_);
      if (step_->runner) {
        runner_ = &arena().runner(step_->runner);
        runner_->allow(allowance_ - bytes_taken());
        return {.nested = &runner_->bind(frame_)};
      }
      return {.tiles = step_->tiles, .duration = step_->tile_time};
    } catch (...) {
      fail(Status::from_current_exception());
      return {};
    }
  }

  void run_tile(Index tile, Worker& worker) noexcept override {
    if (step_ == steps_end_) {
      plan_one_node();
    } else if (const char* cause = step_->run(tile, round_, frame_, worker.scratch())) {
      try {
        fail({StatusCode::invalid, cat(*step_->node, ": ", cause)});
      } catch (const std::bad_alloc&) {
        fail(StatusCode::invalid);
      }
    }
  }

  /// Puts the next plan in `plans_`, or else starts to make it.
  bool find_plan() {
    const Plan* previous = opened_ > 0 ? plans_[opened_ - 1].get() : nullptr;
    TensorView answer;
    key_.clear();
    if (previous != nullptr) {
      const auto& [type, shape] = previous->question_type;
      answer = {type, shape, frame_[previous->question]};
      append_to_key(key_, &previous->id, sizeof previous->id);
      append_to_key(key_, answer.data(), answer.bytes().size());
      // Another process may change an input meanwhile, and the plan must be the one for its key.
      answer = {type, shape, key_.data() + sizeof previous->id};
    } else {
      for (std::size_t i = 0; i < bindings_.input_count(); ++i) {
        append_to_key(key_, bindings_.input(i).type(), bindings_.input(i).shape());
      }
    }

    if (plans_.size() == opened_) plans_.emplace_back();
    std::shared_ptr<const Plan>& plan = plans_[opened_];
    if (!plan || plan->key != key_) plan = program_->cache(opened_ == 0).find(key_);
    if (plan) return true;

    std::vector<TensorType> types;
    for (std::size_t i = 0; i < bindings_.input_count(); ++i) {
      types.push_back({bindings_.input(i).type(), bindings_.input(i).shape()});
    }
    planning_ = previous != nullptr ? program_->resume_planning(*previous, Tensor(answer))
                                    : program_->start_planning(types);
    return false;
  }

  void plan_one_node() noexcept {
    try {
      if (std::unique_ptr<Plan> plan = planning_->advance()) {
        plan->key = key_;
        plans_[opened_] = program_->cache(opened_ == 0).insert(std::move(plan));
        planning_ = nullptr;
      }
    } catch (...) {
      fail(Status::from_current_exception());
    }
  }

  bool open_plan() {
    const Plan& plan = *plans_[opened_];
    if (plan.total_bytes > allowance_ - runner_bytes_) {
      detail::fail(ErrorKind::limit,
                   "with its loops, the request needs more memory than max_workspace_bytes");
    }
    planned_bytes_ = plan.total_bytes;
    will_open(plan, opened_);
    if (Status status = bindings_.place_outputs(*program_, plan.outputs); !status.ok()) {
      fail(std::move(status));
      return false;
    }
    Arena& memory = arena();
    if (opened_ == 0) memory.trim(program_->options.max_workspace_bytes);
    memory.open(plan.segment, opened_++, bindings_);
    frame_ = memory.frame();
    step_ = plan.segment.steps.data();
    steps_end_ = step_ + plan.segment.steps.size();
    round_ = 0;
    return true;
  }

  std::shared_ptr<const Program> program_;
  Bindings bindings_;
  Status mistake_;
  std::unique_ptr<Profiler> profiler_;
  Index allowance_;
  Index planned_bytes_ = 0;
  Index runner_bytes_ = 0;
  StepRunner* runner_ = nullptr;  ///< Of the current step, if it has one.

  /// The plans of this run, followed by those of the last, which spare it a look in the cache.
  std::vector<std::shared_ptr<const Plan>> plans_;
  std::size_t opened_ = 0;
  std::string key_;
  std::unique_ptr<Planning> planning_;

  Frame frame_{nullptr};
  const PlanStep* step_ = nullptr;
  const PlanStep* steps_end_ = nullptr;
  Index round_ = 0;
};

/// An inference that keeps an arena to itself.
class SelfContainedInference final : public Inference {
 public:
  using Inference::Inference;

 private:
  Arena& arena() override { return arena_; }

  Arena arena_;
};

}  // namespace weft::detail
