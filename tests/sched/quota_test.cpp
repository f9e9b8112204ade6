// The pacing of workers under a CPU quota, mostly on a simulated clock.
#include <algorithm>
#include <chrono>
#include <vector>

#include "sched/fixtures.hpp"
#include "support/catch.hpp"
#include "weft/sched/detail/quota_pacer.hpp"

namespace weft::test {
namespace {

using namespace std::chrono_literals;
using detail::QuotaPacer;

constexpr std::chrono::microseconds period = 100ms;
constexpr Duration tick = 50us;

Duration used;
Duration read_used() noexcept { return used; }

struct Usage {
  double mean = 0;  ///< In CPUs.
  double peak = 0;  ///< In CPUs, over any one period.
  Duration urgent_wait{};
};

/// Workers that always have low-priority work, and an urgent request of 0.5 ms every 10 ms, beside
/// threads that use `others` CPUs.
Usage simulate(double cpus, unsigned workers, double others = 0) {
  QuotaPacer pacer({cpus, period}, {.workers = workers}, read_used);
  const TimePoint start(1h);
  const Duration at_start = used;
  std::vector<Duration> history;
  Usage usage;
  TimePoint pause_ends;
  TimePoint turn_ends;
  for (TimePoint now = start; now < start + 3s; now += tick) {
    const bool urgent = (now - start) % 10ms < 500us;
    if (urgent && pacer.pause_until(Priority::high, now) > now) usage.urgent_wait += tick;
    if (now >= turn_ends) {
      pause_ends = std::max(pacer.pause_until(Priority::low, now), now);
      turn_ends = pause_ends + 1ms;
    }
    if (urgent || now >= pause_ends) used += workers * tick;
    used += std::chrono::duration_cast<Duration>(others * tick);
    history.push_back(used);
  }
  const auto window = static_cast<std::size_t>(period / tick);
  for (std::size_t i = window; i < history.size(); ++i) {
    usage.peak = std::max(usage.peak, 1.0 * (history[i] - history[i - window]) / period);
  }
  usage.mean = 1.0 * (used - at_start) / 3s;
  return usage;
}

TEST_CASE("a fractional quota is mostly used but never exceeded, and urgent work never pauses") {
  const auto [cpus, workers, others] = GENERATE(table<double, unsigned, double>(
      {{0.25, 1, 0}, {0.5, 1, 0}, {0.5, 1, 0.1}, {1.5, 2, 0}, {1.5, 1, 0.6}, {2.5, 4, 0}}));
  CAPTURE(cpus, workers, others);
  const Usage usage = simulate(cpus, workers, others);
  CHECK(usage.peak < cpus);
  CHECK(usage.mean > 0.8 * cpus);
  CHECK(usage.urgent_wait == 0s);
}

TEST_CASE("workers that the quota covers do not pause") {
  CHECK(simulate(2, 2).mean == 2);
  CHECK(simulate(1.5, 1).mean == 1);
  CHECK(!QuotaPacer({}, {.workers = 64}).is_active());
}

TEST_CASE("workers go on when other threads use up the quota") {
  CHECK(simulate(0.5, 1, 1).mean > 1.2);
}

/// An executor that believes that it has a quota.
class QuotaExecutor final : public ExecutorBase {
 public:
  QuotaExecutor(unsigned count, double cpus)
      : ExecutorBase(
            std::make_shared<detail::Engine>(
                ExecutorOptions{.workers = count},
                std::make_unique<detail::PoliciesOf<ExpireRate<>, Sleep>>(ExpireRate<>(), Sleep()),
                detail::CpuQuota{cpus, period}),
            count) {
    static_cast<detail::Engine&>(host()).start();
  }
};

// A slow or busy machine only lowers the use, so this does not depend on its speed.
TEST_CASE("workers and blocking callers pause in the middle of a long job") {
  QuotaExecutor executor(GENERATE(1U, 2U), 0.25);
  const RequestOptions options{.priority = GENERATE(Priority::high, Priority::low),
                               .timeout = 300ms};
  const TimePoint start = Clock::now();
  const Duration before = detail::process_cpu_time();
  const auto spin = [](Index) {};
  const Result result = GENERATE(false, true)
                            ? parallel_for(executor, endless, spin, options)
                            : submit_parallel_for(executor, endless, spin, options).wait();
  const Duration spent = detail::process_cpu_time() - before;
  CHECK(result.status == StatusCode::timed_out);
  CHECK(1.0 * spent / (Clock::now() - start) < 0.4);
}

}  // namespace
}  // namespace weft::test
