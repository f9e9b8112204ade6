// Copies that convert between float16 and float32. Contiguous columns take vector paths.
#pragma once

#include "weft/core/half.hpp"
#include "weft/kernels/copy/block.hpp"
#include "weft/kernels/simd.hpp"

namespace weft::detail {

/// `Run` converts a leading part of contiguous elements and returns its length.
template <class To, class From, Index (*Run)(To*, const From*, Index) noexcept>
void convert_halves(std::byte* to, const std::byte* from, Index rows, Index columns,
                    const CopyStrides& strides) noexcept {
  const Index to_step = strides.to_column / Index{sizeof(To)};
  const Index from_step = strides.from_column / Index{sizeof(From)};
  for (Index row = 0; row < rows; ++row) {
    auto* out = static_cast<To*>(static_cast<void*>(to + row * strides.to_row));
    const auto* in =
        static_cast<const From*>(static_cast<const void*>(from + row * strides.from_row));
    for (Index i = to_step == 1 && from_step == 1 ? Run(out, in, columns) : 0; i < columns; ++i) {
      out[i * to_step] = static_cast<To>(in[i * from_step]);
    }
  }
}

/// The baseline `Run` functions. AArch64 always has conversion instructions. Elsewhere these
/// convert nothing, and leave all elements to the scalar loop.
inline Index widen_half_run([[maybe_unused]] float* to, [[maybe_unused]] const Float16* from,
                            [[maybe_unused]] Index count) noexcept {
  Index done = 0;
#if defined(__aarch64__)
  for (; done + 4 <= count; done += 4) {
    float16x4_t halves;
    std::memcpy(&halves, from + done, sizeof halves);
    vst1q_f32(to + done, vcvt_f32_f16(halves));
  }
#endif
  return done;
}

inline Index narrow_half_run([[maybe_unused]] Float16* to, [[maybe_unused]] const float* from,
                             [[maybe_unused]] Index count) noexcept {
  Index done = 0;
#if defined(__aarch64__)
  for (; done + 4 <= count; done += 4) {
    const float16x4_t halves = vcvt_f16_f32(vld1q_f32(from + done));
    std::memcpy(static_cast<void*>(to + done), &halves, sizeof halves);
  }
#endif
  return done;
}

#if WEFT_X86
WEFT_BEGIN_AVX2
inline Index widen_half_run_f16c(float* to, const Float16* from, Index count) noexcept {
  Index done = 0;
  for (; done + 8 <= count; done += 8) {
    __m128i halves;
    std::memcpy(&halves, from + done, sizeof halves);
    _mm256_storeu_ps(to + done, _mm256_cvtph_ps(halves));
  }
  return done;
}

inline Index narrow_half_run_f16c(Float16* to, const float* from, Index count) noexcept {
  Index done = 0;
  for (; done + 8 <= count; done += 8) {
    const __m128i halves = _mm256_cvtps_ph(_mm256_loadu_ps(from + done), _MM_FROUND_TO_NEAREST_INT);
    std::memcpy(static_cast<void*>(to + done), &halves, sizeof halves);
  }
  return done;
}
WEFT_END_TARGET
#endif

inline CopyKernel half_copy_kernel([[maybe_unused]] Isa isa, bool widens) noexcept {
#if WEFT_X86
  if (isa >= Isa::avx2) {
    return widens ? convert_halves<float, Float16, widen_half_run_f16c>
                  : convert_halves<Float16, float, narrow_half_run_f16c>;
  }
#endif
  return widens ? convert_halves<float, Float16, widen_half_run>
                : convert_halves<Float16, float, narrow_half_run>;
}

}  // namespace weft::detail
