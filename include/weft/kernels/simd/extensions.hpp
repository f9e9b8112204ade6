// Target regions for the extensions that multiply narrow types. Each ends with WEFT_END_TARGET.
#pragma once

#include "weft/kernels/simd/target.hpp"

#define WEFT_BEGIN_AVX_VNNI WEFT_BEGIN_TARGET("avx2,fma,f16c,avxvnni")
#define WEFT_BEGIN_AVX512_VNNI WEFT_BEGIN_TARGET(WEFT_AVX512_FEATURES ",avx512vnni")
#define WEFT_BEGIN_AVX512_BF16 WEFT_BEGIN_TARGET(WEFT_AVX512_FEATURES ",avx512bf16")

// g++ inlines a function into a region only if the region has all the features of that function.
// The intrinsics need ARMv8.2, and other inline functions need whatever the command line asked for.
// So if the command line names ARMv8.2 or later, which the feature macros below suggest, a region
// adds its extension to that. Otherwise it names ARMv8.2 itself, with every option that the command
// line may have had: those that no macro reveals and that change no kernel's code, and those whose
// macros are defined.
#if defined(__clang__)
#define WEFT_BEGIN_NEON_FP16 WEFT_BEGIN_TARGET("fullfp16")
#define WEFT_BEGIN_NEON_DOT WEFT_BEGIN_TARGET("dotprod")
#define WEFT_BEGIN_NEON_BF16 WEFT_BEGIN_TARGET("bf16")
#define WEFT_BEGIN_NEON_I8MM WEFT_BEGIN_TARGET("i8mm")
#elif defined(__ARM_FEATURE_QRDMX) && defined(__ARM_FEATURE_ATOMICS) &&                          \
    (defined(__ARM_FEATURE_DOTPROD) || defined(__ARM_FEATURE_FP16_VECTOR_ARITHMETIC) ||          \
     defined(__ARM_FEATURE_JCVT) || defined(__ARM_FEATURE_SHA3) || defined(__ARM_FEATURE_SM4) || \
     defined(__ARM_FEATURE_MATMUL_INT8) || defined(__ARM_FEATURE_BF16_VECTOR_ARITHMETIC))
#define WEFT_BEGIN_NEON_FP16 WEFT_BEGIN_TARGET("+fp16")
#define WEFT_BEGIN_NEON_DOT WEFT_BEGIN_TARGET("+dotprod")
#define WEFT_BEGIN_NEON_BF16 WEFT_BEGIN_TARGET("+bf16")
#define WEFT_BEGIN_NEON_I8MM WEFT_BEGIN_TARGET("+i8mm")
#else
#if defined(__ARM_FEATURE_SVE2)
#define WEFT_KEEP_VECTORS WEFT_PRAGMA(GCC target("+sve2"))
#elif defined(__ARM_FEATURE_SVE)
#define WEFT_KEEP_VECTORS WEFT_PRAGMA(GCC target("+sve"))
#elif defined(__ARM_FEATURE_FP16_VECTOR_ARITHMETIC)
#define WEFT_KEEP_VECTORS WEFT_PRAGMA(GCC target("+fp16"))
#else
#define WEFT_KEEP_VECTORS
#endif
#if defined(__ARM_FEATURE_DOTPROD)
#define WEFT_KEEP_DOTS WEFT_PRAGMA(GCC target("+dotprod"))
#else
#define WEFT_KEEP_DOTS
#endif
#define WEFT_BEGIN_ARMV8_2(extension)                                                     \
  WEFT_BEGIN_TARGET("arch=armv8.2-a+crypto+rcpc+ssbs+sb+predres+profile+flagm+pauth+rng") \
  WEFT_KEEP_VECTORS WEFT_KEEP_DOTS WEFT_PRAGMA(GCC target(extension))
#define WEFT_BEGIN_NEON_FP16 WEFT_BEGIN_ARMV8_2("+fp16")
#define WEFT_BEGIN_NEON_DOT WEFT_BEGIN_ARMV8_2("+dotprod")
#define WEFT_BEGIN_NEON_BF16 WEFT_BEGIN_ARMV8_2("+bf16")
#define WEFT_BEGIN_NEON_I8MM WEFT_BEGIN_ARMV8_2("+i8mm")
#endif
