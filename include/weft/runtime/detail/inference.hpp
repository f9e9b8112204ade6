// One request as a job: it finds or makes the plans for its inputs, and runs their steps.
//
// An Inference is a StepJob (sched/step_job.hpp). Workers call `run_tile` for the tiles of the
// current step, many at once. Whoever finishes the last tile calls `next_step`, alone, and only
// there or in a step of one tile does the state of this class change. So it needs no lock.
//
// The order of calls is `bind`, `begin`, `advance` until the job is finished, and `end`. The object
// is then used again, and keeps its vectors and its last plans, so a steady load allocates nothing.
//
// A request runs one plan, or a chain of them if shapes depend on data (see plan.hpp). Each plan
// goes through these stages:
//
//     finding     look it up, by the input shapes or by the answer to the last plan's question
//     planning    if there is none, make it, and put it into the model's cache
//     opening     check the limits, and take memory for the arena, and in the last plan for outputs
//     addressing  fill in the address of each slot
//     running     run its steps
//
// All that may take long is cut into tiles, and not only the kernels: planning, the first touch of
// new memory, and freeing what the request has outgrown. So urgent work can interrupt a request
// anywhere.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "weft/platform/detail/float_mode.hpp"
#include "weft/runtime/detail/arena.hpp"
#include "weft/runtime/detail/model_core.hpp"
#include "weft/runtime/detail/profiler.hpp"
#include "weft/sync/detail/recycler.hpp"

namespace weft::detail {

class Inference : public ModelJob {
 public:
  /// With `arenas`, it borrows an arena only while it runs, so that queued requests hold none.
  /// Without, it keeps one to itself.
  Inference(std::shared_ptr<const Program> program, std::shared_ptr<BlockPool> blocks,
            std::shared_ptr<Recycler<Arena>> arenas = nullptr)
      : program_(std::move(program)),
        blocks_(std::move(blocks)),
        allowance_(program_->options.max_workspace_bytes),
        arenas_(std::move(arenas)) {}

  void bind(const Inputs& inputs, const OutputBuffers& buffers) noexcept final {
    runs_since_bind_ = 0;
    try {
      bindings_.bind(*program_, inputs, buffers);
      binding_status_ = {};
    } catch (...) {
      binding_status_ = Status::from_current_exception();
    }
  }

  void feed_back(std::size_t input, std::size_t output, const TensorView& state) noexcept final {
    try {
      if (binding_status_.ok()) bindings_.feed_back(*program_, input, output, state);
    } catch (...) {
      binding_status_ = Status::from_current_exception();
    }
  }

  void continue_from(const ModelJob& previous) noexcept final {
    try {
      if (!binding_status_.ok()) return;
      bindings_.continue_from(*program_, static_cast<const Inference&>(previous).bindings_);
    } catch (...) {
      binding_status_ = Status::from_current_exception();
    }
  }

  [[nodiscard]] const ModelSignature& signature() const noexcept final { return *program_; }
  [[nodiscard]] std::span<const TensorView> outputs() const noexcept final {
    const std::span<const TensorView> with_state = bindings_.outputs();
    return with_state.first(std::min(with_state.size(), program_->outputs.size()));
  }

  Bindings& bindings() noexcept { return bindings_; }

  /// Makes this the run of a subgraph, which may take `bytes`: the part of `max_workspace_bytes`
  /// that the request around it has left.
  void nest(Index bytes, RunSeed nested_seed) noexcept {
    allowance_ = bytes;
    run_seed_ = nested_seed;
    is_nested_ = true;
  }

  /// The memory that the plans and the runners of the last run took.
  [[nodiscard]] Index bytes_taken() const noexcept { return planned_bytes_ + runner_bytes_; }

  void start_profile() final {
    if (profiler_ == nullptr) profiler_ = std::make_unique<Profiler>();
    profiler_->clear();
  }

  [[nodiscard]] std::span<const StepProfile> profile() const noexcept final {
    return profiler_ ? profiler_->rows() : std::span<const StepProfile>();
  }

  void begin(unsigned workers) noexcept override {
    StepJob::begin(workers);
    stage_ = Stage::finding;
    tile_ = TileKind::empty;
    opened_ = 0;
    planned_bytes_ = runner_bytes_ = 0;
    runner_ = nullptr;
    step_ = steps_end_ = nullptr;
    if (profiler_ != nullptr) profiler_->rewind();
    if (!is_nested_ && program_->description.is_random) choose_seed();
    if (!binding_status_.ok()) fail(binding_status_);
  }

  Progress advance(Worker& worker) noexcept override {
    const FlushDenormals mode(program_->options.flush_denormals);
    return StepJob::advance(worker);
  }

  Status end(Status status) noexcept override {
    status = StepJob::end(std::move(status));
    if (status == StatusCode::out_of_memory) {
      free_all_now();
    } else {
      release_run();
    }
    if (arenas_) arena_ = nullptr;
    return status;
  }

