// What the executor itself costs, beside asio::thread_pool and oneTBB, on two workers.
#include <ctime>
#include <map>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "executor/pools.hpp"
#include "support/report.hpp"
#include "support/timing.hpp"
#include "weft/sched/step_job.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;
using weft::Clock;
using weft::Index;

double microseconds(Clock::duration span) {
  return std::chrono::duration<double, std::micro>(span).count();
}

void keep_busy(Clock::duration span) {
  if (span == 0s) return;
  for (const auto end = Clock::now() + span; Clock::now() < end;) {
  }
}

/// The median of `count` calls of `sample`.
double median_of(int count, auto sample) {
  std::vector<double> samples(static_cast<std::size_t>(count));
  std::ranges::generate(samples, sample);
  return percentile(samples, 0.5);
}

/// The median time of a call that is too short to time alone, in µs.
double time_of(auto call) {
  constexpr int batch = 20;
  std::vector<double> samples;
  for (const auto end = Clock::now() + 20ms; Clock::now() < end;) {
    const auto start = Clock::now();
    for (int i = 0; i < batch; ++i) call();
    samples.push_back(microseconds(Clock::now() - start) / batch);
  }
  return percentile(samples, 0.5);
}

/// Counts tasks with no cache line shared between the threads that run them.
class Tally {
 public:
  static void add() {
    thread_local std::atomic<Index>& mine = cells.at(threads++).count;
    mine.store(mine.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }

  static Index total() {
    Index sum = 0;
    for (const Cell& cell : cells) sum += cell.count;
    return sum;
  }

 private:
  struct alignas(64) Cell {
    std::atomic<Index> count;
  };

  static inline std::array<Cell, 32> cells;
  static inline std::atomic<std::size_t> threads;
};

/// In millions a second, from the first submission until the last task has run.
double throughput(auto& pool, int producers) {
  constexpr Index tasks = 200'000;
  const Index goal = Tally::total() + tasks;
  const auto produce = [&] {
    for (Index i = 0; i < tasks / producers; ++i) pool.post([] { Tally::add(); });
  };
  const auto start = Clock::now();
  {
    std::vector<std::jthread> others(static_cast<std::size_t>(producers - 1));
    for (std::jthread& other : others) other = std::jthread(produce);
    produce();
  }
  while (Tally::total() < goal) std::this_thread::yield();
  return tasks / microseconds(Clock::now() - start);
}

/// From before the submission to the task's first instruction, in µs.
double start_latency(auto& pool, Clock::duration rest, int samples) {
  return median_of(samples, [&] {
    std::this_thread::sleep_for(rest);
    std::atomic<weft::TimePoint> started{weft::TimePoint{}};
    const auto submitted = Clock::now();
    pool.post([&started] { started = Clock::now(); });
    while (started.load() == weft::TimePoint{}) std::this_thread::yield();
    return microseconds(started.load() - submitted);
  });
}

double fork_join(auto& pool, Index count, Clock::duration each) {
  struct alignas(64) Visits {
    Index count = 0;
  };
  std::vector<Visits> visits(static_cast<std::size_t>(count));
  const double time = time_of([&] {
    pool.fork_join(count, [&](Index i) {
      keep_busy(each);
      ++visits[static_cast<std::size_t>(i)].count;
    });
  });
  if (!std::ranges::all_of(visits, [&](const Visits& v) { return v.count == visits[0].count; })) {
    throw std::runtime_error("a loop lost iterations");
  }
  return time;
}

/// Steps of equal tiles, as a model has.
class Staircase final : public weft::StepJob {
 public:
  Staircase(int steps, Index tiles, Clock::duration each)
      : steps_(steps), tiles_(tiles), each_(each) {}

  void begin(unsigned threads) noexcept override {
    step_ = 0;
    StepJob::begin(threads);
  }

 private:
  Step next_step() noexcept override { return {.tiles = step_++ < steps_ ? tiles_ : 0}; }
  void run_tile(Index /*tile*/, weft::Worker& /*worker*/) noexcept override { keep_busy(each_); }

  int steps_;
  Index tiles_;
  Clock::duration each_;
  int step_ = 0;
};

class Suite {
 public:
  explicit Suite(const Options& options) : options_(options), report_(options) {}

