// Base classes for objects that are neither copied nor moved.
#pragma once

namespace weft::detail {

/// For an object that others point to, or whose destructor undoes what its constructor did.
struct NonCopyable {
  NonCopyable() = default;
  NonCopyable(const NonCopyable&) = delete;
  NonCopyable& operator=(const NonCopyable&) = delete;
};

/// For an abstract class whose objects are owned through a pointer to it.
struct Interface : NonCopyable {
  virtual ~Interface() = default;
};

}  // namespace weft::detail
