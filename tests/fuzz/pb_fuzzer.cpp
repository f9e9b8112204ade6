// The reader of ONNX tensors. From a file it skips large data and reads that later, so it must
// agree with itself from memory.
#include <sys/mman.h>

#include <cstdint>
#include <fstream>
#include <string>

#include "fuzz/verdict.hpp"
#include "support/child_process.hpp"
#include "weft/onnx/read.hpp"

namespace weft::test {
namespace {

/// Has the external data that the seeds name.
struct DataFolder : SocketFolder {
  DataFolder() { std::ofstream(path() + "/data") << std::string(256, '\3'); }
};

}  // namespace
}  // namespace weft::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace weft::test;
  static const DataFolder folder;
  // A file on a disk would take most of the time.
  const weft::detail::Descriptor file(memfd_create("tensor", 0));
  insist(write(file.get(), data, size) == static_cast<ssize_t>(size), "a file can be written");
  const std::string path = "/proc/self/fd/" + std::to_string(file.get());

  const weft::OnnxOptions options{.data_folder = folder.path()};
  const auto from_memory = unless_refused(
      [&] { return weft::read_onnx_tensor(std::as_bytes(std::span(data, size)), options); });
  const auto from_file = unless_refused([&] { return weft::read_onnx_tensor(path, options); });
  insist(from_file.has_value() == from_memory.has_value(),
         "a file is refused only if its bytes are");
  if (!from_file) return 0;
  insist_on_sound_tensor(*from_file);
  insist(is_same_tensor(*from_file, *from_memory), "a file and its bytes give the same tensor");
  return 0;
}
