// Convolutions, pools and products against plain loops, over seeded random geometries.
#include <cmath>
#include <random>

#include "support/catch.hpp"
#include "support/graphs.hpp"
#include "weft/linked_operators.hpp"
#include "weft/plan/registry.hpp"

namespace weft::test {
namespace {

/// Steps `at` through `shape` in row-major order, and returns false after the last position.
bool step(Shape& at, const Shape& shape) {
  for (Index axis = shape.rank() - 1; axis >= 0; --axis) {
    if (++at[axis] < shape[axis]) return true;
    at[axis] = 0;
  }
  return false;
}

/// The flat index of `at` in a tensor that is broadcast to it, or -1 outside.
Index flat(const Shape& at, const Shape& shape) {
  Index index = 0;
  for (Index axis = 0; axis < shape.rank(); ++axis) {
    const Index position = at[at.rank() - shape.rank() + axis];
    if (position < 0 || position >= shape[axis]) return -1;
    index = index * shape[axis] + position;
  }
  return index;
}

struct Geometry {
  Shape image;
  Index outputs;
  Index groups;
  Ints kernel;
  Ints strides = Ints(kernel.size(), 1);
  Ints dilations = Ints(kernel.size(), 1);
  Ints pads = Ints(2 * kernel.size(), 0);

  [[nodiscard]] Attributes attributes() const {
    return {{"group", groups},
            {"kernel_shape", kernel},
            {"strides", strides},
            {"dilations", dilations},
            {"pads", pads}};
  }

  [[nodiscard]] Shape result(bool transposed) const {
    Shape shape = {image[0], outputs};
    for (std::size_t i = 0; i < kernel.size(); ++i) {
      const Index size = image[static_cast<Index>(i + 2)];
      const Index lost = (kernel[i] - 1) * dilations[i] + 1 - pads[i] - pads[i + kernel.size()];
      shape.push_back(transposed ? (size - 1) * strides[i] + lost : (size - lost) / strides[i] + 1);
    }
    return shape;
  }

