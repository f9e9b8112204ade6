// A convolution's weights as Winograd's method multiplies them.
//
// They take up to four times the memory of the originals, and which patch size is best depends on
// the image. So they are made only when a plan first wants them, and then kept for all plans.
#pragma once

#include <algorithm>

#include "weft/kernels/winograd.hpp"
#include "weft/lowering/shared_work.hpp"
#include "weft/platform/detail/float_mode.hpp"

namespace weft::detail {

class WinogradWeights final : public SharedWork {
 public:
  /// `panels` is [1, panels, 9 taps, inputs, nr]. This only reserves memory, and does not touch it.
  WinogradWeights(const WinogradKernels& kernels, const Tensor& panels)
      : WinogradWeights(
            kernels, panels,
            Tensor::uninitialized(DataType::f32, {kernels.positions(), panels.shape()[1], 1,
                                                  panels.shape()[3], panels.shape()[4]})) {}

  /// [positions, panels, 1, inputs, nr]. It has its values once the step of `add_step` has run.
  [[nodiscard]] const Tensor& result() const noexcept { return result_; }

 private:
  /// Of each position. A piece then reads and writes 45 KiB at most.
  static constexpr Index piece_floats = 256;

  /// A transform writes to 36 places far apart, and would fault in a page at each, which may be a
  /// huge one. So the early pieces first touch the memory in order, eight small pages at a time.
  static constexpr Index page_floats = 1024;
  static constexpr Index touch_floats = 8 * page_floats;

  static Index touches(const Tensor& result) {
    return ceil_div(result.shape().elements(), touch_floats);
  }

  WinogradWeights(const WinogradKernels& kernels, const Tensor& panels, const Tensor& result)
      : SharedWork(
            touches(result),
            touches(result) +
                panels.shape()[1] * ceil_div(panels.shape()[3] * panels.shape()[4], piece_floats)),
        kernels_(kernels),
        panels_(panels),
        result_(result),
        touches_(touches(result)),
        run_(panels.shape()[3] * panels.shape()[4]),
        position_floats_(panels.shape()[1] * run_) {}

  void do_piece(Index piece) noexcept override {
    auto* const to = static_cast<float*>(result_.data());
    if (piece < touches_) {
      const Index end =
          std::min((piece + 1) * touch_floats, kernels_.positions() * position_floats_);
      for (Index at = piece * touch_floats; at < end; at += page_floats) to[at] = 0;
      return;
    }
    const FlushDenormals mode(false);  // so that the values are the same whoever does the piece
    const Index per_panel = ceil_div(run_, piece_floats);
    const Index panel = (piece - touches_) / per_panel;
    const Index first = (piece - touches_) % per_panel * piece_floats;
    kernels_.weights(static_cast<const float*>(panels_.data()) + panel * 9 * run_ + first, run_,
                     std::min(piece_floats, run_ - first), to + panel * run_ + first,
                     position_floats_);
  }

  const WinogradKernels& kernels_;
  Tensor panels_;
  Tensor result_;
  Index touches_;
  Index run_;  ///< The floats of one tap, or one position, in a panel.
  Index position_floats_;
};

}  // namespace weft::detail
