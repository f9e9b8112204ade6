// Tools for executor tests that wait for events and never for a length of time.
#pragma once

#include <atomic>
#include <chrono>
#include <limits>
#include <thread>
#include <vector>

#include "weft/executor.hpp"

#if defined(__SANITIZE_THREAD__)
#define WEFT_UNDER_TSAN
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define WEFT_UNDER_TSAN
#endif
#endif

namespace weft::test {

/// A loop that outlasts any test, with one iteration to a tile.
inline constexpr LoopRange endless = LoopRange(std::numeric_limits<Index>::max()).with_grain(1);

/// The test runner's time limit catches a condition that never comes.
template <class Condition>
void await(Condition condition) {
  while (!condition()) std::this_thread::sleep_for(std::chrono::microseconds(50));
}

/// Holds every worker in a task, so that requests stay queued.
class BlockedWorkers {
 public:
  explicit BlockedWorkers(ExecutorBase& executor) {
    for (unsigned i = 0; i < executor.workers(); ++i) {
      tasks_.push_back(executor.submit(
          [this] {
            ++held_;
            await([this] { return lifted_.load(); });
          },
          {.bounded = false}));
    }
    await([&] { return held_ == executor.workers(); });
  }

  ~BlockedWorkers() { lift(); }

  void lift() {
    lifted_ = true;
    for (const Request& task : tasks_) task.wait();
  }

 private:
  std::atomic<unsigned> held_{0};
  std::atomic<bool> lifted_{false};
  std::vector<Request> tasks_;
};

/// An endless loop whose tiles can be held, so that a test knows where each worker is.
class EndlessLoop {
 public:
  explicit EndlessLoop(ExecutorBase& executor, const RequestOptions& options = {})
      : workers_(executor.workers()),
        request_(submit_parallel_for(executor, endless, [this](Index) { tile(); }, options)) {}

  ~EndlessLoop() {
    let_go();
    request_.cancel();
    request_.wait();
  }

  /// Returns the number of tiles begun, once every worker is stuck in one.
  Index hold() {
    holding_ = true;
    await([this] { return stuck_ == workers_; });
    return tiles_;
  }

  void let_go() { holding_ = false; }

  [[nodiscard]] Index tiles() const { return tiles_; }
  [[nodiscard]] const Request& request() const { return request_; }

 private:
  void tile() {
    ++tiles_;
    if (!holding_) return;
    ++stuck_;
    await([this] { return !holding_; });
    --stuck_;
  }

  std::atomic<bool> holding_{false};
  std::atomic<unsigned> stuck_{0};
  std::atomic<Index> tiles_{0};
  unsigned workers_;
  Request request_;
};

}  // namespace weft::test
