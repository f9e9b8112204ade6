// A model's inputs, in its order: from the user's files, from a data set, or at random.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "weft/graph/graph.hpp"

namespace tools {

/// The inputs that a model declares.
using Declared = std::span<const weft::ValueInfo>;

/// From arguments `NAME=FILE`, each a .npy or an ONNX .pb file. A wider float, or another integer
/// type that fits, is converted with a notice on standard error.
std::vector<weft::Tensor> read_inputs(Declared declared, const std::vector<std::string>& arguments);

/// From a test_data_set folder.
std::vector<weft::Tensor> read_data_set(Declared declared, const std::filesystem::path& folder);

/// From arguments `NAME=1x3x224x224`. An open size that none of them sets is 1.
std::vector<weft::Shape> choose_shapes(Declared declared,
                                       const std::vector<std::string>& arguments);

/// Seeded. Floats lie within `scale` of 0. Integers wider than a byte are all 1, which is a valid
/// index, mask and divisor for most models.
weft::Tensor random_tensor(weft::DataType type, const weft::Shape& shape, float scale = 1);

std::vector<weft::Tensor> random_inputs(Declared declared, const std::vector<weft::Shape>& shapes);

}  // namespace tools
