// A fully connected layer in 8 bits: its weights are quantized per output channel and packed once,
// and each call multiplies, adds the bias, applies ReLU and requantizes in one pass.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <random>
#include <vector>
#include <weft/gemm.hpp>

namespace {

constexpr std::size_t batch = 8;
constexpr std::size_t inputs = 256;
constexpr std::size_t outputs = 64;

// A real value is scale * (byte - zero).
constexpr float x_scale = 1.0F / 127;
constexpr int x_zero = 128;
constexpr float y_scale = 32.0F / 255;

struct Layer {
  weft::PackedMatrix<std::int8_t, std::uint8_t> weights;  // The types of B and of A.
  std::vector<std::int32_t> bias;
  std::vector<float> scales;
};

/// `weights` has a row for each output.
Layer quantize(const std::vector<float>& weights, const std::vector<float>& real_bias) {
  std::vector<std::int8_t> bytes;
  std::vector<std::int32_t> bias;
  std::vector<float> scales;
  for (std::size_t output = 0; output < outputs; ++output) {
    const std::span row(&weights[output * inputs], inputs);
    const float scale = std::max(-std::ranges::min(row), std::ranges::max(row)) / 127;
    for (const float weight : row)
      bytes.push_back(static_cast<std::int8_t>(std::lrint(weight / scale)));
    bias.push_back(static_cast<std::int32_t>(std::lrint(real_bias[output] / (x_scale * scale))));
    scales.push_back(x_scale * scale / y_scale);
  }
  // Packing makes a copy, so `bytes` may go.
  return {decltype(Layer::weights)(weft::column_major(bytes.data(), inputs, outputs)), bias,
          scales};
}

std::vector<float> random_values(std::size_t count) {
  std::mt19937 engine(static_cast<unsigned>(count));
  std::vector<float> values(count);
  for (float& value : values) value = std::uniform_real_distribution<float>(-1, 1)(engine);
  return values;
}

}  // namespace

int main() {
  const std::vector<float> weights = random_values(outputs * inputs);
  const std::vector<float> bias = random_values(outputs);
  const std::vector<float> x = random_values(batch * inputs);
  const Layer layer = quantize(weights, bias);

  std::vector<std::uint8_t> x_bytes(x.size());
  std::ranges::transform(x, x_bytes.begin(), [](float value) {
    return static_cast<std::uint8_t>(std::lrint(value / x_scale) + x_zero);
  });
  std::vector<std::uint8_t> y_bytes(batch * outputs);
  weft::gemm(weft::row_major(x_bytes.data(), batch, inputs), layer.weights,
             weft::row_major(y_bytes.data(), batch, outputs),
             {.bias = layer.bias,
              .activation = weft::Activation::relu(),
              .quantization = {.a_zero_point = x_zero, .scales = layer.scales}});

  // The same layer in float.
  std::vector<float> y(batch * outputs);
  weft::gemm(weft::row_major(x.data(), batch, inputs),
             weft::column_major(weights.data(), inputs, outputs),
             weft::row_major(y.data(), batch, outputs),
             {.bias = bias, .activation = weft::Activation::relu()});

  float steps = 0;
  for (std::size_t i = 0; i < y.size(); ++i) {
    steps = std::max(steps, std::abs(y[i] / y_scale - static_cast<float>(y_bytes[i])));
  }
  std::cout << "The 8-bit result is within " << steps << " steps of the float one\n";
  return steps < 2 ? 0 : 1;
}
