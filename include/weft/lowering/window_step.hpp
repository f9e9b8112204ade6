// Connects the loops of compute/window/ to a plan. A step's items are the bands of a `BandGrid`,
// and its rounds are the parts of the window.
#pragma once

#include "weft/compute/window/band.hpp"
#include "weft/lowering/window.hpp"

namespace weft::detail {

/// Both operands are volumes with contiguous channels.
inline WindowLayout window_layout(const WindowParts& parts, const Operand& input,
                                  const Operand& output) {
  const auto strides_of = [](const Operand& volume) {
    const Shape& by = volume.strides();
    WEFT_ASSERT(volume.elements() == 0 || volume.shape()[1] == 1 || by[1] == 1);
    return VolumeStrides{by[0], by[2], by[3], by[4]};
  };
  return {parts,
          input.shape()[0],
          input.shape()[1],
          size_of(input.type()),
          strides_of(input),
          strides_of(output)};
}

/// Calls `loop(call)` for each band of the tile. `input` and `output` are the whole tensors, and an
/// element of the output is `out_size` values of `Out` long.
template <class In, class Out = In, class Loop>
void for_each_band(const Tile& tile, const BandGrid& grid, const void* input, void* output,
                   const Loop& loop, Index out_size = 1) noexcept {
  void* const scratch = tile.scratch<std::byte>(grid.scratch_bytes());
  for (Index item = tile.begin; item < tile.end; ++item) {
    const OutputBand band = grid[item];
    Out* const first = static_cast<Out*>(output) + band.offset(grid.layout().output) * out_size;
    loop(BandCall<In, Out>{grid.layout(), band, static_cast<const In*>(input), first, scratch,
                           tile.round});
  }
}

}  // namespace weft::detail
