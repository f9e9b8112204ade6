// The library's way to the state of a public class, which keeps that state out of the interface.
#pragma once

namespace weft::detail {

/// A class befriends this, and calls the member `state_`.
struct Access {
  static constexpr auto& state(auto& object) noexcept { return object.state_; }
};

constexpr auto& state_of(auto& object) noexcept { return Access::state(object); }

}  // namespace weft::detail
