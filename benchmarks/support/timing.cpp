#include "support/timing.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <ctime>
#include <thread>

namespace bench {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

double time_calls(const Contender& contender, int calls) {
  const auto start = Clock::now();
  for (int i = 0; i < calls; ++i) contender.run();
  return Seconds(Clock::now() - start).count() / calls;
}

/// After a rest, a kernel may keep all threads on one core for longer than a turn, to save power.
/// This spins on two threads until they have been given a core each.
void wake_cores() {
  std::atomic<int> other{-1};
  const std::jthread spinner([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) other = sched_getcpu();
  });
  const auto end = Clock::now() + std::chrono::milliseconds(100);
  auto together = Clock::now();
  while (Clock::now() < std::min(end, together + std::chrono::milliseconds(5))) {
    if (other < 0 || other == sched_getcpu()) together = Clock::now();
  }
}

void take_turn(const Contender& contender, Seconds turn, std::vector<double>& samples) {
  constexpr double shortest_sample = 5e-6;  // Reading the clock is then under 1% of it.
  contender.run();
  const auto end = Clock::now() + turn;
  double seconds = time_calls(contender, 1);
  samples.push_back(seconds);
  while (Clock::now() < end) {
    const double calls = std::ceil(shortest_sample / std::max(seconds, 1e-8));
    seconds = time_calls(contender, static_cast<int>(calls));
    samples.push_back(seconds);
  }
}

}  // namespace

std::map<std::string, double> median_seconds(const std::vector<Contender>& contenders,
                                             const TimingOptions& options) {
  std::map<std::string, std::vector<double>> samples;
  for (int round = 0; round < options.rounds; ++round) {
    for (const Contender& contender : contenders) {
      wait_until_idle(options.longest_rest);
      if (options.threads > 1) wake_cores();
      take_turn(contender, options.turn, samples[contender.name]);
    }
  }
  std::map<std::string, double> medians;
  for (auto& [name, times] : samples) medians[name] = percentile(std::move(times), 0.5);
  return medians;
}

void wait_until_idle(Seconds longest) {
  // Longer than a scheduler tick, at which the time of a thread on another core is accounted.
  constexpr Seconds probe = std::chrono::milliseconds(5);
  for (const auto end = Clock::now() + longest; Clock::now() < end;) {
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(probe);
    const Seconds used(static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC);
    if (used < probe / 10) return;
  }
}

double percentile(std::vector<double> samples, double fraction) {
  const auto rank = std::lround(std::ceil(fraction * static_cast<double>(samples.size())));
  const auto place = samples.begin() + std::max(rank - 1, 0L);
  std::ranges::nth_element(samples, place);
  return *place;
}

}  // namespace bench
