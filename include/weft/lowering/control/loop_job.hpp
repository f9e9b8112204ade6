// Runs a Loop or a Scan: its body as a nested job, and between two iterations the copies that keep
// the body's results. So a loop yields, and can be cancelled, like any other job.
//
// Vocabulary, from ONNX: a "carried" value goes from each iteration into the next, and a "scan"
// output collects one slice from each iteration. A "move" is one of the copies that keep them.
//
// The sizes of both are known only as the loop runs, so they lie outside the arena, in buffers from
// the request's pool. At the end the job writes a description and the address of each result into
// two operands, from which iteration.hpp plans the rest.
#pragma once

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include "weft/memory/buffer.hpp"
#include "weft/plan/operator.hpp"
#include "weft/sched/step_job.hpp"

namespace weft::detail {

/// A dense operand as a request finds it.
struct BoundTensor {
  DataType type = DataType::f32;
  Shape shape;
  Ref<const void> data{};
};

/// What a plan knows of one Loop or Scan.
struct LoopTask {
  /// Each result is described by its type, its rank and its sizes.
  static constexpr Index description_length = 2 + Shape::max_rank;

  std::shared_ptr<const CompiledSubgraph> body;
  Index carried = 0;
  std::vector<BoundTensor> empty_scans{};  ///< The scan outputs if there is no iteration.
  /// For a Scan: the body gets one slice at a time of this many inputs, which follow the carried
  /// ones. Their first axis gives the trip count.
  Index sliced = 0;
  Ref<const Index> trip_count{};
  Ref<const bool> condition{};
  std::vector<BoundTensor> inputs{};  ///< The first carried values, the sliced ones, the captures.
  Ref<Index> descriptions{};
  Ref<std::byte> addresses{};  ///< One pointer for each result, valid until the next run.

  /// Only the body of a Loop takes the iteration's number, and takes and gives a condition.
  [[nodiscard]] bool is_loop() const noexcept { return sliced == 0; }
  [[nodiscard]] const char* name() const noexcept { return is_loop() ? "Loop" : "Scan"; }
};

class IterationJob final : public StepRunner, private StepJob {
 public:
  explicit IterationJob(LoopTask task)
      : task_(std::move(task)),
        inputs_(2 + task_.inputs.size()),
        results_(to_size(task_.carried) + task_.empty_scans.size()) {}

  Job& bind(const Frame& frame) override {
    if (!body_) body_ = task_.body->make_run(*pool_);
    frame_ = frame;
    trip_count_ = frame[task_.trip_count] != nullptr ? *frame[task_.trip_count] : INT64_MAX;
    if (!task_.is_loop()) trip_count_ = task_.inputs[to_size(task_.carried)].shape[0];
    condition_ = frame[task_.condition] == nullptr || read_once(*frame[task_.condition]);
    iteration_ = 0;
    result_bytes_ = body_bytes_ = 0;
    has_results_ = is_moving_ = false;
    moves_.clear();
    inputs_[0] = {DataType::s64, {}, &iteration_};
    inputs_[1] = {DataType::boolean, {}, &condition_};
    for (std::size_t i = 0; i < task_.inputs.size(); ++i) {
      const auto& [type, shape, data] = task_.inputs[i];
      inputs_[2 + i] = {type, shape, frame[data]};
    }
    for (std::size_t i = 0; i < results_.size(); ++i) {
      const std::size_t carried = to_size(task_.carried);
      const BoundTensor& first = i < carried ? task_.inputs[i] : task_.empty_scans[i - carried];
      results_[i].value = {first.type, first.shape, frame[first.data]};
      results_[i].counted_bytes = 0;
    }
    return *this;
  }

  void allow(Index bytes, BlockPool& pool) noexcept override {
    allowance_ = bytes;
    pool_ = &pool;
  }

  [[nodiscard]] Index bytes_taken() const noexcept override { return result_bytes_ + body_bytes_; }

