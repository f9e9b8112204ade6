// Turns a draft into a segment, by giving each slot a place in the arena such that slots which are
// live together do not overlap. segment.hpp has the vocabulary.
//
// Construct it, call `advance` until that returns true, and take `segment`. The work has four
// stages, each cut into turns of one step or slot, so that a piece is short whatever the size of
// the draft:
// 1. `move_step` moves the steps into the segment.
// 2. `list_slot` lists each slot under the steps at which its life starts and ends.
// 3. `lay_out_event` goes through those lists in order, and takes and frees ranges of an
//    ArenaLayout.
// 4. `emit_slot` writes down where a request finds each slot.
//
// A survivor keeps its place. When a later segment is done with it, that place becomes a gap like
// any other, so a model needs about as much memory with pauses as without.
//
// To AddressSanitizer, a block of the arena is a single allocation. So under it, each slot is
// followed by a red zone, and stage 3 also records when each range starts and stops being
// accessible. A request replays that record between its steps (see `Arena::mark_live_slots`).
#pragma once

#include <deque>
#include <utility>
#include <vector>

#include "weft/core/detail/checks.hpp"
#include "weft/plan/detail/arena_layout.hpp"
#include "weft/plan/detail/persistent_array.hpp"
#include "weft/plan/detail/tiling.hpp"
#include "weft/platform/detail/pages.hpp"

namespace weft::detail {

/// What the segments so far have left in the arena. It is cheap to copy.
struct ArenaState {
  struct Survivor {
    Extent extent;
    Index holders = 0;  ///< As in Slot. At zero, its place is free.
  };

  struct BlockSize {
    Index bytes = 0;
    Index counted_bytes = 0;  ///< Without red zones. This is what limits and reports see.
  };

  Index blocks = 0;  ///< How many block numbers have been used.
  Index bytes = 0;   ///< The counted bytes of the blocks that a request holds.
  PersistentArray<BlockSize> block_sizes{};
  PersistentArray<Survivor> survivors{};  ///< By slot.
  /// The survivors that no value of the graph refers to: the question of the pause, and what a
  /// continuation has captured. This list counts as their one holder.
  std::vector<Index> pinned{};
  std::vector<Extent> gaps{};
};

/// The place of a survivor from an earlier segment, which is free once `steps` steps of this one
/// have run.
struct Vacancy {
  Index steps;
  Extent extent;
};

class SegmentFinisher {
 public:
  /// It empties `draft` and `vacancies`, and brings `state` up to date. With `pauses`, whatever an
  /// Operand still refers to survives for later segments.
  SegmentFinisher(SegmentDraft& draft, std::deque<Vacancy>& vacancies, ArenaState& state,
                  bool pauses)
      : draft_(&draft),
        vacancies_(&vacancies),
        state_(&state),
        pauses_(pauses),
        slots_to_list_(draft.slots.size()),
        layout_(state.blocks) {
    segment.first_slot = draft.first_slot;
    segment.block = state.blocks;
    segment.steps.reserve(draft.steps.size());
    segment.slots.reserve(draft.slots.size());
    if constexpr (has_address_sanitizer) {
      segment.access_changes.reserve(1 + 2 * draft.slots.size() + vacancies.size());
      // The new block starts out poisoned. Its size is filled in at the end.
      segment.access_changes.push_back({0, {{segment.block, 0}}, false});
    }
    for (const Extent& gap : state.gaps) {
      layout_.give_back(gap);
      if (gap.bytes == state.block_sizes.find(to_size(gap.place.block))->bytes) {
        idle_blocks_.push_back(gap.place.block);
      }
    }
  }

  /// Does one piece. Returns true once `segment` is complete.
  bool advance() {
    // Each turn takes a tenth of a microsecond or so, with its share of page faults.
    constexpr int turns_per_piece = 128;
    for (int turn = 0; turn < turns_per_piece; ++turn) {
      if (!move_step() && !list_slot() && !lay_out_event() && !emit_slot()) {
        conclude();
        return true;
      }
    }
    settle_allocator();
    return false;
  }

  Segment segment;

 private:
  /// The slots whose lives begin and end at one step, in the order of their numbers.
  struct Events {
    Slot* starting = nullptr;
    Slot* ending = nullptr;
  };

  /// The gap after each slot, in which an overrun lands even if the next slot is in use.
  static constexpr Index red_zone_bytes = has_address_sanitizer ? cache_line : 0;

  /// Whole cache lines, so that each slot is aligned and no two share a line.
  static Index padded_bytes(const Slot& slot) {
    return checked_sum(slot.bytes, red_zone_bytes + cache_line - 1) / cache_line * cache_line;
  }

  static bool is_in_arena(const Slot& slot) noexcept {
    return slot.storage && !slot.storage->constant && slot.first_step >= 0 && slot.output < 0 &&
           slot.bytes > 0;
  }

  // Each of these four does one turn of its stage, or returns false if that stage is over.

  bool move_step() {
    if (draft_->steps.empty()) return false;
    segment.steps.push_back(std::move(draft_->steps.front()));
    draft_->steps.pop_front();
    if (segment.steps.size() > 1) events_.emplace_back();
    return true;
  }

