// The public names of the executor and of the ping-pong buffers, as a user spells them.
#include <atomic>
#include <weft/executor.hpp>
#include <weft/ping_pong.hpp>

#include "support/catch.hpp"

namespace {

using namespace std::chrono_literals;
using weft::Priority;

/// One tile that has the worker's scratch remember it.
struct Marking : weft::Job {
  void begin(unsigned /*workers*/) noexcept override { remembers = false; }

  weft::Progress advance(weft::Worker& worker) noexcept override {
    const weft::Scratch::Tag tag{.owner = UINT64_MAX, .part = worker.lane()};
    worker.scratch().take<char>()[weft::Scratch::capacity - 1] = 0;
    worker.scratch().mark(tag);
    remembers = worker.scratch().holds(tag);
    worker.announce(0);
    was_undisturbed = !worker.is_wanted_elsewhere() && !worker.should_yield();
    return weft::Progress::finished;
  }

  weft::Status end(weft::Status status) noexcept override { return status; }

  bool remembers = false;
  bool was_undisturbed = false;
};

/// Three tiles, a nested job, and a tile that fails.
struct ThreeSteps : weft::StepJob {
  Step next_step() noexcept override {
    if (++step == 2) return {.nested = &inner};
    return {.tiles = step == 1 ? std::min<weft::Index>(3, max_tiles) : 1, .duration = 1us};
  }

  void run_tile(weft::Index /*tile*/, weft::Worker& /*worker*/) noexcept override {
    if (++tiles_run == 4) fail(weft::StatusCode::invalid);
  }

  int step = 0;
  std::atomic<int> tiles_run = 0;
  Marking inner;
};

struct Knocker : weft::Source {
  bool poll() noexcept override {
    if (!was_polled.exchange(true)) was_polled.notify_all();
    return false;
  }
  void set_polled(bool /*polled*/) noexcept override {}

  std::atomic<bool> was_polled = false;
};

}  // namespace

TEST_CASE("the interface of priorities and policies") {
  weft::PrioritySet ready = weft::PrioritySet::below(Priority::medium);
  ready.insert(Priority::medium);
  CHECK((ready & weft::PrioritySet::above(Priority::medium)).empty());
  CHECK((ready - weft::PrioritySet{Priority::medium}).bits() == 4);
  CHECK(ready.contains(ready.most_urgent()));
  const weft::PerPriority<int> numbers{.high = 1, .medium = 2, .low = 3};
  CHECK(numbers[weft::all_priorities.back()] == 3);
  CHECK(weft::to_string(Priority::low) == "low");

  STATIC_REQUIRE(weft::SchedulingPolicy<weft::StrictPriority>);
  STATIC_REQUIRE(weft::OrderingPolicy<weft::EarliestDeadlineFirst<>>);
  STATIC_REQUIRE(weft::WaitPolicy<weft::Sleep>);
  weft::EarliestDeadlineFirst<weft::DynamicExpireRate> policy{.between = weft::ExpireRate<1>()};
  CHECK(policy.next_turn(ready) == Priority::medium);
  CHECK(policy.next_turn(ready) == Priority::low);
  const weft::Urgency soon{.due = {}, .deadline = weft::Clock::now(), .tag = 0};
  CHECK(!policy.precedes(soon, soon));
  CHECK(weft::Spin::keep_spinning(1h));
  CHECK(!weft::SpinThenSleep{.window = 1ms}.keep_spinning(1h));
}

