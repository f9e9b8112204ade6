// All that the threads of one executor share, and the ending of requests, which any of them may do.
#pragma once

#include <algorithm>
#include <atomic>
#include <memory>
#include <utility>
#include <vector>

#include "weft/sched/completion_queue.hpp"
#include "weft/sched/detail/cleanup_queue.hpp"
#include "weft/sched/detail/contention.hpp"
#include "weft/sched/detail/dispatcher.hpp"
#include "weft/sched/detail/journal.hpp"
#include "weft/sched/detail/quota_pacer.hpp"
#include "weft/sched/detail/source_set.hpp"

namespace weft::detail {

struct Workshop {
  /// `settings.workers` is not 0.
  Workshop(const ExecutorOptions& settings, std::unique_ptr<Policies> chosen, const CpuQuota& quota)
      : options(settings),
        cpus(chosen_cpus(options.thread_options)),
        policies(std::move(chosen)),
        journals(options.workers + 1),
        dispatcher(*policies, options),
        sources(options.workers),
        pacer(quota, options),
        contention(cpus, most_ceded()) {
    for (Journal& journal : journals) journal.keep_slices(options.trace_capacity);
  }

  [[nodiscard]] bool is_tracing() const noexcept { return options.trace_capacity > 0; }
  [[nodiscard]] Journal& callers_journal() noexcept { return journals.back(); }

  /// Notes a request at `level`. There is urgent work to protect once any is high, or two differ.
  void note_level(Priority level) noexcept {
    const unsigned bit = PrioritySet{level}.bits();
    if ((levels_seen_.load(std::memory_order_relaxed) & bit) != 0) return;
    const unsigned others = levels_seen_.fetch_or(bit, std::memory_order_relaxed) & ~bit;
    if (level == Priority::high || others != 0) contention.allow_ceding();
  }

  /// Notes that a thread of the application has submitted at `level`.
  void expect_caller(Priority level) noexcept {
    Priority seen = most_urgent_caller.load(std::memory_order_relaxed);
    while (level < seen &&
           !most_urgent_caller.compare_exchange_weak(seen, level, std::memory_order_relaxed)) {
    }
  }

  /// Reports a run of a request that is `outside`, and then ends the request or schedules its next
  /// run. Returns whether it woke a thread that waited for it.
  bool conclude(RequestState& request, Status status, TimePoint started, TimePoint ended,
                Journal& journal) noexcept {
    if (request.job != nullptr) status = request.job->end(std::move(status));
    Result result{.status = std::move(status),
                  .submitted = request.submitted,
                  .due = request.due,
                  .started = started,
                  .ended = ended,
                  .tag = request.tag,
                  .skipped = request.schedule.skipped};
    result.last = !repeats(request, result);
    journal.count(request.priority, result, request.schedule.deadline);
    if (request.own_sequence() != nullptr && result.ok())
      request.sequence->after_success(*request.job);
    if (request.callback) {
      try {
        request.callback(result);
      } catch (...) {  // NOLINT(bugprone-empty-catch): the request has ended, and has its status.
      }
    }
    if (!result.last) {
      schedule_next_run(request);
      return false;
    }
    request.task.reset();
    request.callback.reset();
    if (request.on_stop) request.on_stop.reset();
    if (request.own_sequence() != nullptr) {
      if (request.is_in_sequence) dispatcher.leave_sequence(request);
      request.sequence = nullptr;
    }
    if (!request.mailbox) return request.publish(std::move(result));
    return std::exchange(request.mailbox, nullptr)->deliver(request, std::move(result));
  }

  /// Ends a request that never started.
  void refuse(RequestState& request, Status status) noexcept {
    const TimePoint now = Clock::now();
    if (request.has_extras) request.schedule.period = {};
    conclude(request, std::move(status), now, now, callers_journal());
  }

  const ExecutorOptions options;
  const std::vector<unsigned> cpus;  ///< Those that the workers may run on.
  const std::unique_ptr<Policies> policies;
  std::vector<Journal> journals;
  Dispatcher dispatcher;
  alignas(cache_line) SourceSet sources;

  alignas(cache_line) CleanupQueue cleanups;
  QuotaPacer pacer;
  Contention contention;
  /// The most urgent level at which a thread of the application has submitted. Having done so once,
  /// it may wake at any time to do so again.
  std::atomic<Priority> most_urgent_caller{Priority::low};
  /// Until when one worker has a flood of tiny tasks to itself.
  alignas(cache_line) std::atomic<TimePoint> flood_lease;

 private:
  /// With more workers than CPUs they share cores by the user's choice, and in a whole-job turn a
  /// worker cannot step aside.
  [[nodiscard]] unsigned most_ceded() const noexcept {
    const bool can_cede =
        options.avoid_busy_cores && options.turn == Turn::quantum && options.workers <= cpus.size();
    return can_cede ? options.workers / 2 : 0;
  }

  static bool repeats(const RequestState& request, const Result& result) noexcept {
    const Schedule& schedule = request.schedule;
    return schedule.period > Duration::zero() && schedule.runs_left != 1 &&
           (result.ok() || result.status == StatusCode::timed_out) &&
           std::max(later(request.due, schedule.period), result.ended) < schedule.series_deadline;
  }

  void schedule_next_run(RequestState& request) noexcept {
    Schedule& schedule = request.schedule;
    const TimePoint now = Clock::now();
    if (schedule.runs_left > 0) --schedule.runs_left;
    schedule.skipped = std::max<Index>((now - request.due) / schedule.period - 1, 0);
    request.due = later(request.due, (schedule.skipped + 1) * schedule.period);
    schedule.deadline = std::min(schedule.series_deadline, later(request.due, schedule.timeout));
    dispatcher.readmit(request, now);
  }

  alignas(cache_line) std::atomic<unsigned> levels_seen_{0};
};

/// Says whose work a thread is in the middle of, if anyone's, and as what.
struct Presence {
  const Workshop* shop = nullptr;
  unsigned lane = 0;
  bool is_worker = false;  ///< If so, `lane` is its number.
};

}  // namespace weft::detail
