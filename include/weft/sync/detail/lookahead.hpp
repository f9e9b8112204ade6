// Prefetching for a linked list that another core wrote.
//
// A cache line takes up to 250 ns to cross between cores, many times the cost of a small task, and
// a thread that follows links pays that for each node in turn. So each node carries a hint: the
// address of a node a few places further on, to be prefetched meanwhile. A hint may be stale or
// dangle, because it is never dereferenced.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "weft/core/detail/aligned_buffer.hpp"

namespace weft::detail {

/// Starts to fetch the first two cache lines at `hint`, for writing.
inline void prefetch_node(const void* hint) noexcept {
  if (hint == nullptr) return;
  for (const Index offset : {Index{0}, cache_line}) {
    const std::uintptr_t line = reinterpret_cast<std::uintptr_t>(hint) + to_size(offset);
#if defined(__x86_64__)
    // The builtin fetches only for reading unless the build has -mprfchw.
    asm volatile("prefetchw (%0)" : : "r"(line));
#else
    __builtin_prefetch(reinterpret_cast<const void*>(line), 1);
#endif
  }
}

/// Remembers the last few nodes that were added to a list.
template <class Node>
class Lookahead {
 public:
  /// How far ahead a hint points. Handling that many small tasks should take as long as one
  /// transfer.
  static constexpr std::size_t distance = 8;

  /// Returns the node that was added `distance` places before this one, if any was.
  Node* add(Node* node) noexcept { return std::exchange(recent_[count_++ % distance], node); }

 private:
  std::array<Node*, distance> recent_{};
  std::size_t count_ = 0;
};

}  // namespace weft::detail
