// Gives the library's own code access to the private state of a public class, so that the class
// needs no public accessor for it.
#pragma once

#include <utility>

namespace weft::detail {

/// A class declares this as a friend, and names its member `state_`. `state_of` then returns that.
struct Access {
  static constexpr auto& state(auto& object) noexcept { return object.state_; }

  /// Calls a private constructor.
  template <class T, class... Arguments>
  static T make(Arguments&&... arguments) {
    return T(std::forward<Arguments>(arguments)...);
  }
};

constexpr auto& state_of(auto& object) noexcept { return Access::state(object); }

}  // namespace weft::detail
