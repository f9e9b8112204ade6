// The runtime's side of a Planner: it takes each node's steps, runs those that depend on constants
// alone, and closes the rest into a segment.
#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "weft/plan/planner.hpp"

namespace weft::detail {

class PlanAssembler {
 public:
  PlanAssembler(Index first_slot, const FoldBudget& budget, const PlanSize& size)
      : planner_(first_slot, size), budget_(budget) {}

  /// What is left of it.
  [[nodiscard]] const FoldBudget& budget() const noexcept { return budget_; }
  [[nodiscard]] const PlanSize& size() const noexcept { return planner_.size_; }

  /// Whether any step so far is left to requests.
  [[nodiscard]] bool has_steps() const noexcept { return !planner_.segment_.steps.empty(); }

  /// An operand for memory that a request supplies in `slot`.
  static Operand input(Index slot, DataType type, const Shape& shape) {
    return Planner::input(slot, type, shape);
  }

  /// `label` outlives the plan.
  Planner& begin_node(const std::string& label) {
    planner_.node_ = &label;
    first_step_ = std::ssize(segment().steps);
    first_slot_ = std::ssize(segment().slots);
    return planner_;
  }

  /// Folds what it can. Throws if a folded step fails.
  void end_node() {
    std::vector<PlanStep>& steps = segment().steps;
    std::vector<bool> deferred = find_deferred_steps();
    if (!try_pay_for_folding(deferred)) {
      deferred.assign(deferred.size(), true);
      late_.assign(late_.size(), true);
    }
    fold(deferred);

    std::vector<Index> new_number;  // of each of the node's steps, or -1 if it is gone
    Index kept = first_step_;
    for (Index step = first_step_; step < std::ssize(steps); ++step) {
      const bool keep = deferred[local(step)] && !Planner::is_idle(steps[to_size(step)]);
      new_number.push_back(keep ? kept : -1);
      if (keep) std::swap(steps[to_size(kept++)], steps[to_size(step)]);
    }
    new_number.push_back(-1);  // for Refs that no step followed
    steps.resize(to_size(kept));

    for (const Planner::Access& access : std::exchange(planner_.accesses_, {})) {
      const Index step = new_number[local(access.step)];
      if (step < 0 || access.slot < 0) continue;
      Slot& slot = segment().slots[to_size(access.slot)];
      if (slot.first_step < 0) slot.first_step = step;
      slot.last_step = step;
      if (const auto& storage = planner_.storages_[to_size(access.slot)]; storage->constant) {
        segment().constants.push_back(storage);
      }
    }
    for (auto& [step, storage] : std::exchange(planner_.constants_read_, {})) {
      if (new_number[local(step)] >= 0) segment().constants.push_back(std::move(storage));
    }
    for (auto slot = to_size(first_slot_); slot < planner_.storages_.size(); ++slot) {
      if (planner_.storages_[slot]->constant && segment().slots[slot].first_step < 0) {
        planner_.storages_[slot] = nullptr;
      }
    }
  }

  /// Before `end_node`: the size of all that was allocated and that an Operand still refers to.
  [[nodiscard]] Index retained_bytes() const noexcept {
    Index bytes = 0;
    for (const auto& storage : planner_.storages_) {
      if (storage.use_count() > 1)
        bytes = saturating_sum(bytes, storage->elements * size_of(storage->type));
    }
    return bytes;
  }

  /// Has `operand` computed straight into the buffer of the model's output `position`, if it can.
  bool place_in_output(const Operand& operand, Index position) {
    Slot* slot = planner_.own_slot(operand);
    if (slot == nullptr || slot->output >= 0) return false;
    slot->output = position;
    return true;
  }

