// The handle of a submitted request.
#pragma once

#include <utility>

#include "weft/sched/detail/tuning.hpp"
#include "weft/sched/request_state.hpp"

namespace weft {

/// Copies name the same request, and any thread may use them. Dropping a handle neither cancels
/// nor waits, and a handle may outlive its executor.
class Request {
 public:
  /// Names no request. Only `cancel` and `operator bool` may be called on it.
  Request() noexcept = default;

  Request(const Request& other) noexcept : state_(other.state_) {
    if (state_ != nullptr) state_->retain();
  }

  Request(Request&& other) noexcept : state_(std::exchange(other.state_, nullptr)) {}

  Request& operator=(Request other) noexcept {
    std::swap(state_, other.state_);
    return *this;
  }

  ~Request() {
    if (state_ != nullptr) state_->release();
  }

  explicit operator bool() const noexcept { return state_ != nullptr; }
  friend bool operator==(const Request&, const Request&) noexcept = default;

  /// Whether the request has ended, its callback has returned and its task has been destroyed.
  [[nodiscard]] bool done() const noexcept { return state_->is_done(); }

  /// Waits until it is done. Inside a task, the thread runs the request itself if no other does.
  // NOLINTNEXTLINE(modernize-use-nodiscard): waiting is a use.
  Result wait() const noexcept {
    if (!done() && !state_->host->fork.in_child()) state_->host->help(*state_);
    if (wait_until(detail::never)) return state_->result;
    return {.status = {StatusCode::failed, "the request belongs to the parent of this process"}};
  }

  /// Waits until it is done or the time is up, and says whether it is done.
  [[nodiscard]] bool wait_until(TimePoint until) const noexcept {
    if (done()) return true;
    if (state_->host->fork.in_child()) return false;
    const TimePoint spin_end = std::min(until, Clock::now() + detail::tuning::wait_spin);
    while (!done() && Clock::now() < spin_end) detail::cpu_relax();
    return state_->sleep_until_done(until);
  }

  [[nodiscard]] bool wait_for(Duration timeout) const noexcept {
    return wait_until(detail::later(Clock::now(), timeout));
  }

  /// Stops the request at its next tile, as `cancelled`, without waiting for that. A task that has
  /// started runs to its end, and a request that has ended keeps its result.
  void cancel() const noexcept {
    if (state_ != nullptr && !done() && !state_->host->fork.in_child()) {
      state_->host->cancel(*state_);
    }
  }

  /// The job that was submitted, which lives as long as this handle. Null for a task.
  [[nodiscard]] Job* job() const noexcept { return state_->job; }

 private:
  friend class ExecutorBase;
  friend class CompletionQueue;

  /// Takes over one reference.
  explicit Request(detail::RequestState* state) noexcept : state_(state) {}

  detail::RequestState* state_ = nullptr;
};

}  // namespace weft
