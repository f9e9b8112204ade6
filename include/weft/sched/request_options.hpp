// What a caller says about a request, and what it is told when the request ends.
#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string_view>

#include "weft/core/arithmetic.hpp"
#include "weft/core/status.hpp"
#include "weft/platform/clock.hpp"
#include "weft/sched/detail/unique_function.hpp"
#include "weft/sched/priority.hpp"

namespace weft {

class CompletionQueue;

struct RequestOptions {
  Priority priority = Priority::medium;
  /// A run that is not over this long after it was due stops at its next tile, as `timed_out`.
  Duration timeout = Duration::max();
  /// The same as a point in time. It also ends a periodic request.
  TimePoint deadline = TimePoint::max();
  /// When the request is due. The workers watch the clock for it, so no timer thread is involved.
  /// By default it is due on submission.
  TimePoint release{};
  /// Runs the work again at this interval, counted from `release`. Runs never overlap: after a late
  /// one, the latest release that has passed runs at once and any before it are skipped. A run that
  /// fails ends the series, and one that exceeds `timeout` does not.
  Duration period{};
  /// How often a periodic request runs. 0 means until it is cancelled.
  Index runs = 0;
  /// Cancels the request, as `Request::cancel` does.
  std::stop_token stop{};
  /// Receives the request when it has ended.
  CompletionQueue* completions = nullptr;
  /// Any number. It comes back in the result.
  std::uint64_t tag = 0;
  /// What a trace calls the request. The first 32 bytes are copied.
  std::string_view name{};
  /// If false, a full queue that would block the caller rejects the request instead.
  bool may_block = true;
  /// If false, the request takes no place in its queue's capacity and is never dropped.
  bool bounded = true;
  /// For a request that runs a Model: the same seed makes its random operators give the same
  /// values. Each run of a periodic request has values of its own.
  std::optional<std::uint64_t> seed{};
};

/// How a request, or one run of a periodic request, ended.
struct Result {
  Status status{};
  TimePoint submitted{};
  TimePoint due{};      ///< Its release time, or else `submitted`.
  TimePoint started{};  ///< When its first tile began. Equal to `ended` if none did.
  TimePoint ended{};
  std::uint64_t tag = 0;
  Index skipped = 0;  ///< Periodic releases left out just before this one.
  bool last = true;   ///< False if the callback will be called again.

  [[nodiscard]] bool ok() const noexcept { return status.ok(); }
  [[nodiscard]] Duration queue_wait() const noexcept { return started - due; }
  [[nodiscard]] Duration run_time() const noexcept { return ended - started; }
  [[nodiscard]] Duration latency() const noexcept { return ended - due; }
};

/// Any `void()` callable, move-only ones included. It cannot be preempted once it has started, and
/// an exception from it becomes the request's status. Up to 56 bytes need no allocation.
using Task = detail::UniqueFunction<>;

/// Any `void(const Result&)` callable, stored as a `Task` is. It is called once, or once for each
/// run of a periodic request, and on a worker, so keep it short. For a request that is rejected or
/// dropped it is called inside the `submit` that caused that. An exception from it is discarded.
using Callback = detail::UniqueFunction<const Result&>;

}  // namespace weft
