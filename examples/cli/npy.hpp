// NumPy's .npy files.
#pragma once

#include <filesystem>

#include "weft/core/tensor.hpp"

namespace cli {

/// Reads any version of the format, in C or Fortran order and in either byte order.
weft::Tensor read_npy(const std::filesystem::path& path);

void write_npy(const std::filesystem::path& path, const weft::TensorView& tensor);

}  // namespace cli
