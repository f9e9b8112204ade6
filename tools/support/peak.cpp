#include "tools/support/peak.hpp"

#include "weft/kernels/simd.hpp"

#define WEFT_ISA_BODY "tools/support/peak.inl"
#include "weft/kernels/simd/for_each_isa.inl"

double tools::run_peak_loop() {
  static volatile float opaque = 0.5F;
  float sink = 0;
  const double operations = WEFT_FOR_ISA(weft::best_isa(), peak_loop)(opaque, &sink);
  opaque = sink > 0 ? 0.5F : 0.25F;
  return operations;
}
