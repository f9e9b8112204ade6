// The state that all threads of one executor share, and the completion of requests, which any of
// those threads may do.
//
// It is separate from `Engine`, which owns the threads, so that the classes that run on those
// threads (`WorkerLoop`, `Runner`) can use it without depending on their owner.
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
#include "weft/sched/detail/quota_pacer.hpp"
#include "weft/sched/detail/source_set.hpp"
#include "weft/sched/detail/stats_recorder.hpp"

namespace weft::detail {

struct ExecutorState {
  /// `settings.workers` is not 0.
  ExecutorState(const ExecutorOptions& settings, std::unique_ptr<Policies> chosen,
                const CpuQuota& quota)
      : options(settings),
        cpus(chosen_cpus(options.thread_options)),
        policies(std::move(chosen)),
        recorders(options.workers + 1),
        dispatcher(*policies, options),
        sources(options.workers),
        pacer(quota, options),
        contention(cpus, max_avoided()) {
    for (StatsRecorder& recorder : recorders) recorder.keep_slices(options.trace_capacity);
  }

  [[nodiscard]] bool is_tracing() const noexcept { return options.trace_capacity > 0; }
  [[nodiscard]] StatsRecorder& callers_recorder() noexcept { return recorders.back(); }

  /// Notes a request at `level`. Avoiding busy cores trades throughput for latency, so it starts
  /// only when there is urgent work: a high request, or requests at two different levels.
  void note_level(Priority level) noexcept {
    const unsigned bit = PrioritySet{level}.bits();
    if ((levels_seen_.load(std::memory_order_relaxed) & bit) != 0) return;
    const unsigned others = levels_seen_.fetch_or(bit, std::memory_order_relaxed) & ~bit;
    if (level == Priority::high || others != 0) contention.allow_avoiding();
  }

  /// Notes that a thread of the application has submitted at `level`.
  void expect_caller(Priority level) noexcept {
    Priority seen = most_urgent_caller.load(std::memory_order_relaxed);
    while (level < seen &&
           !most_urgent_caller.compare_exchange_weak(seen, level, std::memory_order_relaxed)) {
    }
  }

  /// Completes one run: it ends the job, records the statistics and calls the callback. Then it
  /// either schedules the next run of a periodic request, or marks the request as done, after which
  /// the record must not be touched. Returns whether it woke a thread that waited for the request.
  bool complete_run(RequestState& request, Status status, TimePoint started, TimePoint ended,
                    StatsRecorder& recorder) noexcept {
    WEFT_ASSERT(request.place == Place::outside);
    if (request.job != nullptr) status = request.job->end(std::move(status));
    Result result{.status = std::move(status),
                  .submitted = request.submitted,
                  .due = request.due,
                  .started = started,
                  .ended = ended,
                  .tag = request.tag,
                  .skipped = request.schedule.skipped};
    result.last = !repeats(request, result);
    recorder.count(request.priority, result, request.schedule.deadline);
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
    if (!request.completion_queue) return request.publish(std::move(result));
    return std::exchange(request.completion_queue, nullptr)->deliver(request, std::move(result));
  }

  /// Completes a request that never started.
  void refuse(RequestState& request, Status status) noexcept {
    const TimePoint now = Clock::now();
    if (request.has_extras) request.schedule.period = {};
    complete_run(request, std::move(status), now, now, callers_recorder());
  }

  const ExecutorOptions options;
  const std::vector<unsigned> cpus;  ///< Those that the workers may run on.
  const std::unique_ptr<Policies> policies;
  std::vector<StatsRecorder> recorders;  ///< One for each worker, and one for all callers.
  Dispatcher dispatcher;
  alignas(cache_line) SourceSet sources;

  alignas(cache_line) CleanupQueue cleanups;
  QuotaPacer pacer;
  Contention contention;
  /// The most urgent level at which a thread of the application has submitted. Having done so once,
  /// it may wake at any time to do so again.
  std::atomic<Priority> most_urgent_caller{Priority::low};
  /// Until this time, one worker takes all tiny tasks (see tiny_task_throttle.hpp).
  alignas(cache_line) std::atomic<TimePoint> tiny_tasks_owned_until;

 private:
  /// The most cores that the executor may leave to other programs. It is none if there are more
  /// workers than CPUs, which share cores by the user's choice, and none with whole-job turns, in
  /// which a worker cannot leave its job.
  [[nodiscard]] unsigned max_avoided() const noexcept {
    const bool can_avoid =
        options.avoid_busy_cores && options.turn == Turn::quantum && options.workers <= cpus.size();
    return can_avoid ? options.workers / 2 : 0;
  }

  /// Whether a periodic request has another run after the one that `result` describes.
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

/// Says which executor's work a thread is doing, if any, and whether as a worker or as a caller.
struct ThreadContext {
  const ExecutorState* state = nullptr;
  unsigned lane = 0;
  bool is_worker = false;  ///< If so, `lane` is its number.
};

}  // namespace weft::detail
