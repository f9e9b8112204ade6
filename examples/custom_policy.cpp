// A scheduling policy of one's own: any value with `next_turn`, and `precedes` if it orders a
// level.
#include <iostream>
#include <string>

#include <weft/executor.hpp>

/// Shares the turns by weight, and runs the smallest tag of a level first.
class WeightedShares {
 public:
  explicit WeightedShares(weft::PerPriority<int> weights) : weights_(weights) {}

  /// Each ready level earns its weight. The richest runs, and pays for all.
  weft::Priority next_turn(weft::PrioritySet ready) {
    weft::Priority richest = ready.most_urgent();
    int earned = 0;
    for (const weft::Priority level : weft::all_priorities) {
      if (!ready.contains(level)) continue;
      credit_[level] += weights_[level];
      earned += weights_[level];
      if (credit_[level] > credit_[richest]) richest = level;
    }
    credit_[richest] -= earned;
    return richest;
  }

  static bool precedes(const weft::Urgency& a, const weft::Urgency& b) { return a.tag < b.tag; }

 private:
  weft::PerPriority<int> weights_;
  weft::PerPriority<int> credit_;
};

int main() {
  const WeightedShares policy({.high = 2, .medium = 1, .low = 1});

  // A policy is a plain value, so it can be tried with no thread.
  WeightedShares trial = policy;
  for (int turn = 0; turn < 8; ++turn) {
    std::cout << to_string(trial.next_turn({weft::Priority::high, weft::Priority::low})) << ' ';
  }

  weft::Executor<WeightedShares> executor({.workers = 1}, policy);
  std::string order;
  weft::Request last;
  // The one worker is in this task while it submits, so all three wait for the policy.
  executor
      .submit([&] {
        last = executor.submit([&] { order += 'c'; }, {.tag = 3});
        executor.submit([&] { order += 'a'; }, {.tag = 1});
        executor.submit([&] { order += 'b'; }, {.tag = 2});
      })
      .wait();
  last.wait();
  std::cout << '\n' << order << '\n';
  return order == "abc" ? 0 : 1;
}
