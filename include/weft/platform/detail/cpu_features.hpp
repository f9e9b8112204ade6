// Asks the CPU and the operating system which vector extensions a program may execute.
#pragma once

#include <cstdint>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__linux__) && (defined(__aarch64__) || defined(__arm__))
#include <sys/auxv.h>
#endif

namespace weft::detail {

/// One flag for each `Isa`.
struct CpuFeatures {
  bool avx2 = false;
  bool avx_vnni = false;
  bool avx512 = false;
  bool avx512_vnni = false;
  bool avx512_bf16 = false;
  bool neon = false;
  bool neon_fp16 = false;
  bool neon_dot = false;
  bool neon_bf16 = false;
  bool neon_i8mm = false;
};

/// Whether `word` has all the bits with those numbers set.
template <unsigned... Bits>
constexpr bool has_bits(std::uint64_t word) noexcept {
  return ((((word >> Bits) & 1U) != 0) && ...);
}

#if defined(__x86_64__)

struct CpuidLeaf {
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
};

/// All zero for a leaf that the CPU lacks.
inline CpuidLeaf cpuid(unsigned leaf, unsigned subleaf = 0) noexcept {
  CpuidLeaf words;
  __get_cpuid_count(leaf, subleaf, &words.eax, &words.ebx, &words.ecx, &words.edx);
  return words;
}

/// XCR0: the registers that the operating system saves when it switches threads.
inline unsigned saved_register_state() noexcept {
  unsigned low = 0;
  unsigned high = 0;
  __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
}

/// What an x86 CPU says of itself.
struct CpuReport {
  CpuidLeaf basic;     ///< Leaf 1.
  CpuidLeaf extended;  ///< Leaf 7.
  CpuidLeaf newer;     ///< Leaf 7, subleaf 1.
  unsigned state = 0;  ///< XCR0.
};

inline CpuReport read_cpu_report() noexcept {
  CpuReport report{.basic = cpuid(1), .extended = cpuid(7), .newer = {}};
  if (report.extended.eax >= 1) report.newer = cpuid(7, 1);
  // Without OSXSAVE, reading XCR0 is an illegal instruction.
  if (has_bits<27>(report.basic.ecx)) report.state = saved_register_state();
  return report;
}

inline CpuFeatures detect_cpu_features(const CpuReport& report = read_cpu_report()) noexcept {
  const auto& [basic, extended, newer, state] = report;
  if (!has_bits<12, 27, 28, 29>(basic.ecx)) return {};  // FMA, OSXSAVE, AVX, F16C
  CpuFeatures cpu;
  cpu.avx2 = has_bits<1, 2>(state) && has_bits<5>(extended.ebx);
  cpu.avx_vnni = cpu.avx2 && has_bits<4>(newer.eax);
  cpu.avx512 = cpu.avx2 && has_bits<5, 6, 7>(state) &&
               has_bits<16, 17, 30, 31>(extended.ebx);  // F, DQ, BW, VL
  cpu.avx512_vnni = cpu.avx512 && has_bits<11>(extended.ecx);
  cpu.avx512_bf16 = cpu.avx512_vnni && has_bits<5>(newer.eax);
  return cpu;
}

#elif defined(__aarch64__)

inline CpuFeatures detect_cpu_features() noexcept {
  CpuFeatures cpu{.neon = true};
#if defined(__linux__)
  cpu.neon_fp16 = has_bits<9, 10>(getauxval(AT_HWCAP));  // FPHP, ASIMDHP
  cpu.neon_dot = has_bits<20>(getauxval(AT_HWCAP));
  cpu.neon_bf16 = cpu.neon_dot && has_bits<14>(getauxval(AT_HWCAP2));
  cpu.neon_i8mm = cpu.neon_dot && has_bits<13>(getauxval(AT_HWCAP2));
#endif
  return cpu;
}

#elif defined(__linux__) && defined(__arm__)

inline CpuFeatures detect_cpu_features() noexcept {
  return {.neon = has_bits<12, 16>(getauxval(AT_HWCAP))};  // NEON, VFPv4
}

#else

inline CpuFeatures detect_cpu_features() noexcept { return {}; }

#endif

inline const CpuFeatures& cpu_features() noexcept {
  static const CpuFeatures features = detect_cpu_features();
  return features;
}

}  // namespace weft::detail
