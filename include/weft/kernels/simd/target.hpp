// Target regions: code between WEFT_BEGIN_x and WEFT_END_TARGET may use instruction set x, in a
// build with no -march flag. Include all other headers before a region opens.
#pragma once

#if defined(__x86_64__)
#define WEFT_X86 1
#else
#define WEFT_X86 0
#endif

// On 32-bit Arm, g++ can turn NEON on for a region. Clang needs -mfpu=neon-vfpv4.
#if defined(__aarch64__) || (defined(__ARM_NEON) && defined(__ARM_FEATURE_FMA)) || \
    (defined(__ARM_FP) && __ARM_ARCH >= 7 && !defined(__clang__))
#define WEFT_NEON 1
#else
#define WEFT_NEON 0
#endif

#define WEFT_PRAGMA(text) _Pragma(#text)

#if defined(__clang__)
#define WEFT_BEGIN_TARGET(features) \
  WEFT_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define WEFT_END_TARGET WEFT_PRAGMA(clang attribute pop)
#else
#define WEFT_BEGIN_TARGET(features) WEFT_PRAGMA(GCC push_options) WEFT_PRAGMA(GCC target(features))
#define WEFT_END_TARGET WEFT_PRAGMA(GCC pop_options)
#endif

// These versions of Clang have a feature of its own for registers of 512 bits, which Zig turns off.
#if defined(__clang__) && __clang_major__ >= 18 && __clang_major__ <= 21
#define WEFT_AVX512_FEATURES "avx2,fma,f16c,avx512f,avx512vl,avx512bw,avx512dq,evex512"
#else
#define WEFT_AVX512_FEATURES "avx2,fma,f16c,avx512f,avx512vl,avx512bw,avx512dq"
#endif

#define WEFT_BEGIN_AVX2 WEFT_BEGIN_TARGET("avx2,fma,f16c")
#define WEFT_BEGIN_AVX512 WEFT_BEGIN_TARGET(WEFT_AVX512_FEATURES)

#if defined(__clang__)
#define WEFT_BEGIN_NEON WEFT_BEGIN_TARGET("neon")
#elif defined(__ARM_NEON) && defined(__ARM_FEATURE_FMA)
#define WEFT_BEGIN_NEON WEFT_PRAGMA(GCC push_options)
#else
#define WEFT_BEGIN_NEON WEFT_BEGIN_TARGET("fpu=neon-vfpv4")
#endif

/// Before a loop of constant length over an array of vectors. Without it, g++ -O2 keeps the array
/// in memory.
#define WEFT_UNROLL WEFT_PRAGMA(GCC unroll 32)

#define WEFT_INLINE [[gnu::always_inline]] inline
