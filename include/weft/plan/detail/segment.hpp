// Steps that can run without another look at the data, and where their memory lies.
#pragma once

#include <compare>
#include <deque>
#include <memory>
#include <vector>

#include "weft/plan/operand.hpp"
#include "weft/plan/step.hpp"

namespace weft::detail {

/// A request's arena is a few blocks, because what survives a pause cannot move. Each segment may
/// add one, and uses the gaps in those of the segments before it.
struct ArenaPlace {
  Index block = 0;
  Index offset = 0;
  friend auto operator<=>(const ArenaPlace&, const ArenaPlace&) = default;
};

struct Extent {
  ArenaPlace place;
  Index bytes = 0;
};

/// Tells AddressSanitizer that a range of the arena may be accessed from `step` on, or may not.
struct AccessChange {
  Index step = 0;
  Extent extent{};
  bool is_accessible = false;
};

/// Where a running request finds a slot: in the first of these that is set.
struct SlotAddress {
  const std::byte* constant = nullptr;  ///< Its contents, if they were computed while planning.
  Index output = -1;                    ///< The model output whose buffer it is.
  ArenaPlace place{};
};

struct Segment {
  std::vector<PlanStep> steps;
  Index first_slot = 0;  ///< Lower numbers are the inputs and the slots of earlier segments.
  std::vector<SlotAddress> slots;
  Index block = 0;              ///< The number of the block that it adds to the arena.
  Index block_bytes = 0;        ///< Zero if it adds none.
  std::vector<Index> outgrown;  ///< Earlier blocks that nothing uses from this segment on.
  std::deque<std::shared_ptr<const Storage>> constants;  ///< Kept alive for the steps.
  std::vector<AccessChange> access_changes;  ///< By step. Empty without AddressSanitizer.
};

/// A piece of memory that lives from the first step that touches it to the last.
struct Slot {
  std::shared_ptr<Storage> storage;  ///< Null if it was folded and no step reads it.
  Index bytes = 0;
  Index first_step = -1;  ///< Negative if nothing touches it.
  Index last_step = -1;
  Index output = -1;  ///< The model output whose buffer it is, if any.
  Index holders = 0;  ///< How many of the graph's live values are views of it.

  // For laying it out.
  bool survives = false;  ///< Later segments need it.
  Slot* next_birth = nullptr;
  Slot* next_death = nullptr;
  ArenaPlace place{};
};

/// A segment while it is planned. A deque grows without moving all that it has at once.
struct SegmentDraft {
  std::deque<PlanStep> steps;
  Index first_slot = 0;
  std::deque<Slot> slots;
  std::deque<std::shared_ptr<const Storage>> constants;
};

}  // namespace weft::detail
