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

namespace weft::detail {

class WinogradWeights final : public SharedWork {
 public:
  /// `direct` is constant, and has one group. This only reserves memory, and does not touch it.
  WinogradWeights(const WinogradKernels& kernels, const RightMatrix& direct)
      : WinogradWeights(kernels, direct, describe(kernels, *direct.packed)) {}

  /// [positions, inputs, outputs]. It has its values once the step of `add_step` has run.
  [[nodiscard]] const RightMatrix& result() const noexcept { return result_; }

 private:
  static constexpr Index taps = 9;

  /// A piece transforms this many kernels, and so reads and writes 45 KiB at most.
  static constexpr Index piece_floats = 256;

  /// A transform writes to 36 places far apart, and would fault in a page at each, which may be a
  /// huge one. So the early pieces first touch the memory in order, eight small pages at a time.
  static constexpr Index page_bytes = 4096;
  static constexpr Index touch_bytes = 8 * page_bytes;

  /// The output transform reads whole vectors, so there are columns of zeros up to the next one.
  static PackedWeights describe(const WinogradKernels& kernels, const PackedWeights& direct) {
    const GemmKernel& kernel = direct.kernel();
    const Index columns = round_up(direct.columns(), kernels.lanes);
    return {kernel, {{direct.blocks().depth() / taps}, deepest_block(kernel, columns)}, columns};
  }

  static Index touches(const WinogradKernels& kernels, const PackedWeights& weights) {
    return ceil_div(checked_product(kernels.positions(), weights.bytes()), touch_bytes);
  }

  /// A piece is this many rows of one panel.
  static Index piece_rows(const PackedWeights& weights) {
    return piece_floats / weights.kernel().nr();
  }

  static Index pieces_per_panel(const PackedWeights& weights) {
    return ceil_div(weights.blocks().depth(), piece_rows(weights));
  }

  WinogradWeights(const WinogradKernels& kernels, const RightMatrix& direct,
                  const PackedWeights& weights)
      : SharedWork(touches(kernels, weights),
                   touches(kernels, weights) + ceil_div(weights.columns(), weights.kernel().nr()) *
                                                   pieces_per_panel(weights)),
        kernels_(kernels),
        direct_(*direct.packed),
        direct_memory_(direct.data.value()),
        memory_(Tensor::uninitialized(DataType::u8, {kernels.positions(), 1, weights.bytes()})),
        result_(Operand(memory_)) {
    result_.type = DataType::f32;
    result_.shape = {kernels.positions(), weights.blocks().depth(), weights.columns()};
    result_.packed = weights;
  }

  void do_piece(Index piece, Scratch& scratch) noexcept override {
    const PackedWeights& weights = *result_.packed;
    const std::span<std::byte> memory = memory_.bytes();
    const Index number = piece - touches(kernels_, weights);
    if (number < 0) {
      const Index end = std::min<Index>((piece + 1) * touch_bytes, std::ssize(memory));
      for (Index at = piece * touch_bytes; at < end; at += page_bytes) memory[to_size(at)] = {};
      return;
    }
    const Index inputs = weights.blocks().depth();
    const Index width = weights.kernel().nr();
    const Index column = number / pieces_per_panel(weights) * width;
    const Index k = number % pieces_per_panel(weights) * piece_rows(weights);
    const Index rows = std::min(piece_rows(weights), inputs - k);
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
};

}  // namespace weft::detail
