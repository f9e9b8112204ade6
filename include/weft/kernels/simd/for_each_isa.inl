// Compiles the file that WEFT_ISA_BODY names once per vector type, each time in that type's
// namespace and target region. Include it outside any namespace; see weft/kernels/simd.hpp.

// clang-format off
#ifdef WEFT_ISA_BODY

namespace weft::detail::portable {
#include WEFT_ISA_BODY
}

#if WEFT_X86
WEFT_BEGIN_AVX2
namespace weft::detail::avx2 {
#include WEFT_ISA_BODY
}
WEFT_END_TARGET

WEFT_BEGIN_AVX512
namespace weft::detail::avx512 {
#include WEFT_ISA_BODY
}
WEFT_END_TARGET
#endif

#if WEFT_NEON
WEFT_BEGIN_NEON
namespace weft::detail::neon {
#include WEFT_ISA_BODY
}
WEFT_END_TARGET
#endif

#undef WEFT_ISA_BODY
#endif
// clang-format on
