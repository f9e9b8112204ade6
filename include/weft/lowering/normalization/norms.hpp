// The operators that divide by a norm: LpNormalization and LRN.
#pragma once

#include <algorithm>

#include "weft/lowering/reduction/reduce_operators.hpp"

namespace weft::detail {

/// A line whose norm is 0 stays 0.
inline Lowering lp_normalization_op(const Setup& setup) {
  const auto given_axis = setup.attributes().get<Index>("axis", -1);
  const auto p = setup.attributes().get<Index>("p", 2);
  require(p == 1 || p == 2, "p must be 1 or 2, not ", p);
  return [=](Planner& planner, const Operands& in) -> Lowered {
    const Term x(planner, in[0]);
    require_floats(x.type());
    const AxisSet axis = AxisSet::only(resolve_axis(given_axis, x.rank()));
    const Term norm = p == 1 ? reduce(Reduction::sum_abs, x, axis) : formula::l2_norm(x, axis);
    return (x / where(equal(norm, x.number(0)), x.number(1), norm)).operand();
  };
}

/// Pads the channels with zeros, and adds a shifted view for each position in the window. A wide
/// window would need too many views, so neighbours are first added in pairs, then those sums in
/// pairs, and so on. The number of steps then grows with the logarithm of the window's size.
inline Term channel_window_sums(const Term& squares, Index size) {
  Planner& planner = squares.planner();
  const Index channels = squares.shape()[1];
  const Index before = std::min((size - 1) / 2, channels - 1);
  const Index after = std::min(size / 2, channels - 1);
  const Operand source = squares.operand();
  Shape shape = source.shape();
  shape[1] += before + after;
  const Operand padded = planner.allocate(source.type(), shape, source.order());
  const Operand zero = squares.number(0).operand();
  copy(planner, zero, padded.sliced(1, 0, before));
  copy(planner, source, padded.sliced(1, before, channels));
  copy(planner, zero, padded.sliced(1, before + channels, after));
  Operand runs = padded;  // Each position holds the sum of the `width` channels from there on.
  Index width = 1;
  const auto view = [&](Index first, Index count) {
    return Term(planner, runs.sliced(1, first, count));
  };
  Term sum;
  Index covered = 0;
  const auto add_run = [&] {
    sum = sum ? sum + view(covered, channels) : view(covered, channels);
    covered += width;
  };
  Index left = before + after + 1;
  for (; left > Index{max_map_inputs}; left /= 2, width *= 2) {
    if (left % 2 != 0) add_run();
    const Index length = runs.shape()[1] - width;
    runs = (view(0, length) + view(width, length)).operand();
  }
  for (; left > 0; --left) add_run();
  return sum;
}

inline Lowering local_response_normalization_op(const Setup& setup) {
  const auto size = setup.attributes().get<Index>("size");
  const double alpha = setup.attributes().get<float>("alpha", 1e-4F);
  const double beta = setup.attributes().get<float>("beta", 0.75F);
  const double bias = setup.attributes().get<float>("bias", 1);
  require(size > 0, "size must be positive, not ", size);
  return [=](Planner& planner, const Operands& in) -> Lowered {
    const Term x(planner, in[0]);
    require_floats(x.type());
    require(x.rank() >= 2, "the input needs a batch and a channel axis, but it is ", in[0]);
    if (x.shape().elements() == 0) return in[0];
    const Term base = channel_window_sums(x * x, size) * (alpha / static_cast<double>(size)) + bias;
    // This is the default exponent. Two square roots run on vectors, and a general power does not.
    if (beta == 0.75) {
      const Term root = real::sqrt(base);
      return (x / (root * real::sqrt(root))).operand();
    }
    return (x / power(base, x.number(beta))).operand();
  };
}

}  // namespace weft::detail
