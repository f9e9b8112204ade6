// `RequestState` is the scheduler's record of one request, and `RequestHost` is the interface
// through which handles and `ExecutorBase` reach the scheduler.
//
// The life of a record:
// 1. `ExecutorBase::make_request` takes it from the host's free list, with two references: the
//    executor's and the handle's.
// 2. `RequestHost::submit` fills in the options and queues it. From then on `Place` says which of
//    the run queue's lists it is in.
// 3. `ExecutorState::complete_run` calls the callback and then `publish`, which stores the result,
//    wakes the waiters and drops the executor's reference.
// 4. Whoever drops the last reference returns it to the free list.
//
// Records are recycled so that a steady load allocates nothing. None is freed while a worker lives,
// and the scheduler relies on that: a worker that has left a job may go on reading its `RunState`,
// even though the record may belong to another request by then.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <utility>

#include "weft/platform/detail/fork.hpp"
#include "weft/sched/detail/intrusive_list.hpp"
#include "weft/sched/detail/run_state.hpp"
#include "weft/sched/request_options.hpp"
#include "weft/sched/source.hpp"
#include "weft/sync/detail/free_list.hpp"
#include "weft/sync/detail/lookahead.hpp"

namespace weft {
enum class Shutdown : std::uint8_t;
}

namespace weft::detail {

struct RequestState;
class CompletionQueueState;
class Sequence;

/// An executor, as handles and `ExecutorBase` see it. It lives as long as any of its records.
class RequestHost : public std::enable_shared_from_this<RequestHost> {
 public:
  RequestHost() = default;
  RequestHost(const RequestHost&) = delete;
  RequestHost& operator=(const RequestHost&) = delete;
  virtual ~RequestHost() = default;

  /// Accepts or refuses a request whose job or task is set. With `caller_runs`, the calling thread
  /// may run it before this returns.
  virtual void submit(RequestState& request, const RequestOptions& options,
                      bool caller_runs) noexcept = 0;
  virtual void cancel(RequestState& request) noexcept = 0;
  /// Call it before waiting for `request`. A thread that is doing this executor's work must not
  /// block, since the request might need that very thread, so it runs the request to its end here.
  /// For any other thread this does nothing.
  virtual void help(RequestState& request) noexcept = 0;

  /// The last request of `sequence` with one more reference, or null if it has none.
  virtual RequestState* retain_last(const Sequence& sequence) noexcept = 0;

  /// As `Executor::shutdown`. It is virtual so that it runs in the shared library that made the
  /// executor, whose thread-local variables say whether the caller is a worker.
  virtual void shut_down(Shutdown how) noexcept = 0;

  /// The executor is being destroyed: drains it, and frees the records as they come back.
  virtual void abandon() noexcept = 0;

  /// A CPU on which a thread that now submits from `cpu` would wake sooner, if there is one.
  [[nodiscard]] virtual std::optional<unsigned> cpu_for_caller(unsigned cpu) const noexcept = 0;

  virtual void attach(Source& source) = 0;
  virtual void detach(Source& source) noexcept = 0;
  virtual void wake() noexcept = 0;

  ForkDetector fork;
  alignas(cache_line) FreeList<RequestState> spares;
};

/// Where a request is in the run queue.
enum class Place : std::uint8_t {
  outside,    ///< In no list: not yet accepted, or one thread is running or completing it.
  scheduled,  ///< Waiting for its release.
  held,       ///< Waiting for the requests before it in its sequence.
  queued,     ///< In its level's queue, where a job stays while it runs.
  stopped,    ///< Cancelled or timed out, and waiting for a worker to complete it.
};

using TraceName = std::array<char, 32>;

/// The timing options of a request, and the state of its timer.
struct Schedule {
  Duration timeout = Duration::max();
  TimePoint series_deadline = never;
  Duration period{};
  Index runs_left = 0;
  Index skipped = 0;
  TimePoint deadline = never;  ///< Of this run.
  TimePoint alarm = never;     ///< When its timer fires, or `never` if it has none.
};

struct CancelOnStop {
  RequestState* request;
  void operator()() const noexcept;
};

/// The members that a plain task needs come first. It writes no others, so the later cache lines do
/// not move between the submitter's core and the worker's.
struct alignas(cache_line) RequestState {
  // `refs_and_flags` has two flags, and above them the number of references. `awaited` says that a
  // thread may be asleep on that word.
  static constexpr std::uint32_t done = 1;
  static constexpr std::uint32_t awaited = 2;
  static constexpr std::uint32_t one_reference = 4;

