// The scheduler behind every `Executor`: it owns the worker threads, and takes submissions.
//
// Two kinds of thread run tiles. A worker is one of the executor's own. A caller is a thread of the
// application that is in a blocking call such as `ExecutorBase::run`. It runs its own job in the
// place of an idle worker, which saves a short job two hand-offs between threads. While a thread
// does either, it is inside the executor, and must not block on other requests.
//
// The path of a request:
// 1. `Engine::submit` checks its options, and passes it to the `Dispatcher`, which puts it into the
//    `RunQueue`, sets the `Signals`, and wakes a worker if none is looking.
// 2. Busy workers see the signals after their current tile, and leave less urgent jobs.
// 3. A worker's `WorkerLoop` asks the dispatcher for an `Assignment`, and gives it to its `Runner`.
// 4. The runner calls the task or `Job::advance`. When the job announces tiles, more workers join
//    it. Its `RunState` counts who is inside.
// 5. The last thread to leave calls `ExecutorState::complete_run`, which ends the job, calls the
//    callback and wakes whoever waits.
//
// A caller goes straight to step 4 if a worker is idle and nothing as urgent waits. Its job is not
// even queued until another thread needs to find it.
//
// The other files of this folder keep latency low when the executor does not have the machine to
// itself (contention.hpp, quota_pacer.hpp), and run work that is no request (cleanup.hpp,
// source_set.hpp). tuning.hpp has all time constants and thresholds.
#pragma once

#include <algorithm>
#include <atomic>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "weft/platform/detail/start_thread.hpp"
#include "weft/sched/detail/scoped_scratch.hpp"
#include "weft/sched/detail/worker_loop.hpp"
#include "weft/sync/detail/event_count.hpp"

namespace weft::detail {

/// Checks the options and fills in the number of workers.
inline ExecutorOptions resolve(ExecutorOptions options) {
  constexpr unsigned most_workers = 1024;
  require(options.workers <= most_workers, "an executor can have at most ", most_workers,
          " workers, not ", options.workers);
  require(options.quantum > Duration::zero(), "an executor's quantum must be positive");
  require(options.trace_capacity >= 0, "an executor's trace_capacity must not be negative");
  for (const Priority level : all_priorities) {
    require(options.queues[level].capacity >= 1, "the capacity of the ", level,
            " queue must be at least 1, not ", options.queues[level].capacity);
  }
  if (options.workers == 0) {
    options.workers = std::min(usable_cpu_count(chosen_cpus(options.thread_options)), most_workers);
  }
  if (options.turn == Turn::whole_job || confines_work(options.thread_options)) {
    options.borrow_callers = false;
  }
  return options;
}

class Engine final : public RequestHost, public CleanupSink {
 public:
  Engine(const ExecutorOptions& options, std::unique_ptr<Policies> policies,
         const CpuQuota& quota = cpu_quota())
      : state_(options, std::move(policies), quota) {}

  /// Starts the workers one by one. If that throws, `abandon` stops those that did start.
  void start() {
    threads_.reserve(state_.options.workers);
    for (unsigned index = 0; index < state_.options.workers; ++index) {
      auto body = [this, alive = shared_from_this(), index] { work(index); };
      threads_.push_back(start_thread(cat("worker ", index), std::move(body)));
      // Pairs with the release in `work`.
      progress_.await([&] { return configured_.load(std::memory_order_acquire) > index; });
      if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
    }
    for (int i = 0; i < tuning::initial_records; ++i)
      spares.give(std::make_unique<RequestState>(shared_from_this()));
  }

  /// Waits for the workers, unless the caller is doing their work.
  void shut_down(Shutdown how) noexcept override {
    if (fork.in_child()) return;
    stop_accepting(how);
    if (!is_inside()) join();
  }

  /// If one of the executor's own tasks destroys it, the workers cannot be joined. They are
  /// detached instead, and the last one to exit frees the records.
  void abandon() noexcept override {
    if (fork.in_child()) return;
    stop_accepting(Shutdown::drain);
    if (!is_inside()) {
      join();
      spares.close();
      return;
    }
    const Lock lock(threads_mutex_);
    abandoned_.store(true, std::memory_order_relaxed);
    for (std::thread& thread : threads_) thread.detach();
  }

