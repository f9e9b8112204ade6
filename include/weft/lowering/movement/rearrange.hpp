// The operators that are one strided copy or a few: Concat, Tile, DepthToSpace and SpaceToDepth.
#pragma once

#include "weft/lowering/movement/assemble.hpp"
#include "weft/lowering/shape/arguments.hpp"

namespace weft::detail {

inline Lowering concat_op(const Setup& setup) {
  const auto given_axis = setup.attributes().get<Index>("axis");
  return [=](Planner& planner, const Operands& in) -> Lowered {
    // The first input that has elements says what the others must be like.
    Index first = 0;
    for (Index i = in.size() - 1; i >= 0; --i) {
      require(static_cast<bool>(in[i]), "input ", i, " cannot be left out");
      if (in[i].elements() > 0) first = i;
    }
    const auto as_list = [](const Operand& x) { return x.rank() == 0 ? x.unsqueezed(0) : x; };
    const Operand model = as_list(in[first]);
    const Index axis = resolve_axis(given_axis, model.rank());
    std::vector<Operand> parts;
    for (Index i = 0; i < in.size(); ++i) {
      const Operand part = as_list(in[i]);
      Shape expected = model.shape();
      if (part.rank() == expected.rank()) expected[axis] = part.shape()[axis];
      const bool fits = part.shape() == expected;
      // Exporters write an empty tensor of any shape for a list that has no entries yet.
      const bool is_placeholder = part.elements() == 0 && model.elements() > 0;
      require(part.type() == model.type() && (fits || is_placeholder), "input ", i, " is ", in[i],
              " and input ", first, " is ", in[first], ", but they may differ only along axis ",
              axis);
      if (fits) parts.push_back(part);
    }
    return concatenate(planner, parts, axis);
  };
}

inline Lowered tile_op(Planner& planner, const Operands& in) {
  const Shape times = shape_from(in[1], "repeats");
  require(times.rank() == in[0].rank(), "repeats is ", times, ", but the input is ", in[0]);
  return repeated(planner, in[0], times, Repetition::whole);
}

// These two view an image, before or after its blocks move between channels and space, in one
// common shape: [image, channel, row, row in block, column, column in block].
inline Operand wide_blocks(const Operand& image, Index block) {
  const Operand columns = split_axis(image, 3, image.shape()[3] / block, block);
  return split_axis(columns, 2, image.shape()[2] / block, block);
}

inline Operand deep_blocks(const Operand& image, Index block, bool channels_first) {
  const Index area = block * block;
  const Index channels = image.shape()[1] / area;
  if (channels_first) {
    return split_axis(split_axis(image, 1, channels, area), 2, block, block)
        .transposed({0, 1, 4, 2, 5, 3});
  }
  return split_axis(split_axis(image, 1, area, channels), 1, block, block)
      .transposed({0, 3, 4, 1, 5, 2});
}

/// DepthToSpace, or its inverse.
inline Lowering block_shuffle_op(const Setup& setup, bool to_space) {
  const auto block = setup.attributes().get<Index>("blocksize");
  const bool channels_first = choice_of(setup, "mode", {"DCR", "CRD"}) == 1;
  require(block > 0, "blocksize ", block, " is not positive");
  return [=](Planner& planner, const Operands& in) -> Lowered {
    require(in[0].rank() == 4, "the input must have 4 axes, but it is ", in[0]);
    const Index area = checked_product(block, block);
    Shape shape = in[0].shape();
    for (Index axis = 1; axis < 4; ++axis) {
      const Index factor = axis == 1 ? area : block;
      const bool shrinks = to_space == (axis == 1);
      require(!shrinks || shape[axis] % factor == 0, "axis ", axis, " of ", in[0].shape(),
              " is no multiple of ", factor);
      shape[axis] = shrinks ? shape[axis] / factor : checked_product(shape[axis], factor);
    }
    const Operand result = allocate_like(planner, in[0], shape);
    const Operand deep = deep_blocks(to_space ? in[0] : result, block, channels_first);
    const Operand wide = wide_blocks(to_space ? result : in[0], block);
    copy(planner, to_space ? deep : wide, to_space ? wide : deep);
    return result;
  };
}

}  // namespace weft::detail
