#include "shortage/replacements.hpp"

#include <dlfcn.h>
#include <pthread.h>

#include <cerrno>
#include <cstdlib>
#include <new>

namespace weft::test {

constinit Ration memory_ration;
constinit Ration thread_ration;
constinit std::atomic<long> live_blocks{0};

namespace {

void* take_block(std::size_t bytes,
                 std::size_t alignment = __STDCPP_DEFAULT_NEW_ALIGNMENT__) noexcept {
  void* block = nullptr;
  if (memory_ration.denies() || posix_memalign(&block, alignment, bytes) != 0) return nullptr;
  live_blocks.fetch_add(1, std::memory_order_relaxed);
  return block;
}

void* block_or_throw(void* block) { return block != nullptr ? block : throw std::bad_alloc(); }

void free_block(void* block) noexcept {
  if (block != nullptr) live_blocks.fetch_sub(1, std::memory_order_relaxed);
  std::free(block);
}

}  // namespace
}  // namespace weft::test

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,readability-identifier-naming)
void* operator new(std::size_t bytes) {
  return weft::test::block_or_throw(weft::test::take_block(bytes));
}
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return weft::test::block_or_throw(
      weft::test::take_block(bytes, static_cast<std::size_t>(alignment)));
}
void* operator new(std::size_t bytes, const std::nothrow_t&) noexcept {
  return weft::test::take_block(bytes);
}
void operator delete(void* block) noexcept { weft::test::free_block(block); }
void operator delete(void* block, std::size_t) noexcept { weft::test::free_block(block); }
void operator delete(void* block, std::align_val_t) noexcept { weft::test::free_block(block); }
void operator delete(void* block, std::size_t, std::align_val_t) noexcept {
  weft::test::free_block(block);
}

/// A sanitizer's own, which must see every thread.
extern "C" [[gnu::weak]] int __interceptor_pthread_create(pthread_t*, const pthread_attr_t*,
                                                          void* (*)(void*), void*);

extern "C" int pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                              void* (*body)(void*), void* argument) noexcept {
  if (weft::test::thread_ration.denies()) return EAGAIN;
  auto* next = &__interceptor_pthread_create;
  if (next == nullptr) next = reinterpret_cast<decltype(next)>(dlsym(RTLD_NEXT, "pthread_create"));
  return next(thread, attributes, body, argument);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name,readability-identifier-naming)
