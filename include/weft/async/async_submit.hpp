// The executor's own calls, with Boost.Asio completion tokens.
#pragma once

#include <memory>
#include <utility>

#include "weft/async/async_request.hpp"
#include "weft/sched/parallel_for.hpp"

namespace weft {

/// Queues a job, and completes as `void(Result)`. This and every other `async_` call:
///
/// - takes any token: a callback, `use_future`, `use_awaitable`, `deferred`;
/// - completes on the handler's own executor and keeps that from running out of work until then. A
///   handler with none is called on a worker, or on Asio's system executor if it is refused;
/// - honours terminal and partial cancellation, and then completes as `cancelled`;
/// - never blocks: a full queue that would block rejects the request.
///
/// What `options` points to must live until the operation starts. A task or a loop's body may be
/// destroyed after the handler has begun. As in Asio, a handler that its executor cannot take, for
/// lack of memory or because it has shut down, is destroyed without being called, and one with no
/// executor must not throw.
template <boost::asio::completion_token_for<void(Result)> Token>
auto async_submit(ExecutorBase& executor, std::shared_ptr<Job> job, const RequestOptions& options,
                  Token&& token) {
  return detail::async_request(executor, std::move(job), options, detail::PlainResult{},
                               std::forward<Token>(token));
}

/// `ExecutorBase::run` without the wait, for a job of the caller's such as a `GemmPlan`. The job
/// must live until the operation completes, as `void(Result)`.
template <boost::asio::completion_token_for<void(Result)> Token>
auto async_run(ExecutorBase& executor, Job& job, const RequestOptions& options, Token&& token) {
  return async_submit(executor, std::shared_ptr<Job>(std::shared_ptr<void>(), &job), options,
                      std::forward<Token>(token));
}

/// Queues a task, and completes as `void(Result)`.
template <boost::asio::completion_token_for<void(Result)> Token>
auto async_submit(ExecutorBase& executor, Task task, const RequestOptions& options, Token&& token) {
  return detail::async_request(executor, std::move(task), options, detail::PlainResult{},
                               std::forward<Token>(token));
}

/// Queues a loop, and completes as `void(Result)`.
template <LoopBody Body, boost::asio::completion_token_for<void(Result)> Token>
auto async_parallel_for(ExecutorBase& executor, LoopRange range, Body body,
                        const RequestOptions& options, Token&& token) {
  return async_submit(executor, detail::make_loop_job(executor, range, std::move(body)), options,
                      std::forward<Token>(token));
}

}  // namespace weft
