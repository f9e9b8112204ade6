// Gauges of this program's heap. They let a test say how much work lies between two looks for
// urgent work, and how much memory is kept, without a clock and under any sanitizer.
#pragma once

#include "weft/core/arithmetic.hpp"

namespace weft::test {

inline constexpr Index mebibyte = Index{1} << 20;

/// How often `new` and `delete` have been called.
Index heap_calls();

/// What `new` has handed out and `delete` has not got back. Only differences mean anything.
Index heap_bytes();

/// The most that `heap_bytes` has been since the last call.
Index take_heap_peak();

/// The resident part of all blocks of a mebibyte or more, each of which starts with no page. No
/// other thread may free one meanwhile.
Index resident_bytes();

/// The most that was resident of one such block when it was freed, since the last call.
Index take_largest_free();

/// While it lives, `new` fails rather than let `heap_bytes` grow by more than `room`.
class HeapLimit {
 public:
  explicit HeapLimit(Index room);
  HeapLimit(const HeapLimit&) = delete;
  HeapLimit& operator=(const HeapLimit&) = delete;
  ~HeapLimit();
};

}  // namespace weft::test
