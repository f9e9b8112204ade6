// Loads, plans and runs ONNX models. Most mutations change the graph, and the rest its bytes.
#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "fuzz/model_parts.hpp"
#include "support/graph_writer.hpp"

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names.
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t most, unsigned seed) {
  using namespace weft::test;
  auto graph = seed % 8 == 0 ? std::nullopt : try_to_read(std::as_bytes(std::span(data, size)));
  if (!graph) return LLVMFuzzerMutate(data, size, most);
  mutate_graph(*graph, seed);
  const std::string file =
      proto::model_of(*graph) + variant_field(seed % 8 == 1 ? seed / 8 : data[size - 1]);
  if (file.size() > most) return LLVMFuzzerMutate(data, size, most);
  std::copy(file.begin(), file.end(), data);
  return file.size();
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  weft::test::exercise_model(std::as_bytes(std::span(data, size)));
  return 0;
}
// NOLINTEND(readability-identifier-naming)
