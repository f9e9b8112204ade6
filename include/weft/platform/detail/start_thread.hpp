// Starts a thread, with a refusal as one of Weft's own errors.
#pragma once

#include <string_view>
#include <system_error>
#include <thread>
#include <utility>

#include "weft/core/error.hpp"

namespace weft::detail {

/// Throws a `system` error that names the thread's `role` if the system has no thread to give.
template <class Body>
std::thread start_thread(std::string_view role, Body body) {
  try {
    return std::thread(std::move(body));
  } catch (const std::system_error& error) {
    fail(ErrorKind::system, "cannot start ", role, ": ", error.what());
  }
}

}  // namespace weft::detail
