// The checks that Weft makes on itself in debug builds: assertions, and the marks that let
// AddressSanitizer see the boundaries inside one large block of memory.
//
// An assertion states what Weft's own code guarantees, so a failure is always a bug in Weft or in a
// user's operator. Input from outside is checked with `require`, in every build.
//
// Many programs are optimized without defining NDEBUG, and should not pay for assertions inside
// tiles. So assertions are on only in builds that lack NDEBUG and are unoptimized or sanitized.
// Defining WEFT_ASSERTIONS as 1 or 0 overrides that.
#pragma once

#include <cstdio>
#include <cstdlib>

#include "weft/core/arithmetic.hpp"

// g++ 12 has the first of these two ways to tell, and Clang 19 the second.
#if defined(__SANITIZE_ADDRESS__)
#define WEFT_ADDRESS_SANITIZER 1
#elif defined(__has_feature)
#define WEFT_ADDRESS_SANITIZER __has_feature(address_sanitizer)
#else
#define WEFT_ADDRESS_SANITIZER 0
#endif

#if WEFT_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

#ifndef WEFT_ASSERTIONS
#if !defined(NDEBUG) && (!defined(__OPTIMIZE__) || WEFT_ADDRESS_SANITIZER)
#define WEFT_ASSERTIONS 1
#else
#define WEFT_ASSERTIONS 0
#endif
#endif

/// Stops the program unless `condition` holds. With assertions off it is compiled, but not run.
#define WEFT_ASSERT(condition)     \
  (!WEFT_ASSERTIONS || (condition) \
       ? void()                    \
       : ::weft::detail::fail_assertion(#condition, __FILE__, __LINE__))

namespace weft::detail {

[[noreturn, gnu::cold]] inline void fail_assertion(const char* condition, const char* file,
                                                   int line) noexcept {
  std::fprintf(stderr, "%s:%d: Weft's assertion failed: %s\n", file, line, condition);
  std::abort();
}

inline constexpr bool has_address_sanitizer = WEFT_ADDRESS_SANITIZER != 0;

/// Makes AddressSanitizer report any access to these bytes. Without it, this does nothing.
inline void poison([[maybe_unused]] const void* data, [[maybe_unused]] Index bytes) noexcept {
#if WEFT_ADDRESS_SANITIZER
  __asan_poison_memory_region(data, to_size(bytes));
#endif
}

/// Allows access to these bytes again.
inline void unpoison([[maybe_unused]] const void* data, [[maybe_unused]] Index bytes) noexcept {
#if WEFT_ADDRESS_SANITIZER
  __asan_unpoison_memory_region(data, to_size(bytes));
#endif
}

}  // namespace weft::detail
