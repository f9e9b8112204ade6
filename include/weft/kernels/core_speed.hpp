// The speed of the slowest core that this process may use, measured once, to size tiles by.
//
// It comes from a clock, so it may decide only how independent work is grouped into tiles. Whatever
// changes the order of a sum must not depend on it, or results would differ from run to run.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>

#include "weft/kernels/simd.hpp"
#include "weft/platform/detail/core_kind.hpp"
#include "weft/platform/detail/slowdown.hpp"

#define WEFT_ISA_BODY "weft/kernels/core_speed.inl"
#include "weft/kernels/simd/for_each_isa.inl"

namespace weft::detail {

/// How many times longer work takes than on the reference core, a 3 GHz x86-64 core with AVX2.
struct CoreSpeed {
  double vector_slowdown = 1;  ///< With the best instruction set that the process may use.
  double scalar_slowdown = 1;  ///< Also stands for memory, which a short trial cannot time.
};

/// Each iteration is a chain of a load, a product and two more operations. An out-of-order core
/// overlaps many iterations and an in-order core cannot, which is also how they differ on ordinary
/// scalar code.
[[gnu::noinline]] inline std::uint32_t run_scalar_trial(Index iterations) noexcept {
  static const volatile std::uint32_t source = 1;
  std::uint32_t sum = 0;
#pragma GCC unroll 1
  for (; iterations > 0; --iterations) {
    const std::uint32_t value = source;
    sum += (value * value) ^ (value >> 3);
  }
  return sum;
}

/// Runs a vector trial and a scalar trial, each repeatedly for a short budget, and keeps the best
/// time of each. The result is scaled to the slowest core, in case this thread runs on a faster
/// one.
[[gnu::cold]] inline CoreSpeed measure_core_speed() {
  // A trial takes the reference core a microsecond, which is long beside a reading of the clock.
  constexpr double reference_nanoseconds = 1000;
  constexpr Index flops = 64'000;
  constexpr Index iterations = 1200;
  constexpr std::chrono::microseconds budget{20};
  auto* const vector_trial = WEFT_FOR_ISA(best_isa(), run_vector_trial);
  static_cast<void>(core_kinds());
  const double lead = lead_over_slowest();
  const auto slowdown = [&](const auto& trial) {
    return quantized_slowdown(lead * least_nanoseconds(budget, trial) / reference_nanoseconds);
  };
  // It is volatile so that the compiler can neither drop a trial nor work out its result.
  volatile float unknown = 0.5F;
  return {slowdown([&] { unknown = std::min(vector_trial(unknown, flops), 0.5F); }),
          slowdown([] { static_cast<void>(run_scalar_trial(iterations)); })};
}

/// If it is not 0, it stands for both measured figures. Tests set it.
inline std::atomic<float> forced_slowdown{0};

/// The first call measures. Loading a model and binding a GEMM call it, so that no tile does.
inline CoreSpeed core_speed() {
  static const CoreSpeed measured = measure_core_speed();
  const double forced = forced_slowdown.load(std::memory_order_relaxed);
  return forced > 0 ? CoreSpeed{forced, forced} : measured;
}

/// The floats in a vector of the best instruction set that the process may use.
inline Index vector_lanes() {
  static const Index count = WEFT_FOR_ISA(best_isa(), lanes);
  return count;
}

}  // namespace weft::detail