  bool list_slot() {
    if (slots_to_list_ == 0) return false;
    Slot& slot = draft_->slots[--slots_to_list_];
    // The slot has one reference to the storage itself, so any other is that of an Operand.
    slot.survives = pauses_ && slot.storage.use_count() > 1;
    if (slot.survives) slot.first_step = std::max<Index>(slot.first_step, 0);
    if (!is_in_arena(slot)) return true;
    slot.next_starting = std::exchange(events_[to_size(slot.first_step)].starting, &slot);
    if (!slot.survives) {
      slot.next_ending = std::exchange(events_[to_size(slot.last_step)].ending, &slot);
    }
    return true;
  }

  bool lay_out_event() {
    if (!vacancies_->empty() && vacancies_->front().steps <= steps_laid_out_) {
      free_before(steps_laid_out_, vacancies_->front().extent);
      vacancies_->pop_front();
      return true;
    }
    if (events_.empty()) return false;
    if (Events& now = events_.front(); now.starting != nullptr) {
      place(*std::exchange(now.starting, now.starting->next_starting));
    } else if (now.ending != nullptr) {
      const Slot& slot = *std::exchange(now.ending, now.ending->next_ending);
      free_before(steps_laid_out_ + 1, {slot.place, padded_bytes(slot)});
    } else {
      events_.pop_front();
      ++steps_laid_out_;
    }
    return true;
  }

  bool emit_slot() {
    if (draft_->slots.empty()) return false;
    const Slot& slot = draft_->slots.front();
    const Index number = segment.first_slot + std::ssize(segment.slots);
    SlotAddress address{.output = slot.output, .place = slot.place};
    if (slot.output < 0 && !is_in_arena(slot)) {
      // Even an empty operand has an address, since null means one that was left out.
      alignas(cache_line) static constexpr std::byte nowhere{};
      const bool is_folded = slot.storage && slot.storage->constant;
      address.constant = is_folded ? slot.storage->constant->bytes().data() : &nowhere;
    } else if (slot.survives) {
      if (slot.holders == 0) state_->pinned.push_back(number);
      state_->survivors.set(to_size(number),
                            {{slot.place, padded_bytes(slot)}, std::max<Index>(slot.holders, 1)});
    }
    segment.slots.push_back(address);
    draft_->slots.pop_front();
    return true;
  }

  void place(Slot& slot) {
    const Index old_peak = layout_.peak();
    WEFT_ASSERT(slot.survives || slot.first_step <= slot.last_step);
    slot.place = layout_.take(padded_bytes(slot));
    std::erase(idle_blocks_, slot.place.block);
    if (slot.place.block == segment.block) ++live_slots_;
    if (layout_.peak() > old_peak) slots_at_peak_ = live_slots_;
    note({steps_laid_out_, {slot.place, slot.bytes}, true});
  }

  void free_before(Index step, const Extent& extent) {
    layout_.give_back(extent);
    if (extent.place.block == segment.block) --live_slots_;
    note({step, extent, false});
  }

  void note(const AccessChange& change) {
    if constexpr (has_address_sanitizer) segment.access_changes.push_back(change);
  }

  void conclude() {
    WEFT_ASSERT(vacancies_->empty());
    // A plan with more steps is not short, and looking at them all would make this piece long.
    constexpr std::size_t most_short_steps = 2048;
    if (segment.steps.size() <= most_short_steps) keep_short_plan_together(segment.steps);
    segment.constants.swap(draft_->constants);
    segment.block_bytes = layout_.peak();
    if constexpr (has_address_sanitizer) segment.access_changes[0].extent.bytes = layout_.peak();

    // An earlier block that this segment left unused, and that is smaller than the new one, is
    // given up. Otherwise tensors that grow from pause to pause would leave a trail of useless
    // blocks.
    const auto is_outgrown = [&](const Extent& gap) {
      return gap.bytes < segment.block_bytes && std::erase(idle_blocks_, gap.place.block) > 0;
    };
    // Only the largest gaps are passed on, so that the state at a pause has a bounded size.
    constexpr std::size_t most_gaps = 32;
    state_->gaps.clear();
    for (const Extent& gap : layout_.gaps(most_gaps)) {
      if (is_outgrown(gap)) {
        segment.outgrown.push_back(gap.place.block);
        state_->bytes -= state_->block_sizes.find(to_size(gap.place.block))->counted_bytes;
      } else {
        state_->gaps.push_back(gap);
      }
    }
    if (segment.block_bytes == 0) return;
    const Index counted_bytes = segment.block_bytes - slots_at_peak_ * red_zone_bytes;
    state_->block_sizes.set(to_size(state_->blocks++), {segment.block_bytes, counted_bytes});
    state_->bytes = checked_sum(state_->bytes, counted_bytes);
  }

  SegmentDraft* draft_;
  std::deque<Vacancy>* vacancies_;
  ArenaState* state_;
  bool pauses_;
  std::size_t slots_to_list_;
  /// One for each step that is not laid out yet, and one even if there is no step.
  std::deque<Events> events_ = std::deque<Events>(1);
  Index steps_laid_out_ = 0;
  ArenaLayout layout_;
  Index live_slots_ = 0;            ///< In the new block.
  Index slots_at_peak_ = 0;         ///< How many were live there when it last grew.
  std::vector<Index> idle_blocks_;  ///< Those that were wholly free at the pause, and still are.
};

}  // namespace weft::detail
