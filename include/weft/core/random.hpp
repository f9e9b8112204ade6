// Random numbers that do not depend on which worker computes them, or in what order.
#pragma once

#include <cstdint>

namespace weft {
namespace detail {

/// Maps 64 bits to 64 others, so that each input bit changes about half of the output bits. The
/// shifts and the factors are those of the SplitMix64 generator.
constexpr std::uint64_t scrambled(std::uint64_t bits) noexcept {
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
  return bits ^ (bits >> 31U);
}

}  // namespace detail

/// Number `counter` in the sequence of `seed`: 64 uniformly distributed bits. The generator has no
/// state, so a tile passes `Tile::seed` and the position of each element. It is not for secrets.
constexpr std::uint64_t random_bits(std::uint64_t seed, std::uint64_t counter) noexcept {
  constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15U;
  return detail::scrambled(detail::scrambled(seed) + (counter + 1) * golden_ratio);
}

}  // namespace weft
