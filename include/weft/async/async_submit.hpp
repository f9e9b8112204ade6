// The executor's own calls, with Boost.Asio completion tokens.
#pragma once

#include <atomic>
#include <concepts>
#include <memory>
#include <utility>

#include "weft/async/detail/async_request.hpp"
#include "weft/core/error.hpp"
#include "weft/sched/executor_base.hpp"
#include "weft/sched/parallel_for.hpp"

namespace weft {
namespace detail {

/// Starts the requests of an operation on a job that the caller made.
///
/// A job cannot be copied and is in one request at a time, so launches must not overlap. A token
/// that may launch more than once has to copy this object, and the copies share a flag that catches
/// an overlap. A token that launches at once makes no copy, and so allocates nothing here.
class JobLauncher {
 public:
  JobLauncher(ExecutorBase& executor, std::shared_ptr<Job> job,
              const RequestOptions& options) noexcept
      : executor_(&executor), job_(std::move(job)), options_(without_blocking(options)) {}

  JobLauncher(const JobLauncher& other)
      : executor_(other.executor_),
        job_(other.job_),
        options_(other.options_),
        is_in_use_(other.is_in_use_ ? other.is_in_use_ : std::make_shared<std::atomic<bool>>()) {}

  JobLauncher& operator=(const JobLauncher&) = delete;

  Request operator()(Callback callback) {
    if (!is_in_use_) return executor_->submit(std::move(job_), options_, std::move(callback));
    if (is_in_use_->exchange(true)) return executor_->submit(refuse, options_, std::move(callback));
    // Clears the flag when the request ends, or if submitting throws.
    std::unique_ptr<void, EndUse> use(is_in_use_.get(), {is_in_use_});
    return executor_->submit(
        std::move(job_), options_,
        [use = std::move(use), then = std::move(callback)](const Result& result) mutable {
          if (result.last) use.reset();  // first, since the handler may launch it again
          then(result);
        });
  }

 private:
  struct EndUse {
    std::shared_ptr<std::atomic<bool>> is_in_use;
    void operator()(void* /*flag*/) const noexcept { *is_in_use = false; }
  };

  /// A task that ends its request as `invalid`.
  static void refuse() {
    fail_invalid(
        "an earlier launch of this operation still has the job; wait for that to complete, or give "
        "each launch a job of its own");
  }

  ExecutorBase* executor_;
  std::shared_ptr<Job> job_;
  RequestOptions options_;
  std::shared_ptr<std::atomic<bool>> is_in_use_;
};

/// `body` itself, or else a body whose copies share it.
template <LoopBody Body>
auto copyable(Body body) {
  if constexpr (std::copy_constructible<Body>) {
    return body;
  } else {
    return [shared = std::make_shared<Body>(std::move(body))](Index begin, Index end) {
      run_iterations(*shared, begin, end);
    };
  }
}

}  // namespace detail

/// Queues a job, and completes as `void(Result)`. This and every other `async_` call:
///
/// - takes any token: a callback, `use_future`, `use_awaitable`, `deferred`;
/// - completes on the handler's own executor and keeps that from running out of work until then. A
///   handler with none is called on a worker, or on Asio's system executor if it is refused;
/// - honours terminal and partial cancellation, and then completes as `cancelled`;
/// - never blocks: a full queue that would block rejects the request;
/// - makes a request of its own each time that a deferred operation, or a copy of it, is launched.
///
/// A job is in one request at a time, so a launch completes as `invalid` if an earlier launch of
/// the same operation has yet to end.
///
/// What `options` points to must live until the operation starts. A task or a loop's body may be
/// destroyed after the handler has begun. As in Asio, a handler that its executor cannot take, for
/// lack of memory or because it has shut down, is destroyed without being called, and one with no
/// executor must not throw.
template <boost::asio::completion_token_for<void(Result)> Token>
auto async_submit(ExecutorBase& executor, std::shared_ptr<Job> job, const RequestOptions& options,
                  Token&& token) {
  return detail::async_request<Result>(detail::JobLauncher(executor, std::move(job), options),
                                       std::forward<Token>(token));
}

/// `ExecutorBase::run` without the wait, for a job of the caller's such as a `GemmJob`. The job
/// must live until the operation completes, as `void(Result)`.
template <boost::asio::completion_token_for<void(Result)> Token>
auto async_run(ExecutorBase& executor, Job& job, const RequestOptions& options, Token&& token) {
  return async_submit(executor, std::shared_ptr<Job>(std::shared_ptr<void>(), &job), options,
                      std::forward<Token>(token));
}

/// Queues a task, and completes as `void(Result)`. A deferred operation can be copied if `task`
/// can.
template <boost::asio::completion_token_for<void(Result)> Token,
          std::convertible_to<Task> Function = Task>
auto async_submit(ExecutorBase& executor, Function task, const RequestOptions& options,
                  Token&& token) {
  return detail::async_request<Result>(
      [&executor, task = std::move(task), options](Callback callback) mutable {
        return executor.submit(Task(std::move(task)), detail::without_blocking(options),
                               std::move(callback));
      },
      std::forward<Token>(token));
}

/// Queues a loop, and completes as `void(Result)`. Each launch of a deferred operation has its own
/// copy of `body`. They share a body that cannot be copied.
template <LoopBody Body, boost::asio::completion_token_for<void(Result)> Token>
auto async_parallel_for(ExecutorBase& executor, LoopRange range, Body body,
                        const RequestOptions& options, Token&& token) {
  return detail::async_request<Result>(
      [&executor, range, body = detail::copyable(std::move(body)),
       options](Callback callback) mutable {
        return submit_parallel_for(executor, range, std::move(body),
                                   detail::without_blocking(options), std::move(callback));
      },
      std::forward<Token>(token));
}

}  // namespace weft
