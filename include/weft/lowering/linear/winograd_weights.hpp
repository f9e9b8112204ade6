// A convolution's weights as Winograd's method multiplies them: a packed matrix for each position.
//
// They take up to four times the memory of the originals, and which patch size is best depends on
// the image. So they are made only when a plan first wants them, and then kept for all plans. They
// are made from the packed weights of the direct method, since the model keeps no other copy.
#pragma once

#include <algorithm>

#include "weft/kernels/winograd.hpp"
#include "weft/lowering/product/right_matrix.hpp"
#include "weft/lowering/shared_work.hpp"
#include "weft/platform/detail/float_mode.hpp"
#include "weft/platform/detail/pages.hpp"

namespace weft::detail {

class WinogradWeights final : public SharedWork {
 public:
  /// `direct` is constant, and has one group. This only reserves memory, and does not touch it.
  WinogradWeights(const WinogradKernels& kernels, const RightMatrix& direct)
      : kernels_(kernels),
        direct_(*direct.packed),
        direct_memory_(direct.data.value()),
        result_(direct) {
    const GemmKernel& kernel = direct.packed->kernel();
    const Index inputs = direct.shape[1] / kernels.taps();
    // The output transform reads whole vectors, so there are columns of zeros up to the next one.
    const Index columns = round_up(direct.shape[2], kernels.lanes);
    result_.packed.emplace(kernel, DepthBlocks({inputs}, deepest_block(kernel, columns)), columns);
    memory_ =
        Tensor::uninitialized(DataType::u8, {kernels.positions(), 1, result_.packed->bytes()});
    result_.shape = {kernels.positions(), inputs, columns};
    result_.data = Operand(memory_);
    touches_ = ceil_div(std::ssize(memory_.bytes()), touch_bytes);
    pieces_per_panel_ = ceil_div(inputs, piece_floats / kernel.nr());
    set_pieces(touches_, ceil_div(columns, kernel.nr()) * pieces_per_panel_);
  }

  /// [positions, inputs, outputs]. It has its values once the step of `add_step` has run.
  [[nodiscard]] const RightMatrix& result() const noexcept { return result_; }

 private:
  /// A piece transforms this many kernels, and so reads and writes 61 KiB at most.
  static constexpr Index piece_floats = 256;

  /// A transform writes to 36 places far apart, and would fault in a page at each, which may be a
  /// huge one. So the early pieces first touch the memory in order, eight small pages at a time.
  static constexpr Index touch_bytes = 32 << 10;

  void do_piece(Index piece, Scratch& scratch) noexcept override {
    const PackedWeights& weights = *result_.packed;
    const std::span<std::byte> memory = memory_.bytes();
    const Index number = piece - touches_;
    if (number < 0) {
      const Index first = piece * touch_bytes;
      return touch_pages(memory.data() + first,
                         std::min<Index>(touch_bytes, std::ssize(memory) - first));
    }
    const Index taps = kernels_.taps();
    const Index inputs = weights.blocks().depth();
    const Index width = weights.kernel().nr();
    const Index piece_rows = piece_floats / width;  // A piece is this many rows of one panel.
    const Index column = number / pieces_per_panel_ * width;
    const Index k = number % pieces_per_panel_ * piece_rows;
    const Index rows = std::min(piece_rows, inputs - k);
    float* const given = scratch.take<float>((taps + kernels_.positions()) * piece_floats);
    float* const transformed = given + taps * piece_floats;
    for (Index tap = 0; tap < taps; ++tap) {
      direct_.unpack(direct_memory_.bytes().data(), tap * inputs + k, rows, column,
                     given + tap * piece_floats);
    }
    const FlushDenormals mode(false);  // The values must be the same whoever does the piece.
    kernels_.weights(given, piece_floats, rows * width, transformed, piece_floats);
    for (Index p = 0; p < kernels_.positions(); ++p) {
      weights.pack({transformed + p * piece_floats, width}, k, rows, column, width,
                   memory.data() + p * weights.bytes());
    }
  }

  const WinogradKernels& kernels_;
  PackedWeights direct_;
  Tensor direct_memory_;
  Tensor memory_;
  RightMatrix result_;
  Index touches_;  ///< The number of early pieces.
  Index pieces_per_panel_;
};

}  // namespace weft::detail
