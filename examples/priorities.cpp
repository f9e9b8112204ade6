// Urgent work cuts into heavy work, and heavy work is never starved.
#include <atomic>
#include <iostream>
#include <limits>
#include <thread>

#include <weft/executor.hpp>

using namespace std::chrono_literals;

int main() {
  weft::Executor<weft::ExpireRate<3>> executor;

  // A loop without end at low priority keeps every worker busy.
  const weft::LoopRange endless = std::numeric_limits<weft::Index>::max();
  weft::PerPriority<std::atomic<weft::Index>> progress;
  const auto keep_busy = [&](weft::Priority level) {
    const auto work = [&done = progress[level]](weft::Index) { ++done; };
    return weft::submit_parallel_for(executor, endless, work, {.priority = level});
  };
  keep_busy(weft::Priority::low);

  // The workers release this task themselves, and run it between two tiles of the loop.
  const auto control_step = [] { /* read the sensors, and set the motors */ };
  executor.submit(control_step, {.priority = weft::Priority::high, .period = 2ms, .runs = 50})
      .wait();
  std::cout << "The urgent task waited " << executor.stats().high.queue_wait.percentile(50) / 1.0us
            << " us (median)\n";

  // With every level saturated, the time divides 12:3:1.
  keep_busy(weft::Priority::high);
  keep_busy(weft::Priority::medium);
  for (const weft::Priority level : weft::all_priorities) progress[level] = 0;
  std::this_thread::sleep_for(320ms);
  executor.shutdown(weft::Shutdown::cancel);
  for (const weft::Priority level : weft::all_priorities) {
    std::cout << to_string(level) << ": " << progress[level] << " iterations\n";
  }
}
