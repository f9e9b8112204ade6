// Starts the requests of an operation on a job that the caller made.
#pragma once

#include <atomic>
#include <memory>
#include <utility>

#include "weft/async/detail/async_request.hpp"
#include "weft/core/error.hpp"
#include "weft/sched/executor_base.hpp"

namespace weft::detail {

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

}  // namespace weft::detail
