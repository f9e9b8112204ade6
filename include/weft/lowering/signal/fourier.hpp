// The operators DFT and STFT. They view their input as lines, which transform.hpp transforms.
#pragma once

#include <algorithm>

#include "weft/lowering/shape/arguments.hpp"
#include "weft/lowering/signal/transform.hpp"

namespace weft::detail {

/// The value of an input that holds one integer.
inline Index single_integer(const Operand& input, const char* name) {
  require(!is_floating(input.type()), quote(name), " must be an integer, but it is ", input);
  return single_element(input, name).ints()[0];
}

inline void check_transform_length(Index length, const char* name) {
  require(length > 0, name, " is ", length, ", but must be positive");
  if (length > longest_transform) {
    fail(ErrorKind::limit, name, " is ", length, ", but may be at most ", longest_transform);
  }
}

inline void require_signal(const Operand& x) {
  require_floats(x.type());
  require(x.rank() >= 2 && (x.shape().back() == 1 || x.shape().back() == 2), "the signal ",
          x.shape(), " must end in an axis of 1 for real numbers, or of 2 for complex ones");
}

/// The factors for the first `count` bins of a one-sided spectrum. A bin stands for its conjugate
/// too, unless it is its own. The real part of the inverse transform is then the real signal.
inline Operand one_sided_weights(Planner& planner, DataType type, Index count, Index length) {
  return tabulated(planner, type, {count}, 8,
                   [=](Index k) { return k == 0 || 2 * k == length ? 1.0 : 2.0; });
}

inline Lowering dft_op(const Setup& setup) {
  const bool is_inverse = setup.attributes().flag("inverse");
  const bool is_one_sided = setup.attributes().flag("onesided");
  const bool gives_reals = is_inverse && is_one_sided;
  const bool takes_axis = setup.opset() >= 20;
  require(takes_axis ? !setup.attributes().contains("axis") : !setup.has_input(2),
          "the axis is an attribute before opset 20, and an input from then on");
  const auto usual_axis = setup.attributes().get<Index>("axis", takes_axis ? -2 : 1);
  return [=](Planner& planner, const Operands& in) -> Lowered {
    require_signal(in[0]);
    const DataType type = in[0].type();
    const Index last = in[0].rank() - 1;
    const Index axis = resolve_axis(in[2] ? single_integer(in[2], "axis") : usual_axis, last + 1);
    require(axis != last, "axis ", axis, " holds the parts of a number, and cannot be transformed");
    const Index size = in[0].shape()[axis];
    const Index length = in[1]         ? single_integer(in[1], "dft_length")
                         : gives_reals ? 2 * (size - 1)
                                       : size;
    check_transform_length(length, "the length of the transform");
    const Index given = std::min(size, gives_reals ? length / 2 + 1 : length);
    Transform how{length, is_one_sided && !is_inverse ? length / 2 + 1 : length, is_inverse,
                  is_inverse ? 1 / static_cast<double>(length) : 1};

    Shape order = order_with_last(last, axis);
    order.push_back(last);
    const Operand x = in[0].sliced(axis, 0, given).transposed(order);
    Shape shape = x.shape();
    shape[last - 1] = how.kept;
    shape[last] = 2;
    Operand y;
    if (x.elements() == 0) {
      y = zero_filled(planner, type, shape);
    } else {
      if (gives_reals) how.window = one_sided_weights(planner, type, given, length);
      const Shape lines{1, shape.slice(0, last - 1).elements(), given, x.shape()[last]};
      y = transformed(planner, reshape(planner, dense(planner, x), lines), how);
      y = reshape(planner, y, shape);
    }
    return y.sliced(last, 0, gives_reals ? 1 : 2).transposed(inverse(order));
  };
}

inline Lowering stft_op(const Setup& setup) {
  const bool is_one_sided = setup.attributes().flag("onesided", true);
  return [=](Planner& planner, const Operands& in) -> Lowered {
    // PyTorch writes a real signal without its last axis.
    const Operand signal = dense(planner, in[0].rank() == 2 ? in[0].unsqueezed(2) : in[0]);
    require(signal.rank() == 3, "the signal must be [batch,samples,parts], but it is ", in[0]);
    require_signal(signal);
    const Index batch = signal.shape()[0];
    const Index samples = signal.shape()[1];
    const Index parts = signal.shape()[2];
    const Index step = single_integer(in[1], "frame_step");
    require(step > 0, "frame_step is ", step, ", but must be positive");
    const Operand& window = in[2];
    const Index length = in[3]    ? single_integer(in[3], "frame_length")
                         : window ? window.elements()
                                  : samples;
    check_transform_length(length, "the length of a frame");
    require(length <= samples, "a frame of ", length, " samples does not fit into the signal ",
            in[0].shape());
    if (window) {
      require(window.type() == signal.type() && window.shape() == Shape{length},
              "the window must be ", signal.type(), " [", length, "], but it is ", window);
    }
    const Index frames = (samples - length) / step + 1;
    const Shape shape{batch, frames, is_one_sided ? length / 2 + 1 : length, 2};
    check_extent(shape);
    if (batch == 0) return planner.allocate(signal.type(), shape);
    const Operand lines =
        signal.restrided({batch, frames, length, parts},
                         {samples * parts, std::min(step, samples) * parts, parts, 1});
    const Transform how{.length = length, .kept = shape[2], .window = dense(planner, window)};
    return reshape(planner, transformed(planner, lines, how), shape);
  };
}

}  // namespace weft::detail
