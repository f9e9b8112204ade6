// Times Weft and its peers in turns, so that a change in the machine's speed hits them alike.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace bench {

struct Contender {
  std::string name;
  std::function<void()> run;
};

struct TimingOptions {
  int rounds = 5;
  /// Each contender's time in a round, after one call that warms its caches and wakes its threads.
  std::chrono::duration<double> turn = std::chrono::milliseconds(40);
  /// The longest wait before a turn for the last contender's threads to stop spinning.
  std::chrono::duration<double> longest_rest = std::chrono::milliseconds(300);
  unsigned threads = 1;  ///< That each contender uses.
};

/// The median time of one call, in seconds, by name. Very short calls are timed in batches.
std::map<std::string, double> median_seconds(const std::vector<Contender>& contenders,
                                             const TimingOptions& options = {});

/// Returns once no thread of this process uses the CPU, or after `longest`.
void wait_until_idle(std::chrono::duration<double> longest);

/// The sample that `fraction` of the samples do not exceed. There must be at least one.
double percentile(std::vector<double> samples, double fraction);

}  // namespace bench
