// The CPUs that `./dev test` emulates. A test can run only the kernels that its CPU supports, so a
// kernel that none of these CPUs supports would silently go untested. The check here prevents that.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "support/catch.hpp"
#include "weft/kernels/gemm/microkernel.hpp"

namespace weft::test {

/// The instruction sets of each CPU, by QEMU's name for it.
inline std::map<std::string, std::vector<Isa>> emulated_cpus() {
  using enum Isa;
#if defined(__aarch64__)
  return {{"cortex-a53", {portable, neon}},
          {"neoverse-n1", {portable, neon, neon_fp16, neon_dot}},
          {"max", {portable, neon, neon_fp16, neon_dot, neon_bf16, neon_i8mm}}};
#elif defined(__x86_64__)
  return {{"Nehalem", {portable}}, {"Haswell", {portable, avx2}}};
#else
  return {};
#endif
}

/// Checks that the CPU being emulated gets the first kernel that it can execute, and that each
/// NEON kernel is the one chosen on at least one of the CPUs.
template <class A, class B = A>
void check_kernel_selection() {
  const auto& kernels = detail::GemmKernels<A, B>::all;
  const char* current = std::getenv("QEMU_CPU");
  std::set<const detail::GemmKernel*> selected;
  for (const auto& [cpu, isas] : emulated_cpus()) {
    const detail::GemmKernel* first = *std::ranges::find_first_of(
        kernels, isas, {}, [](const detail::GemmKernel* kernel) { return kernel->isa; });
    selected.insert(first);
    if (current != nullptr && cpu == current) {
      CHECK(available_isas() == isas);
      CHECK(&detail::best_gemm_kernel<A, B>() == first);
    }
  }
  for (const detail::GemmKernel* kernel : kernels) {
    CAPTURE(kernel->name, to_string(kernel->isa));
    if (kernel->isa >= Isa::neon && !selected.empty()) CHECK(selected.contains(kernel));
#if defined(WEFT_EMULATED_AVX512)
    CHECK(is_available(kernel->isa));
#endif
  }
  CHECK(kernels.back()->isa == Isa::portable);
}

}  // namespace weft::test
