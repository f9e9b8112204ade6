// Classifies a picture. It takes the paths of SqueezeNet in float16, from the SharedContent/models
// folder of microsoft/Windows-Machine-Learning, and of a PNG or JPEG file.
#include <stb/stb_image.h>
#include <stb/stb_image_resize.h>

#include <algorithm>
#include <iostream>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <vector>

#include "weft/linked_operators.hpp"
#include "weft/onnx.hpp"

namespace {

/// This model wants planes of blue, green and red, from 0 to 255.
weft::Tensor read_picture(const char* path) {
  constexpr int side = 224;
  int width = 0;
  int height = 0;
  const std::unique_ptr<stbi_uc, void (*)(void*)> file(stbi_load(path, &width, &height, nullptr, 3),
                                                       stbi_image_free);
  if (!file) throw std::runtime_error(std::string(path) + ": " + stbi_failure_reason());
  std::vector<stbi_uc> rgb(std::size_t{3} * side * side);
  stbir_resize_uint8(file.get(), width, height, 0, rgb.data(), side, side, 0, 3);

  weft::Tensor picture(weft::DataType::f16, {1, 3, side, side});
  const std::span planes = picture.values<weft::Float16>();
  for (std::size_t i = 0; i < rgb.size(); ++i) {
    planes[(2 - i % 3) * side * side + i / 3] = weft::Float16(static_cast<float>(rgb[i]));
  }
  return picture;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: classify_picture MODEL.onnx PICTURE");
  const weft::Model model = weft::load_onnx(argv[1], weft::linked_operators());
  const weft::Tensor picture = read_picture(argv[2]);

  weft::Workspace workspace(model);
  if (const weft::Status status = workspace.run({picture}); !status.ok()) {
    throw std::runtime_error(std::string(status.message()));
  }

  const std::span scores = workspace.outputs()[0].values<weft::Float16>();
  const auto score_of = [&](std::size_t number) { return static_cast<float>(scores[number]); };
  std::vector<std::size_t> classes(scores.size());
  std::iota(classes.begin(), classes.end(), 0);
  std::ranges::sort(classes, std::greater(), score_of);
  classes.resize(std::min<std::size_t>(classes.size(), 5));
  for (const std::size_t number : classes) {
    std::cout << "class " << number << ": " << score_of(number) << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
