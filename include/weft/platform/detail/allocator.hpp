// Keeps the C library's allocator from saving up its work for one long call.
#pragma once

#include <cstddef>
#include <cstdlib>

namespace weft::detail {

/// Call it after each piece of a long series of small frees. When a block is freed, glibc only puts
/// it on a list. It merges and sorts all such blocks at the next large allocation, which takes half
/// a millisecond after five thousand frees. This makes such an allocation while the list is still
/// short.
inline void settle_allocator() noexcept {
  constexpr std::size_t beyond_thread_cache = 2048;
  void* volatile block = std::malloc(beyond_thread_cache);  // or the compiler would remove it
  std::free(block);
}

}  // namespace weft::detail
