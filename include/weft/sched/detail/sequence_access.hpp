// Submits jobs as the members of a `Sequence`.
#pragma once

#include <memory>
#include <utility>

#include "weft/sched/detail/sequence.hpp"
#include "weft/sched/executor_base.hpp"

namespace weft::detail {

/// Each member does what its namesake in `ExecutorBase` does, once the sequence's earlier requests
/// have ended.
struct SequenceAccess {
  static Request submit(ExecutorBase& executor, std::shared_ptr<Sequence> sequence,
                        std::shared_ptr<Job> job, const RequestOptions& options,
                        Callback callback) {
    Request request = executor.prepare(std::move(job), options);
    join(ExecutorBase::state_of(request), std::move(sequence));
    return executor.launch(std::move(request), options, std::move(callback));
  }

  /// The request shares ownership of the job, because another thread may get a handle through
  /// `last` and keep it after this call has returned.
  static Result run(ExecutorBase& executor, std::shared_ptr<Sequence> sequence,
                    std::shared_ptr<Job> job, const RequestOptions& options) noexcept {
    return executor.run_and_wait(*job, options, [&](RequestState& request) {
      request.job_owner = job;
      join(request, std::move(sequence));
    });
  }

  /// The latest request of `sequence` that has yet to end, or an empty handle.
  static Request last(ExecutorBase& executor, const Sequence& sequence) noexcept {
    return ExecutorBase::handle_of(executor.host().retain_last(sequence));
  }

 private:
  static void join(RequestState& request, std::shared_ptr<Sequence>&& sequence) noexcept {
    request.has_extras = true;
    request.sequence = std::move(sequence);
  }
};

}  // namespace weft::detail
