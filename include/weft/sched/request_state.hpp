// The record of one request, from submission until its last handle goes. Records are recycled, and
// stay valid memory while any worker lives.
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
#include "weft/sched/detail/job_gate.hpp"
#include "weft/sched/request_options.hpp"
#include "weft/sched/source.hpp"
#include "weft/sync/detail/free_list.hpp"
#include "weft/sync/detail/lookahead.hpp"

namespace weft {
enum class Shutdown : std::uint8_t;
}

namespace weft::detail {

struct RequestState;
class Mailbox;
class Sequence;

/// An executor, as handles and `ExecutorBase` see it. It lives as long as any of its records.
class RequestHost : public std::enable_shared_from_this<RequestHost> {
 public:
  RequestHost() = default;
  RequestHost(const RequestHost&) = delete;
  RequestHost& operator=(const RequestHost&) = delete;
  virtual ~RequestHost() = default;

  /// Takes a request that holds its work. With `lend`, the caller may run it before this returns.
  virtual void submit(RequestState& request, const RequestOptions& options, bool lend) noexcept = 0;
  virtual void cancel(RequestState& request) noexcept = 0;
  /// On a thread that must not block, because the executor needs it, runs the request to its end.
  virtual void help(RequestState& request) noexcept = 0;

  /// The last request of `sequence` with one more reference, or null if it has none.
  virtual RequestState* retain_last(const Sequence& sequence) noexcept = 0;

  /// As `Executor::shutdown`. It is virtual so that it runs in the shared library that made the
  /// executor, whose thread-local variables say whether the caller is a worker.
  virtual void shut_down(Shutdown how) noexcept = 0;

  /// The executor is being destroyed: drains it, and frees the records as they come back.
  virtual void abandon() noexcept = 0;

  /// Where a thread that submits from `cpu` would wake sooner, if anywhere.
  [[nodiscard]] virtual std::optional<unsigned> cpu_for_caller(unsigned cpu) const noexcept = 0;

  virtual void attach(Source& source) = 0;
  virtual void detach(Source& source) noexcept = 0;
  virtual void wake() noexcept = 0;

  ForkDetector fork;
  alignas(cache_line) FreeList<RequestState> spares;
};

enum class Place : std::uint8_t {
  outside,    ///< Not yet accepted, or with the thread that runs or ends it alone.
  scheduled,  ///< Waiting for its release.
  held,       ///< Waiting for the requests before it in its sequence.
  queued,     ///< In its level's queue, where a job stays while it runs.
  ending,     ///< Cut short, and waiting for a worker to say so.
};

using TraceName = std::array<char, 32>;

/// The times of a request that has any.
struct Schedule {
  Duration timeout = Duration::max();
  TimePoint series_deadline = never;
  Duration period{};
  Index runs_left = 0;
  Index skipped = 0;
  TimePoint deadline = never;  ///< Of this run.
  TimePoint alarm = never;     ///< Its place among the timers, or `never` if it is not one.
};

struct CancelOnStop {
  RequestState* request;
  void operator()() const noexcept;
};

/// Members that a plain task needs come first. It writes no others, so that their cache lines do
/// not move between the cores.
struct alignas(cache_line) RequestState {
  // The bits of `life`, which counts references above them.
  static constexpr std::uint32_t done = 1;
  static constexpr std::uint32_t awaited = 2;
  static constexpr std::uint32_t one_reference = 4;

  explicit RequestState(std::shared_ptr<RequestHost> owner) noexcept : host(std::move(owner)) {}

  Links<RequestState> in_queue;
  const void* ahead = nullptr;  ///< A hint: a record that comes soon in the same list.
  JobGate gate;
  TimePoint submitted;
  TimePoint due;
  Job* job = nullptr;  ///< Null for a task.
  FutexWord life{0};
  Priority priority = Priority::medium;
  // The dispatcher's lock guards these three, and `schedule` while the request is not `outside`.
  Place place = Place::outside;
  bool begun = false;
  bool takes_room = false;

  Task task;

  Callback callback;
  std::shared_ptr<Job> job_owner;
  std::shared_ptr<RequestHost> host;
  std::shared_ptr<Mailbox> mailbox;
  std::uint64_t tag = 0;
  bool has_extras = false;  ///< Whether it has a `tag`, a `schedule` or a `sequence`.
  std::atomic<bool> cancelled{false};
  std::atomic<StatusCode> cut_short_by{StatusCode::ok};  ///< Published by closing the gate.
  Schedule schedule;
  Links<RequestState> in_timers;
  std::shared_ptr<Sequence> sequence;
  Links<RequestState> in_sequence;
  bool is_in_sequence = false;
  std::optional<std::stop_callback<CancelOnStop>> on_stop;
  TraceName name{};
  std::uint64_t serial = 0;

  TimePoint started;  ///< Of a job's run.
  Result result;

  /// Null for most requests, which find that out without a look at a further cache line.
  [[nodiscard]] Sequence* own_sequence() const noexcept {
    return has_extras ? sequence.get() : nullptr;
  }

  RequestState*& next_free() noexcept { return in_queue.next; }

  /// Pairs with the release in `publish`.
  [[nodiscard]] bool is_done() const noexcept {
    return (life.load(std::memory_order_acquire) & done) != 0;
  }

  void retain() noexcept { life.fetch_add(one_reference, std::memory_order_relaxed); }

  /// The last release acquires all the others.
  void release() noexcept {
    if (life.fetch_sub(one_reference, std::memory_order_acq_rel) < 2 * one_reference) recycle();
  }

  /// Marks the request done and drops the executor's reference in one step, so that a waiter's next
  /// request finds this record and its job free. Returns whether it woke a waiter.
  bool publish(Result&& outcome) noexcept {
    // Pairs with `release`. With no handle left, none can appear.
    if (life.load(std::memory_order_acquire) < 2 * one_reference) {
      recycle();
      return false;
    }
    result = std::move(outcome);
    const FutexWord* const word = &life;
    // Pairs with `release` too. After it the record may be gone, and a wake-up reads nothing.
    const std::uint32_t before = life.fetch_sub(one_reference - done, std::memory_order_acq_rel);
    if (before < 2 * one_reference) recycle();
    if ((before & awaited) == 0) return false;
    futex_wake(word);
    return true;
  }

  /// Sleeps until the request is done or `until` has come.
  bool sleep_until_done(TimePoint until) noexcept {
    while (!is_done()) {
      if (until != never && Clock::now() >= until) return false;
      const std::uint32_t seen = life.fetch_or(awaited, std::memory_order_relaxed) | awaited;
      if ((seen & done) == 0) futex_wait(life, seen, until);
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
    // Spares are taken in the reverse order of their return.
    static thread_local Lookahead<RequestState> returned;
    ahead = returned.add(this);
    FreeList<RequestState>& spares = host->spares;
    spares.give(std::unique_ptr<RequestState>(this));
  }
};

inline void CancelOnStop::operator()() const noexcept { request->host->cancel(*request); }

using RequestList = IntrusiveList<RequestState, &RequestState::in_queue>;

}  // namespace weft::detail
