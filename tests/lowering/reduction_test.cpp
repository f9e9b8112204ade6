// Reductions, scans and normalizations against double-precision references, in every layout and
// with lines that are long enough to be cut into pieces.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "support/catch.hpp"
#include "support/numbers.hpp"

namespace weft::test {
namespace {

using enum DataType;
constexpr float inf = std::numeric_limits<float>::infinity();
constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

double sum(const Numbers& x) { return std::accumulate(x.begin(), x.end(), 0.0); }
double mean(const Numbers& x) { return sum(x) / static_cast<double>(x.size()); }
double greatest(const Numbers& x) { return *std::max_element(x.begin(), x.end()); }
double least(const Numbers& x) { return *std::min_element(x.begin(), x.end()); }
double norm(const Numbers& x) {
  return std::sqrt(std::inner_product(x.begin(), x.end(), x.begin(), 0.0));
}

double log_sum_exp(Numbers x) {
  for (double& value : x) value = std::exp(value);
  return std::log(sum(x));
}

void standardize(Numbers& x) {
  const double center = mean(x);
  for (double& value : x) value -= center;
  const double spread = std::sqrt(std::pow(norm(x), 2) / static_cast<double>(x.size()) + 1e-5);
  for (double& value : x) value /= spread;
}

/// Checks the node with `x`, in both layouts, in front of its other arguments.
void check(NodeCase node, const Tensor& x, const Tensor& expected, double tolerance) {
  INFO(detail::cat(node.op, " of ", x.type(), " ", x.shape()));
  node.arguments.emplace(node.arguments.begin(), x);
  CHECK(mismatch(node, expected, tolerance) == "");
  node.arguments.front() = channels_last(x);
  CHECK(mismatch(node, expected, tolerance) == "");
}

const std::pair<Shape, Index> line_cases[] = {
    {{2, 37, 5, 3}, 1}, {{301, 2}, 1},  {{3, 5, 41}, 1},  {{3, 5, 197}, 2},
    {{1, 40000, 2}, 1}, {{4, 1, 3}, 1}, {{2, 70, 300}, 1}};

TEST_CASE("reductions over any axes") {
  const std::pair<Shape, Ints> shapes[] = {
      {{2, 150, 13, 11}, {2, 3}}, {{3, 5, 7, 9}, {0, 2}}, {{3, 5, 7, 9}, {1}}, {{5, 3, 33}, {2}},
      {{2, 40000}, {1}},          {{300, 170}, {0, 1}},   {{4, 1, 3}, {1}}};
  const std::pair<const char*, std::function<double(const Numbers&)>> ops[] = {
      {"ReduceMean", mean},
      {"ReduceMax", greatest},
      {"ReduceL2", norm},
      {"ReduceLogSumExp", log_sum_exp}};
  for (const auto& [shape, axes] : shapes) {
    const TestLines lines(shape, axes);
    const Tensor x = random_tensor(shape);
    for (const auto& [op, exact] : ops) {
      const Tensor expected = tensor_of(f32, lines.collapsed, lines.reduced(numbers_of(x), exact));
      check({op, {}, {{"axes", axes}}, 11}, x, expected, 1e-5);
    }
  }
}

TEST_CASE("reductions take every type") {
  const TestLines lines({3, 7, 5}, {1});
  const std::pair<const char*, double (*)(const Numbers&)> ops[] = {{"ReduceSum", sum},
                                                                    {"ReduceMean", mean},
                                                                    {"ReduceMin", least},
                                                                    {"ReduceMax", greatest},
                                                                    {"ReduceL2", norm}};
  for (const DataType type : number_types) {
    const Tensor x = random_tensor({3, 7, 5}, 1, type);
    for (const auto& [op, exact] : ops) {
      if (size_of(type) == 1 && exact == norm) continue;
      const Tensor expected = tensor_of(type, {3, 5}, lines.reduced(numbers_of(x), exact));
      check({op, {constant(int_list({-2}))}, {{"keepdims", 0}}}, x, expected, tolerance_of(type));
    }
  }
}

TEST_CASE("ArgMax, ArgMin, CumSum and TopK, with many equal elements") {
  for (const auto& [shape, axis] : line_cases) {
    const TestLines lines(shape, {axis});
    for (const DataType type : {f32, s32}) {
      const Numbers values = numbers_of(random_tensor(shape, 3, s32));
      const Tensor x = tensor_of(type, shape, values);
      const Numbers first_max = lines.reduced(values, [](const Numbers& line) {
        return static_cast<double>(std::max_element(line.begin(), line.end()) - line.begin());
      });
      const Numbers last_min = lines.reduced(values, [](const Numbers& line) {
        return static_cast<double>(line.rend() - std::min_element(line.rbegin(), line.rend()) - 1);
      });
      check({"ArgMax", {}, {{"axis", axis}}}, x, tensor_of(s64, lines.collapsed, first_max), 0);
      check({"ArgMin", {}, {{"axis", axis}, {"select_last_index", 1}}}, x,
            tensor_of(s64, lines.collapsed, last_min), 0);

      const Numbers sums = lines.changed(values, [](Numbers& line) {
        std::exclusive_scan(line.rbegin(), line.rend(), line.rbegin(), 0.0);
      });
      check({"CumSum", {Tensor::scalar(axis)}, {{"exclusive", 1}, {"reverse", 1}}}, x,
            tensor_of(type, shape, sums), 0);

      const Numbers ranking = lines.changed(values, [](Numbers& line) {
        const Numbers keys = line;
        std::iota(line.begin(), line.end(), 0);
        std::ranges::sort(line, {}, [&](double place) {
          return std::pair(-keys[static_cast<std::size_t>(place)], place);
        });
      });
      Shape kept = shape;
      kept[axis] = std::min<Index>((shape[axis] + 1) / 2, 700);
      const auto top =
          run_node(linked_operators(), {"TopK", {x}, {{"axis", axis}, {"k", kept[axis]}}, 9, 2});
      CHECK(difference(top[1], rearranged(tensor_of(s64, shape, ranking), kept, std::identity())) ==
            "");
    }
  }
}

TEST_CASE("TopK resumes from tile to tile when every element enters its heap") {
  constexpr Index length = 30'000;
  constexpr Index k = 9000;
  Numbers rising(detail::to_size(2 * length));
  std::iota(rising.begin(), rising.end(), 0);
  Numbers places(detail::to_size(2 * k));
  for (std::size_t i = 0; i < places.size(); ++i)
    places[i] = static_cast<double>(length - 1 - static_cast<Index>(i) % k);
  const Tensor x = tensor_of(f32, {2, length}, rising);
  for (const Argument& given : {Argument(x), constant(x)}) {
    const auto top = run_node(linked_operators(), {"TopK", {given}, {{"k", k}}, 9, 2});
    CHECK(difference(top[1], tensor_of(s64, {2, k}, places)) == "");
    CHECK(top[0].values<float>().back() == 2 * length - k);
  }
}

TEST_CASE("Softmax and LogSoftmax along any axis") {
  for (const auto& [shape, axis] : line_cases) {
    const Tensor x = random_tensor(shape);
    const auto logarithms = [&, &sizes = shape](const Ints& axes) {
      return TestLines(sizes, axes).changed(numbers_of(x), [](Numbers& line) {
        const double shift = log_sum_exp(line);
        for (double& value : line) value -= shift;
      });
    };
    Numbers expected = logarithms({axis});
    check({"LogSoftmax", {}, {{"axis", axis}}}, x, tensor_of(f32, shape, expected), 1e-6);
    for (double& value : expected) value = std::exp(value);
    check({"Softmax", {}, {{"axis", axis}}}, x, tensor_of(f32, shape, expected), 1e-6);
    check({"Softmax", {}, {{"axis", axis}}}, tensor_of(f64, shape, numbers_of(x)),
          tensor_of(f64, shape, expected), 1e-12);
    Ints flattened(detail::to_size(shape.rank() - 1));
    std::iota(flattened.begin(), flattened.end(), 1);
    check({"LogSoftmax", {}, {}, 11}, x, tensor_of(f32, shape, logarithms(flattened)), 1e-6);
  }
}

TEST_CASE("layer, instance and group normalization, far from zero") {
  for (const Shape& shape : {Shape{2, 6, 5, 7}, Shape{1, 6, 101, 103}}) {
    Numbers values = numbers_of(random_tensor(shape));
    for (double& value : values) value += 50;
    const Tensor x = tensor_of(f32, shape, values);
    const auto expected = [&](const TestLines& lines, const Tensor& scale) {
      Numbers y = lines.changed(numbers_of(x), standardize);
      const Numbers factors = broadcast_numbers(scale, shape);
      for (std::size_t i = 0; i < y.size(); ++i) y[i] = y[i] * factors[i] + factors[i];
      return tensor_of(f32, shape, y);
    };
    for (const Shape& factors : {shape.slice(1, 4), shape.slice(3, 4), shape}) {
      const Tensor scale = random_tensor(factors, 2);
      check({"LayerNormalization", {constant(scale), scale}, {{"axis", 1}}}, x,
            expected({shape, {1, 2, 3}}, scale), 1e-4);
    }
    const Tensor scale = float_list({1, 1, -2, -2, 0.5F, 0.5F});
    const Tensor by_group = float_list({1, -2, 0.5F});
    const Tensor grouped =
        expected({{shape[0], 3, 2 * shape[2] * shape[3]}, {2}}, scale.reshaped({6, 1, 1}));
    check({"InstanceNormalization", {scale, scale}}, x,
          expected({shape, {2, 3}}, scale.reshaped({6, 1, 1})), 1e-4);
    check({"GroupNormalization", {scale, scale}, {{"num_groups", 3}}}, x, grouped, 1e-4);
    check({"GroupNormalization", {by_group, by_group}, {{"num_groups", 3}}, 18}, x, grouped, 1e-4);
  }
}

TEST_CASE("reductions and normalizations at their edges") {
  const Tensor holed = float_list({1, not_a_number, 3});
  const Tensor grid = counting({1, 2, 2});
  const Tensor fours = tensor_of(f32, {2, 2}, Numbers(4, 4));
  const std::pair<NodeCase, Tensor> cases[] = {
      {{"ReduceMax", {holed}}, float_list({not_a_number})},
      {{"ArgMin", {holed}}, int_list({1})},
      {{"ReduceMin", {Tensor(s8, {0})}}, tensor_of(s8, {1}, {127})},
      {{"ReduceProd", {int_list({-3, 5})}}, int_list({-15})},
      {{"ReduceLogSumExp", {float_list({-inf, -inf})}}, float_list({-inf})},
      {{"ReduceSumSquare", {float_list({2, 3})}, {{"noop_with_empty_axes", 1}}},
       float_list({4, 9})},
      {{"Softmax", {float_list({-inf, 1e30F})}}, float_list({0, 1})},
      {{"Softmax", {holed}}, float_list({not_a_number, not_a_number, not_a_number})},
      {{"Softmax", {counting({2, 0})}}, counting({2, 0})},
      {{"LpNormalization", {float_list({0, 0})}}, float_list({0, 0})},
      {{"LRN", {grid}, {{"size", 2}, {"alpha", 2.0F}, {"beta", 1.0F}}},
       tensor_of(f32, {1, 2, 2}, {0, 1.0 / 11, 0.4, 0.3})},
      {{"BatchNormalization",
        {grid, fours, fours, fours, fours},
        {{"spatial", 0}, {"epsilon", 0.0F}},
        7},
       tensor_of(f32, {1, 2, 2}, {-4, -2, 0, 2})},
  };
  for (const auto& [node, expected] : cases) {
    INFO(node.op);
    CHECK(mismatch(node, expected, 1e-6) == "");
  }
}

TEST_CASE("reductions and normalizations name what is wrong") {
  const Tensor x = counting({2, 3});
  const Tensor two = counting({2});
  const std::pair<NodeCase, const char*> cases[] = {
      {{"ReduceSum", {x, int_list({2})}}, "axis 2 is out of range"},
      {{"ArgMax", {counting({0, 2})}}, "is empty"},
      {{"TopK", {x, int_list({4})}}, "k is 4"},
      {{"CumSum", {x, int_list({0, 1})}}, "one number"},
      {{"Softmax", {int_list({1})}}, "not int64"},
      {{"LayerNormalization", {x, two}}, "broadcast"},
      {{"BatchNormalization", {x, two, two, two, two}}, "must be [3]"},
      {{"GroupNormalization", {x, two, two}, {{"num_groups", 2}}}, "do not divide"},
      {{"LpNormalization", {x}, {{"p", 3}}}, "1 or 2"},
      {{"LRN", {x}, {{"size", 0}}}, "size must be positive"},
  };
  for (const auto& [node, cause] : cases) CHECK(unless_refused(node, cause) == "");
}

}  // namespace
}  // namespace weft::test
