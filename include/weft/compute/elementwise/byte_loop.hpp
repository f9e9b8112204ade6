// The loop that runs one 8-bit kernel of kernels/quantized/elements.hpp over strided tensors.
//
// It needs no scratch, and knows nothing of plans or operands. To run it on a band of rows, make it
// for the shape of the largest band, and give `run` pointers to the band's first elements and the
// number of elements that this band has.
#pragma once

#include "weft/kernels/copy/loop_nest.hpp"
#include "weft/kernels/quantized/elements.hpp"

namespace weft::detail {

struct ByteLoop {
  ElementKernels::Kernel kernel;

  /// Over the output, `a` and `b`, in that order. The innermost stride of each is 1, or 0 for a
  /// source that the kernel lets repeat. If `b` is absent or a table, all its strides are 0.
  LoopNest<3> nest;

  // The bytes in an element: 4 for a side that is float32. Those of `b` always have 1.
  Index a_size = 1;
  Index out_size = 1;

  /// Computes the elements from `begin` up to `end`, in the output's memory order. `call` has the
  /// codings, the bounds, and the pointers to element 0. Its sizes and strides are ignored.
  void run(ElementCall call, Index begin, Index end) const noexcept {
    auto* const out = static_cast<std::byte*>(call.out);
    const auto* const a = static_cast<const std::byte*>(call.a.data);
    const auto* const b = static_cast<const std::byte*>(call.b.data);
    const auto& across = nest.loop(0).strides;
    const auto& down = nest.loop(1).strides;
    call.out_stride = down[0];
    nest.for_each_block(begin, end, [&](const auto& at, Index rows, Index columns) {
      call.rows = rows;
      call.columns = columns;
      call.out = out + at[0] * out_size;
      call.a = {a + at[1] * a_size, down[1], across[1] == 0, call.a.coding};
      call.b = {b + at[2], down[2], across[2] == 0, call.b.coding};
      kernel(call);
    });
  }
};

}  // namespace weft::detail