  void release() noexcept override {
    memory_work_.abandon();
    if (body_) body_->release();
    for (Result& result : results_) {
      result.outgrown.release();
      result.memory.release();
    }
  }

 private:
  /// What one tile copies. At the cost model's speed of memory, that is somewhat less than a tile's
  /// time.
  static constexpr Index tile_bytes = Index{1} << 16;

  struct Result {
    TensorView value;
    Buffer memory;
    Buffer outgrown;          ///< Lives until its contents have moved.
    Index counted_bytes = 0;  ///< The most that this run has needed for it.
    Index last_bytes = 0;     ///< What the last run collected.
  };

  struct Move {
    std::byte* to;
    const std::byte* from;
    Index bytes;
    Index end_tile;  ///< Its tiles are those from the previous move's end up to this.
  };

  /// After each iteration comes the work on the results' memory, and then come the moves.
  Step next_step() noexcept override {
    try {
      if (std::exchange(has_results_, false)) keep_results();
      const Index memory_tiles = memory_work_.next_step();
      if (std::exchange(is_moving_, false)) moves_.clear();
      if (memory_tiles > 0) return {.tiles = memory_tiles};
      if (const Step step = copying_step(); step.tiles > 0) return step;
      const bool is_stopped = frame_[task_.condition] != nullptr && !condition_;
      if (is_stopped || iteration_ >= trip_count_) {
        describe_results();
        body_->release();
        return {};
      }
      has_results_ = true;
      return {.nested = &next_iteration()};
    } catch (...) {
      fail(Status::from_current_exception());
      return {};
    }
  }

  Job& next_iteration() {
    for (Index i = task_.carried; i < task_.carried + task_.sliced; ++i) {
      auto [type, shape, data] = task_.inputs[to_size(i)];
      shape.erase(0);
      const auto* whole = static_cast<const std::byte*>(frame_[data]);
      inputs_[to_size(2 + i)] = {type, shape, whole + iteration_ * size_of(type, shape)};
    }
    const RunSeed seed = frame_.run_seed.for_repetition(static_cast<std::uint64_t>(iteration_));
    return body_->bind(std::span(inputs_).subspan(task_.is_loop() ? 0 : 2),
                       allowance_ - result_bytes_, seed);
  }

  /// Returns a step that makes the pending moves. If they fit into one tile, it makes them at once
  /// instead, and returns an empty step.
  Step copying_step() noexcept {
    Index total = 0;
    for (const Move& move : moves_) total += move.bytes;
    is_moving_ = total > tile_bytes;
    if (is_moving_) return {.tiles = moves_.back().end_tile};
    for (const Move& move : moves_) std::memcpy(move.to, move.from, to_size(move.bytes));
    moves_.clear();
    return {};
  }

  void run_tile(Index tile, Worker& /*worker*/) noexcept override {
    if (!is_moving_) return memory_work_.run_tile(tile);
    const Move& move = *std::ranges::upper_bound(moves_, tile, {}, &Move::end_tile);
    const Index at = (tile - move.end_tile + ceil_div(move.bytes, tile_bytes)) * tile_bytes;
    std::memcpy(move.to + at, move.from + at, to_size(std::min(tile_bytes, move.bytes - at)));
  }

  /// Charges the request for `result` growing to `bytes`, and throws if that exceeds its allowance.
  void count(Result& result, Index bytes) {
    const Index growth = std::max<Index>(bytes - result.counted_bytes, 0);
    if (growth > allowance_ - bytes_taken()) {
      detail::fail(ErrorKind::limit, "in iteration ", iteration_, ", a ", task_.name(),
                   " needs more memory than max_workspace_bytes");
    }
    result.counted_bytes += growth;
    result_bytes_ += growth;
  }

  void keep_condition(const TensorView& condition) {
    require(condition.type() == DataType::boolean && condition.shape().elements() == 1,
            "the body of a Loop must give one bool as its condition, not ", condition.type(), " ",
            condition.shape());
    condition_ = read_once(*static_cast<const bool*>(condition.data()));
  }

