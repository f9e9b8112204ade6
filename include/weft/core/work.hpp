// The estimate of how much a step does, and how its items are divided among its tiles.
#pragma once

#include "weft/core/arithmetic.hpp"

namespace weft {

/// How much a step does. The planner groups its items into tiles of about 20 µs by these estimates
/// and the speed of the CPU, so one item should take no longer than that on the slowest CPU that
/// matters. An item's result must not depend on the tile that it falls into.
struct Work {
  Index items = 1;  ///< Independent of each other within a round.
  /// The body runs over all items this many times, each round after the last has ended: the time
  /// steps of a recurrence, or the pieces of a long reduction.
  Index rounds = 1;
  Index flops = 0;    ///< Per item and round: operations per element that run on vectors.
  Index scalars = 0;  ///< Per item and round: operations that do not.
  Index bytes = 0;    ///< Per item and round: read and written.
  /// The body is fastest on blocks of this many items. Tiles then begin at its multiples, except on
  /// a CPU where one such block would make too long a tile.
  Index grain = 1;
};

namespace detail {

/// How the items of one round are grouped. kernels/cost_model.hpp chooses it.
struct Tiling {
  Index tiles = 1;
  Index grain = 1;  ///< Each tile begins at a multiple of this many items.
};

/// The tiles are as equal as the grain allows. `tile` may be one past the last, which gives
/// `items`.
constexpr Index first_item_of_tile(Index tile, Index items, const Tiling& tiling) noexcept {
  if (tile == 0) return 0;
  if (tile == tiling.tiles) return items;
  const Index grains = (items - 1) / tiling.grain + 1;
  // This is grains * tile / tiles, in a form that cannot overflow.
  return (grains / tiling.tiles * tile + grains % tiling.tiles * tile / tiling.tiles) *
         tiling.grain;
}

}  // namespace detail
}  // namespace weft
