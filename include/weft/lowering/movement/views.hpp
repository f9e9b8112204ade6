// The operators that only change strides: Transpose, Expand, Split, Slice and the strided slice of
// TensorFlow.
#pragma once

#include <algorithm>
#include <bit>
#include <vector>

#include "weft/lowering/shape/arguments.hpp"
#include "weft/lowering/shape/constants.hpp"

namespace weft::detail {

inline Lowering transpose_op(const Setup& setup) {
  const auto perm = setup.attributes().get<Ints>("perm", {});
  return [=](Planner& /*planner*/, const Operands& in) -> Lowered {
    Shape axes = distinct_axes(perm, in[0].rank());
    for (Index axis = in[0].rank() - 1; perm.empty() && axis >= 0; --axis) axes.push_back(axis);
    require(axes.rank() == in[0].rank(), "perm has ", axes.rank(), " axes, but the input is ",
            in[0]);
    return in[0].transposed(axes);
  };
}

inline Lowered expand_op(Planner& /*planner*/, const Operands& in) {
  return in[0].broadcast_to(broadcast_shape(in[0].shape(), shape_from(in[1], "shape")));
}

inline Lowering split_op(const Setup& setup) {
  const ListArgument split(setup, "split", 1, 13);
  const auto given_axis = setup.attributes().get<Index>("axis", 0);
  const Index count = std::ssize(setup.node().outputs);
  const bool may_be_uneven = setup.opset() >= 18;
  if (const auto* stated = setup.attributes().find<Index>("num_outputs")) {
    require(!setup.has_input(1), "num_outputs and split cannot both be given");
    require(*stated == count, "num_outputs is ", *stated, ", but it has ", count, " outputs");
  }
  return [=](Planner& /*planner*/, const Operands& in) -> Lowered {
    const Index axis = resolve_axis(given_axis, in[0].rank());
    const Index length = in[0].shape()[axis];
    Ints sizes = split.is_given(in) ? split.get(in) : Ints();
    if (sizes.empty()) {
      require(may_be_uneven || length % count == 0, "size ", length, " cannot be split into ",
              count, " equal parts");
      const Index each = count_steps(0, length, count);
      for (Index i = 0; i < count; ++i)
        sizes.push_back(std::clamp<Index>(length - i * each, 0, each));
    }
    require(std::ssize(sizes) == count, "split has ", sizes.size(), " sizes for ", count,
            " outputs");
    Index total = 0;
    for (const Index size : sizes) {
      require(size >= 0, "split has the negative size ", size);
      total = checked_sum(total, size);
    }
    require(total == length, "split adds up to ", total, ", but axis ", axis, " of ", in[0].shape(),
            " has size ", length);
    std::vector<Operand> parts;
    for (Index first = 0; const Index size : sizes) {
      parts.push_back(in[0].sliced(axis, first, size));
      first += size;
    }
    return parts;
  };
}

/// `data[start:end:step]` along `axis`. Bounds may count from the back, and are clamped: a backward
/// slice starts no lower than `lowest_start`, which is 0 in ONNX and -1 in NumPy.
[[gnu::noinline]] inline Operand slice_between(const Operand& data, Index axis, Index start,
                                               Index end, Index step, Index lowest_start) {
  require(step != 0, "the step along axis ", axis, " is 0");
  const Index size = data.shape()[axis];
  if (size == 0) return data;
  const auto place = [&](Index bound, Index lowest) {
    return std::clamp(bound < 0 ? bound + size : bound, step > 0 ? 0 : lowest,
                      step > 0 ? size : size - 1);
  };
  const Index first = place(start, lowest_start);
  return data.sliced(axis, first, count_steps(first, place(end, -1), step), step);
}

inline Lowering slice_op(const Setup& setup) {
  const ListArgument given_starts(setup, "starts", 1, 10);
  const ListArgument given_ends(setup, "ends", 2, 10);
  const ListArgument given_axes(setup, "axes", 3, 10);
  const ListArgument given_steps(setup, "steps", 4, 10);
  return [=](Planner& /*planner*/, const Operands& in) -> Lowered {
    const Ints starts = given_starts.get(in);
    const Ints ends = given_ends.get(in);
    const Ints steps = given_steps.is_given(in) ? given_steps.get(in) : Ints(starts.size(), 1);
    const Index count = std::ssize(starts);
    require(count <= in[0].rank(), "there are ", count, " starts, but the input is ", in[0]);
    const Shape axes = given_axes.is_given(in) ? distinct_axes(given_axes.get(in), in[0].rank())
                                               : natural_order(count);
    require(std::ssize(ends) == count && std::ssize(steps) == count && axes.rank() == count,
            "starts, ends, axes and steps have different lengths: ", count, ", ", ends.size(), ", ",
            axes.rank(), " and ", steps.size());
    Operand result = in[0];
    for (std::size_t i = 0; const Index axis : axes) {
      result = slice_between(result, axis, starts[i], ends[i], steps[i], 0);
      ++i;
    }
    return result;
  };
}

/// The lists `begin`, `end` and `strides` are attributes, or else inputs. Where masks disagree
/// about an entry, the ellipsis wins, then the new axis, then shrinking.
inline Lowering strided_slice_op(const Setup& setup) {
  return [attributes = setup.attributes()](Planner& /*planner*/, const Operands& in) -> Lowered {
    const auto list = [&](Index position, const char* name) {
      return in[position] ? ListArgument::list_from(in[position], name)
                          : attributes.get<Ints>(name);
    };
    const Ints begin = list(1, "begin");
    const Ints end = list(2, "end");
    const Ints strides =
        in[3] || attributes.contains("strides") ? list(3, "strides") : Ints(begin.size(), 1);
    require(begin.size() < 64, "begin has ", begin.size(), " entries, but masks have 63 bits");
    require(end.size() == begin.size() && strides.size() == begin.size(),
            "begin, end and strides have different lengths: ", begin.size(), ", ", end.size(),
            " and ", strides.size());

    // Bit i of a mask belongs to entry i. Those past the last entry are dropped.
    const auto mask = [&](const char* name) {
      return static_cast<std::uint64_t>(attributes.get<Index>(name, 0)) &
             ((std::uint64_t{1} << begin.size()) - 1);
    };
    const std::uint64_t begin_mask = mask("begin_mask");
    const std::uint64_t end_mask = mask("end_mask");
    const std::uint64_t ellipsis = mask("ellipsis_mask");
    const std::uint64_t new_axes = mask("new_axis_mask") & ~ellipsis;
    const std::uint64_t shrunk = mask("shrink_axis_mask");
    require(std::popcount(ellipsis) <= 1, "ellipsis_mask has more than one bit set");

    const Index sliced = std::ssize(begin) - std::popcount(ellipsis | new_axes);
    require(sliced <= in[0].rank(), "it slices ", sliced, " axes, but the input is ", in[0]);
    Operand result = in[0];
    Index axis = 0;
    for (std::size_t i = 0; i < begin.size(); ++i) {
      const auto is_in = [&](std::uint64_t bits) { return (bits >> i & 1U) != 0; };
      const bool is_forward = strides[i] > 0;
      if (is_in(ellipsis)) {
        axis += in[0].rank() - sliced;
      } else if (is_in(new_axes)) {
        result = result.unsqueezed(axis++);
      } else if (is_in(shrunk)) {
        const Index size = result.shape()[axis];
        require(is_forward, "entry ", i, " shrinks an axis, so its stride must be positive");
        require(begin[i] >= -size && begin[i] < size, "begin ", begin[i], " of entry ", i,
                " is out of range for size ", size);
        result = result.selected(axis, begin[i] < 0 ? begin[i] + size : begin[i]);
      } else {
        const Index start = is_in(begin_mask) ? (is_forward ? 0 : INT64_MAX) : begin[i];
        const Index stop = is_in(end_mask) ? (is_forward ? INT64_MAX : INT64_MIN) : end[i];
        result = slice_between(result, axis++, start, stop, strides[i], -1);
      }
    }
    return result;
  };
}

}  // namespace weft::detail