  explicit RequestState(std::shared_ptr<RequestHost> owner) noexcept : host(std::move(owner)) {}

  Links<RequestState> in_queue;
  const void* ahead = nullptr;  ///< A later record in the same list, to prefetch.
  RunState run_state;
  TimePoint submitted;
  TimePoint due;
  Job* job = nullptr;  ///< Null for a task.
  FutexWord refs_and_flags{0};
  Priority priority = Priority::medium;
  // The dispatcher's lock guards these three, and `schedule` while the request is not `outside`.
  Place place = Place::outside;
  bool begun = false;       ///< Whether a thread has been told to call `Job::begin` for this run.
  bool takes_room = false;  ///< Whether it counts against its queue's capacity.

  Task task;

  Callback callback;
  std::shared_ptr<Job> job_owner;
  std::shared_ptr<RequestHost> host;
  std::shared_ptr<CompletionQueueState> completion_queue;
  std::uint64_t tag = 0;
  bool has_extras = false;  ///< Whether it has a `tag`, a `schedule` or a `sequence`.
  std::atomic<bool> cancelled{false};
  /// Why the run was stopped. It is written before `RunState::close`, which publishes it.
  std::atomic<StatusCode> cut_short_by{StatusCode::ok};
  Schedule schedule;
  Links<RequestState> in_timers;
  std::shared_ptr<Sequence> sequence;
  Links<RequestState> in_sequence;
  bool is_in_sequence = false;
  std::optional<std::stop_callback<CancelOnStop>> on_stop;
  TraceName name{};
  std::uint64_t serial = 0;

  TimePoint started;  ///< When the job's current run began.
  Result result;

  /// The request's sequence, or null. Testing `has_extras` first saves most requests a cache miss.
  [[nodiscard]] Sequence* own_sequence() const noexcept {
    return has_extras ? sequence.get() : nullptr;
  }

  RequestState*& next_free() noexcept { return in_queue.next; }

  /// Pairs with the release in `publish`.
  [[nodiscard]] bool is_done() const noexcept {
    return (refs_and_flags.load(std::memory_order_acquire) & done) != 0;
  }

  void retain() noexcept { refs_and_flags.fetch_add(one_reference, std::memory_order_relaxed); }

  /// Drops one reference. The thread that drops the last acquires what all the others wrote.
  void release() noexcept {
    const std::uint32_t before = refs_and_flags.fetch_sub(one_reference, std::memory_order_acq_rel);
    WEFT_ASSERT(before >= one_reference);
    if (before < 2 * one_reference) recycle();
  }

  /// Marks the request done and drops the executor's reference in one step, so that a waiter's next
  /// request finds this record and its job free. Returns whether it woke a waiter.
  bool publish(Result&& outcome) noexcept {
    WEFT_ASSERT(!is_done());
    // Pairs with `release`. If no handle is left, none can appear, and nobody needs the result.
    if (refs_and_flags.load(std::memory_order_acquire) < 2 * one_reference) {
      recycle();
      return false;
    }
    result = std::move(outcome);
    const FutexWord* const word = &refs_and_flags;
    // This pairs with `release` too. Afterwards another thread may free the record, which is safe
    // because `futex_wake` does not read the word.
    const std::uint32_t before =
        refs_and_flags.fetch_sub(one_reference - done, std::memory_order_acq_rel);
    if (before < 2 * one_reference) recycle();
    if ((before & awaited) == 0) return false;
    futex_wake(word);
    return true;
  }

  /// Sleeps until the request is done or `until` has come.
  bool sleep_until_done(TimePoint until) noexcept {
    while (!is_done()) {
      if (until != never && Clock::now() >= until) return false;
      const std::uint32_t seen =
          refs_and_flags.fetch_or(awaited, std::memory_order_relaxed) | awaited;
      if ((seen & done) == 0) futex_wait(refs_and_flags, seen, until);
    }
    return true;
  }

 private:
  void recycle() noexcept {
    if (job_owner) job_owner.reset();
    if (has_extras) {
      has_extras = false;
      tag = 0;
      schedule = {};
    }
    // The free list is last in, first out, so the records that this thread returned earlier are the
    // ones that will be taken after this one.
    static thread_local Lookahead<RequestState> returned;
    ahead = returned.add(this);
    FreeList<RequestState>& spares = host->spares;
    spares.give(std::unique_ptr<RequestState>(this));
  }
};

inline void CancelOnStop::operator()() const noexcept { request->host->cancel(*request); }

using RequestList = IntrusiveList<RequestState, &RequestState::in_queue>;

}  // namespace weft::detail
