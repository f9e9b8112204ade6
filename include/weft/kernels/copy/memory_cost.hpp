// What scattered memory accesses cost, expressed in bytes of sequential traffic.
//
// The copy engine uses this to keep its blocks short, and operators to estimate their work. The
// sizes are fixed, not read from the CPU, because an estimate may decide how a sum is split, and so
// its rounding.
#pragma once

#include "weft/core/detail/aligned_buffer.hpp"

namespace weft::detail {

/// Data of up to this size is likely to be in the L2 cache, where the last step left it.
inline constexpr Index cached_bytes = Index{1} << 18;

/// The cost of one "jump", an access that the prefetcher cannot foresee, among data that spans
/// `span_bytes`. In the L2 cache it counts as free, and in the L3 cache as one line. Beyond that it
/// also misses the TLB, and counts as three lines.
constexpr Index bytes_per_jump(Index span_bytes) noexcept {
  constexpr Index shared_cache_bytes = Index{1} << 22;
  if (span_bytes <= cached_bytes) return 0;
  return span_bytes <= shared_cache_bytes ? cache_line : 3 * cache_line;
}

}  // namespace weft::detail
