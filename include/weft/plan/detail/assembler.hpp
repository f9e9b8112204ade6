// The runtime's side of a Planner. It collects the steps and slots that operators add, runs the
// steps that depend on constants alone, and makes a Segment of the rest. segment.hpp has the
// vocabulary, with two more terms: a step is "folded" if it runs while planning, and "deferred" if
// it is left to the requests.
//
// The order of calls:
// 1. For each node, `begin_node` returns the Planner to give to its operator. Afterwards
//    `end_node`, or `advance_end_of_node` until it returns true, folds what it can.
// 2. Between nodes, `hold` and `release` tell it which operands are live values of the graph.
// 3. After the last node or at a pause, `advance_finish` is called until it returns the segment.
//
// Folding is done on steps, not on operators, so no operator has code for it. The one rule packs
// weights, evaluates constant parts of a graph and removes arithmetic on shapes. Loading uses an
// assembler for just that, and never asks it for a segment.
//
// Whatever may take long comes in pieces, so that a request can look for urgent work between them.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "weft/plan/detail/constant_folder.hpp"
#include "weft/plan/detail/segment_finisher.hpp"
#include "weft/plan/planner.hpp"
#include "weft/sched/detail/scoped_scratch.hpp"

namespace weft::detail {

class SegmentAssembler {
 public:
  /// `arena` is as the segments before this one have left it.
  SegmentAssembler(Index first_slot, const FoldBudget& budget, const PlanSize& size,
                   ArenaState arena = {})
      : planner_(first_slot, size), budget_(budget), arena_(std::move(arena)) {}

  /// What is left of the budget.
  [[nodiscard]] const FoldBudget& budget() const noexcept { return budget_; }
  [[nodiscard]] const PlanSize& size() const noexcept { return planner_.size_; }

  /// Whether any step so far is left to requests.
  [[nodiscard]] bool has_steps() const noexcept { return !planner_.draft_.steps.empty(); }

  /// An operand for memory that a request supplies in `slot`.
  static Operand input(Index slot, DataType type, const Shape& shape) {
    return Planner::in_slot(slot, type, shape, natural_order(shape.rank()));
  }

  /// `label` and `seed` outlive the plan. With a seed, none of the node's steps is folded.
  Planner& begin_node(const std::string& label, const NodeSeed* seed = nullptr) {
    WEFT_ASSERT(deferred_steps_.empty() && !finisher_);
    planner_.node_ = &label;
    planner_.seed_ = seed;
    first_step_ = std::ssize(draft().steps);
    first_slot_ = std::ssize(draft().slots);
    return planner_;
  }

  /// Does a piece of ending the node, which folds what it can. Returns true once it has ended.
  /// Throws if a folded step fails.
  bool advance_end_of_node(Scratch& scratch) {
    if (deferred_steps_.empty()) choose_what_to_fold();
    if (!folder_.advance(scratch)) return false;
    keep_deferred_steps();
    deferred_steps_.clear();
    return true;
  }

  /// Ends the node in one call.
  void end_node() {
    const ScopedScratch scratch;
    while (!advance_end_of_node(scratch.get())) {
    }
  }

  /// Before `end_node`: the size of all that was allocated and that an Operand still refers to.
  [[nodiscard]] Index retained_bytes() const noexcept {
    Index bytes = 0;
    for (const Slot& slot : planner_.draft_.slots) {
      if (slot.storage.use_count() > 1) bytes = saturating_sum(bytes, slot.bytes);
    }
    return bytes;
  }

  /// Arranges for `operand` to be computed straight into the buffer of the model's output
  /// `position`. Returns false if it is not a whole slot of this segment, or is another output
  /// already.
  bool place_in_output(const Operand& operand, Index position) {
    Slot* slot = planner_.own_slot(operand);
    if (slot == nullptr || slot->output >= 0) return false;
    slot->output = position;
    return true;
  }

  /// @name Counts the graph's live values in each slot, to tell when a survivor's place is free.
  /// @{

