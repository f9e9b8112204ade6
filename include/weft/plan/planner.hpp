// What an operator lowers itself into: it asks for memory and adds steps.
//
//     const Operand y = planner.allocate(DataType::f32, x.shape());
//     const auto from = planner.read<float>(dense(planner, x));
//     const auto to = planner.write<float>(y);
//     planner.add_step("negate", {.items = y.elements(), .bytes = 8}, [=](const Tile& tile) {
//       for (Index i = tile.begin; i < tile.end; ++i) tile[to][i] = -tile[from][i];
//     });
//
// `read` and `write` speak for the next step that is added, and the lifetimes in the arena follow
// from them. So arrange every layout first, then ask for the Refs, then add the step. A step that
// reads only constants runs while planning, and what it wrote is a constant from then on.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "weft/plan/detail/segment.hpp"
#include "weft/plan/detail/tiling.hpp"
#include "weft/sched/run_inline.hpp"

namespace weft {

class Planner;

namespace detail {

class SegmentAssembler;

/// An estimate of the memory that the plans of one request take themselves, apart from the arena.
class PlanSize {
 public:
  /// Charged for each operand that a step reads or writes. It stands for the step and what it
  /// captures.
  static constexpr Index bytes_per_access = 256;

  /// Charged for each pause. It stands for a further plan, and the planning state that has changed.
  static constexpr Index bytes_per_pause = 4096;

  explicit PlanSize(Index limit) noexcept : limit_(limit) {}

  void add(Index bytes) {
    bytes_ = checked_sum(bytes_, bytes);
    if (bytes_ <= limit_) return;
    fail(ErrorKind::limit, "the plan has too many steps: max_plan_bytes is ", limit_);
  }

 private:
  Index limit_;
  Index bytes_ = 0;
};

/// Adds a step that is a job of its own, for work whose tiles depend on each other. `work` only
/// describes it in profiles. For `runs_ahead`, see PlanStep.
inline void add_runner(Planner& planner, const char* kernel, const Work& work,
                       StepRunnerFactory factory, bool runs_ahead = false);

/// Lets each request run only a part of the step that was added last, whose grain is 1. Its body
/// must give the same results if it is run in full.
inline void limit_last_step(Planner& planner, WorkLimit limit);

}  // namespace detail

class Planner {
 public:
  Planner(const Planner&) = delete;
  Planner& operator=(const Planner&) = delete;

  /// Uninitialized, dense and row-major.
  Operand allocate(DataType type, const Shape& shape) {
    return allocate(type, shape, detail::natural_order(shape.rank()));
  }

  /// Uninitialized, with its axes in memory in `order`, outermost first.
  Operand allocate(DataType type, const Shape& shape, const Shape& order) {
    detail::check_extent(shape);
    const Index slot = draft_.first_slot + std::ssize(draft_.slots);
    Operand operand = in_slot(slot, type, shape, order);
    draft_.slots.push_back({operand.storage_, size_of(type, shape)});
    return operand;
  }

  /// Says that the next step reads `operand`, which may be absent. Throws if T is an element type
  /// and not the operand's; `std::byte` and `void` fit all.
  template <class T>
  Ref<const T> read(const Operand& operand) {
    return refer<const T>(operand, false);
  }

  /// Says that the next step writes `operand`: one that this operator allocated, or a view of it.
  template <class T>
  Ref<T> write(const Operand& operand) {
    return refer<T>(operand, true);
  }

  /// Adds a step that calls `body(const Tile&)`, on many threads at once. The body depends on
  /// nothing but what it captured and reads, and neither waits, allocates nor throws. `kernel` is a
  /// string literal that names it in profiles. A step without items or rounds is left out.
  template <class Body>
  void add_step(const char* kernel, const Work& work, Body body) {
    add(kernel, work, std::make_unique<detail::StepBodyOf<Body>>(std::move(body)), nullptr);
  }

