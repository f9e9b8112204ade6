// Reads, plans and runs TFLite models. Most changes of a byte keep a FlatBuffer's structure, so
// libFuzzer's own mutations reach the operators.
#include "fuzz/model_parts.hpp"
#include "weft/tflite/read.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto file = std::as_bytes(std::span(data, size));
  const weft::TfliteOptions limits{.max_nodes = 500, .max_extra_bytes = 1 << 20};
  weft::test::exercise_graph([&] { return weft::read_tflite(file, limits); },
                             size > 0 ? data[size - 1] : 0);
  return 0;
}