  /// With `goes_on`, whatever an Operand still refers to survives for later segments.
  Segment finish(bool goes_on) {
    for (std::size_t i = 0; i < planner_.storages_.size(); ++i) {
      const auto& storage = planner_.storages_[i];
      Slot& slot = segment().slots[i];
      if (!storage) continue;
      if (storage->constant) {
        slot.constant = storage->constant->bytes().data();
      } else if (goes_on && storage.use_count() > 1) {
        slot.first_step = std::max<Index>(slot.first_step, 0);
        slot.last_step = std::ssize(segment().steps);
      }
    }
    keep_short_plan_together(segment().steps);
    lay_out_arena(segment());
    return std::move(segment());
  }

 private:
  Segment& segment() noexcept { return planner_.segment_; }
  [[nodiscard]] std::size_t local(Index step) const noexcept { return to_size(step - first_step_); }

  /// Marks the node's steps that must wait for a request, and in `late_` the memory they write.
  std::vector<bool> find_deferred_steps() {
    std::vector<bool> deferred(local(std::ssize(segment().steps)) + 1);
    for (Index step = first_step_; step < std::ssize(segment().steps); ++step) {
      const PlanStep& planned = segment().steps[to_size(step)];
      deferred[local(step)] = planned.runner != nullptr;
    }
    late_.clear();
    for (auto slot = to_size(first_slot_); slot < segment().slots.size(); ++slot) {
      const Slot& memory = segment().slots[slot];
      late_.push_back(memory.bytes > budget_.result_bytes || memory.output >= 0);
    }
    for (bool changed = true; changed;) {
      changed = false;
      std::vector<bool> read_late(late_.size());  // by a deferred step, so not to be changed now
      for (const auto [step, slot, writes] : planner_.accesses_) {
        const bool is_new = slot >= first_slot_;
        const auto at = to_size(is_new ? slot - first_slot_ : 0);
        const bool must_wait = !is_new || late_[at] || (writes && read_late[at]);
        if (must_wait && !deferred[local(step)]) changed = deferred[local(step)] = true;
        if (!is_new || !deferred[local(step)]) continue;
        if (writes && !late_[at]) changed = late_[at] = true;
        read_late[at] = true;
      }
    }
    return deferred;
  }

  bool try_pay_for_folding(const std::vector<bool>& deferred) {
    Index bytes = 0;
    for (std::size_t i = 0; i < late_.size(); ++i) {
      if (!late_[i]) bytes = saturating_sum(bytes, segment().slots[to_size(first_slot_) + i].bytes);
    }
    double time = 0;
    for (Index step = first_step_; step < std::ssize(segment().steps); ++step) {
      const PlanStep& planned = segment().steps[to_size(step)];
      if (deferred[local(step)] || Planner::is_idle(planned)) continue;
      time += estimated_nanoseconds(planned.work) * static_cast<double>(planned.work.rounds);
    }
    return budget_.try_spend(bytes, time);
  }

  void fold(const std::vector<bool>& deferred) {
    addresses_.resize(to_size(segment().first_slot) + segment().slots.size());
    for (std::size_t i = 0; i < late_.size(); ++i) {
      if (late_[i]) continue;
      Storage& storage = *planner_.storages_[to_size(first_slot_) + i];
      Tensor& memory =
          storage.constant.emplace(Tensor::uninitialized(storage.type, {storage.elements}));
      addresses_[to_size(storage.slot)] = memory.bytes().data();
    }
    for (Index step = first_step_; step < std::ssize(segment().steps); ++step) {
      const PlanStep& planned = segment().steps[to_size(step)];
      if (deferred[local(step)] || Planner::is_idle(planned)) continue;
      for (Index round = 0; round < planned.work.rounds; ++round) {
        for (Index tile = 0; tile < planned.tiles; ++tile) {
          const char* failure =
              planned.run(tile, round, Frame(addresses_.data()), ScratchLease().get());
          if (failure != nullptr) fail_invalid(failure);
        }
      }
    }
  }

  Planner planner_;
  FoldBudget budget_;
  std::vector<std::byte*> addresses_;  ///< Of folded slots.

  // Where the current node's steps and slots begin, and which of its slots a request fills.
  Index first_step_ = 0;
  Index first_slot_ = 0;
  std::vector<bool> late_;
};

}  // namespace weft::detail