  void hold(const Operand& value) { count_holder(Planner::slot_of(value), 1); }
  void release(const Operand& value) { count_holder(Planner::slot_of(value), -1); }

  /// Says that the last pause's question and continuation are no longer needed.
  void release_pinned() {
    for (const Index slot : std::exchange(arena_.pinned, {})) count_holder(slot, -1);
  }

  /// @}

  /// Does a piece of closing the segment, and returns it once it is complete. With `pauses`,
  /// whatever an Operand still refers to survives for later segments.
  std::optional<Segment> advance_finish(bool pauses) {
    if (!finisher_) finisher_.emplace(draft(), vacancies_, arena_, pauses);
    if (!finisher_->advance()) return std::nullopt;
    return std::move(finisher_->segment);
  }

  /// Once the segment is complete.
  [[nodiscard]] const ArenaState& arena() const noexcept { return arena_; }

  /// For destroying it in pieces: calls `destroy_part` on each long list in turn until that returns
  /// true.
  template <class DestroyPart>
  bool destroy_part_of_lists(const DestroyPart& destroy_part) noexcept {
    return destroy_part(draft().steps) || destroy_part(draft().slots) ||
           destroy_part(draft().constants) || (finisher_ && destroy_part(finisher_->segment.steps));
  }

 private:
  SegmentDraft& draft() noexcept { return planner_.draft_; }
  [[nodiscard]] std::size_t local(Index step) const noexcept { return to_size(step - first_step_); }

  void count_holder(Index slot, Index change) {
    if (slot < 0) return;
    if (slot >= draft().first_slot) {
      draft().slots[to_size(slot - draft().first_slot)].holders += change;
      WEFT_ASSERT(draft().slots[to_size(slot - draft().first_slot)].holders >= 0);
      return;
    }
    const ArenaState::Survivor* survivor = arena_.survivors.find(to_size(slot));
    if (survivor == nullptr) return;  // It is an input or empty, and has no place in the arena.
    if (survivor->holders + change > 0) {
      arena_.survivors.set(to_size(slot), {survivor->extent, survivor->holders + change});
    } else {
      vacancies_.push_back({std::ssize(draft().steps), survivor->extent});
      arena_.survivors.erase(to_size(slot));
    }
  }

  /// Hands all that is not deferred to the folder, if the budget covers it. A node is folded that
  /// far or not at all.
  void choose_what_to_fold() {
    find_deferred_steps();
    std::vector<Storage*> results;
    Index bytes = 0;
    for (std::size_t i = 0; i < deferred_slots_.size(); ++i) {
      if (deferred_slots_[i]) continue;
      const Slot& slot = draft().slots[to_size(first_slot_) + i];
      results.push_back(slot.storage.get());
      bytes = saturating_sum(bytes, slot.bytes);
    }
    std::vector<const PlanStep*> steps;
    double time = 0;
    for (Index step = first_step_; step < std::ssize(draft().steps); ++step) {
      const PlanStep& planned = draft().steps[to_size(step)];
      if (deferred_steps_[local(step)] || planned.is_idle()) continue;
      steps.push_back(&planned);
      time += estimated_nanoseconds(planned.work) * static_cast<double>(planned.work.rounds);
    }
    if (budget_.try_spend(bytes, time)) {
      folder_.start(results, std::move(steps));
    } else {
      deferred_steps_.assign(deferred_steps_.size(), true);
    }
  }

