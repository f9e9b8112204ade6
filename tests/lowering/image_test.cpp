// Resize, NonZero and NonMaxSuppression on inputs that take many tiles, and in old opsets.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "support/catch.hpp"
#include "support/elements.hpp"

namespace weft::test {
namespace {

NodeCase resize(const Argument& x, const Shape& shape, const Attributes& attributes) {
  return {"Resize", {x, {}, {}, constant(int_list({shape.begin(), shape.end()}))}, attributes};
}

TEST_CASE("nearest Resize repeats and skips elements, in any layout") {
  const Attributes floor = {{"coordinate_transformation_mode", "asymmetric"},
                            {"nearest_mode", "floor"}};
  for (const DataType type : {DataType::f32, DataType::u8}) {
    const Tensor x = random_tensor({2, 5, 14, 33}, 1, type);
    for (const Shape& shape : {Shape{2, 5, 28, 66}, Shape{2, 5, 9, 99}, Shape{1, 7, 46, 50}}) {
      const Tensor expected = rearranged(x, shape, [&](Shape at) {
        for (Index axis = 0; axis < 4; ++axis) at[axis] = at[axis] * x.shape()[axis] / shape[axis];
        return at;
      });
      CHECK(mismatch(resize(x, shape, floor), expected) == "");
      CHECK(mismatch(resize(channels_last(x), shape, floor), expected) == "");
    }
  }
}

TEST_CASE("linear Resize keeps a plane flat, in any layout") {
  const auto plane = [](const Shape& shape) {
    Tensor tensor(DataType::f32, shape);
    float* next = tensor.values<float>().data();
    for_each_position(shape, [&](const Shape& at) {
      const auto along = [&](Index axis) {
        return static_cast<float>(at[axis]) / static_cast<float>(shape[axis] - 1);
      };
      *next++ = along(1) + 3 * along(2) - 5 * along(3);
    });
    return tensor;
  };
  const Attributes linear = {{"mode", "linear"},
                             {"coordinate_transformation_mode", "align_corners"}};
  const Tensor x = plane({2, 11, 30, 41});
  for (const Shape& shape : {Shape{2, 11, 67, 90}, Shape{2, 11, 13, 50}, Shape{2, 4, 7, 9}}) {
    CHECK(mismatch(resize(x, shape, linear), plane(shape), 1e-5) == "");
    CHECK(mismatch(resize(channels_last(x), shape, linear), plane(shape), 1e-5) == "");
  }
}

TEST_CASE("an antialiasing filter with thousands of taps is a weighted mean") {
  constexpr Index length = 9000;
  constexpr Index outputs = 3;
  constexpr double radius = double{length} / outputs;
  for (const Index inner : {1, 19}) {
    const Tensor x = random_tensor({length, inner});
    Tensor expected(DataType::f32, {outputs, inner});
    for (Index i = 0; i < outputs * inner; ++i) {
      const Index position = i / inner;
      const double centre = (static_cast<double>(position) + 0.5) * radius - 0.5;
      double sum = 0;
      double total = 0;
      for (Index at = 0; at < length; ++at) {
        const double weight =
            std::max(0.0, 1 - std::abs(static_cast<double>(at) - centre) / radius);
        sum += weight * x.values<float>().data()[at * inner + i % inner];
        total += weight;
      }
      expected.values<float>().data()[i] = static_cast<float>(sum / total);
    }
    const Attributes filter = {{"mode", "linear"}, {"antialias", 1}, {"exclude_outside", 1}};
    CHECK(mismatch(resize(x, {outputs, inner}, filter), expected, 1e-6) == "");
  }
}

TEST_CASE("Resize follows old opsets, rounds integers and fills what a crop leaves out") {
  const Tensor x = float_list({1, 2, 3, 4});
  const Attributes crop = {{"coordinate_transformation_mode", "tf_crop_and_resize"},
                           {"mode", "linear"},
                           {"extrapolation_value", 9.0F}};
  const std::vector<std::pair<NodeCase, Tensor>> cases = {
      {{"Resize", {x, float_list({0.6F})}, {}, 10}, float_list({1, 3})},
      {{"Upsample", {float_list({1, 2})}, {{"scales", Floats{2}}, {"mode", "linear"}}, 7},
       float_list({1, 1.5, 2, 2})},
      {{"Resize",
        {x, float_list({}), float_list({}), int_list({2})},
        {{"coordinate_transformation_mode", "tf_half_pixel_for_nn"}},
        11},
       float_list({2, 4})},
      {resize(Tensor::of<std::uint8_t>({2}, {0, 255}), {4}, {{"mode", "cubic"}}),
       Tensor::of<std::uint8_t>({4}, {0, 58, 197, 255})},
      {resize(int_list({0, 7}), {4}, {{"mode", "linear"}}), int_list({0, 2, 5, 7})},
      {{"Resize", {x, float_list({1.5, -0.5}), {}, int_list({5})}, crop},
       float_list({9, 4, 2.5, 1, 9})},
      {{"Resize", {x, float_list({2, 3}), {}, int_list({2})}, crop}, float_list({9, 9})},
  };
  for (const auto& [node, expected] : cases) CHECK(mismatch(node, expected) == "");
  CHECK_THAT(refusal({"Resize", {x}}), Catch::Contains("exactly one of scales and sizes"));
  CHECK_THAT(refusal({"Resize", {x, {}, float_list({NAN})}}), Catch::Contains("not positive"));
  CHECK_THAT(refusal({"Resize", {x, {}, float_list({1e30F})}}), Catch::Contains("too large"));
}

TEST_CASE("NonZero lists positions in order, and takes negative zero for zero") {
  Tensor x = random_tensor({3, 50, 200});
  Ints found[3];
  float* next = x.values<float>().data();
  for_each_position(x.shape(), [&](const Shape& at) {
    if (*next < 0.5F) *next *= 0;
    for (Index axis = 0; axis < 3 && *next != 0; ++axis) found[axis].push_back(at[axis]);
    ++next;
  });
  for (const Index axis : {1, 2})
    found[0].insert(found[0].end(), found[axis].begin(), found[axis].end());
  CHECK(mismatch({"NonZero", {channels_last(x)}},
                 int_list(found[0]).reshaped({3, std::ssize(found[1])})) == "");
  CHECK(mismatch({"NonZero", {counting({0, 2})}}, Tensor(DataType::s64, {2, 0})) == "");
  CHECK(mismatch({"NonZero", {Tensor::scalar(true)}}, Tensor(DataType::s64, {0, 1})) == "");
}

TEST_CASE("NonMaxSuppression resumes from tile to tile") {
  // Unit squares on a line, half a unit apart: each overlaps its neighbours by a third.
  constexpr Index count = 3000;
  Tensor boxes(DataType::f32, {1, count, 4});
  for (Index i = 0; i < count; ++i) {
    const float left = static_cast<float>(i) / 2;
    std::ranges::copy(Floats{0, left, 1, left + 1}, boxes.values<float>().data() + 4 * i);
  }
  const Tensor scores = random_tensor({1, 2, count});
  Ints expected;
  for (Index kind = 0; kind < 2; ++kind) {
    const float* score = scores.values<float>().data() + kind * count;
    Ints order(count);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](Index box) { return std::pair(-score[box], box); });
    std::vector<bool> is_chosen(count + 2);
    for (const Index box : order) {
      const std::size_t at = detail::to_size(box + 1);
      is_chosen[at] = score[box] > -0.9F && !is_chosen[at - 1] && !is_chosen[at + 1];
      if (is_chosen[at]) expected.insert(expected.end(), {0, kind, box});
    }
  }
  NodeCase node{"NonMaxSuppression",
                {boxes, scores, int_list({INT64_MAX}), float_list({0.3F}), float_list({-0.9F})}};
  CHECK(mismatch(node, int_list(expected).reshaped({std::ssize(expected) / 3, 3})) == "");
  node.arguments[3] = float_list({2});
  CHECK_THAT(refusal(node), Catch::Contains("not between 0 and 1"));
  node.arguments.resize(2);
  CHECK(mismatch(node, Tensor(DataType::s64, {0, 3})) == "");
}

}  // namespace
}  // namespace weft::test
