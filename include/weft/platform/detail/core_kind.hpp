// Whether the core that a thread runs on executes in order, as the Cortex-A53 and A55 do.
//
// Many Arm boards mix such cores with faster ones, so the answer may change from one call to the
// next. It may therefore choose only between kernels that give the same results.
#pragma once

#include <sched.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "weft/core/text.hpp"
#include "weft/platform/detail/system_file.hpp"

namespace weft::detail {

/// `identity` is the register MIDR_EL1. These cores move 64 bits at a time into a vector register.
constexpr bool is_in_order(std::uint64_t identity) noexcept {
  // The maker and the part: Arm's A53, A35 and A55, and Qualcomm's Kryo Silver of three
  // generations.
  constexpr std::array<std::uint64_t, 6> parts = {0x4100d030, 0x4100d040, 0x4100d050,
                                                  0x51008010, 0x51008030, 0x51008050};
  return std::find(parts.begin(), parts.end(), identity & 0xff00fff0) != parts.end();
}

struct CoreKinds {
  std::uint64_t in_order = 0;  ///< A bit for each of the first 64 CPUs.
  bool is_mixed = false;
};

/// `folder` lists the CPUs as Linux does.
[[gnu::cold]] inline CoreKinds read_core_kinds(const std::string& folder) {
  CoreKinds kinds;
  bool has_others = false;
  for (unsigned cpu = 0; cpu < 64; ++cpu) {
    const std::string text =
        read_system_file(cat(folder, "/cpu", cpu, "/regs/identification/midr_el1"));
    if (text.empty()) continue;
    const bool is_little = is_in_order(std::strtoull(text.c_str(), nullptr, 16));
    kinds.in_order |= std::uint64_t{is_little} << cpu;
    has_others = has_others || !is_little;
  }
  kinds.is_mixed = has_others && kinds.in_order != 0;
  return kinds;
}

/// The first call reads files. `core_speed` makes it, so that no tile does.
inline const CoreKinds& core_kinds() {
#if defined(__aarch64__)
  static const CoreKinds kinds = read_core_kinds("/sys/devices/system/cpu");
#else
  static const CoreKinds kinds;
#endif
  return kinds;
}

/// Tests set it, to run the kernels for those cores on any other.
inline std::atomic<bool> pretends_in_order{false};

inline bool is_in_order_core() noexcept {
  const CoreKinds& kinds = core_kinds();
  if (!kinds.is_mixed)
    return kinds.in_order != 0 || pretends_in_order.load(std::memory_order_relaxed);
  const auto cpu = static_cast<unsigned>(sched_getcpu());
  return cpu < 64 && (kinds.in_order >> cpu & 1) != 0;
}

}  // namespace weft::detail