  void submit(RequestState& request, const RequestOptions& options,
              bool caller_runs) noexcept override {
    const bool timed = copy_options(request, options);
    if (const char* mistake = find_invalid_option(request, options)) {
      state_.refuse(request, {StatusCode::invalid, mistake});
      return;
    }
    if (fork.in_child()) {
      refuse_in_child(request);
      return;
    }
    const bool inside = is_inside();
    // Busy threads yield their CPU more often once they know that a more urgent caller exists.
    if ((!inside || SourceSet::is_polling) && request.due <= request.submitted) {
      state_.expect_caller(request.priority);
    }
    state_.note_level(request.priority);
    if (!inside && state_.contention.is_avoiding_cores()) leave_contended_core(request);
    std::optional<ScopedScratch> own_scratch;
    // The calling thread offers to run the request exactly if it has scratch memory for that.
    Scratch* const scratch =
        caller_runs && (inside || may_borrow(request)) ? try_take_scratch(own_scratch) : nullptr;
    // The two fast paths: leave the request for the workers, or run it here without queueing it.
    if (!timed && !state_.policies->orders && request.own_sequence() == nullptr) {
      if (scratch == nullptr ? state_.dispatcher.try_push(request, options.bounded)
                             : !inside && try_run_unqueued(request, *scratch)) {
        return;
      }
    }
    // The general path, under the dispatcher's lock.
    if (options.stop.stop_possible()) request.on_stop.emplace(options.stop, CancelOnStop{&request});
    const Admission admission = state_.dispatcher.admit(
        request, {options.bounded, options.may_block, inside, scratch != nullptr});
    if (admission.dropped != nullptr) state_.refuse(*admission.dropped, StatusCode::dropped);
    if (admission.shut_down) {
      state_.refuse(request, {admission.refusal, "the executor has shut down"});
    } else if (admission.refusal != StatusCode::ok) {
      state_.refuse(request, admission.refusal);
    } else if (admission.assignment.request != nullptr && inside) {
      run_nested(admission.assignment, request, *scratch);
    } else if (admission.assignment.request != nullptr) {
      state_.dispatcher.parking.add_caller();
      run_on_caller(request, *scratch,
                    [&](Runner& runner) { return runner.run(admission.assignment); });
    }
  }

  void cancel(RequestState& request) noexcept override { state_.dispatcher.cancel(request); }

  void help(RequestState& request) noexcept override {
    if (!is_inside()) return;
    std::optional<ScopedScratch> own_scratch;
    while (!request.is_done()) {
      const TimePoint now = Clock::now();
      Scratch* const scratch = own_scratch ? &own_scratch->get() : try_take_scratch(own_scratch);
      const Assignment assignment =
          scratch != nullptr ? state_.dispatcher.take(request, now) : Assignment{};
      if (assignment.request != nullptr) {
        run_nested(assignment, request, *scratch);
      } else {
        request.sleep_until_done(now + tuning::recheck_interval);
      }
    }
  }

  RequestState* retain_last(const Sequence& sequence) noexcept override {
    return fork.in_child() ? nullptr : state_.dispatcher.retain_last(sequence);
  }

  [[nodiscard]] std::optional<unsigned> cpu_for_caller(unsigned cpu) const noexcept override {
    if (!state_.contention.is_avoiding_cores()) return std::nullopt;
    return state_.contention.cpu_for_caller(cpu, Clock::now());
  }

  void attach(Source& source) override { state_.sources.attach(source); }

  void detach(Source& source) noexcept override {
    if (!fork.in_child()) state_.sources.detach(source);
  }

  void wake() noexcept override {
    if (fork.in_child()) return;
    state_.dispatcher.signals.flags.fetch_or(Signals::poll_requested);
    state_.dispatcher.wake_one();
  }

  [[nodiscard]] ExecutorStats stats() {
    require(!fork.in_child(), forked);
    ExecutorStats total;
    for (StatsRecorder& recorder : state_.recorders) recorder.add_to(total);
    return total;
  }

  void reset_stats() {
    require(!fork.in_child(), forked);
    for (StatsRecorder& recorder : state_.recorders) recorder.reset_stats();
  }

  [[nodiscard]] std::string trace() {
    require(!fork.in_child(), forked);
    require(state_.is_tracing(), "tracing is off: set the executor's trace_capacity");
    TraceWriter writer(born_);
    for (unsigned index = 0; index < state_.options.workers; ++index) {
      writer.name_track(static_cast<int>(index));
    }
    std::vector<int> callers;
    for (StatsRecorder& recorder : state_.recorders) {
      for (const Slice& slice : recorder.slices()) {
        if (slice.track < 0 && std::ranges::find(callers, slice.track) == callers.end()) {
          writer.name_track(callers.emplace_back(slice.track));
        }
        writer.add(slice);
      }
    }
    return writer.json();
  }

