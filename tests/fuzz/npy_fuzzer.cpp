// The tool's .npy reader. What it accepts must come back the same from the tool's writer.
#include <cstdint>
#include <sstream>
#include <string>

#include "cli/npy.hpp"
#include "fuzz/verdict.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace weft::test;
  std::istringstream file(std::string(reinterpret_cast<const char*>(data), size));
  const auto tensor =
      unless_refused([&] { return cli::read_npy(file, static_cast<weft::Index>(size)); });
  if (!tensor) return 0;
  insist_on_sound_tensor(*tensor);
  insist(tensor->bytes().size() < size, "a tensor is smaller than its file");

  std::stringstream copy;
  cli::write_npy(copy, *tensor);
  insist(is_same_tensor(cli::read_npy(copy, copy.tellp()), *tensor), "a written file reads back");
  return 0;
}
