// One step of a plan, and what its tiles see when they run.
//
// A plan is shared by all requests, so its steps cannot hold addresses. They hold Refs instead: a
// slot number and an offset. Each request has a Frame, the table of its addresses by slot, and a
// Tile is that table together with the range of items to do.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "weft/core/detail/non_copyable.hpp"
#include "weft/core/work.hpp"
#include "weft/plan/detail/seeds.hpp"
#include "weft/sched/job.hpp"

namespace weft {
namespace detail {
class BlockPool;
class Frame;
struct PlanStep;
}  // namespace detail

/// Stands for the address of an operand's first element in whichever request is running. A step's
/// body captures it by value, and `tile[ref]` gives the pointer. The default gives null.
template <class T>
class Ref {
 public:
  Ref() = default;

 private:
  friend class Planner;
  friend class detail::Frame;

  const std::byte* constant_ = nullptr;
  Index slot_ = -1;
  Index offset_ = 0;  ///< In bytes.
};

namespace detail {

/// The addresses of one request, by slot, and its seed.
class Frame {
 public:
  explicit Frame(std::byte* const* slots) noexcept : slots_(slots) {}

  template <class T>
  T* operator[](const Ref<T>& ref) const noexcept {
    // Only `Planner::read`, which adds const, makes a Ref to a constant.
    void* address =
        ref.slot_ < 0 ? const_cast<std::byte*>(ref.constant_) : slots_[ref.slot_] + ref.offset_;
    return static_cast<T*>(address);
  }

  RunSeed run_seed{};

 private:
  std::byte* const* slots_;
};

}  // namespace detail

/// A step's body does the items from `begin` up to, but not including, `end`.
class Tile : public detail::Frame {
 public:
  Index begin = 0;
  Index end = 0;
  Index round = 0;

  /// `tile[ref]` is the address of that operand's first element.
  using Frame::operator[];

  /// Room for `count` elements, which is dead when the tile ends. It must fit into
  /// `Scratch::capacity` bytes. Each call returns the same address and replaces the size of the
  /// last, and AddressSanitizer reports an access beyond that size.
  template <class T>
  [[nodiscard]] T* scratch(Index count) const noexcept {
    return scratch_->take<T>(count);
  }

  /// The same for all `Scratch::capacity` bytes.
  template <class T>
  [[nodiscard]] T* scratch() const noexcept {
    return scratch_->take<T>();
  }

  /// For an operator that `is_random`: a seed for `random_bits`. It is the same in all steps and
  /// tiles of one node in one run, and differs between nodes and between the iterations of a loop.
  [[nodiscard]] std::uint64_t seed() const noexcept {
    return run_seed.mixed_with(node_seed_ != nullptr ? *node_seed_ : detail::NodeSeed{});
  }

  /// Fails the request as invalid once this step is over. `cause` is a string literal.
  void fail(const char* cause) const noexcept { failure_ = cause; }

 private:
  friend struct detail::PlanStep;

  Tile(const Frame& frame, Scratch& memory) noexcept : Frame(frame), scratch_(&memory) {}

  using Frame::run_seed;

  Scratch* scratch_;
  const detail::NodeSeed* node_seed_ = nullptr;
  mutable const char* failure_ = nullptr;
};

namespace detail {

/// A step whose tiles depend on each other in ways of their own. Each workspace has one instance.
class StepRunner : public Interface {
 public:
  /// Returns the job that does the step in `frame`, which outlives the run. May throw.
  virtual Job& bind(const Frame& frame) = 0;

  /// @name For a runner whose memory grows with the data, outside the arena.
  /// @{

  /// Called before each `bind`, always with the same pool. The run must fail rather than take more
  /// than `bytes`.
  virtual void allow(Index /*bytes*/, BlockPool& /*pool*/) noexcept {}

  /// The memory that the last run took.
  [[nodiscard]] virtual Index bytes_taken() const noexcept { return 0; }

  /// Returns its memory to the pool. This is called when the request ends, or earlier, once the
  /// segment after the runner's own has run and so has read the results.
  virtual void release() noexcept {}

  /// @}
};

using StepRunnerFactory = std::function<std::unique_ptr<StepRunner>()>;

class StepBody : public Interface {
 public:
  virtual void run(const Tile& tile) const noexcept = 0;
};

template <class Function>
class StepBodyOf final : public StepBody {
 public:
  explicit StepBodyOf(Function&& function) : function_(std::move(function)) {}
  void run(const Tile& tile) const noexcept override { function_(tile); }

 private:
  Function function_;
};

/// The part of a step that one request runs.
struct LiveWork {
  Index items = 0;
  Index rounds = 1;
  Index tiles = 1;
};

/// Tells from a request's data how many of a step's first items and rounds have anything to do.
using WorkLimit = std::function<LiveWork(const Frame&)>;

/// Exactly one of `body` and `runner` is set.
struct PlanStep {
  std::unique_ptr<const StepBody> body;
  std::shared_ptr<const StepRunnerFactory> runner;
  bool runs_ahead = false;  ///< Its runner needs no request, so `Model::prepare` runs it too.
  Work work;
  std::unique_ptr<const WorkLimit> limit{};  ///< Null if every request does all the work.
  Index tiles = 1;
  Index grain = 1;                       ///< Tiles begin at its multiples.
  std::chrono::nanoseconds tile_time{};  ///< Estimated.
  const char* kernel = "";               ///< What it does, for profiles.
  const std::string* node = nullptr;     ///< The label of its node, which the model owns.
  const NodeSeed* seed = nullptr;        ///< Likewise its node's. If it is set, it is never folded.

  /// Whether it has nothing to do, as for an empty tensor.
  [[nodiscard]] bool is_idle() const noexcept {
    return body && (work.items <= 0 || work.rounds <= 0);
  }

  /// Its tiles are about as long as those of the whole step.
  [[nodiscard]] LiveWork live_work(const Frame& frame) const noexcept {
    if (!limit) return {work.items, work.rounds, tiles};
    const LiveWork wanted = (*limit)(frame);
    const Index items = std::clamp<Index>(wanted.items, 0, work.items);
    const Index share = ceil_div(items, std::max<Index>(work.items / tiles, 1));
    return {items, std::clamp<Index>(wanted.rounds, 1, work.rounds),
            std::clamp<Index>(share, 1, tiles)};
  }

  /// Runs one tile of one round. Returns the cause of a failure, or null.
  const char* run(const LiveWork& live, Index tile_number, Index round, const Frame& frame,
                  Scratch& scratch) const noexcept {
    WEFT_ASSERT(body && tile_number < live.tiles && round < live.rounds);
    Tile tile(frame, scratch);
    tile.begin = first_item_of_tile(tile_number, live.items, {live.tiles, grain});
    tile.end = first_item_of_tile(tile_number + 1, live.items, {live.tiles, grain});
    tile.round = round;
    tile.node_seed_ = seed;
    body->run(tile);
    return tile.failure_;
  }
};

}  // namespace detail
}  // namespace weft