 private:
  static constexpr const char* forked =
      "this executor's workers stayed in the parent process: make a new executor after fork";

  static inline thread_local ThreadContext context;

  /// The body of a worker thread.
  void work(unsigned index) noexcept {
    std::optional<ScopedScratch> own_scratch;
    std::optional<WorkerLoop> loop;
    try {
      configure_thread(state_.options.thread_options, state_.cpus, index);
      context = {&state_, index, true};
      loop.emplace(state_, context, own_scratch.emplace().get());
    } catch (...) {
      failure_ = std::current_exception();
    }
    running_.fetch_add(1, std::memory_order_relaxed);
    configured_.store(index + 1, std::memory_order_release);
    progress_.notify_all();
    if (loop) {
      CleanupSink::current = this;
      loop->run();
      CleanupSink::current = nullptr;
    }
    // Pairs with the same subtraction in the other workers, one of which may have set `abandoned_`.
    if (running_.fetch_sub(1, std::memory_order_acq_rel) == 1) {
      state_.cleanups.close();
      if (abandoned_.load(std::memory_order_relaxed)) spares.close();
    }
  }

  bool try_add(Cleanup& cleanup, TimePoint due) noexcept override {
    if (!state_.cleanups.try_add(cleanup, due, Clock::now())) return false;
    // A worker checks for cleanups before it sleeps. A caller returns to its own program instead,
    // so it has to wake one.
    if (!is_inside() || !context.is_worker) state_.dispatcher.wake_one();
    return true;
  }

  void stop_accepting(Shutdown how) noexcept {
    state_.dispatcher.shut_down(how);
    state_.contention.wake_inactive();
  }

  /// Waits for the workers to exit, and for the callers to leave their jobs.
  void join() noexcept {
    const Lock lock(threads_mutex_);
    for (std::thread& thread : threads_) thread.join();
    threads_.clear();
    while (state_.dispatcher.parking.counts().callers > 0) {
      sleep_until(Clock::now() + tuning::recheck_interval);
    }
  }

  /// Whether the calling thread is doing this executor's work, as a worker or as a caller.
  [[nodiscard]] bool is_inside() const noexcept { return context.state == &state_; }

  /// The kernel wakes a thread where it last ran, unless a core is idle. So moving the caller now
  /// spares it a wait behind a busy thread before its next request.
  void leave_contended_core(const RequestState& request) const noexcept {
    if (request.priority == Priority::low) return;
    if (const std::optional<unsigned> cpu = cpu_for_caller(current_cpu())) move_to_cpu(*cpu);
  }

  /// Whether a blocking caller may run its own request. Over the CPU quota it may not, and the
  /// request is left to the workers, which pace themselves.
  [[nodiscard]] bool may_borrow(const RequestState& request) noexcept {
    return state_.options.borrow_callers &&
           state_.pacer.pause_until(request.priority, request.submitted) <= request.submitted;
  }

  /// Returns null if there is no memory for it.
  static Scratch* try_take_scratch(std::optional<ScopedScratch>& own_scratch) noexcept {
    try {
      return &own_scratch.emplace().get();
    } catch (const std::bad_alloc&) {
      return nullptr;
    }
  }

  /// Resets the record and copies the options into it. Returns whether the request has timers or a
  /// stop token, either of which rules out the fast paths.
  bool copy_options(RequestState& request, const RequestOptions& options) noexcept {
    request.priority = std::min(options.priority, Priority::low);
    request.submitted = Clock::now();
    request.due = options.release > TimePoint{} ? options.release : request.submitted;
    request.place = Place::outside;
    if (request.cancelled.load(std::memory_order_relaxed)) {
      request.cancelled.store(false, std::memory_order_relaxed);
    }
    if (state_.is_tracing()) {
      request.name = to_trace_name(options.name);
      request.serial = serials_.fetch_add(1, std::memory_order_relaxed) + 1;
    }
    const bool timed = options.timeout != Duration::max() || options.deadline != never ||
                       request.due > request.submitted || options.period != Duration::zero() ||
                       options.stop.stop_possible();
    if (!timed && options.tag == 0) return false;
    request.has_extras = true;
    request.tag = options.tag;
    request.schedule = {
        .timeout = options.timeout,
        .series_deadline = options.deadline,
        .period = options.period,
        .runs_left = options.runs,
        .deadline = std::min(options.deadline, later(request.due, options.timeout))};
    return timed;
  }

