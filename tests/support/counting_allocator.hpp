// Replaces the global operator new with one that counts, on all threads. Include it in one file of
// a batch of tests, and under ThreadSanitizer only with the CMake target test_replaces_new.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <new>

namespace weft::test {

inline std::atomic<long> allocation_count = 0;

/// How many allocations any thread makes during `action`.
template <class Action>
long allocations_during(Action action) {
  const long before = allocation_count;
  action();
  return allocation_count - before;
}

/// Lets a test observe or refuse each allocation. The hooks are called from any thread.
struct HeapHooks {
  bool (*admit)(void* block);   ///< Sees each new block. If it returns false, allocation fails.
  void (*forget)(void* block);  ///< Sees each block before it is freed.
};

inline const HeapHooks* heap_hooks = nullptr;

/// Null if there is no memory.
inline void* counted_allocation(std::size_t bytes, std::size_t alignment) noexcept {
  allocation_count.fetch_add(1, std::memory_order_relaxed);
  void* block = nullptr;
  if (posix_memalign(&block, alignment, bytes) != 0) return nullptr;
  if (heap_hooks == nullptr || heap_hooks->admit(block)) return block;
  std::free(block);
  return nullptr;
}

}  // namespace weft::test

// They are kept out of line, or g++ would see `free` meet a pointer from `new` and warn.
// NOLINTBEGIN(misc-definitions-in-headers,readability-inconsistent-declaration-parameter-name)
[[gnu::noinline]] void* operator new(std::size_t bytes, std::align_val_t alignment) {
  void* memory = weft::test::counted_allocation(bytes, static_cast<std::size_t>(alignment));
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
[[gnu::noinline]] void* operator new(std::size_t bytes) {
  return operator new(bytes, std::align_val_t{__STDCPP_DEFAULT_NEW_ALIGNMENT__});
}
[[gnu::noinline]] void* operator new(std::size_t bytes, const std::nothrow_t&) noexcept {
  return weft::test::counted_allocation(bytes, __STDCPP_DEFAULT_NEW_ALIGNMENT__);
}
[[gnu::noinline]] void operator delete(void* memory) noexcept {
  if (memory != nullptr && weft::test::heap_hooks != nullptr)
    weft::test::heap_hooks->forget(memory);
  std::free(memory);
}
[[gnu::noinline]] void operator delete(void* memory, std::size_t) noexcept {
  operator delete(memory);
}
[[gnu::noinline]] void operator delete(void* memory, std::align_val_t) noexcept {
  operator delete(memory);
}
[[gnu::noinline]] void operator delete(void* memory, std::size_t, std::align_val_t) noexcept {
  operator delete(memory);
}
// NOLINTEND(misc-definitions-in-headers,readability-inconsistent-declaration-parameter-name)
