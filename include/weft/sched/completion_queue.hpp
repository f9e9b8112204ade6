// Returns requests in the order in which they end.
#pragma once

#include <memory>
#include <utility>

#include "weft/sched/request.hpp"
#include "weft/sync/detail/event_count.hpp"
#include "weft/sync/detail/mutex.hpp"

namespace weft {
namespace detail {

/// The state of a `CompletionQueue`. Requests in flight share it, so it may outlive the queue.
class CompletionQueueState {
 public:
  CompletionQueueState() = default;
  CompletionQueueState(const CompletionQueueState&) = delete;
  CompletionQueueState& operator=(const CompletionQueueState&) = delete;

  ~CompletionQueueState() {
    ended_.for_each([](RequestState& request) { request.release(); });
  }

  /// Marks the request as done and queues it, under one lock, so that whoever sees it done also
  /// finds it in the queue. Returns whether it woke a thread.
  bool deliver(RequestState& request, Result&& result) noexcept {
    bool woke = false;
    {
      const Lock lock(mutex_);
      request.retain();
      woke = request.publish(std::move(result));
      ended_.push_back(request);
    }
    return arrivals_.notify_all() || woke;
  }

  /// Waits for a request and returns the oldest, with one reference that the caller now owns.
  /// Returns null if there is none by `until`.
  RequestState* take(TimePoint until) noexcept {
    RequestState* request = nullptr;
    arrivals_.await(
        [&] {
          const Lock lock(mutex_);
          request = ended_.front();
          if (request != nullptr) ended_.remove(*request);
          return request != nullptr;
        },
        until);
    return request;
  }

 private:
  Mutex mutex_;
  RequestList ended_;
  EventCount arrivals_;
};

}  // namespace detail

/// Name it in `RequestOptions::completions`. Any number of threads and executors may share one, and
/// it may be destroyed with requests in flight.
class CompletionQueue {
 public:
  CompletionQueue() = default;
  CompletionQueue(const CompletionQueue&) = delete;
  CompletionQueue& operator=(const CompletionQueue&) = delete;
  ~CompletionQueue() = default;

  /// The next request to end, which is done. An empty handle if none ends within `timeout`.
  [[nodiscard]] Request next(Duration timeout = Duration::max()) noexcept {
    return Request(state_->take(detail::later(Clock::now(), timeout)));
  }

 private:
  friend class ExecutorBase;

  std::shared_ptr<detail::CompletionQueueState> state_ =
      std::make_shared<detail::CompletionQueueState>();
};

}  // namespace weft
