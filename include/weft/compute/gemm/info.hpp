// What a GemmJob reports about the way in which it multiplies.
#pragma once

#include <string_view>

#include "weft/core/arithmetic.hpp"
#include "weft/platform/isa.hpp"

namespace weft {

/// Where the microkernel reads B.
enum class GemmSource : std::uint8_t {
  packed,      ///< From a PackedMatrix.
  in_place,    ///< Where it lies: B is small, or A has too few rows for packing to pay.
  per_worker,  ///< Each worker packs the columns that it multiplies.
  ring,        ///< Workers share blocks, and pack the next while they multiply the current.
};

/// What was chosen for a product.
struct GemmInfo {
  std::string_view kernel;
  Isa isa = Isa::portable;
  Index kernel_rows = 0;  ///< The microkernel's tile.
  Index kernel_columns = 0;
  Index block_rows = 0;  ///< About what one preemptible tile has.
  Index block_columns = 0;
  Index block_depth = 0;
  GemmSource source = GemmSource::packed;
};

}  // namespace weft
