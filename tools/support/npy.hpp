// Reads and writes NumPy's .npy files. Each holds a magic string, a version, the length of a
// header, the header itself, and then the elements. A damaged file is refused with an Error.
#pragma once

#include <filesystem>
#include <iosfwd>

#include "weft/core/tensor.hpp"

namespace tools {

/// Reads any version of the format, in C or Fortran order and in either byte order.
weft::Tensor read_npy(const std::filesystem::path& path);

/// The same from a stream with `left` bytes in it. A header that claims more is refused before
/// anything is allocated for it.
weft::Tensor read_npy(std::istream& file, weft::Index left);

void write_npy(const std::filesystem::path& path, const weft::TensorView& tensor);
void write_npy(std::ostream& file, const weft::TensorView& tensor);

}  // namespace tools
