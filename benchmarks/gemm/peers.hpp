// The other libraries' products, on row-major matrices.
#pragma once

#include <cstdint>
#include <functional>

namespace bench {

struct Size {
  std::int64_t m;
  std::int64_t n;
  std::int64_t k;
};

enum class Operands : std::uint8_t { f32, u8_s8, u8_s7, f16, bf16 };

/// Also sets the threads of oneDNN, which shares OpenMP with it.
void set_openmp_threads(unsigned threads);

void eigen_product(const Size& size, const float* a, const float* b, float* c);

/// Empty if oneDNN has no such product on this CPU. C is float, or int32 for 8-bit operands.
std::function<void()> onednn_product(const Size& size, Operands operands, bool packs_b, void* a,
                                     void* b, void* c);

}  // namespace bench