TEST_CASE("the interface of the executor and its requests") {
  const weft::ThreadOptions threads{.cpus = {},
                                    .big_cores_only = false,
                                    .pin = false,
                                    .name = "mine",
                                    .nice = {},
                                    .scheduling_class = weft::SchedulingClass::batch,
                                    .realtime_priority = 1};
  const weft::QueueOptions queue{.capacity = 8, .overflow = weft::Overflow::reject};
  const weft::ExecutorOptions options{.workers = 2,
                                      .turn = weft::Turn::quantum,
                                      .quantum = 2ms,
                                      .queues = {.high = queue},
                                      .thread_options = threads,
                                      .borrow_callers = true,
                                      .trace_capacity = 16,
                                      .avoid_busy_cores = true};
  weft::Executor<weft::StrictPriority, weft::Sleep> executor(options, {}, {});
  weft::ExecutorBase& any = executor;
  CHECK(any.workers() == 2);

  weft::CompletionQueue completions;
  const weft::RequestOptions request_options{.priority = Priority::high,
                                             .timeout = weft::Duration::max(),
                                             .deadline = weft::TimePoint::max(),
                                             .release = {},
                                             .period = {},
                                             .runs = 0,
                                             .stop = {},
                                             .completions = &completions,
                                             .tag = 7,
                                             .name = "errand",
                                             .may_block = false,
                                             .bounded = true};
  const weft::Request request =
      any.submit(weft::Task([] {}), request_options, weft::Callback([](const weft::Result&) {}));
  CHECK(completions.next() == request);
  request.cancel();
  CHECK((request && request.done() && request.wait_for(0s) && request.wait_until({})));
  CHECK(request.job() == nullptr);
  const weft::Result result = request.wait();
  CHECK((result.ok() && result.status == weft::StatusCode::ok && result.last));
  CHECK((result.tag == 7 && result.skipped == 0 && result.due == result.submitted));
  CHECK(result.run_time() == result.ended - result.started);
  CHECK(result.latency() == result.queue_wait() + result.run_time());

  const weft::ExecutorStats stats = executor.stats();
  weft::PriorityStats sum = stats.high;
  sum += stats.low;
  CHECK(sum.completed == 1);
  CHECK(sum.cancelled + sum.timed_out + sum.rejected + sum.dropped + sum.failed + sum.misses +
            sum.preemptions + sum.expiry_turns ==
        0);
  weft::Histogram times = sum.queue_wait;
  (times += sum.run_time) += sum.latency;
  times.add(1h);
  CHECK((times.count() == 4 && times.percentile(100) == times.max()));
  executor.reset_stats();

  Knocker source;
  any.attach(source);
  any.wake();
  source.was_polled.wait(false);
  any.detach(source);

  executor.shutdown(weft::Shutdown::drain);
  executor.shutdown(weft::Shutdown::cancel);
  CHECK_THAT(executor.trace(), ContainsSubstring("traceEvents"));
}

TEST_CASE("the values of the executor's enumerations are distinct") {
  using enum weft::SchedulingClass;
  STATIC_REQUIRE((normal != idle && fifo != round_robin));
  STATIC_REQUIRE(weft::Overflow::block != weft::Overflow::drop_oldest);
  STATIC_REQUIRE(weft::Turn::whole_job != weft::Turn::quantum);
  STATIC_REQUIRE(weft::Progress::yielded != weft::Progress::starved);
}

TEST_CASE("the interface of loops and jobs") {
  weft::Executor<> executor({.workers = 2});
  std::atomic<weft::Index> sum = 0;
  const auto each = [&](weft::Index i) { sum += i; };
  const auto span = [&](weft::Index begin, weft::Index end) { sum += end - begin; };
  STATIC_REQUIRE(weft::LoopBody<decltype(span)>);
  const weft::LoopRange range = weft::LoopRange(std::size_t{4}).with_grain(1);
  CHECK((range.count == 4 && range.grain == 1));
  STATIC_REQUIRE(!std::is_constructible_v<weft::LoopRange, int, int>);  // not begin and end
  CHECK(weft::parallel_for(executor, range, each).ok());
  CHECK(weft::submit_parallel_for(executor, 4, span).wait().ok());
  CHECK(sum == 10);

  Marking alone;
  CHECK((weft::run_inline(alone).ok() && alone.remembers && alone.was_undisturbed));
  CHECK(executor.submit(std::make_shared<Marking>()).wait().ok());
  ThreeSteps steps;
  CHECK(executor.run(steps).status == weft::StatusCode::invalid);
  CHECK(steps.inner.remembers);
}

TEST_CASE("the interface of PingPong") {
  using Ring = weft::PingPong<int, weft::Sharing::concurrent>;
  Ring ring(weft::PingPongOptions{.buffers = 2, .parts = 1, .uses = 1}, 5);
  Ring::Fill fill = ring.fill();
  ++*fill;
  fill.commit();
  ring.finish();
  Ring::Use use = ring.use();
  CHECK((*use == 6 && use.block() == 0 && use.part() == 0));
  use.release();
  CHECK(ring.is_drained());

  weft::PingPong<int, weft::Sharing::single_thread> lone;
  lone.close();
  CHECK((lone.is_closed() && !lone.try_fill()));
  lone.reset();
  lone.try_fill().commit();
  CHECK(lone.try_use());
}

TEST_CASE("the interface of scratch memory with a size") {
  weft::Scratch scratch;
  const weft::Scratch::Tag tag{.owner = 1};
  float* const floats = scratch.take<float>(3);
  floats[2] = 1;
  scratch.mark(tag);
  CHECK(scratch.holds(tag));
  CHECK(static_cast<void*>(scratch.take(weft::Scratch::capacity)) == floats);
  CHECK(!scratch.holds(tag));
}