  /// Returns the message for the first mistake, or null if there is none.
  static const char* find_invalid_option(const RequestState& request,
                                         const RequestOptions& options) noexcept {
    if (request.job == nullptr && !request.task) return "the request's job or task is empty";
    if (options.priority > Priority::low) return "a request's priority must be high, medium or low";
    if (options.period < Duration::zero()) return "a request's period must not be negative";
    if (options.runs < 0) return "a request's number of runs must not be negative";
    if (options.runs > 1 && options.period == Duration::zero()) {
      return "a request with several runs needs a period";
    }
    return options.release == never ? "a request's release time must come some day" : nullptr;
  }

  /// Rejects a request in a forked child. The parent's threads may have held any lock at the fork,
  /// so this uses a recorder of its own.
  void refuse_in_child(RequestState& request) noexcept {
    StatsRecorder recorder;
    request.schedule.period = {};
    state_.complete_run(request, {StatusCode::rejected, forked}, request.submitted,
                        request.submitted, recorder);
  }

  /// Runs a request for a thread that is already inside the executor, and waits there for
  /// `awaited`. The assignment is for that request, or for one that it is held behind.
  void run_nested(const Assignment& assignment, const RequestState& awaited,
                  Scratch& scratch) noexcept {
    const Contention::NonPreemptibleScope non_preemptible(state_.contention);
    Runner runner(state_, Runner::Role::dedicated, context, scratch);
    runner.now = Clock::now();
    const Priority level = assignment.request->priority;
    if (assignment.request != &awaited) runner.awaited = &awaited.run_state;
    if (runner.run(assignment) != Runner::Outcome::over) state_.dispatcher.wake_for_tiles(level, 1);
  }

  /// Runs a job on the calling thread without queueing it. Returns false if no worker is idle or
  /// other work comes first.
  bool try_run_unqueued(RequestState& request, Scratch& scratch) noexcept {
    Dispatcher& dispatcher = state_.dispatcher;
    // The caller is counted before the signals are read, so a shutdown either stops it here or
    // waits for it.
    if (!dispatcher.has_idle_worker_for(request.priority, dispatcher.parking.add_caller())) {
      dispatcher.parking.remove_caller();
      return false;
    }
    run_on_caller(request, scratch, [&](Runner& runner) { return runner.run_unqueued(request); });
    return true;
  }

  /// Makes the calling thread part of the executor while it calls `run(runner)`. If it leaves the
  /// job unfinished, the workers take over. `Parking::add_caller` must have been called.
  template <class Run>
  void run_on_caller(RequestState& request, Scratch& scratch, Run run) noexcept {
    Parking& parking = state_.dispatcher.parking;
    const Priority level = request.priority;
    const ThreadContext outer = std::exchange(context, {&state_, parking.spare_worker(), false});
    CleanupSink* const outer_sink = std::exchange(CleanupSink::current, this);
    Runner runner(state_, Runner::Role::caller, context, scratch);
    const Runner::Outcome outcome = run(runner);
    if (outcome == Runner::Outcome::over) runner.yield_cpu_between_requests(level);
    runner.monitor.vacate();
    // During a shutdown the workers may have exited before the job was queued, and then only this
    // thread can finish it.
    if (outcome != Runner::Outcome::over && state_.dispatcher.signals.any(Signals::closing)) {
      help(request);
    }
    CleanupSink::current = outer_sink;
    parking.remove_caller();
    context = outer;
    if (outcome == Runner::Outcome::over) return;
    if (outcome == Runner::Outcome::yielded) {
      runner.recorder().count(level, &PriorityStats::preemptions);
      state_.dispatcher.wake_for_tiles(level, 1);
    }
    state_.dispatcher.refresh(runner.now);
  }

  ExecutorState state_;
  const TimePoint born_ = Clock::now();
  std::atomic<std::uint64_t> serials_{0};

  Mutex threads_mutex_;
  std::vector<std::thread> threads_;
  std::atomic<unsigned> configured_{0};  ///< How many workers have tried their thread options.
  std::atomic<unsigned> running_{0};
  std::atomic<bool> abandoned_{false};
  std::exception_ptr failure_;  ///< Why the latest worker could not start.
  EventCount progress_;
};

}  // namespace weft::detail
