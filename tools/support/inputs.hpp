// Makes the input tensors for a model: from the user's files, from a data set, or at random. Each
// function returns one element for each of the model's inputs, in the model's order, and throws an
// Error if the arguments do not fit the model.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "weft/graph/graph.hpp"

namespace tools {

/// The inputs that a model declares.
using Declared = std::span<const weft::ValueInfo>;

/// Reads the files that arguments of the form `NAME=FILE` name, each a .npy or an ONNX .pb file. A
/// wider float, or another integer type that fits, is converted with a notice on standard error.
std::vector<weft::Tensor> read_inputs(Declared declared, const std::vector<std::string>& arguments);

/// Reads input_0.pb, input_1.pb and so on from a test_data_set folder.
std::vector<weft::Tensor> read_data_set(Declared declared, const std::filesystem::path& folder);

/// Takes shapes from arguments of the form `NAME=1x3x224x224`. Any other input gets the shape that
/// it declares, with 1 for each open size.
std::vector<weft::Shape> choose_shapes(Declared declared,
                                       const std::vector<std::string>& arguments);

/// The sequence of values is the same in every run of the program. Floats lie within `scale` of 0.
/// Integers wider than a byte are all 1, which is a valid index, mask and divisor for most models.
weft::Tensor random_tensor(weft::DataType type, const weft::Shape& shape, float scale = 1);

std::vector<weft::Tensor> random_inputs(Declared declared, const std::vector<weft::Shape>& shapes);

}  // namespace tools
