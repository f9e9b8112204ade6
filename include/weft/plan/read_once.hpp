// Reading values that decide where a tile reads or writes.
//
// A request's inputs and outputs may lie in memory that another process changes meanwhile. That may
// spoil its results, but nothing else. So an index is read once, and that copy is checked and used;
// and a tile never follows an index that it has stored in what may be an output.
#pragma once

#include <cstdint>

namespace weft {

/// The compiler may not read `value` again in place of keeping the copy. Any byte but 0 is true.
template <class T>
T read_once(const T& value) noexcept {
  return *static_cast<const volatile T*>(&value);
}

inline bool read_once(const bool& value) noexcept {
  return *static_cast<const volatile std::uint8_t*>(static_cast<const void*>(&value)) != 0;
}

}  // namespace weft
