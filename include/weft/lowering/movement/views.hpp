// The operators that only change strides: Transpose, Expand, Split, Slice and the strided slice of
// TensorFlow.
#pragma once

#include <algorithm>
#include <bit>
#include <vector>

#include "weft/lowering/shape/arguments.hpp"
#include "weft/lowering/shape/constants.hpp"

namespace weft::detail {

class TransposeOp {
 public:
  explicit TransposeOp(const Setup& setup) : axes_(setup.attributes().get<Ints>("perm", {})) {}

  Lowered plan(Planner& /*planner*/, const Operands& in) const {
    Shape axes = distinct_axes(axes_, in[0].rank());
    for (Index axis = in[0].rank() - 1; axes_.empty() && axis >= 0; --axis) axes.push_back(axis);
    require(axes.rank() == in[0].rank(), "perm has ", axes.rank(), " axes, but the input is ",
            in[0]);
    return in[0].transposed(axes);
  }

 private:
  Ints axes_;
};

struct ExpandOp {
  static Lowered plan(Planner& /*planner*/, const Operands& in) {
    return in[0].broadcast_to(broadcast_shape(in[0].shape(), shape_from(in[1], "shape")));
  }
};

class SplitOp {
 public:
  explicit SplitOp(const Setup& setup)
      : sizes_(setup, "split", 1, 13),
        axis_(setup.attributes().get<Index>("axis", 0)),
        parts_(std::ssize(setup.node().outputs)),
        may_be_uneven_(setup.opset() >= 18) {
    if (const auto* stated = setup.attributes().find<Index>("num_outputs")) {
      require(!setup.has_input(1), "num_outputs and split cannot both be given");
      require(*stated == parts_, "num_outputs is ", *stated, ", but it has ", parts_, " outputs");
    }
  }

  Lowered plan(Planner& /*planner*/, const Operands& in) const {
    const Index axis = resolve_axis(axis_, in[0].rank());
    const Index length = in[0].shape()[axis];
    Ints sizes = sizes_.is_given(in) ? sizes_.get(in) : Ints();
    if (sizes.empty()) sizes = equal_sizes(length);
    require(std::ssize(sizes) == parts_, "split has ", sizes.size(), " sizes for ", parts_,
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
  }

 private:
  [[nodiscard]] Ints equal_sizes(Index length) const {
    require(may_be_uneven_ || length % parts_ == 0, "size ", length, " cannot be split into ",
            parts_, " equal parts");
    const Index each = count_steps(0, length, parts_);
    Ints sizes(to_size(parts_));
    for (Index& size : sizes) length -= size = std::min(each, length);
    return sizes;
  }

  ListArgument sizes_;
  Index axis_;
  Index parts_;
  bool may_be_uneven_;
};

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

class SliceOp {
 public:
  explicit SliceOp(const Setup& setup)
      : starts_(setup, "starts", 1, 10),
        ends_(setup, "ends", 2, 10),
        axes_(setup, "axes", 3, 10),
        steps_(setup, "steps", 4, 10) {}

  Lowered plan(Planner& /*planner*/, const Operands& in) const {
    const Ints starts = starts_.get(in);
    const Ints ends = ends_.get(in);
    const Ints steps = steps_.is_given(in) ? steps_.get(in) : Ints(starts.size(), 1);
    const Index count = std::ssize(starts);
    require(count <= in[0].rank(), "there are ", count, " starts, but the input is ", in[0]);
    const Shape axes =
        axes_.is_given(in) ? distinct_axes(axes_.get(in), in[0].rank()) : natural_order(count);
    require(std::ssize(ends) == count && std::ssize(steps) == count && axes.rank() == count,
            "starts, ends, axes and steps have different lengths: ", count, ", ", ends.size(), ", ",
            axes.rank(), " and ", steps.size());
    Operand result = in[0];
    for (std::size_t i = 0; const Index axis : axes) {
      result = slice_between(result, axis, starts[i], ends[i], steps[i], 0);
      ++i;
    }
    return result;
  }

 private:
  ListArgument starts_;
  ListArgument ends_;
  ListArgument axes_;
  ListArgument steps_;
};

/// Where masks disagree about an entry, the ellipsis wins, then the new axis, then shrinking.
class StridedSliceOp {
 public:
  explicit StridedSliceOp(const Setup& setup)
      : begin_(setup.attributes().get<Ints>("begin")),
        end_(setup.attributes().get<Ints>("end")),
        strides_(setup.attributes().get<Ints>("strides", Ints(begin_.size(), 1))),
        begin_mask_(mask(setup, "begin_mask")),
        end_mask_(mask(setup, "end_mask")),
        ellipsis_(mask(setup, "ellipsis_mask")),
        new_axes_(mask(setup, "new_axis_mask") & ~ellipsis_),
        shrunk_(mask(setup, "shrink_axis_mask")) {
    require(end_.size() == begin_.size() && strides_.size() == begin_.size(),
            "begin, end and strides have different lengths: ", begin_.size(), ", ", end_.size(),
            " and ", strides_.size());
    require(std::popcount(ellipsis_) <= 1, "ellipsis_mask has more than one bit set");
  }

  Lowered plan(Planner& /*planner*/, const Operands& in) const {
    const Index sliced = std::ssize(begin_) - std::popcount(ellipsis_ | new_axes_);
    require(sliced <= in[0].rank(), "it slices ", sliced, " axes, but the input is ", in[0]);
    Operand result = in[0];
    Index axis = 0;
    for (std::size_t i = 0; i < begin_.size(); ++i) {
      const auto is_in = [&](std::uint64_t bits) { return (bits >> i & 1U) != 0; };
      const bool is_forward = strides_[i] > 0;
      if (is_in(ellipsis_)) {
        axis += in[0].rank() - sliced;
      } else if (is_in(new_axes_)) {
        result = result.unsqueezed(axis++);
      } else if (is_in(shrunk_)) {
        const Index size = result.shape()[axis];
        require(is_forward, "entry ", i, " shrinks an axis, so its stride must be positive");
        require(begin_[i] >= -size && begin_[i] < size, "begin ", begin_[i], " of entry ", i,
                " is out of range for size ", size);
        result = result.selected(axis, begin_[i] < 0 ? begin_[i] + size : begin_[i]);
      } else {
        const Index start = is_in(begin_mask_) ? (is_forward ? 0 : INT64_MAX) : begin_[i];
        const Index end = is_in(end_mask_) ? (is_forward ? INT64_MAX : INT64_MIN) : end_[i];
        result = slice_between(result, axis++, start, end, strides_[i], -1);
      }
    }
    return result;
  }

 private:
  /// Without the bits that speak of no entry.
  [[nodiscard]] std::uint64_t mask(const Setup& setup, const char* name) const {
    require(begin_.size() < 64, "begin has ", begin_.size(), " entries, but masks have 63 bits");
    return static_cast<std::uint64_t>(setup.attributes().get<Index>(name, 0)) &
           ((std::uint64_t{1} << begin_.size()) - 1);
  }

  Ints begin_;
  Ints end_;
  Ints strides_;
  std::uint64_t begin_mask_;
  std::uint64_t end_mask_;
  std::uint64_t ellipsis_;
  std::uint64_t new_axes_;
  std::uint64_t shrunk_;
};

}  // namespace weft::detail