  /// Calls `visit(pixel, tap, pixel under the tap)` with flat spatial indices, the last -1 outside.
  template <class Visit>
  void slide(const Shape& coarse, const Shape& fine, const Visit& visit) const {
    const Shape pixels = coarse.slice(2, coarse.rank());
    const Shape under = fine.slice(2, fine.rank());
    const Shape taps(kernel);
    Shape pixel = Shape::filled(pixels.rank(), 0);
    do {
      Shape tap = Shape::filled(pixels.rank(), 0);
      do {
        Shape at = pixel;
        for (std::size_t i = 0; i < kernel.size(); ++i) {
          const auto axis = static_cast<Index>(i);
          at[axis] = pixel[axis] * strides[i] - pads[i] + tap[axis] * dilations[i];
        }
        visit(flat(pixel, pixels), flat(tap, taps), flat(at, under));
      } while (step(tap, taps));
    } while (step(pixel, pixels));
  }
};

Geometry random_geometry(unsigned seed) {
  std::mt19937 engine(seed);
  const auto pick = [&](const Ints& choices) { return choices[engine() % choices.size()]; };
  const Index rank = pick({1, 2, 2, 2, 3});
  const bool depthwise = pick({0, 0, 1}) != 0;
  const Index groups = depthwise ? pick({3, 8, 20, 33}) : pick({1, 1, 1, 2});
  Geometry geometry{{pick({1, 1, 2}), groups * (depthwise ? 1 : pick({1, 3, 8, 17}))},
                    groups * (depthwise ? pick({1, 1, 2}) : pick({1, 4, 9, 24, 50})),
                    groups,
                    Ints(detail::to_size(rank))};
  for (std::size_t i = 0; i < geometry.kernel.size(); ++i) {
    const Index size = geometry.kernel[i] = rank == 3 ? pick({1, 2, 3}) : pick({1, 2, 3, 3, 5});
    geometry.strides[i] = pick({1, 1, 2, 3});
    geometry.dilations[i] = pick({1, 1, 1, 2});
    geometry.pads[i] = pick({0, size / 2});
    geometry.pads[i + geometry.kernel.size()] = pick({0, (size - 1) / 2});
    geometry.image.push_back((size - 1) * geometry.dilations[i] +
                             (rank == 3 ? pick({1, 3}) : pick({1, 4, 9, 17})));
  }
  return geometry;
}

Index area(const Shape& image) { return image.slice(2, image.rank()).elements(); }

Tensor rounded(const Shape& shape, const std::vector<double>& values) {
  return Tensor(shape, std::vector<float>(values.begin(), values.end()));
}

Tensor convolve(const Geometry& g, bool transposed, const Tensor& x, const Tensor& w,
                const Tensor& bias) {
  const Shape shape = g.result(transposed);
  const Index in_area = area(g.image);
  const Index out_area = area(shape);
  const Index taps = area(w.shape());
  const Index inputs = g.image[1] / g.groups;
  const Index outputs = g.outputs / g.groups;
  std::vector<double> y(detail::to_size(shape.elements()));
  for (Index i = 0; i < shape.elements(); ++i)
    y.data()[i] = bias.values<float>().data()[i / out_area % g.outputs];
  const float* xs = x.values<float>().data();
  const float* ws = w.values<float>().data();
  g.slide(transposed ? g.image : shape, transposed ? shape : g.image,
          [&](Index coarse, Index tap, Index fine) {
            for (Index plane = 0; plane < shape[0] * g.outputs && fine >= 0; ++plane) {
              const Index m = plane % g.outputs;
              for (Index c = 0; c < inputs; ++c) {
                const Index channel = m / outputs * inputs + c;
                const Index pair = transposed ? channel * outputs + m % outputs : m * inputs + c;
                y.data()[plane * out_area + (transposed ? fine : coarse)] +=
                    double{xs[(plane / g.outputs * g.image[1] + channel) * in_area +
                              (transposed ? coarse : fine)]} *
                    ws[pair * taps + tap];
              }
            }
          });
  return rounded(shape, y);
}

void check_convolution(const Geometry& g, bool transposed, unsigned seed) {
  Shape weights = transposed ? Shape{g.image[1], g.outputs / g.groups}
                             : Shape{g.outputs, g.image[1] / g.groups};
  for (const Index size : g.kernel) weights.push_back(size);
  const Tensor x = random_tensor(g.image, seed);
  const Tensor w = random_tensor(weights, seed + 1);
  const Tensor bias = random_tensor({g.outputs}, seed + 2);
  INFO(detail::cat("seed ", seed, ": ", g.image, " by ", weights, ", strides ", Shape(g.strides),
                   ", pads ", Shape(g.pads)));
  const Tensor got =
      run_node(linked_operators(),
               {transposed ? "ConvTranspose" : "Conv",
                {seed % 2 == 0 ? channels_last(x) : x, seed % 5 == 4 ? w : constant(w), bias},
                g.attributes()})[0];
  const double depth =
      static_cast<double>(area(weights) * g.image[1]) / static_cast<double>(g.groups);
  CHECK(difference(got, convolve(g, transposed, x, w, bias), 4e-6 * std::sqrt(depth)) == "");
}

/// The seed also chooses the kind of pool. float64 has a kernel of its own.
void check_pool(Geometry g, unsigned seed) {
  g.outputs = g.image[1];
  const Tensor x = random_tensor(g.image, seed);
  const Shape shape = g.result(false);
  const bool is_max = seed % 3 == 0;
  const bool counts_padding = seed % 3 == 1;
  std::vector<double> y(detail::to_size(shape.elements()), is_max ? -INFINITY : 0);
  std::vector<double> counts(y.size());
  g.slide(shape, g.image, [&](Index out, Index /*tap*/, Index in) {
    for (Index plane = 0; plane < shape[0] * shape[1]; ++plane) {
      const auto at = detail::to_size(plane * area(shape) + out);
      counts[at] += in >= 0 || counts_padding ? 1 : 0;
      if (in < 0) continue;
      const double value = x.values<float>().data()[plane * area(g.image) + in];
      y[at] = is_max ? std::max(y[at], value) : y[at] + value;
    }
  });
  for (std::size_t i = 0; i < y.size() && !is_max; ++i) y[i] /= counts[i];
  Attributes attributes{{"count_include_pad", counts_padding ? 1 : 0}};
  for (const auto& [name, value] : g.attributes()) {
    if (name != "group") attributes.set(name, value);
  }
  INFO(detail::cat("seed ", seed, ": ", g.image, " by ", Shape(g.kernel)));
  const auto pool = [&](const Tensor& input) {
    return run_node(linked_operators(),
                    {is_max ? "MaxPool" : "AveragePool", {input}, attributes})[0];
  };
  CHECK(difference(pool(x), rounded(shape, y), 1e-6) == "");
  CHECK(difference(pool(random_tensor(g.image, seed, DataType::f64)), Tensor(shape, y), 1e-12) ==
        "");
}

}  // namespace

TEST_CASE("convolutions of any geometry agree with plain loops") {
  for (unsigned seed = 0; seed < 200; ++seed)
    check_convolution(random_geometry(seed), seed % 3 == 0, seed);
}

TEST_CASE("deep convolutions are split into rounds") {
  check_convolution({{1, 1300, 3, 3}, 20, 1, {1, 1}}, false, 0);
  check_convolution({{1, 300, 6, 5}, 7, 1, {3, 3}, {2, 1}, {1, 1}, {1, 1, 1, 1}}, false, 1);
  check_convolution({{1, 1, 3000}, 5, 1, {2500}, {50}}, false, 2);
}

TEST_CASE("transposed convolutions with many phases agree with plain loops") {
  const std::vector<Geometry> cases = {{{2, 7, 9}, 1, 1, {64}, {16}},
                                       {{1, 6, 5}, 4, 2, {37}, {10}, {1}, {13, 4}},
                                       {{1, 5, 4, 3}, 6, 1, {8, 7}, {4, 3}, {1, 1}, {2, 0, 1, 3}},
                                       {{1, 9, 3, 4}, 9, 9, {8, 8}, {4, 4}, {1, 1}, {2, 2, 2, 2}},
                                       {{1, 4, 3, 4}, 3, 1, {3, 4}, {5, 7}},
                                       {{1, 4, 4, 3}, 6, 2, {7, 6}, {6, 5}, {2, 3}, {1, 0, 5, 2}},
                                       {{1, 3, 2, 3, 2}, 5, 1, {3, 4, 3}, {2, 3, 2}}};
  for (const Geometry& g : cases) {
    for (const unsigned seed : {1U, 4U}) check_convolution(g, true, seed);
  }
}

TEST_CASE("Winograd's method is chosen by cost, agrees with plain loops, and can be turned off") {
  const auto kernel_of = [](const Geometry& g, const ModelOptions& options) {
    Graph graph{.inputs = {{"x", DataType::f32, g.image}},
                .outputs = {{"y"}},
                .nodes = {{"Conv", {"x", "w"}, {"y"}, g.attributes()}}};
    Shape weights{g.outputs, g.image[1]};
    for (const Index size : g.kernel) weights.push_back(size);
    graph.constants["w"] = Tensor(DataType::f32, weights);
    auto steps = make_model(graph, linked_operators(), options).prepare({g.image}).steps;
    std::erase_if(steps, [](const auto& step) {
      return step.kernel == "winograd weights" || step.kernel == "winograd fetch";
    });
    return steps.at(1).kernel;
  };
  const std::vector<std::pair<Geometry, std::string>> cases = {
      {{{2, 19, 13, 22}, 37, 1, {3, 3}, {1, 1}, {1, 1}, {1, 0, 2, 1}}, "winograd f32"},
      {{{1, 32, 18, 18}, 9, 1, {3, 3}}, "winograd f32"},
      {{{1, 70, 14, 15}, 81, 1, {3, 3}, {1, 1}, {1, 1}, {1, 1, 1, 1}}, "winograd input"},
      {{{1, 128, 6, 6}, 100, 1, {3, 3}, {1, 1}, {1, 1}, {1, 1, 1, 1}}, "winograd input"},
      {{{1, 300, 12, 12}, 270, 1, {3, 3}}, "winograd input"},  // in slices of channels
      {{{1, 64, 3, 3}, 64, 1, {3, 3}}, "indirect f32"},
      {{{2, 40, 101}, 37, 1, {3}, {1}, {2}, {2, 1}}, "winograd f32"},
      {{{1, 32, 150}, 32, 1, {5}, {1}, {1}, {4, 0}}, "winograd f32"},
      {{{1, 33, 203}, 24, 1, {7}, {1}, {12}, {36, 36}}, "winograd f32"},
      {{{2, 24, 5, 19}, 32, 1, {1, 7}, {1, 1}, {2, 1}, {1, 3, 2, 3}}, "winograd f32"},
      {{{1, 130, 90}, 170, 1, {5}, {1}, {3}, {6, 6}}, "winograd input"},
      {{{1, 64, 8}, 64, 1, {5}}, "indirect f32"}};
  for (const auto& [geometry, kernel] : cases) {
    CHECK(kernel_of(geometry, {}) == kernel);
    CHECK(kernel_of(geometry, {.disabled = {"winograd"}}) == "indirect f32");
    check_convolution(geometry, false, 1);
  }
}

TEST_CASE("pools of any geometry agree with plain loops") {
  for (unsigned seed = 0; seed < 90; ++seed) check_pool(random_geometry(seed), seed);
}

TEST_CASE("large windows are split into rounds along each axis") {
  const std::vector<Geometry> cases = {
      {{1, 3, 1500}, 3, 3, {701}, {7}, {2}, {400, 300}},
      {{2, 20, 25, 31}, 20, 20, {19, 23}, {1, 2}, {1, 1}, {9, 11, 2, 0}},
      {{1, 17, 330, 12}, 17, 17, {300, 3}, {5, 1}, {1, 1}, {290, 1, 0, 1}},
      {{1, 9, 10, 9, 11}, 9, 9, {8, 7, 9}, {1, 1, 1}, {1, 1, 1}, {3, 0, 1, 0, 2, 1}}};
  for (const Geometry& g : cases) {
    for (unsigned seed = 0; seed < 3; ++seed) check_pool(g, seed);
    check_convolution(g, false, 1);
  }
}

TEST_CASE("the indices of a large window's maximum name the first of equal values") {
  Tensor x(DataType::f32, {1, 1, 40, 40});
  for (const std::size_t at : {700U, 701U, 1500U}) x.values<float>()[at] = 5;
  const auto got = run_node(linked_operators(), {.op = "MaxPool",
                                                 .arguments = {x},
                                                 .attributes = {{"kernel_shape", Ints{40, 40}}},
                                                 .outputs = 2});
  CHECK(difference(got[0], Tensor::of<float>({1, 1, 1, 1}, {5})) == "");
  CHECK(difference(got[1], Tensor::of<Index>({1, 1, 1, 1}, {700})) == "");
}

TEST_CASE("products broadcast, in any layout and at any depth") {
  const std::vector<std::array<Shape, 3>> cases = {{{{1, 70}, {70, 300}, {1, 300}}},
                                                   {{{13, 2500}, {2500, 40}, {13, 40}}},
                                                   {{{3, 1, 7, 9}, {4, 9, 16}, {3, 4, 7, 16}}},
                                                   {{{2, 5, 11, 6}, {6, 19}, {2, 5, 11, 19}}},
                                                   {{{40, 9}, {2, 9, 33}, {2, 40, 33}}},
                                                   {{{4, 0}, {0, 5}, {4, 5}}},
                                                   {{{2, 0, 3}, {3, 5}, {2, 0, 5}}},
                                                   {{{2, 30, 170}, {170, 111}, {2, 30, 111}}},
                                                   {{{150, 130}, {130, 1}, {150, 1}}}};
  for (const auto& [left, right, shape] : cases) {
    const Tensor a = random_tensor(left, 1);
    const Tensor b = random_tensor(right, 2);
    const auto element = [](const Tensor& tensor, Shape at, Index axis, Index k) {
      at[at.rank() + axis] = k;
      for (Index i = 1; i <= tensor.shape().rank(); ++i)
        at[at.rank() - i] %= tensor.shape()[tensor.shape().rank() - i];
      return double{tensor.values<float>().data()[flat(at, tensor.shape())]};
    };
    std::vector<double> y(detail::to_size(shape.elements()));
    Shape at = Shape::filled(shape.rank(), 0);
    for (double& sum : y) {
      for (Index k = 0; k < left.back(); ++k) sum += element(a, at, -1, k) * element(b, at, -2, k);
      step(at, shape);
    }
    INFO(detail::cat(left, " by ", right));
    for (const auto& arguments : std::vector<std::vector<Argument>>{
             {a, b}, {channels_last(a), constant(b)}, {constant(a), channels_last(b)}}) {
      CHECK(difference(run_node(linked_operators(), {"MatMul", arguments})[0], rounded(shape, y),
                       1e-6 * std::sqrt(static_cast<double>(left.back()))) == "");
    }
  }
}

TEST_CASE("a large product whose B changes goes through the ring, with any batch axes") {
  constexpr Index rows = 1030;
  constexpr Index depth = 260;
  constexpr Index columns = 390;
  for (const Shape& batch : {Shape{}, Shape{1, 2}}) {
    Shape left = batch;
    Shape right = batch;
    for (const Index size : {rows, depth}) left.push_back(size);
    for (const Index size : {depth, columns}) right.push_back(size);
    const Model model =
        make_model({.inputs = {{"a", DataType::f32, left}, {"b", DataType::f32, right}},
                    .outputs = {{"c"}},
                    .nodes = {{"MatMul", {"a", "b"}, {"c"}}}},
                   linked_operators());
    CHECK(model.prepare({left, right}).steps.at(0).kernel == "gemm ring f32");

    // With a B whose columns each have a single 1, the product picks columns of A.
    const Tensor a = random_tensor(left);
    Tensor b(DataType::f32, right);
    const auto picked = [&](Index matrix, Index column) { return (7 * column + matrix) % depth; };
    for (Index i = 0; i < batch.elements() * columns; ++i) {
      const Index matrix = i / columns;
      b.values<float>()
          .data()[(matrix * depth + picked(matrix, i % columns)) * columns + i % columns] = 1;
    }
    const Tensor c = run_model(model, {a, b})[0];
    Index wrong = 0;
    for (Index i = 0; i < c.shape().elements(); ++i) {
      const Index at = i / columns * depth + picked(i / columns / rows, i % columns);
      wrong += c.values<float>().data()[i] == a.values<float>().data()[at] ? 0 : 1;
    }
    CHECK(wrong == 0);
  }
}

TEST_CASE("a convolution of bytes takes a single zero point of any rank") {
  const Tensor x = Tensor::of<std::uint8_t>({1, 1, 1, 2}, {5, 9});
  const Tensor w = Tensor::of<std::int8_t>({1, 1, 1, 1}, {3});
  const Tensor zero = Tensor::of<std::uint8_t>({1, 1, 1, 1}, {7});
  CHECK(difference(run_node(linked_operators(), {"ConvInteger", {x, constant(w), zero}})[0],
                   Tensor::of<std::int32_t>({1, 1, 1, 2}, {-6, 6})) == "");
}

TEST_CASE("types without a microkernel are multiplied exactly") {
  const auto run = [](const NodeCase& node) { return run_node(linked_operators(), node)[0]; };
  const Tensor a = Tensor::of<Index>({2, 2}, {1, -2, Index{1} << 40, 4});
  CHECK(difference(run({"MatMul", {a, Tensor::of<Index>({2}, {3, 5})}}),
                   Tensor::of<Index>({2}, {-7, (Index{3} << 40) + 20})) == "");
  const Tensor x = Tensor::of<double>({1, 1, 3}, {1, 1e-12, 3});
  CHECK(
      difference(run({"Conv", {x, Tensor::of<double>({1, 1, 2}, {1, 2})}, {{"pads", Ints{1, 0}}}}),
                 Tensor::of<double>({1, 1, 3}, {2, 1 + 2e-12, 6 + 1e-12}), 1e-15) == "");
}

TEST_CASE("a wrong convolution or product is refused with the cause") {
  const auto run = [](const NodeCase& node) { run_node(linked_operators(), node); };
  const Tensor x = random_tensor({1, 4, 8, 8});
  const Argument w = constant(random_tensor({6, 4, 3, 3}));
  CHECK_THROWS_WITH(
      run({"Conv", {x, constant(random_tensor({64, 3, 3, 3}))}}),
      R"(node "tested" (Conv): weights [64,3,3,3] expect 3 input channels and rank 4, but the input is [1,4,8,8])");
  CHECK_THROWS_WITH(run({"Conv", {x, w, random_tensor({5})}}),
                    ContainsSubstring("the bias must be"));
  CHECK_THROWS_WITH(run({"Conv", {x, w}, {{"strides", Ints{0, 1}}}}),
                    ContainsSubstring("strides holds 0"));
  CHECK_THROWS_WITH(run({"Conv", {x, w}, {{"dilations", Ints{9, 1}}}}),
                    ContainsSubstring("does not fit"));
  CHECK_THROWS_WITH(run({"MatMul", {x, w}}), ContainsSubstring("8 columns meet 3 rows"));
}

}  // namespace weft::test
