#include "soak/networks.hpp"

#include <algorithm>
#include <fstream>

#include "support/onnx_writer.hpp"

namespace weft::soak {
namespace {

constexpr Index row_width = 64;
constexpr Index known_rows = 61;
constexpr Index channels = 16;

Tensor whole_numbers(Dice& dice, const Shape& shape) {
  Tensor tensor(DataType::f32, shape);
  for (float& value : tensor.values<float>()) value = static_cast<float>(dice.between(-2, 2));
  return tensor;
}

Tensor rectified_product(const Tensor& rows, const Tensor& weights) {
  Tensor result(DataType::f32, rows.shape());
  const float* a = rows.values<float>().data();
  const float* b = weights.values<float>().data();
  for (Index at = 0; float& sum : result.values<float>()) {
    const Index row = at / row_width;
    const Index column = at++ % row_width;
    for (Index k = 0; k < row_width; ++k) sum += a[row * row_width + k] * b[k * row_width + column];
    sum = std::max(sum, 0.0F);
  }
  return result;
}

Problem pose_search(Dice& dice) {
  const Tensor input = whole_numbers(dice, {dice.between(1, 2000)});
  std::vector<float> places;
  for (Index at = 0; const float value : input.values<float>()) {
    if (value != 0) places.push_back(static_cast<float>(at));
    ++at;
  }
  Tensor expected(DataType::f32, {1, std::ssize(places)});
  std::ranges::copy(places, expected.values<float>().begin());
  return {input, expected};
}

}  // namespace

Network::Network(int number, const std::string& folder)
    : kind_(static_cast<Kind>(number % kinds)),
      name_("network " + std::to_string(number)),
      path_(folder + '/' + name_ + ".onnx") {
  Dice dice(number);
  if (kind_ == Kind::convolution) weights_ = whole_numbers(dice, {channels, channels, 3, 3});
  if (kind_ == Kind::products) {
    weights_ = whole_numbers(dice, {row_width, row_width});
    rows_.input = whole_numbers(dice, {known_rows, row_width});
    rows_.expected = rectified_product(rectified_product(rows_.input, weights_), weights_);
  }
  std::ofstream(path_, std::ios::binary) << test::proto::model(graph());
}

std::string Network::graph() const {
  namespace proto = test::proto;
  using proto::node;
  const auto ends = [](const proto::Sizes& from, const proto::Sizes& to) {
    return proto::input(proto::value("x", proto::float32, from)) +
           proto::output(proto::value("y", proto::float32, to));
  };
  if (kind_ == Kind::search) {
    const auto to_float = proto::attribute("to", 2, proto::number(3, proto::float32));
    return ends({-1}, {1, -1}) + node("NonZero", {"x"}, {"a"}) +
           node("Cast", {"a"}, {"y"}, to_float);
  }
  const std::span values = weights_.values<float>();
  const auto weights = proto::initializer(
      proto::tensor("w", proto::float32, {weights_.shape().begin(), weights_.shape().end()},
                    proto::field(9, proto::raw<float>({values.begin(), values.end()}))));
  if (kind_ == Kind::convolution) {
    return ends({1, channels, -1, -1}, {1, channels, -1, -1}) + weights +
           node("Conv", {"x", "w"}, {"y"});
  }
  return ends({-1, row_width}, {-1, row_width}) + weights + node("MatMul", {"x", "w"}, {"a"}) +
         node("Relu", {"a"}, {"b"}) + node("MatMul", {"b", "w"}, {"c"}) +
         node("Relu", {"c"}, {"y"});
}

Problem Network::pose(Dice& dice) const {
  if (kind_ == Kind::products) return pose_products(dice);
  return kind_ == Kind::convolution ? pose_convolution(dice) : pose_search(dice);
}

Problem Network::pose_products(Dice& dice) const {
  constexpr Index most_rows = most_tensor_bytes / (row_width * Index{sizeof(float)});
  const Shape shape{dice.between(1, dice.one_in(3) ? most_rows : 40), row_width};
  Problem problem{Tensor(DataType::f32, shape), Tensor(DataType::f32, shape)};
  for (Index row = 0; row < shape[0]; ++row) {
    const Index known = dice.between(0, known_rows - 1);
    for (const auto part : {&Problem::input, &Problem::expected}) {
      std::copy_n((rows_.*part).values<float>().data() + known * row_width, row_width,
                  (problem.*part).values<float>().data() + row * row_width);
    }
  }
  return problem;
}

/// Few of the input's values are not zero, so that the reference takes less time than Weft.
Problem Network::pose_convolution(Dice& dice) const {
  const Index height = dice.between(1, 48);
  const Index width = dice.between(1, 48);
  Problem problem{Tensor(DataType::f32, {1, channels, height + 2, width + 2}),
                  Tensor(DataType::f32, {1, channels, height, width})};
  float* x = problem.input.values<float>().data();
  float* y = problem.expected.values<float>().data();
  const float* w = weights_.values<float>().data();
  for (Index dots = height * width / 4 + 1; dots > 0; --dots) {
    const Index from = dice.between(0, channels - 1);
    const Index row = dice.between(0, height + 1);
    const Index column = dice.between(0, width + 1);
    x[(from * (height + 2) + row) * (width + 2) + column] += 1;
    for (Index tap = 0; tap < 9; ++tap) {
      const Index i = row - tap / 3;
      const Index j = column - tap % 3;
      if (i < 0 || i >= height || j < 0 || j >= width) continue;
      for (Index to = 0; to < channels; ++to) {
        y[(to * height + i) * width + j] += w[(to * channels + from) * 9 + tap];
      }
    }
  }
  return problem;
}

}  // namespace weft::soak
