// NumPy's .npy files.
#pragma once

#include <filesystem>
#include <iosfwd>

#include "weft/core/tensor.hpp"

namespace tools {

/// Reads any version of the format, in C or Fortran order and in either byte order.
weft::Tensor read_npy(const std::filesystem::path& path);

/// The same from a stream that has `left` bytes.
weft::Tensor read_npy(std::istream& file, weft::Index left);

void write_npy(const std::filesystem::path& path, const weft::TensorView& tensor);
void write_npy(std::ostream& file, const weft::TensorView& tensor);

}  // namespace tools
