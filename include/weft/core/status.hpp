// How a request ended.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <exception>
#include <memory>
#include <new>
#include <string>
#include <string_view>

#include "weft/core/error.hpp"
#include "weft/core/print.hpp"

namespace weft {

enum class StatusCode : std::uint8_t {
  ok,
  cancelled,         ///< By its handle, its stop token or a cancelling shutdown.
  timed_out,         ///< Its timeout or deadline passed.
  rejected,          ///< Never queued: the queue was full or the executor had shut down.
  dropped,           ///< Pushed out of a full queue by a newer request.
  invalid,           ///< Its inputs were wrong.
  unsupported,       ///< Its inputs need something that Weft lacks.
  output_too_small,  ///< One of the caller's output buffers cannot hold its result.
  out_of_memory,
  failed,  ///< Its own code threw, or a limit or the system stopped it.
};

constexpr std::string_view to_string(StatusCode code) noexcept {
  constexpr std::array<std::string_view, 10> names = {
      "ok",      "cancelled",   "timed out",        "rejected",      "dropped",
      "invalid", "unsupported", "output too small", "out of memory", "failed"};
  return names[static_cast<std::size_t>(std::min(code, StatusCode::failed))];
}

/// A code and, where the code does not say it all, a message. Copying never allocates.
class Status {
 public:
  Status() noexcept = default;

  // NOLINTNEXTLINE(google-explicit-constructor): a code alone is a status.
  Status(StatusCode code) noexcept : code_(code) {}

  /// Keeps the code alone when there is no memory for the message.
  Status(StatusCode code, std::string_view message) noexcept : code_(code) {
    try {
      message_ = std::make_shared<const std::string>(message);
    } catch (const std::bad_alloc&) {
      message_ = nullptr;
    }
  }

  /// Describes the exception that is being handled. Call it from a `catch` block.
  static Status from_current_exception() noexcept {
    try {
      throw;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::invalid) return {StatusCode::invalid, error.what()};
      if (error.kind() == ErrorKind::unsupported) return {StatusCode::unsupported, error.what()};
      return {StatusCode::failed, error.what()};
    } catch (const std::bad_alloc&) {
      return StatusCode::out_of_memory;
    } catch (const std::exception& error) {
      return {StatusCode::failed, error.what()};
    } catch (...) {
      return {StatusCode::failed, "an exception that is no std::exception"};
    }
  }

  [[nodiscard]] bool ok() const noexcept { return code_ == StatusCode::ok; }
  [[nodiscard]] StatusCode code() const noexcept { return code_; }

  /// The cause, or else the name of the code. Valid while this status or a copy lives.
  [[nodiscard]] std::string_view message() const noexcept {
    return message_ ? std::string_view(*message_) : to_string(code_);
  }

  friend bool operator==(const Status& status, StatusCode code) noexcept {
    return status.code_ == code;
  }

 private:
  StatusCode code_ = StatusCode::ok;
  std::shared_ptr<const std::string> message_;
};

/// The code, and the message if that says more, as in `invalid: input "x" is missing`.
inline std::string to_string(const Status& status) {
  const std::string_view code = to_string(status.code());
  return status.message() == code ? std::string(code) : detail::cat(code, ": ", status.message());
}

namespace detail {

/// A status whose message is made of `parts`. It keeps the code alone when there is no memory.
template <class... Parts>
Status status_of(StatusCode code, const Parts&... parts) noexcept {
  try {
    return {code, cat(parts...)};
  } catch (const std::bad_alloc&) {
    return code;
  }
}

}  // namespace detail

}  // namespace weft
