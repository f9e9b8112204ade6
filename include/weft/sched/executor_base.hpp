// The part of an executor that submits work. It reaches the scheduler only through the interface
// `detail::RequestHost`, so a file that submits needs neither the policies' types nor the
// scheduler's code.
//
// A submission has two phases. `prepare` takes a record for the request and may throw. `launch`
// hands it to the scheduler and cannot fail, so from then on the request ends exactly once, with a
// status.
#pragma once

#include <memory>
#include <new>
#include <utility>
#include <vector>

#include "weft/sched/completion_queue.hpp"
#include "weft/sched/job.hpp"
#include "weft/sched/request.hpp"

namespace weft {

class ExecutorBase;

namespace detail {

/// The executor's own instance of `T`, such as Asio's execution context. It is made on first use,
/// and destroyed after the workers have stopped.
template <class T>
T& attachment(ExecutorBase& executor);

inline RequestHost& host_of(ExecutorBase& executor) noexcept;

struct SequenceAccess;

}  // namespace detail

/// The base class of every `Executor<...>`. Any thread may call any member, workers included.
///
/// A request ends exactly once, with a status, also when it is refused. Submitting allocates only
/// when more requests are alive than ever before, and throws only `std::bad_alloc`, in which case
/// there is no request.
class ExecutorBase {
 public:
  ExecutorBase(const ExecutorBase&) = delete;
  ExecutorBase& operator=(const ExecutorBase&) = delete;

  /// Queues a job, which must not be in another request that has yet to end. The job is kept until
  /// the request has ended and its last handle has gone.
  Request submit(std::shared_ptr<Job> job, const RequestOptions& options = {},
                 Callback callback = {}) {
    return launch(prepare(std::move(job), options), options, std::move(callback));
  }

  /// Queues a task.
  Request submit(Task task, const RequestOptions& options = {}, Callback callback = {}) {
    return launch(prepare(std::move(task), options), options, std::move(callback));
  }

  /// Runs a job and waits for it. While nothing more urgent is ready the calling thread takes a
  /// worker's place, so a short job needs no hand-off. It is safe inside a task or a tile.
  Result run(Job& job, const RequestOptions& options = {}) noexcept {
    return run_and_wait(job, options, [](detail::RequestState&) {});
  }

  /// How many threads it has, which is also the most that are ever inside one job.
  [[nodiscard]] unsigned workers() const noexcept { return workers_; }

  /// Has the workers poll `source`, until `detach`.
  void attach(Source& source) { host_->attach(source); }

  /// Once this returns, no worker is in `source`.
  void detach(Source& source) noexcept { host_->detach(source); }

  /// Has a worker poll the sources, and wakes one for that if need be.
  void wake() noexcept { host_->wake(); }

 protected:
  ExecutorBase(std::shared_ptr<detail::RequestHost> host, unsigned workers) noexcept
      : host_(std::move(host)), workers_(workers) {}

  ~ExecutorBase() {
    host_->abandon();
    if (host_->fork.in_child()) {
      // Their destructors might wait for the parent's threads and locks.
      for (Attachment& each : attachments_) static_cast<void>(each.object.release());
    }
    attachments_.clear();
  }

  [[nodiscard]] detail::RequestHost& host() const noexcept { return *host_; }

 private:
  template <class T>
  friend T& detail::attachment(ExecutorBase& executor);
  friend detail::RequestHost& detail::host_of(ExecutorBase& executor) noexcept;
  friend struct detail::SequenceAccess;

  struct Attachment {
    const void* key;
    std::unique_ptr<void, void (*)(void*)> object;
  };

  /// Takes a recycled record, or else allocates one. `job` is null for a task.
  Request make_request(Job* job, const RequestOptions& options) {
    std::unique_ptr<detail::RequestState> state;
    if (!host_->fork.in_child()) state = host_->spares.take();
    if (!state) state = std::make_unique<detail::RequestState>(host_);
    detail::prefetch_node(std::exchange(state->ahead, nullptr));
    state->job = job;
    if (options.completions != nullptr) state->completion_queue = options.completions->state_;
    // One reference for the executor and one for the handle.
    state->refs_and_flags.store(2 * detail::RequestState::one_reference, std::memory_order_relaxed);
    return Request(state.release());
  }

  /// `adjust` may change the request before it is submitted.
  template <class Adjust>
  Result run_and_wait(Job& job, const RequestOptions& options, Adjust adjust) noexcept {
    try {
      const Request request = make_request(&job, options);
      adjust(*request.state_);
      host_->submit(*request.state_, options, true);
      return request.wait();
    } catch (const std::bad_alloc&) {
      return {.status = job.end(StatusCode::out_of_memory), .tag = options.tag};
    }
  }

  static detail::RequestState& state_of(const Request& request) noexcept { return *request.state_; }

  /// The handle takes over one reference from the caller.
  static Request handle_of(detail::RequestState* state) noexcept { return Request(state); }

  Request prepare(std::shared_ptr<Job>&& job, const RequestOptions& options) {
    Request request = make_request(job.get(), options);
    request.state_->job_owner = std::move(job);
    return request;
  }

  Request prepare(Task&& task, const RequestOptions& options) {
    Request request = make_request(nullptr, options);
    request.state_->task = std::move(task);
    return request;
  }

  /// Every prepared request must be launched.
  Request launch(Request request, const RequestOptions& options, Callback&& callback) noexcept {
    request.state_->callback = std::move(callback);
    host_->submit(*request.state_, options, false);
    return request;
  }

  std::shared_ptr<detail::RequestHost> host_;
  unsigned workers_;
  detail::Mutex attachments_mutex_;
  std::vector<Attachment> attachments_;
};

inline detail::RequestHost& detail::host_of(ExecutorBase& executor) noexcept {
  return executor.host();
}

template <class T>
T& detail::attachment(ExecutorBase& executor) {
  // Only its address is used, which differs for each `T`.
  static char key = 0;
  const Lock lock(executor.attachments_mutex_);
  for (const auto& each : executor.attachments_) {
    if (each.key == &key) return *static_cast<T*>(each.object.get());
  }
  const auto destroy = [](void* object) { std::default_delete<T>()(static_cast<T*>(object)); };
  executor.attachments_.push_back({&key, {std::make_unique<T>().release(), destroy}});
  return *static_cast<T*>(executor.attachments_.back().object.get());
}

}  // namespace weft
