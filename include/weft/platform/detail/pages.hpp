// Has the kernel supply the pages of ordinary memory or take them back, and the C library's
// allocator tidy up, at a time of our choosing.
#pragma once

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "weft/core/arithmetic.hpp"

namespace weft::detail {

/// How much fresh memory one tile touches. Sixteen faults of 4 KiB take about as long as a tile
/// should, and 64 KiB is the largest base page size.
inline constexpr Index touched_bytes_per_tile = Index{1} << 16;

/// The kernel takes back this much in about as long as a tile runs.
inline constexpr Index discarded_bytes_per_piece = Index{1} << 18;

inline Index page_bytes() noexcept { return getpagesize(); }

/// How far `address` lies past a multiple of `unit`, which is a power of two.
inline Index offset_within(const std::byte* address, Index unit) noexcept {
  return static_cast<Index>(std::bit_cast<std::uintptr_t>(address) & to_size(unit - 1));
}

/// Takes the page faults of a range now. It overwrites one byte of each page, so the contents must
/// be of no value.
inline void touch_pages(std::byte* first, Index bytes) noexcept {
  const Index page = page_bytes();
  for (Index at = 0; at < bytes; at += page - offset_within(first + at, page)) {
    *static_cast<volatile std::byte*>(first + at) = std::byte{};
  }
}

/// Gives back the pages that lie wholly inside a range. It stays valid memory and loses its
/// contents. Locked pages stay where they are.
inline void discard_pages(std::byte* first, Index bytes) noexcept {
  const Index page = page_bytes();
  const Index skipped = (page - offset_within(first, page)) % page;
  const Index whole = (bytes - skipped) / page * page;
  if (whole > 0) madvise(first + skipped, to_size(whole), MADV_DONTNEED);
}

/// How many page faults this thread has taken. Unlike `mincore`, it does not need the lock on the
/// process's address space, which another thread may hold for milliseconds.
inline Index page_faults_of_thread() noexcept {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return Index{usage.ru_minflt} + Index{usage.ru_majflt};
}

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
