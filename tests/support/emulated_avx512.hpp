// Lets a CPU with AVX2 execute the kernels for AVX-512, VNNI and BF16, which QEMU cannot emulate.
//
// The `avx512` preset puts this before every file. The intrinsics become SIMDe's, their target
// regions become AVX2's, and the CPU claims to have them all. That tests each kernel's logic, but
// not the instructions that a compiler chooses for it, nor its speed.
#pragma once
#pragma GCC system_header

// NOLINTBEGIN: these are the compiler's own names.
#if defined(__x86_64__) && defined(__AVX2__)
#define WEFT_EMULATED_AVX512
#include <immintrin.h>

#define SIMDE_ENABLE_NATIVE_ALIASES
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wmacro-redefined"
#include <simde/x86/avx512/add.h>
#include <simde/x86/avx512/cvt.h>
#include <simde/x86/avx512/dpbf16.h>
#include <simde/x86/avx512/dpbusd.h>
#include <simde/x86/avx512/fmadd.h>
#include <simde/x86/avx512/loadu.h>
#include <simde/x86/avx512/madd.h>
#include <simde/x86/avx512/maddubs.h>
#include <simde/x86/avx512/max.h>
#include <simde/x86/avx512/min.h>
#include <simde/x86/avx512/roundscale.h>
#include <simde/x86/avx512/set1.h>
#include <simde/x86/avx512/sqrt.h>
#pragma clang diagnostic pop

// What SIMDe 0.7 lacks, lane by lane.
namespace weft::test::emulated {

template <class T, int Count>
using Lanes = T __attribute__((vector_size(Count * sizeof(T))));

/// Converts each lane, and zeroes those that `mask` leaves out.
template <class Result, class From, class To, int Count = 16, class Source>
Result convert(unsigned mask, Source source) {
  auto lanes =
      __builtin_convertvector(__builtin_bit_cast(Lanes<From, Count>, source), Lanes<To, Count>);
  for (int i = 0; i < Count; ++i) lanes[i] = (mask >> i & 1) != 0 ? lanes[i] : 0;
  return __builtin_bit_cast(Result, lanes);
}

/// Like the instructions, these touch no memory for a lane that is masked out.
inline __m512 load(unsigned mask, const float* from) {
  __m512 v{};
  for (int i = 0; i < 16; ++i) v[i] = (mask >> i & 1) != 0 ? from[i] : 0;
  return v;
}

inline void store(float* to, unsigned mask, __m512 v) {
  for (int i = 0; i < 16; ++i) {
    if ((mask >> i & 1) != 0) to[i] = v[i];
  }
}

inline __m512i load_bytes(uint64_t mask, const void* from) {
  Lanes<char, 64> v{};
  for (int i = 0; i < 64; ++i) v[i] = (mask >> i & 1) != 0 ? static_cast<const char*>(from)[i] : 0;
  return __builtin_bit_cast(__m512i, v);
}

template <class Register>
void store_bytes(void* to, uint64_t mask, Register v) {
  const auto bytes = __builtin_bit_cast(Lanes<char, sizeof v>, v);
  for (unsigned i = 0; i < sizeof v; ++i) {
    if ((mask >> i & 1) != 0) static_cast<char*>(to)[i] = bytes[i];
  }
}

}  // namespace weft::test::emulated

#define WEFT_CONVERT ::weft::test::emulated::convert
#define _mm512_cvtepu8_epi16(v) WEFT_CONVERT<__m512i, uint8_t, int16_t, 32>(~0U, v)
#define _mm512_maskz_cvtepi32_epi8 WEFT_CONVERT<__m128i, int32_t, int8_t>
#define _mm512_maskz_cvtepu16_epi32 WEFT_CONVERT<__m512i, uint16_t, int32_t>
#define _mm512_maskz_cvtepu8_epi32 WEFT_CONVERT<__m512i, uint8_t, int32_t>
#define _mm512_maskz_cvtph_ps WEFT_CONVERT<__m512, _Float16, float>
#define _mm512_maskz_loadu_ps ::weft::test::emulated::load
#define _mm512_maskz_loadu_epi8 ::weft::test::emulated::load_bytes
#define _mm_mask_storeu_epi8 ::weft::test::emulated::store_bytes
#define _mm256_mask_storeu_epi8 ::weft::test::emulated::store_bytes
#define _mm512_mask_storeu_epi8 ::weft::test::emulated::store_bytes
#define _mm512_mask_storeu_ps ::weft::test::emulated::store
#define _mm512_maskz_sqrt_ps(mask, v) simde_mm512_maskz_mov_ps(mask, simde_mm512_sqrt_ps(v))
#define _mm256_dpbusd_avx_epi32 simde_mm256_dpbusd_epi32
// SIMDe's alias has the wrong parameters.
#undef _mm512_madd_epi16
#define _mm512_madd_epi16 simde_mm512_madd_epi16
// SIMDe's rounds twice.
#undef _mm512_fmadd_ps
#define _mm512_fmadd_ps __builtin_elementwise_fma

#include "weft/kernels/simd/extensions.hpp"
#undef WEFT_BEGIN_AVX_VNNI
#undef WEFT_BEGIN_AVX512
#undef WEFT_BEGIN_AVX512_VNNI
#undef WEFT_BEGIN_AVX512_BF16
#define WEFT_BEGIN_AVX_VNNI WEFT_BEGIN_AVX2
#define WEFT_BEGIN_AVX512 WEFT_BEGIN_AVX2
#define WEFT_BEGIN_AVX512_VNNI WEFT_BEGIN_AVX2
#define WEFT_BEGIN_AVX512_BF16 WEFT_BEGIN_AVX2

#define cpu_features real_cpu_features
#include "weft/platform/detail/cpu_features.hpp"
#undef cpu_features

namespace weft::detail {

inline const CpuFeatures& cpu_features() noexcept {
  static constexpr CpuFeatures all = {true, true, true, true, true};
  return all;
}

}  // namespace weft::detail
#endif
// NOLINTEND