  /// Decides which of the node's steps and new slots are deferred. The rest can be folded.
  ///
  /// Folded steps all run now, ahead of the deferred ones, and the slots that they write become
  /// constants that all requests share. That gives the same results as running every step in order,
  /// provided that these rules hold:
  /// 1. A step with a runner or a seed is deferred, since only a request can run it. So is a slot
  ///    that is a model output, or too large to keep as a constant.
  /// 2. A step that touches a deferred slot, or a slot from before this node, is deferred.
  ///    (Constants are not among the accesses, so any such older slot is filled by the request.)
  /// 3. A slot that a deferred step writes is deferred, since requests may not write to a constant.
  /// 4. A step that writes a slot is deferred if an earlier deferred step reads that slot, which
  ///    must still see the old contents.
  ///
  /// Rules 2 and 3 also act backwards. Say that step A copies a constant into a slot, and step B
  /// then scatters a request's data into it. A looks foldable until B defers the slot, and
  /// deferring A may in turn defer other slots that it writes. So the loop goes over the accesses
  /// until nothing changes. Marks are only ever added, so it ends, and it defers no more than the
  /// rules demand.
  void find_deferred_steps() {
    // The extra entry is for accesses that no step has followed.
    deferred_steps_.assign(local(std::ssize(draft().steps)) + 1, false);
    for (Index step = first_step_; step < std::ssize(draft().steps); ++step) {
      const PlanStep& planned = draft().steps[to_size(step)];
      deferred_steps_[local(step)] = planned.runner != nullptr || planned.seed != nullptr;
    }
    deferred_slots_.clear();
    for (auto slot = to_size(first_slot_); slot < draft().slots.size(); ++slot) {
      const Slot& memory = draft().slots[slot];
      deferred_slots_.push_back(memory.bytes > budget_.result_bytes || memory.output >= 0);
    }
    for (bool changed = true; changed;) {
      changed = false;
      std::vector<bool> is_still_needed(deferred_slots_.size());  // by an earlier deferred step
      for (const auto [step, slot, writes] : planner_.accesses_) {
        const bool is_new = slot >= first_slot_;
        const auto at = to_size(is_new ? slot - first_slot_ : 0);
        const bool must_wait = !is_new || deferred_slots_[at] || (writes && is_still_needed[at]);
        if (must_wait && !deferred_steps_[local(step)])
          changed = deferred_steps_[local(step)] = true;
        if (!is_new || !deferred_steps_[local(step)]) continue;
        if (writes && !deferred_slots_[at]) changed = deferred_slots_[at] = true;
        is_still_needed[at] = true;
      }
    }
  }

  /// Drops the node's folded and idle steps. For the others, it extends the lifetimes of the slots
  /// that they touch, and keeps alive the constants that they read. All other folded results are
  /// freed with their last Operand.
  void keep_deferred_steps() {
    std::deque<PlanStep>& steps = draft().steps;
    std::vector<Index> new_number;  // of each of the node's steps, or -1 if it is gone
    Index kept = first_step_;
    for (Index step = first_step_; step < std::ssize(steps); ++step) {
      const bool keep = deferred_steps_[local(step)] && !steps[to_size(step)].is_idle();
      new_number.push_back(keep ? kept : -1);
      if (keep) std::swap(steps[to_size(kept++)], steps[to_size(step)]);
    }
    new_number.push_back(-1);  // for Refs that no step followed
    while (std::ssize(steps) > kept) steps.pop_back();

    for (const Planner::Access& access : std::exchange(planner_.accesses_, {})) {
      const Index step = new_number[local(access.step)];
      if (step < 0 || access.slot < 0) continue;
      Slot& slot = draft().slots[to_size(access.slot)];
      if (slot.first_step < 0) slot.first_step = step;
      slot.last_step = step;
      if (slot.storage->constant) draft().constants.push_back(slot.storage);
    }
    for (auto& [step, storage] : std::exchange(planner_.constants_read_, {})) {
      if (new_number[local(step)] >= 0) draft().constants.push_back(std::move(storage));
    }
    for (auto i = to_size(first_slot_); i < draft().slots.size(); ++i) {
      Slot& slot = draft().slots[i];
      if (slot.storage->constant && slot.first_step < 0) slot.storage = nullptr;
    }
  }

  Planner planner_;
  FoldBudget budget_;
  ConstantFolder folder_;
  ArenaState arena_;
  std::deque<Vacancy> vacancies_;
  std::optional<SegmentFinisher> finisher_;

  // Where the current node's steps and slots begin, and which of them are left to a request.
  Index first_step_ = 0;
  Index first_slot_ = 0;
  std::vector<bool> deferred_steps_;  ///< Empty until the node begins to end.
  std::vector<bool> deferred_slots_;
};

}  // namespace weft::detail