 private:
  friend class detail::SegmentAssembler;
  friend void detail::add_runner(Planner& planner, const char* kernel, const Work& work,
                                 detail::StepRunnerFactory factory, bool runs_ahead);

  friend void detail::limit_last_step(Planner& planner, detail::WorkLimit limit);

  struct Access {
    Index step;
    Index slot;  ///< Counted from the segment's first, so negative for inputs and earlier segments.
    bool writes;
  };

  Planner(Index first_slot, const detail::PlanSize& size) : size_(size) {
    draft_.first_slot = first_slot;
  }
  ~Planner() = default;

  static Operand in_slot(Index slot, DataType type, const Shape& shape, const Shape& order) {
    return {std::make_shared<detail::Storage>(detail::Storage{type, shape.elements(), slot}), shape,
            order};
  }

  /// Negative for a constant, and for an operand that is absent.
  static Index slot_of(const Operand& operand) noexcept {
    return operand && !operand.is_constant() ? operand.storage_->slot : -1;
  }

  /// The slot that `operand` views whole and in row-major order, if it belongs to this segment.
  /// Otherwise null.
  detail::Slot* own_slot(const Operand& operand) {
    const Index slot = operand.storage_->slot - draft_.first_slot;
    const bool is_own = !operand.is_constant() && slot >= 0 && operand.is_whole();
    return is_own ? &draft_.slots[detail::to_size(slot)] : nullptr;
  }

  template <class T>
  Ref<T> refer(const Operand& operand, bool writes) {
    Ref<T> ref;
    if (!operand) return ref;
    if constexpr (Element<T>) {
      detail::require(operand.type() == data_type_of<T>, data_type_of<T>, " is expected, not ",
                      operand.type());
    }
    ref.offset_ = operand.elements() == 0 ? 0 : operand.offset_ * size_of(operand.type());
    ref.constant_ = note_access(operand, writes, ref.offset_);
    if (!operand.is_constant()) ref.slot_ = operand.storage_->slot;
    return ref;
  }

  /// Records that the next step touches `operand`. Returns its address if it is a constant, and
  /// otherwise null.
  const std::byte* note_access(const Operand& operand, bool writes, Index offset) {
    size_.add(detail::PlanSize::bytes_per_access);
    const detail::Storage& storage = *operand.storage_;
    if (!storage.constant) {
      accesses_.push_back({std::ssize(draft_.steps), storage.slot - draft_.first_slot, writes});
      return nullptr;
    }
    detail::require(!writes, "an operator writes to a constant");
    constants_read_.emplace_back(std::ssize(draft_.steps), operand.storage_);
    return storage.constant->bytes().data() + offset;
  }

  void add(const char* kernel, const Work& work, std::unique_ptr<const detail::StepBody> body,
           std::shared_ptr<const detail::StepRunnerFactory> runner) {
    detail::PlanStep step{.body = std::move(body),
                          .runner = std::move(runner),
                          .work = work,
                          .kernel = kernel,
                          .node = node_,
                          .seed = seed_};
    if (step.body && !step.is_idle()) detail::cut_into_tiles(step);
    draft_.steps.push_back(std::move(step));
  }

  detail::SegmentDraft draft_;
  detail::PlanSize size_;
  const std::string* node_ = nullptr;
  const detail::NodeSeed* seed_ = nullptr;

  // What the current node's steps touch, by step.
  std::vector<Access> accesses_;
  std::vector<std::pair<Index, std::shared_ptr<const detail::Storage>>> constants_read_;
};

inline void detail::add_runner(Planner& planner, const char* kernel, const Work& work,
                               StepRunnerFactory factory, bool runs_ahead) {
  planner.add(kernel, work, nullptr, std::make_shared<const StepRunnerFactory>(std::move(factory)));
  planner.draft_.steps.back().runs_ahead = runs_ahead;
}

inline void detail::limit_last_step(Planner& planner, WorkLimit limit) {
  planner.draft_.steps.back().limit = std::make_unique<const WorkLimit>(std::move(limit));
}

}  // namespace weft