 protected:
  /// Called before each plan of the run takes any memory. Throwing fails the request.
  virtual void will_open(const Plan& /*plan*/) {}

  /// Call it once nobody can read the outputs any more.
  void release_outputs() noexcept {
    if (bindings_.release_outputs()) blocks_->note_result_dropped();
  }

 private:
  /// Each plan of a run goes through the first five.
  enum class Stage : std::uint8_t { finding, planning, opening, addressing, running, finished };

  /// What the tiles of the current step do. An empty tile only lets the worker look for urgent
  /// work.
  enum class TileKind : std::uint8_t { kernel, planning, memory, profile, empty };

  /// The time and this object's address tell a run from all others, also in other processes.
  void choose_seed() noexcept {
    const auto time = static_cast<std::uint64_t>(Clock::now().time_since_epoch().count());
    const std::uint64_t noise = random_bits(time, std::hash<const void*>()(this));
    run_seed_ = RunSeed(seed, noise).for_repetition(runs_since_bind_++);
  }

  Step next_step() noexcept override {
    try {
      if (runner_ != nullptr) runner_bytes_ += std::exchange(runner_, nullptr)->bytes_taken();
      if (tile_ == TileKind::kernel && ++round_ >= live_.rounds) {
        ++step_;
        round_ = 0;
      }
      while (step_ == steps_end_) {
        if (const std::optional<Step> step = next_step_between_plans()) return *step;
      }
      if (profiler_ != nullptr && round_ == 0) {
        if (profiler_->is_full()) return overhead_step(TileKind::profile);
        profiler_->start(*step_);
      }
      tile_ = TileKind::kernel;
      mark_live_slots();
      if (round_ == 0) live_ = step_->live_work(frame_);
      if (step_->runner) {
        runner_ = &arena_->runner(step_->runner, memory_work_);
        runner_->allow(allowance_ - bytes_taken(), *blocks_);
        return {.nested = &runner_->bind(frame_)};
      }
      return {.tiles = live_.tiles, .duration = step_->tile_time};
    } catch (...) {
      fail(Status::from_current_exception());
      return {};
    }
  }

  /// A step that is not among those of the plan.
  Step overhead_step(TileKind kind, Index tiles = 1) noexcept {
    tile_ = kind;
    return {.tiles = tiles};
  }

  /// Does the work of the current stage. Returns a step for the workers, which has no tiles if the
  /// request is over, or nothing if it has only moved on to the next stage.
  std::optional<Step> next_step_between_plans() {
    if (profiler_ != nullptr) profiler_->stop();
    if (const Index tiles = memory_work_.next_step()) return overhead_step(TileKind::memory, tiles);
    switch (stage_) {
      case Stage::finding: stage_ = find_plan() ? Stage::opening : Stage::planning; break;
      case Stage::planning: return overhead_step(TileKind::planning);
      case Stage::opening:
        if (!open_plan()) return Step{};
        stage_ = Stage::addressing;
        break;
      case Stage::addressing:
        if (!arena_->set_some_addresses(current_plan().segment, bindings_)) {
          return overhead_step(TileKind::empty);
        }
        start_steps();
        break;
      case Stage::running:
        mark_live_slots();
        if (current_plan().pause) {
          stage_ = Stage::finding;
          // Going from plan to plan takes time too, and a plan may have no steps at all. Without
          // this tile, a long chain of such plans would never look for urgent work.
          constexpr std::chrono::nanoseconds time_between_plans(500);
          tile_ = TileKind::empty;
          return Step{.tiles = 1, .duration = time_between_plans};
        }
        finish();
        break;
      case Stage::finished: return Step{};
    }
    return std::nullopt;
  }

  void run_tile(Index tile, Worker& worker) noexcept override {
    if (tile_ != TileKind::kernel) {
      run_overhead_tile(tile, worker);
    } else if (const char* cause = step_->run(live_, tile, round_, frame_, worker.scratch())) {
      fail(status_of(StatusCode::invalid, *step_->node, ": ", cause));
    }
  }

  void run_overhead_tile(Index tile, Worker& worker) noexcept {
    try {
      if (tile_ == TileKind::planning) plan_more(worker.scratch());
      if (tile_ == TileKind::memory) memory_work_.run_tile(tile);
      if (tile_ == TileKind::profile) profiler_->grow();
    } catch (...) {
      fail(Status::from_current_exception());
    }
  }

  [[nodiscard]] const Plan& current_plan() const noexcept { return *plans_[opened_ - 1]; }

  void mark_live_slots() noexcept {
    const Segment& segment = current_plan().segment;
    arena_->mark_live_slots(segment, step_ - segment.steps.data());
  }

  /// Puts the next plan into `plans_` and returns true, or else starts to make it.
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
      for (const TensorView& input : bindings_.inputs()) {
        append_to_key(key_, input.type(), input.shape());
      }
    }

