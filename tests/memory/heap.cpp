#include "memory/heap.hpp"

#include <malloc.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "support/counting_allocator.hpp"
#include "weft/platform/detail/pages.hpp"

namespace weft::test {
namespace {

std::atomic<Index> calls = 0;
std::atomic<Index> live_bytes = 0;
std::atomic<Index> peak = 0;
std::atomic<Index> limit = INT64_MAX;
std::atomic<Index> largest_free = 0;
std::array<std::atomic<void*>, 1024> large_blocks{};

Index size_of_block(void* block) { return static_cast<Index>(malloc_usable_size(block)); }

void raise_to(std::atomic<Index>& most, Index value) {
  for (Index seen = most; seen < value && !most.compare_exchange_weak(seen, value);) {
  }
}

void replace_large_block(void* old, void* block) {
  for (std::atomic<void*>& entry : large_blocks) {
    if (void* expected = old; entry.compare_exchange_strong(expected, block)) return;
  }
}

Index resident_part(void* block) {
  const Index page = detail::page_bytes();
  auto* const start = static_cast<std::byte*>(block);
  const Index end = size_of_block(block);
  std::array<unsigned char, 4096> flags{};
  Index resident = 0;
  for (Index at = page - detail::offset_within(start, page); at + page <= end;) {
    const Index pages = std::min<Index>((end - at) / page, std::ssize(flags));
    if (mincore(start + at, detail::to_size(pages * page), flags.data()) != 0) std::abort();
    resident += page * std::count_if(flags.begin(), flags.begin() + pages,
                                     [](unsigned flag) { return (flag & 1U) != 0; });
    at += pages * page;
  }
  return resident;
}

bool admit(void* block) {
  const Index size = size_of_block(block);
  if (live_bytes + size > limit) return false;
  ++calls;
  raise_to(peak, live_bytes += size);
  if (size < mebibyte) return true;
  detail::discard_pages(static_cast<std::byte*>(block), size);
  replace_large_block(nullptr, block);
  return true;
}

void forget(void* block) {
  const Index size = size_of_block(block);
  ++calls;
  live_bytes -= size;
  if (size < mebibyte) return;
  raise_to(largest_free, resident_part(block));
  replace_large_block(block, nullptr);
}

constexpr HeapHooks hooks{admit, forget};
[[maybe_unused]] const bool is_hooked = (heap_hooks = &hooks) != nullptr;

}  // namespace

Index heap_calls() { return calls; }
Index heap_bytes() { return live_bytes; }
Index take_heap_peak() { return peak.exchange(live_bytes); }
Index take_largest_free() { return largest_free.exchange(0); }

Index resident_bytes() {
  Index total = 0;
  for (void* block : large_blocks) total += block != nullptr ? resident_part(block) : 0;
  return total;
}

HeapLimit::HeapLimit(Index room) { limit = live_bytes + room; }
HeapLimit::~HeapLimit() { limit = INT64_MAX; }

}  // namespace weft::test