  void keep_results() {
    body_bytes_ = std::max(body_bytes_, body_->bytes_taken());
    if (task_.is_loop()) keep_condition(body_->output(0));
    for (Index i = 0; i < std::ssize(results_); ++i) {
      const TensorView next = body_->output(task_.is_loop() ? 1 + i : i);
      Result& result = results_[to_size(i)];
      if (i >= task_.carried) {
        append(result, next);
        continue;
      }
      count(result, std::ssize(next.bytes()));
      result.memory.reserve(std::ssize(next.bytes()), BlockLifetime::run, *pool_, memory_work_);
      add_move(result.memory.data(), next.bytes());
      inputs_[to_size(2 + i)] = result.value = {next.type(), next.shape(), result.memory.data()};
    }
    ++iteration_;
  }

  void append(Result& scan, const TensorView& next) {
    Shape shape = next.shape();
    shape.insert(0, iteration_);
    require(iteration_ == 0 || (next.type() == scan.value.type() && shape == scan.value.shape()),
            "a scan output of a ", task_.name(), " changes to ", next.type(), " ", next.shape(),
            " in iteration ", iteration_);
    const Index used = size_of(next.type(), shape);
    ++shape[0];
    const Index needed = size_of(next.type(), shape);
    // The buffer doubles when it is full, and the old and the new one exist together for a while.
    constexpr Index peak_factor = 3;
    count(scan, checked_product(needed, peak_factor));
    if (needed > scan.memory.capacity() || scan.memory.data() == nullptr) {
      // Start with the size that the last run reached, so that a similar run never has to grow.
      const Index room = std::max(checked_sum(needed, used), std::exchange(scan.last_bytes, 0));
      scan.outgrown.make_room(room, BlockLifetime::run, *pool_, memory_work_);
      swap(scan.memory, scan.outgrown);
      add_move(scan.memory.data(), {scan.outgrown.data(), to_size(used)});
    }
    scan.memory.use(needed, memory_work_);
    add_move(scan.memory.data() + used, next.bytes());
    scan.value = {next.type(), shape, scan.memory.data()};
  }

  void add_move(std::byte* to, std::span<const std::byte> from) {
    if (from.empty()) return;
    const Index first_tile = moves_.empty() ? 0 : moves_.back().end_tile;
    moves_.push_back(
        {to, from.data(), std::ssize(from), first_tile + ceil_div(std::ssize(from), tile_bytes)});
  }

  void describe_results() {
    Index* description = frame_[task_.descriptions];
    std::byte* address = frame_[task_.addresses];
    for (Result& result : results_) {
      const Shape& shape = result.value.shape();
      std::fill_n(description, LoopTask::description_length, 0);
      description[0] = static_cast<Index>(result.value.type());
      description[1] = shape.rank();
      std::copy(shape.begin(), shape.end(), description + 2);
      const void* data = result.value.data();
      std::memcpy(address, &data, sizeof data);
      description += LoopTask::description_length;
      address += sizeof data;
      result.last_bytes = std::ssize(result.value.bytes());
      result.outgrown.release();
    }
  }

  LoopTask task_;
  std::unique_ptr<SubgraphRun> body_;
  std::vector<TensorView> inputs_;
  std::vector<Result> results_;  ///< The carried values, and then the scans.
  std::vector<Move> moves_;
  MemoryWork memory_work_;

  BlockPool* pool_ = nullptr;
  Frame frame_{nullptr};
  Index allowance_ = 0;
  Index result_bytes_ = 0;
  Index body_bytes_ = 0;  ///< The most of any iteration of this run.
  Index trip_count_ = 0;
  Index iteration_ = 0;
  bool condition_ = true;
  bool has_results_ = false;  ///< The body has run, and its results are not yet kept.
  bool is_moving_ = false;    ///< The current step makes the moves.
};

}  // namespace weft::detail
