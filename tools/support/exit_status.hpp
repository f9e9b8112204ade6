// The exit statuses of the tool and the demo, and how they report an exception.
#pragma once

#include <exception>
#include <filesystem>
#include <iostream>
#include <new>
#include <string>

#include "weft/core/text.hpp"

namespace tools {

inline constexpr int exit_done = 0;
inline constexpr int exit_check_failed = 1;
inline constexpr int exit_error = 2;  ///< Bad usage, bad input, a failed request or no memory.

/// The message of the exception that is being handled.
inline std::string current_cause() {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return "out of memory";
  } catch (const std::filesystem::filesystem_error& error) {
    return weft::printable(error.path1().string()) + ": " + error.code().message();
  } catch (const std::exception& error) {
    return error.what();
  }
}

/// Puts the cause of the exception that is being handled on standard error.
inline int report_error() {
  std::cerr << "weft: " << current_cause() << '\n';
  return exit_error;
}

}  // namespace tools
