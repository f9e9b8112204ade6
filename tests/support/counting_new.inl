// Replaces `operator new` with one that counts. Include it in one file of a program.
#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <new>

#include "weft/core/arithmetic.hpp"

// NOLINTBEGIN(misc-definitions-in-headers, readability-inconsistent-declaration-parameter-name)
namespace weft::test {
namespace {

std::atomic<Index> allocations{0};

[[gnu::noinline]] void* allocate(std::size_t size, std::size_t alignment) noexcept {
  allocations.fetch_add(1, std::memory_order_relaxed);
  void* memory = nullptr;
  return posix_memalign(&memory, std::max(alignment, alignof(std::max_align_t)), size) == 0
             ? memory
             : nullptr;
}

[[gnu::noinline]] void deallocate(void* memory) noexcept { std::free(memory); }

}  // namespace

/// By all threads, since the program began.
Index allocation_count() { return allocations.load(std::memory_order_relaxed); }

}  // namespace weft::test

void* operator new(std::size_t size, std::align_val_t alignment) {
  if (void* memory = weft::test::allocate(size, static_cast<std::size_t>(alignment))) return memory;
  throw std::bad_alloc();
}
void* operator new(std::size_t size) { return operator new(size, std::align_val_t{1}); }
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return weft::test::allocate(size, 1);
}

void operator delete(void* memory) noexcept { weft::test::deallocate(memory); }
void operator delete(void* memory, std::size_t) noexcept { weft::test::deallocate(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { weft::test::deallocate(memory); }
void operator delete(void* memory, std::size_t, std::align_val_t) noexcept {
  weft::test::deallocate(memory);
}
// NOLINTEND(misc-definitions-in-headers, readability-inconsistent-declaration-parameter-name)
