// Connects the loops of compute/window/ to a plan. A step's items are the bands of a `BandGrid`,
// and its rounds are the parts of the window.
#pragma once

#include <type_traits>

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

/// Adds a step that calls `loop(tile, call)` for each band of the grid. `call` is a `BandCall`,
/// whose `Out` is std::byte if the output may have several types.
template <class In, class Out = In, class Loop>
void add_band_step(Planner& planner, const char* name, const BandGrid& grid, const Operand& input,
                   const Operand& output, const Loop& loop) {
  const Index out_size = size_of(output.type()) / Index{sizeof(Out)};
  // The planner checks the type of floats. Bytes may be signed or not.
  using Checked = std::conditional_t<std::is_same_v<In, float>, float, void>;
  const auto x = planner.read<Checked>(input);
  const auto y = planner.write<Checked>(output);
  planner.add_step(name, grid.work(), [=](const Tile& tile) {
    const auto* const in = static_cast<const In*>(tile[x]);
    void* const scratch = tile.scratch<std::byte>(grid.scratch_bytes());
    for (Index item = tile.begin; item < tile.end; ++item) {
      const OutputBand band = grid[item];
      Out* const out = static_cast<Out*>(tile[y]) + band.offset(grid.layout().output) * out_size;
      loop(tile, BandCall<In, Out>{grid.layout(), band, in, out, scratch, tile.round});
    }
  });
}

}  // namespace weft::detail
