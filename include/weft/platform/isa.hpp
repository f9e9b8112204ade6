// The instruction sets that Weft has kernels for, and which of them this process may use.
#pragma once

#include <array>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weft/core/error.hpp"
#include "weft/platform/detail/cpu_features.hpp"

namespace weft {

/// As a cap, each allows `portable`, itself, and those before it of the same architecture.
enum class Isa : std::uint8_t {
  portable,
  avx2,         ///< With FMA and F16C.
  avx_vnni,     ///< Integer dot products on 256 bits.
  avx512,       ///< F, VL, BW and DQ.
  avx512_vnni,  ///< Integer dot products on 512 bits.
  avx512_bf16,
  neon,       ///< ARMv8.0, or ARMv7 with VFPv4.
  neon_fp16,  ///< Half-precision arithmetic.
  neon_dot,   ///< Integer dot products.
  neon_bf16,
  neon_i8mm,  ///< Integer matrix products.
};

namespace detail {

inline constexpr std::array<std::string_view, 11> isa_names = {
    "portable", "avx2",      "avx_vnni", "avx512",    "avx512_vnni", "avx512_bf16",
    "neon",     "neon_fp16", "neon_dot", "neon_bf16", "neon_i8mm"};

/// Whether `cap` allows `isa`.
constexpr bool is_within(Isa isa, Isa cap) noexcept {
  return isa == Isa::portable || (isa <= cap && (isa >= Isa::neon) == (cap >= Isa::neon));
}

inline bool cpu_has(Isa isa) noexcept {
  const CpuFeatures& cpu = cpu_features();
  switch (isa) {
    case Isa::portable: break;
    case Isa::avx2: return cpu.avx2;
    case Isa::avx_vnni: return cpu.avx_vnni;
    case Isa::avx512: return cpu.avx512;
    case Isa::avx512_vnni: return cpu.avx512_vnni;
    case Isa::avx512_bf16: return cpu.avx512_bf16;
    case Isa::neon: return cpu.neon;
    case Isa::neon_fp16: return cpu.neon_fp16;
    case Isa::neon_dot: return cpu.neon_dot;
    case Isa::neon_bf16: return cpu.neon_bf16;
    case Isa::neon_i8mm: return cpu.neon_i8mm;
  }
  return true;
}

}  // namespace detail

constexpr std::string_view to_string(Isa isa) noexcept {
  return detail::isa_names[static_cast<std::size_t>(isa)];
}

/// The inverse of `to_string`. Throws an `invalid` error that lists the names.
[[gnu::cold]] inline Isa parse_isa(std::string_view name) {
  std::string known;
  for (std::size_t number = 0; number < detail::isa_names.size(); ++number) {
    if (detail::isa_names[number] == name) return static_cast<Isa>(number);
    known += detail::cat(number == 0 ? "" : ", ", detail::isa_names[number]);
  }
  detail::fail_invalid(detail::quote(name), " is no instruction set; choose one of ", known);
}

namespace detail {

[[gnu::cold]] inline std::optional<Isa> read_isa_cap() {
  const char* name = std::getenv("WEFT_ISA");  // NOLINT(concurrency-mt-unsafe): Weft sets none.
  if (name == nullptr || *name == '\0') return std::nullopt;
  try {
    return parse_isa(name);
  } catch (const Error& error) {
    throw error.within("WEFT_ISA");
  }
}

}  // namespace detail

/// Whether the CPU and the operating system support `isa`, and both `cap` and the environment
/// variable WEFT_ISA allow it. WEFT_ISA is read once; an unknown name is an `invalid` error.
inline bool is_available(Isa isa, std::optional<Isa> cap = std::nullopt) {
  static const std::optional<Isa> process_cap = detail::read_isa_cap();
  return detail::cpu_has(isa) && detail::is_within(isa, cap.value_or(isa)) &&
         detail::is_within(isa, process_cap.value_or(isa));
}

/// The last instruction set that `is_available`.
inline Isa best_isa(std::optional<Isa> cap = std::nullopt) {
  std::size_t number = detail::isa_names.size() - 1;
  while (!is_available(static_cast<Isa>(number), cap)) --number;
  return static_cast<Isa>(number);
}

/// Every instruction set that `is_available`, from `portable` up.
inline std::vector<Isa> available_isas() {
  std::vector<Isa> isas;
  for (std::size_t number = 0; number < detail::isa_names.size(); ++number) {
    if (is_available(static_cast<Isa>(number))) isas.push_back(static_cast<Isa>(number));
  }
  return isas;
}

}  // namespace weft
