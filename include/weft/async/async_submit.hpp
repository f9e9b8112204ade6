// The executor's own calls, with Boost.Asio completion tokens.
#pragma once

#include <concepts>
#include <memory>
#include <utility>

#include "weft/async/detail/async_request.hpp"
#include "weft/async/detail/job_launcher.hpp"
#include "weft/sched/parallel_for.hpp"

namespace weft {
namespace detail {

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