    if (plans_.size() == opened_) plans_.emplace_back();
    std::shared_ptr<const Plan>& plan = plans_[opened_];
    if (plan && plan->key == key_) return true;
    // The cache may have evicted the plan that was here, and then this is its last reference.
    const DisposalScope scope(&memory_work_.disposals());
    plan = program_->cache(opened_ == 0).find(key_);
    if (plan) return true;

    if (previous != nullptr) {
      planning_ = program_->resume_planning(*previous, Tensor(answer));
      return false;
    }
    std::vector<TensorType> types;
    types.reserve(bindings_.inputs().size());
    for (const TensorView& input : bindings_.inputs()) {
      types.push_back({input.type(), input.shape()});
    }
    planning_ = program_->start_planning(std::move(types));
    return false;
  }

  void plan_more(Scratch& scratch) {
    Owned<Plan> plan = planning_->plan_more(scratch);
    if (!plan) return;
    // The PlanBuilder is destroyed here. So may be an evicted plan, or the new one if another
    // request was quicker. The scope turns that work into tiles of this request.
    const DisposalScope scope(&memory_work_.disposals());
    planning_ = nullptr;
    plan->key = key_;
    plans_[opened_] = program_->cache(opened_ == 0).insert(std::move(plan));
    stage_ = Stage::opening;
  }

  bool open_plan() {
    const Plan& plan = *plans_[opened_];
    if (plan.total_bytes > allowance_ - runner_bytes_) {
      detail::fail(ErrorKind::limit,
                   "with its loops, the request needs more memory than max_workspace_bytes");
    }
    planned_bytes_ = plan.total_bytes;
    will_open(plan);
    if (!plan.pause) {
      Status status = bindings_.place_outputs(*program_, plan.outputs, *blocks_, memory_work_);
      if (!status.ok()) {
        fail(std::move(status));
        return false;
      }
    }
    WEFT_ASSERT((opened_ > 0) == is_arena_open_);
    if (opened_++ == 0 && arenas_) arena_ = arenas_->acquire();
    is_arena_open_ = true;
    arena_->open(plan.segment, *blocks_, memory_work_);
    return true;
  }

  void start_steps() noexcept {
    const std::vector<PlanStep>& steps = current_plan().segment.steps;
    frame_ = arena_->frame();
    frame_.run_seed = run_seed_;
    step_ = steps.data();
    steps_end_ = step_ + steps.size();
    round_ = 0;
    stage_ = Stage::running;
  }

  void close_arena() noexcept {
    if (std::exchange(is_arena_open_, false)) arena_->release();
  }

  void finish() noexcept {
    close_arena();
    stage_ = Stage::finished;
    if (is_nested_) return;
    const bool is_same_every_time = program_->has_fixed_shapes && opened_ == 1;
    blocks_->note_request(bytes_taken(), is_same_every_time, memory_work_.disposals());
  }

  void release_run() noexcept {
    planning_ = nullptr;
    memory_work_.abandon();
    close_arena();
  }

  /// After running out of memory, frees all that it can at once, so that the next request of any
  /// model finds room. The executor's cleanups would be too late, since an urgent request overtakes
  /// them.
  void free_all_now() noexcept {
    DisposalList doomed;
    const DisposalScope scope(&doomed);
    release_run();
    bindings_.abandon_outputs();
    blocks_->release_spares();
    doomed.finish();
  }

  std::shared_ptr<const Program> program_;
  std::shared_ptr<BlockPool> blocks_;
  Bindings bindings_;
  Status binding_status_;  ///< What was wrong with the arguments of `bind`, if anything.
  std::unique_ptr<Profiler> profiler_;
  MemoryWork memory_work_;
  RunSeed run_seed_;
  std::uint64_t runs_since_bind_ = 0;
  bool is_nested_ = false;
  Index allowance_;  ///< The most memory that a run may take.
  Index planned_bytes_ = 0;
  Index runner_bytes_ = 0;
  StepRunner* runner_ = nullptr;  ///< Of the current step, if it has one.

  /// The first `opened_` are the plans of this run. The rest are left from the last run, and are
  /// tried before the cache, which takes a lock.
  std::vector<std::shared_ptr<const Plan>> plans_;
  std::size_t opened_ = 0;
  std::string key_;
  Owned<Planning> planning_;

  Stage stage_ = Stage::finding;
  TileKind tile_ = TileKind::empty;
  Frame frame_{nullptr};
  const PlanStep* step_ = nullptr;
  const PlanStep* steps_end_ = nullptr;
  LiveWork live_;  ///< Of the current step.
  Index round_ = 0;

  std::shared_ptr<Recycler<Arena>> arenas_;
  std::shared_ptr<Arena> arena_ = arenas_ ? nullptr : std::make_shared<Arena>();
  bool is_arena_open_ = false;  ///< From the first plan of a run until its last step.
};

}  // namespace weft::detail
