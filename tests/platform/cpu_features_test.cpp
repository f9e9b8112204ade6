// The feature bits, against the compiler's and the C library's own names for them.
#include "weft/platform/detail/cpu_features.hpp"

#include <array>
#include <string>

#include "support/catch.hpp"

namespace weft::detail {
namespace {

#if defined(__x86_64__)

TEST_CASE("an extension needs each of its bits, and the system's support for its registers") {
  const CpuReport all{
      .basic = {.ecx = bit_FMA | bit_OSXSAVE | bit_AVX | bit_F16C},
      .extended = {.ebx = bit_AVX2 | bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL,
                   .ecx = bit_AVX512VNNI},
      .newer = {.eax = bit_AVXVNNI | bit_AVX512BF16},
      .state = 0b1110'0110};
  CpuReport report = all;
  const auto without = [&](unsigned& word, unsigned bit) {
    word &= ~bit;
    const CpuFeatures cpu = detect_cpu_features(report);
    report = all;
    std::string flags;
    for (const bool has : {cpu.avx2, cpu.avx_vnni, cpu.avx512, cpu.avx512_vnni, cpu.avx512_bf16}) {
      flags += has ? '1' : '0';
    }
    return flags;
  };
  CHECK(without(report.state, 0) == "11111");
  for (const unsigned bit : std::array<unsigned, 4>{bit_FMA, bit_OSXSAVE, bit_AVX, bit_F16C}) {
    CHECK(without(report.basic.ecx, bit) == "00000");
  }
  for (const unsigned bit : {1U, 2U}) CHECK(without(report.state, 1U << bit) == "00000");
  for (const unsigned bit : {5U, 6U, 7U}) CHECK(without(report.state, 1U << bit) == "11000");
  CHECK(without(report.extended.ebx, bit_AVX2) == "00000");
  for (const unsigned bit :
       std::array<unsigned, 4>{bit_AVX512F, bit_AVX512DQ, bit_AVX512BW, bit_AVX512VL}) {
    CHECK(without(report.extended.ebx, bit) == "11000");
  }
  CHECK(without(report.extended.ecx, bit_AVX512VNNI) == "11100");
  CHECK(without(report.newer.eax, bit_AVXVNNI) == "10111");
  CHECK(without(report.newer.eax, bit_AVX512BF16) == "11110");
}

TEST_CASE("this CPU has the extensions that the compiler's run-time library finds") {
  const CpuFeatures cpu = detect_cpu_features();
  CHECK(cpu.avx2 == (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")));
  CHECK(cpu.avx512 == (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")));
  CHECK(cpu.avx512_vnni == (cpu.avx512 && __builtin_cpu_supports("avx512vnni")));
}

#elif defined(__linux__) && defined(__aarch64__)

TEST_CASE("this CPU has the extensions that the kernel reports") {
  const CpuFeatures cpu = detect_cpu_features();
  CHECK(cpu.neon_fp16 == ((getauxval(AT_HWCAP) & HWCAP_ASIMDHP) != 0));
  CHECK(cpu.neon_dot == ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0));
  CHECK(cpu.neon_bf16 == ((getauxval(AT_HWCAP2) & HWCAP2_BF16) != 0));
  CHECK(cpu.neon_i8mm == ((getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0));
}

#endif

}  // namespace
}  // namespace weft::detail
