// For the programs that write a fuzzer's seeds.
#pragma once

#include <cstddef>
#include <fstream>
#include <span>
#include <string>

namespace weft::test {

/// Writes the folder's next file. Throws if that fails.
inline void write_seed(const std::string& folder, std::span<const std::byte> bytes) {
  static int count = 0;
  std::ofstream file;
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file.open(folder + '/' + std::to_string(count++), std::ios::binary);
  file.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes)).flush();
}

}  // namespace weft::test
