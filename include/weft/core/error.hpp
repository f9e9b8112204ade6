// The one exception family. Loading and planning throw it; a request ends with a Status instead.
#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>

#include "weft/core/text.hpp"

namespace weft {

enum class ErrorKind : std::uint8_t {
  invalid,      ///< The file, graph or call is wrong.
  unsupported,  ///< It is right, but asks for something that Weft lacks.
  limit,        ///< It exceeds a stated limit.
  system,       ///< The operating system refused.
};

/// Says what was wrong, where, and what would be right.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  [[nodiscard]] ErrorKind kind() const noexcept { return kind_; }

  /// The same error, with `place` (a file, a node) in front of its message.
  [[nodiscard]] Error within(std::string_view place) const {
    return {kind_, detail::cat(place, ": ", what())};
  }

 private:
  ErrorKind kind_;
};

namespace detail {

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorKind kind, const Parts&... parts) {
  throw Error(kind, cat(parts...));
}

/// String literals of every length become one type, which keeps the instantiations of `fail` few.
template <class Part>
using MessagePart = std::conditional_t<std::is_array_v<Part>, const char*, Part>;

template <class... Parts>
[[noreturn]] void fail_invalid(const Parts&... parts) {
  fail<MessagePart<Parts>...>(ErrorKind::invalid, parts...);
}

template <class... Parts>
[[noreturn]] void fail_unsupported(const Parts&... parts) {
  fail<MessagePart<Parts>...>(ErrorKind::unsupported, parts...);
}

/// Throws an `invalid` error made of `parts` unless `condition` holds.
template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) fail_invalid(parts...);
}

}  // namespace detail
}  // namespace weft
