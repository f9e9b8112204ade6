// The tool's .npy reader. What it accepts must come back the same from the tool's writer.
#include <cstdint>
#include <sstream>
#include <string>

#include "fuzz/verdict.hpp"
#include "tools/support/npy.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace weft::test;
  std::istringstream file(std::string(reinterpret_cast<const char*>(data), size));
  const auto tensor =
      unless_refused([&] { return tools::read_npy(file, static_cast<weft::Index>(size)); });
  if (!tensor) return 0;
  insist_on_sound_tensor(*tensor);
  insist(tensor->bytes().size() < size, "a tensor is smaller than its file");

  std::stringstream copy;
  tools::write_npy(copy, *tensor);
  insist(is_same_tensor(tools::read_npy(copy, copy.tellp()), *tensor), "a written file reads back");
  return 0;
}
