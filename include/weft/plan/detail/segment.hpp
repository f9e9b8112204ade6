// The steps of one plan, and where their memory lies.
//
// Vocabulary:
// - A "segment" is a sequence of steps that can run without another look at the data. Most models
//   need one. Where a shape or a branch depends on data, planning "pauses", and the steps after
//   that point are a further segment.
// - A "slot" is one allocation that an operator asked for. It is live from the first step that
//   touches it to the last. Slots are numbered through all segments, after the request's inputs.
// - The "arena" is the memory of a request's slots. Slots that are never live together share it.
// - A "survivor" is a slot that is still needed after its segment's pause.
#pragma once

#include <compare>
#include <deque>
#include <memory>
#include <vector>

#include "weft/plan/operand.hpp"
#include "weft/plan/step.hpp"

namespace weft::detail {

/// A place in the arena. The arena is several blocks, because a survivor cannot move when a later
/// segment needs more room. Each segment may add one block, and also uses the gaps in earlier ones.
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

/// A slot while its segment is being planned.
struct Slot {
  std::shared_ptr<Storage> storage;  ///< Null if it was folded and no step reads it.
  Index bytes = 0;
  Index first_step = -1;  ///< Negative if nothing touches it.
  Index last_step = -1;
  Index output = -1;  ///< The model output whose buffer it is, if any.
  Index holders = 0;  ///< How many of the graph's live values are views of it.

  // SegmentFinisher sets these. The links join the slots that start, or end, at the same step.
  bool survives = false;  ///< Later segments need it.
  Slot* next_starting = nullptr;
  Slot* next_ending = nullptr;
  ArenaPlace place{};
};

/// A segment while it is being planned. These are deques because a growing vector moves all its
/// elements at once, which would keep urgent work waiting in a large graph.
struct SegmentDraft {
  std::deque<PlanStep> steps;
  Index first_slot = 0;
  std::deque<Slot> slots;
  std::deque<std::shared_ptr<const Storage>> constants;
};

}  // namespace weft::detail
