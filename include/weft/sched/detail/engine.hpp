// An executor without its policies' types: its threads, and the path of a submission.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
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
      : shop_(options, std::move(policies), quota) {}

  /// Starts the workers one by one. If that throws, `abandon` stops those that did start.
  void start() {
    threads_.reserve(shop_.options.workers);
    for (unsigned index = 0; index < shop_.options.workers; ++index) {
      auto body = [this, alive = shared_from_this(), index] { work(index); };
      threads_.push_back(start_thread(cat("worker ", index), std::move(body)));
      // Pairs with the release in `work`.
      progress_.await([&] { return configured_.load(std::memory_order_acquire) > index; });
      if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
    }
    // Enough that a few requests that overlap by chance do not allocate long after the start.
    for (int i = 0; i < 16; ++i) spares.give(std::make_unique<RequestState>(shared_from_this()));
  }

  /// Waits for the workers, unless the caller is doing their work.
  void shut_down(Shutdown how) noexcept override {
    if (fork.in_child()) return;
    stop_accepting(how);
    if (!is_inside()) join();
  }

  /// If one of the executor's own tasks does this, the last worker tidies up.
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

  void submit(RequestState& request, const RequestOptions& options, bool lend) noexcept override {
    const bool timed = describe(request, options);
    if (const char* fault = fault_in(request, options)) {
      shop_.refuse(request, {StatusCode::invalid, fault});
      return;
    }
    if (fork.in_child()) {
      refuse_in_child(request);
      return;
    }
    const bool inside = is_inside();
    if ((!inside || SourceSet::is_polling) && request.due <= request.submitted) {
      shop_.expect_caller(request.priority);
    }
    shop_.note_level(request.priority);
    if (!inside && shop_.contention.has_ceded()) leave_contended_core(request);
    std::optional<ScopedScratch> lease;
    Scratch* const scratch = lend && (inside || may_borrow(request)) ? try_lease(lease) : nullptr;
    if (!timed && !shop_.policies->orders && request.own_sequence() == nullptr) {
      if (scratch == nullptr ? shop_.dispatcher.try_push(request, options.bounded)
                             : !inside && try_run_unlisted(request, *scratch)) {
        return;
      }
    }
    if (options.stop.stop_possible()) request.on_stop.emplace(options.stop, CancelOnStop{&request});
    const Admission admission = shop_.dispatcher.admit(
        request, {options.bounded, options.may_block, inside, scratch != nullptr});
    if (admission.dropped != nullptr) shop_.refuse(*admission.dropped, StatusCode::dropped);
    if (admission.shut_down) {
      shop_.refuse(request, {admission.refusal, "the executor has shut down"});
    } else if (admission.refusal != StatusCode::ok) {
      shop_.refuse(request, admission.refusal);
    } else if (admission.assignment.request != nullptr && inside) {
      serve_inside(admission.assignment, request, *scratch);
    } else if (admission.assignment.request != nullptr) {
      shop_.dispatcher.parking.add_guest();
      serve_as_guest(request, *scratch,
                     [&](Runner& runner) { return runner.serve(admission.assignment); });
    }
  }

  void cancel(RequestState& request) noexcept override { shop_.dispatcher.cancel(request); }

  void help(RequestState& request) noexcept override {
    if (!is_inside()) return;
    std::optional<ScopedScratch> lease;
    while (!request.is_done()) {
      const TimePoint now = Clock::now();
      Scratch* const scratch = lease ? &lease->get() : try_lease(lease);
      const Assignment assignment =
          scratch != nullptr ? shop_.dispatcher.take(request, now) : Assignment{};
      if (assignment.request != nullptr) {
        serve_inside(assignment, request, *scratch);
      } else {
        request.sleep_until_done(now + tuning::nap);
      }
    }
  }

  RequestState* retain_last(const Sequence& sequence) noexcept override {
    return fork.in_child() ? nullptr : shop_.dispatcher.retain_last(sequence);
  }

  [[nodiscard]] std::optional<unsigned> cpu_for_caller(unsigned cpu) const noexcept override {
    if (!shop_.contention.has_ceded()) return std::nullopt;
    return shop_.contention.cpu_for_caller(cpu, Clock::now());
  }

  void attach(Source& source) override { shop_.sources.attach(source); }

  void detach(Source& source) noexcept override {
    if (!fork.in_child()) shop_.sources.detach(source);
  }

  void wake() noexcept override {
    if (fork.in_child()) return;
    shop_.dispatcher.signals.flags.fetch_or(Signals::poked);
    shop_.dispatcher.wake_one();
  }

  [[nodiscard]] ExecutorStats stats() {
    require(!fork.in_child(), forked);
    ExecutorStats total;
    for (Journal& journal : shop_.journals) journal.add_to(total);
    return total;
  }

  void reset_stats() {
    require(!fork.in_child(), forked);
    for (Journal& journal : shop_.journals) journal.reset_stats();
  }

  [[nodiscard]] std::string trace() {
    require(!fork.in_child(), forked);
    require(shop_.is_tracing(), "tracing is off: set the executor's trace_capacity");
    TraceWriter writer(born_);
    for (unsigned index = 0; index < shop_.options.workers; ++index) {
      writer.name_track(static_cast<int>(index));
    }
    std::vector<int> callers;
    for (Journal& journal : shop_.journals) {
      for (const Slice& slice : journal.slices()) {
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

  static inline thread_local Presence presence;

  void work(unsigned index) noexcept {
    std::optional<ScopedScratch> lease;
    std::optional<WorkerLoop> loop;
    try {
      configure_thread(shop_.options.thread_options, shop_.cpus, index);
      presence = {&shop_, index, true};
      loop.emplace(shop_, presence, lease.emplace().get());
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
      shop_.cleanups.close();
      if (abandoned_.load(std::memory_order_relaxed)) spares.close();
    }
  }

  bool try_add(Cleanup& cleanup, TimePoint due) noexcept override {
    if (!shop_.cleanups.try_add(cleanup, due, Clock::now())) return false;
    // A worker sees to it before it sleeps, but a guest goes back to its own program.
    if (!is_inside() || !presence.is_worker) shop_.dispatcher.wake_one();
    return true;
  }

  void stop_accepting(Shutdown how) noexcept {
    shop_.dispatcher.shut_down(how);
    shop_.contention.alert();
  }

  void join() noexcept {
    const Lock lock(threads_mutex_);
    for (std::thread& thread : threads_) thread.join();
    threads_.clear();
    while (shop_.dispatcher.parking.census().guests > 0) {
      nap_until(Clock::now() + tuning::nap);
    }
  }

  [[nodiscard]] bool is_inside() const noexcept { return presence.shop == &shop_; }

  /// The kernel wakes a thread where it last ran, unless a core is idle. So moving the caller now
  /// spares it a wait behind a busy thread before its next request.
  void leave_contended_core(const RequestState& request) const noexcept {
    if (request.priority == Priority::low) return;
    if (const std::optional<unsigned> cpu = cpu_for_caller(current_cpu())) move_to_cpu(*cpu);
  }

  /// Over the CPU quota, a request waits for the workers, which pace themselves.
  [[nodiscard]] bool may_borrow(const RequestState& request) noexcept {
    return shop_.options.borrow_callers &&
           shop_.pacer.rest_until(request.priority, request.submitted) <= request.submitted;
  }

  /// Null if there is no memory for it.
  static Scratch* try_lease(std::optional<ScopedScratch>& lease) noexcept {
    try {
      return &lease.emplace().get();
    } catch (const std::bad_alloc&) {
      return nullptr;
    }
  }

  /// Copies the options. Returns whether the request has times or a stop token.
  bool describe(RequestState& request, const RequestOptions& options) noexcept {
    request.priority = std::min(options.priority, Priority::low);
    request.submitted = Clock::now();
    request.due = options.release > TimePoint{} ? options.release : request.submitted;
    request.place = Place::outside;
    if (request.cancelled.load(std::memory_order_relaxed)) {
      request.cancelled.store(false, std::memory_order_relaxed);
    }
    if (shop_.is_tracing()) {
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

  static const char* fault_in(const RequestState& request, const RequestOptions& options) noexcept {
    if (request.job == nullptr && !request.task) return "the request's job or task is empty";
    if (options.priority > Priority::low) return "a request's priority must be high, medium or low";
    if (options.period < Duration::zero()) return "a request's period must not be negative";
    if (options.runs < 0) return "a request's number of runs must not be negative";
    if (options.runs > 1 && options.period == Duration::zero()) {
      return "a request with several runs needs a period";
    }
    return options.release == never ? "a request's release time must come some day" : nullptr;
  }

  /// The parent's threads may have held any lock, so this uses a journal of its own.
  void refuse_in_child(RequestState& request) noexcept {
    Journal journal;
    request.schedule.period = {};
    shop_.conclude(request, {StatusCode::rejected, forked}, request.submitted, request.submitted,
                   journal);
  }

  /// The assignment is for `awaited`, or for a request that it is held behind.
  void serve_inside(const Assignment& assignment, const RequestState& awaited,
                    Scratch& scratch) noexcept {
    const Contention::Commitment commitment(shop_.contention);
    Runner runner(shop_, Runner::Role::bound, presence, scratch);
    runner.now = Clock::now();
    const Priority level = assignment.request->priority;
    if (assignment.request != &awaited) runner.awaited = &awaited.gate;
    if (runner.serve(assignment) != Runner::Outcome::over) shop_.dispatcher.summon(level, 1);
  }

  bool try_run_unlisted(RequestState& request, Scratch& scratch) noexcept {
    Dispatcher& dispatcher = shop_.dispatcher;
    // The guest is counted first, so that a shutdown either stops it here or waits for it.
    if (!dispatcher.has_free_place(request.priority, dispatcher.parking.add_guest())) {
      dispatcher.parking.remove_guest();
      return false;
    }
    serve_as_guest(request, scratch,
                   [&](Runner& runner) { return runner.serve_unlisted(request); });
    return true;
  }

  /// The caller has been counted as a guest.
  template <class Serve>
  void serve_as_guest(RequestState& request, Scratch& scratch, Serve serve) noexcept {
    Parking& parking = shop_.dispatcher.parking;
    const Priority level = request.priority;
    const Presence outer = std::exchange(presence, {&shop_, parking.spare_worker(), false});
    CleanupSink* const outer_sink = std::exchange(CleanupSink::current, this);
    Runner runner(shop_, Runner::Role::guest, presence, scratch);
    const Runner::Outcome outcome = serve(runner);
    if (outcome == Runner::Outcome::over) runner.offer_core_between_requests(level);
    runner.monitor.vacate();
    // The workers may have left before the job was queued.
    if (outcome != Runner::Outcome::over && shop_.dispatcher.signals.any(Signals::closing)) {
      help(request);
    }
    CleanupSink::current = outer_sink;
    parking.remove_guest();
    presence = outer;
    if (outcome == Runner::Outcome::over) return;
    if (outcome == Runner::Outcome::yielded) {
      runner.journal().count(level, &PriorityStats::preemptions);
      shop_.dispatcher.summon(level, 1);
    }
    shop_.dispatcher.review(runner.now);
  }

  Workshop shop_;
  const TimePoint born_ = Clock::now();
  std::atomic<std::uint64_t> serials_{0};

  Mutex threads_mutex_;
  std::vector<std::thread> threads_;
  std::atomic<unsigned> configured_{0};
  std::atomic<unsigned> running_{0};
  std::atomic<bool> abandoned_{false};
  std::exception_ptr failure_;
  EventCount progress_;
};

}  // namespace weft::detail