  void run() {
    for (const int producers : {1, 2}) {
      compare("empty tasks, producers: " + std::to_string(producers), "M/s", Better::higher,
              [&](auto& pool) { return throughput(pool, producers); });
    }
    compare("submit to start, back to back", "us", Better::lower,
            [](auto& pool) { return start_latency(pool, 0s, 2000); });
    compare("submit to start, after 2 ms idle", "us", Better::lower,
            [](auto& pool) { return start_latency(pool, 2ms, 30); });
    for (const auto& [count, each] : {std::pair{2, 0us}, {1000, 0us}, {2, 5us}, {64, 1us}}) {
      compare(weft::detail::cat("fork-join, ", count, " x ", each.count(), " us"), "us",
              Better::lower,
              [&, n = count, t = each](auto& pool) { return fork_join(pool, n, t); });
    }
    job("job of one 10 us tile", Staircase(1, 1, 10us), 1);
    job("job of 50 steps of 2 x 2 us", Staircase(50, 2, 2us), workers);
    idle();
    fair_share();
    report_.summarize("executor", [](const Row&) { return true; });
  }

 private:
  /// Takes turns, and lets each pool's threads fall asleep before the next one's turn.
  void compare(const std::string& name, const char* unit, Better better, auto measure) {
    if (!options_.wants_case(name)) return;
    std::map<std::string, std::vector<double>> rounds;
    const auto turn = [&](const char* pool_name, auto& pool) {
      if (!options_.wants_peer(pool_name)) return;
      wait_until_idle(100ms);
      rounds[pool_name].push_back(measure(pool));
    };
    for (int round = 0; round < (options_.quick ? 5 : 21); ++round) {
      turn("weft", weft_);
      turn("asio", asio_);
      turn("tbb", tbb_);
    }
    Row row{.name = name, .threads = workers, .unit = unit, .better = better};
    for (const auto& [pool, figures] : rounds) {
      (pool == "weft" ? row.weft : row.peers[pool]) = percentile(figures, 0.5);
    }
    report_.add(row);
  }

  /// Through `run`, beside its time with no executor divided by the threads that can share it.
  void job(const std::string& name, Staircase&& work, unsigned width) {
    if (!options_.wants_case(name)) return;
    weft::Executor<> traced({.workers = workers, .trace_capacity = 4096});
    const double floor = time_of([&] { weft::run_inline(work); }) / width;
    const double with_trace = time_of([&] { traced.run(work); });
    wait_until_idle(100ms);
    report_.add({.name = name,
                 .threads = workers,
                 .unit = "us",
                 .better = Better::lower,
                 .weft = time_of([&] { weft_.executor.run(work); }),
                 .reference = {{"floor", floor}, {"traced", with_trace}}});
  }

  void idle() {
    const std::string name = "idle for 1 s after a task";
    if (!options_.wants_case(name)) return;
    wait_until_idle(100ms);
    const std::clock_t before = std::clock();
    weft_.executor.submit([] {});
    std::this_thread::sleep_for(1s);
    report_.add({.name = name,
                 .threads = workers,
                 .unit = "% of a core",
                 .better = Better::lower,
                 .weft = 100.0 * static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC});
  }

  /// Workers offer their cores to an urgent caller, and must not lose them to other busy threads.
  void fair_share() {
    const std::string name = "share beside busy threads";
    if (!options_.wants_case(name)) return;
    std::atomic<double> rivals_seconds{0};
    const auto rival = [&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
      }
      timespec used{};
      clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
      rivals_seconds += static_cast<double>(used.tv_sec) + 1e-9 * static_cast<double>(used.tv_nsec);
    };
    const std::clock_t before = std::clock();
    const weft::Request heavy =
        weft::submit_parallel_for(weft_.executor, Index{1} << 40, [](Index) { keep_busy(20us); },
                                  {.priority = weft::Priority::low});
    {
      std::vector<std::jthread> rivals(workers);
      for (std::jthread& thread : rivals) thread = std::jthread(rival);
      for (int i = 0; i < 200; ++i) {
        std::this_thread::sleep_for(10ms);
        weft_.executor.submit([] {}, {.priority = weft::Priority::high}).wait();
      }
    }
    heavy.cancel();
    heavy.wait();
    const double seconds = static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC;
    report_.add({.name = name,
                 .threads = workers,
                 .unit = "%",
                 .weft = 100 * (1 - rivals_seconds / seconds),
                 .reference = {{"fair", 50}}});
  }

  Options options_;
  Report report_;
  WeftPool weft_;
  AsioPool asio_;
  TbbPool tbb_;
};

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_main(argc, argv,
                         "The executor's own costs, beside asio::thread_pool and oneTBB",
                         [](const bench::Options& options) { bench::Suite(options).run(); });
}
