// The shape and movement families, in the layouts, sizes and opsets that conformance leaves out.
#include <algorithm>
#include <vector>

#include "support/catch.hpp"
#include "support/elements.hpp"

namespace weft::test {
namespace {

Argument list(const Ints& values) { return constant(int_list(values)); }

/// Calls `check(values, argument)` for each element size and layout, at sizes of one tile and many.
void for_each_image(const std::function<void(const Tensor&, const Argument&)>& check) {
  const std::vector<std::pair<DataType, Shape>> images = {{DataType::u8, {2, 4, 6, 34}},
                                                          {DataType::f16, {1, 8, 2, 2}},
                                                          {DataType::s64, {2, 4, 2, 4}},
                                                          {DataType::f32, {1, 12, 46, 70}}};
  for (const auto& [type, shape] : images) {
    const Tensor x = random_tensor(shape, 1, type);
    for (const Argument& argument : {Argument(x), channels_last(x), constant(x)}) {
      CAPTURE(to_string(type), argument.form);
      check(x, argument);
    }
  }
}

TEST_CASE("Concat and Tile repeat along any axis") {
  for_each_image([](const Tensor& x, const Argument& given) {
    for (Index axis = 0; axis < 4; ++axis) {
      Shape shape = x.shape();
      shape[axis] *= 2;
      const Tensor twice = rearranged(x, shape, [&](Shape at) {
        at[axis] %= x.shape()[axis];
        return at;
      });
      shape[axis] = 0;
      Ints repeats(4, 1);
      repeats[detail::to_size(axis)] = 2;
      CHECK(mismatch({"Concat", {given, Tensor(x.type(), shape), x}, {{"axis", axis - 4}}},
                     twice) == "");
      CHECK(mismatch({"Tile", {given, list(repeats)}}, twice) == "");
    }
  });
  const Tensor deep = counting(Shape::filled(7, 2));
  const Tensor expected = rearranged(deep, Shape::filled(7, 4), [](Shape at) {
    for (Index& i : at) i %= 2;
    return at;
  });
  CHECK(mismatch({"Tile", {deep, list(Ints(7, 2))}}, expected) == "");
}

TEST_CASE("Pad crops, and extends in each mode, also by more than the size") {
  const Ints pads = {0, 1, -1, 9, 0, 2, 3, 5};
  for_each_image([&](const Tensor& x, const Argument& given) {
    for (const std::string mode : {"constant", "edge", "reflect", "wrap"}) {
      const Shape& from = x.shape();
      const Shape shape{from[0], from[1] + 3, from[2] + 2, from[3] + 14};
      const Tensor expected = rearranged(x, shape, [&](Shape at) {
        for (Index axis = 1; axis < 4; ++axis) {
          const Index cropped = axis == 2 ? 1 : 0;
          const Index size = from[axis] - cropped;
          const Index period = mode == "wrap" ? size : std::max<Index>(2 * size - 2, 1);
          Index i = at[axis] - pads[detail::to_size(axis)] - cropped;
          if (mode == "edge") i = std::clamp<Index>(i, 0, size - 1);
          if (mode == "wrap" || mode == "reflect") i = (i + 16 * period) % period;
          if (mode == "reflect") i = std::min(i, period - i);
          at[axis] = i + cropped;
        }
        return at;
      });
      CAPTURE(mode);
      CHECK(mismatch({"Pad", {given, list(pads)}, {{"mode", mode}}}, expected) == "");
    }
  });
}

TEST_CASE("Gather takes any indices, and evenly spaced ones, along any axis") {
  for_each_image([](const Tensor& x, const Argument& given) {
    for (Index axis = 1; axis < 4; ++axis) {
      for (const Ints& picks : {Ints{1, -1, 0, 0, 1, 0}, Ints{1, 1, 1, 0, 0, 0}}) {
        Shape shape = x.shape();
        shape[axis] = 3;
        shape.insert(axis, 2);
        const Tensor expected = rearranged(x, shape, [&](Shape at) {
          const Index pick = picks[detail::to_size(at[axis] * 3 + at[axis + 1])];
          at.erase(axis);
          at[axis] = pick < 0 ? pick + x.shape()[axis] : pick;
          return at;
        });
        const Tensor indices = int_list(picks).reshaped({2, 3});
        CHECK(mismatch({"Gather", {given, indices}, {{"axis", axis}}}, expected) == "");
        CHECK(mismatch({"Gather", {given, constant(indices)}, {{"axis", axis}}}, expected) == "");
      }
    }
  });
}

TEST_CASE("GatherElements and ScatterElements turn an axis around") {
  for_each_image([](const Tensor& x, const Argument& given) {
    Tensor indices(DataType::s32, x.shape());
    std::int32_t* next = indices.values<std::int32_t>().data();
    for_each_position(x.shape(),
                      [&](const Shape& at) { *next++ = static_cast<std::int32_t>(-1 - at[1]); });
    const Tensor turned = rearranged(x, x.shape(), [&](Shape at) {
      at[1] = x.shape()[1] - 1 - at[1];
      return at;
    });
    CHECK(mismatch({"GatherElements", {given, indices}, {{"axis", 1}}}, turned) == "");
    CHECK(mismatch({"ScatterElements", {given, indices, given}, {{"axis", 1}}}, turned) == "");
    CHECK(mismatch({"Slice", {given, list({-1}), list({INT64_MIN}), list({1}), list({-1})}},
                   turned) == "");
  });
}

TEST_CASE("SpaceToDepth and DepthToSpace undo each other") {
  for_each_image([](const Tensor& x, const Argument& given) {
    const Shape& from = x.shape();
    const Tensor deep =
        rearranged(x, {from[0], from[1] * 4, from[2] / 2, from[3] / 2}, [&](Shape at) {
          const Index place = at[1] / from[1];
          return Shape{at[0], at[1] % from[1], at[2] * 2 + place / 2, at[3] * 2 + place % 2};
        });
    CHECK(mismatch({"SpaceToDepth", {given}, {{"blocksize", 2}}}, deep) == "");
    CHECK(mismatch({"DepthToSpace", {{deep, given.form}}, {{"blocksize", 2}}}, x) == "");
  });
}

TEST_CASE("Trilu clears the same elements across tiles") {
  const Tensor x = random_tensor({3, 170, 301});
  for (const Index k : Ints{-2, 40, INT64_MAX, INT64_MIN}) {
    const Tensor lower = rearranged(
        x, x.shape(), [&](Shape at) { return at[2] - at[1] <= k ? at : Shape{-1, 0, 0}; });
    CHECK(mismatch({"Trilu", {x, Tensor::scalar(k)}, {{"upper", 0}}}, lower) == "");
  }
}

TEST_CASE("ScatterND gives the same for constant indices as for others") {
  const Tensor x = random_tensor({3, 4, 5});
  const Tensor updates = random_tensor({2, 2, 5}, 2);
  const std::vector<Ints> layouts = {{1, 1, 1, 2, 2, 1, 2, 2},   // a box
                                     {0, 2, 1, 2, 0, 3, 1, 3},   // a box, transposed
                                     {0, 0, 0, 2, 1, 0, 1, 2},   // gaps
                                     {0, 0, 1, 1, 0, 0, 1, 1}};  // a diagonal, twice
  for (const Ints& layout : layouts) {
    Tensor expected(x.view());
    for (std::size_t i = 0; i < 4; ++i) {
      std::copy_n(&updates.values<float>()[i * 5], 5,
                  expected.values<float>().data() + (layout[2 * i] * 4 + layout[2 * i + 1]) * 5);
    }
    const Tensor indices = int_list(layout).reshaped({2, 2, 2});
    CHECK(mismatch({"ScatterND", {channels_last(x), constant(indices), updates}}, expected) == "");
    CHECK(mismatch({"ScatterND", {x, indices, updates}}, expected) == "");
  }
}

TEST_CASE("small nodes of old opsets and odd forms give what the specification says") {
  const Tensor x = counting({2, 3});
  const auto floats = [](const Shape& shape, const Floats& values) {
    return float_list(values).reshaped(shape);
  };
  const auto slice = [&](Ints begin, Ints end, Ints strides, const char* mask, Index bits) {
    return NodeCase{"weft.StridedSlice",
                    {x},
                    {{"begin", begin}, {"end", end}, {"strides", strides}, {mask, bits}}};
  };
  const auto number = [](Index value) { return Argument(Tensor::scalar(value)); };
  const std::vector<std::pair<NodeCase, Tensor>> cases = {
      {{"Slice", {x}, {{"starts", Ints{1}}, {"ends", Ints{99}}, {"axes", Ints{1}}}, 9},
       floats({2, 2}, {1, 2, 4, 5})},
      {{"Slice", {x, list({1}), list({INT64_MIN}), {}, list({INT64_MIN})}},
       floats({1, 3}, {3, 4, 5})},
      {{"Pad", {x}, {{"pads", Ints{0, 1, -1, 0}}, {"value", 9.0F}}, 10},
       floats({1, 4}, {9, 0, 1, 2})},
      {{"Pad", {x, list({-5, 4}), Tensor::scalar(7.0F), list({-1})}}, floats({2, 2}, {7, 7, 7, 7})},
      {{"Split", {x}, {{"axis", 1}, {"split", Ints{1, 2}}}, 11, 2}, floats({2, 1}, {0, 3})},
      {{"Squeeze", {counting({1, 2, 1})}, {{"axes", Ints{-1}}}, 11}, counting({1, 2})},
      {{"Squeeze", {counting({1, 2, 1})}}, counting({2})},
      {{"Unsqueeze", {x}, {{"axes", Ints{3, 0}}}, 7}, counting({1, 2, 3, 1})},
      {{"Flatten", {channels_last(counting({2, 3, 4}))}, {{"axis", 3}}}, counting({24, 1})},
      {{"Constant", {}, {{"value_ints", Ints{}}}}, int_list({})},
      {{"Range", {number(INT64_MIN), number(INT64_MAX), number(INT64_MAX)}},
       int_list({INT64_MIN, -1, INT64_MAX - 1})},
      {{"OneHot", {int_list({-1, 1}), number(2), float_list({5, 6})}, {}, 9},
       floats({2, 2}, {5, 5, 5, 6})},
      {{"GatherND", {x, int_list({2, -3}).reshaped({2, 1})}, {{"batch_dims", 1}}},
       float_list({2, 3})},
      {{"ScatterND",
        {int_list({1}), Tensor(DataType::s64, {40'000, 1}), int_list(Ints(40'000, 2))},
        {{"reduction", "add"}}},
       int_list({80'001})},
      {slice({1, 1}, {2, 0}, {1, -1}, "begin_mask", 2), floats({1, 2}, {5, 4})},
      {slice({0, 2}, {1, 2}, {1, -2}, "end_mask", 2), floats({1, 2}, {2, 0})},
      {slice({0, 1}, {0, 2}, {1, 1}, "ellipsis_mask", 1), floats({2, 1}, {1, 4})},
      {slice({0, 1}, {0, 2}, {1, 1}, "new_axis_mask", 1), floats({1, 1, 3}, {3, 4, 5})},
      {slice({0, -1}, {2, 0}, {1, 1}, "shrink_axis_mask", 2), float_list({2, 5})},
      {slice({-9}, {-9}, {-1}, "end_mask", 1), floats({0, 3}, {})},
  };
  for (const auto& [node, expected] : cases) {
    CAPTURE(node.op, to_string(expected.shape()));
    CHECK(mismatch(node, expected) == "");
  }
}

TEST_CASE("wrong shapes, attributes and indices are refused with their cause") {
  const Tensor x = counting({2, 3});
  const Index huge = Index{1} << 62;
  const std::vector<std::pair<NodeCase, std::string>> cases = {
      {{"Gather", {x, int_list({0, 2})}}, "index is out of range"},
      {{"Gather", {x, list({-3})}}, "index is out of range"},
      {{"Gather", {counting({0, 3}), int_list({0})}}, "index is out of range"},
      {{"Gather", {x, x}}, "must be int32 or int64"},
      {{"GatherElements", {x, Tensor(DataType::s64, {1, 4})}}, "do not fit data"},
      {{"GatherND", {x, int_list({0, 0, 0})}}, "name more axes"},
      {{"ScatterND", {x, int_list({0, 3}), Tensor::scalar(1.0F)}}, "index is out of range"},
      {{"ScatterND", {x, list({0}), x}}, "updates must be float32 [3]"},
      {{"Reshape", {x, list({-1, -1})}}, "more than one size is -1"},
      {{"Reshape", {x, list({4, -1})}}, "numbers of elements differ"},
      {{"Reshape", {x, list({huge, 4})}}, "overflows"},
      {{"Reshape", {x, Tensor(DataType::s64, {70'000})}}, "too large to be read"},
      {{"Expand", {x, list({huge, 1, 1})}}, "is too large"},
      {{"Tile", {x, list({huge, 1})}}, "overflows"},
      {{"Pad", {x, list({INT64_MAX, 0, 1, 0})}}, "overflows"},
      {{"Pad", {x, list({-2, 0, -1, 0})}}, "remove more than axis 0"},
      {{"Pad", {x, list({0, 0, 0, 0})}, {{"mode", "mirror"}}},
       "one of constant, reflect, edge, wrap"},
      {{"Transpose", {x}, {{"perm", Ints{1, 1}}}}, "axis 1 is repeated"},
      {{"Concat", {x, counting({3, 2})}, {{"axis", 0}}}, "may differ only along axis 0"},
      {{"Split", {x, list({1, 2})}, {}, 13, 2}, "adds up to 3"},
      {{"Slice", {x, list({0}), list({1}), list({0}), list({0})}}, "step along axis 0 is 0"},
      {{"Squeeze", {x, list({0})}}, "does not have size 1"},
      {{"Squeeze", {x}, {{"axes", Ints{0}}}}, "is an input from opset 13"},
      {{"DepthToSpace", {counting({1, 6, 1, 1})}, {{"blocksize", 2}}}, "no multiple of 4"},
      {{"Range", {list({0}), list({1}), list({0})}}, "delta is 0"},
      {{"Dropout", {x, {}, Tensor::scalar(true)}}, "as in training"},
  };
  for (const auto& [node, cause] : cases) {
    const std::string message = refusal(node);
    CAPTURE(node.op, message, cause);
    CHECK(message.find(cause) != std::string::npos);
  }
}

}  // namespace
}  // namespace weft::test
