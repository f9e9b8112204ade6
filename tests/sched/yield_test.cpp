// Every thread that runs tiles of a job that is not urgent yields its CPU to callers. This file
// replaces `sched_yield` for its program, and counts the calls.
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "sched/fixtures.hpp"
#include "support/catch.hpp"

namespace {
thread_local int yields = 0;
}

// ThreadSanitizer's own locks yield too.
extern "C" [[gnu::no_sanitize_thread]] int sched_yield() noexcept {
  ++yields;
  return static_cast<int>(syscall(SYS_sched_yield));
}

namespace weft::test {
namespace {

using namespace std::chrono_literals;

/// Beside a busy process, a thread stops yielding after a few more than this.
constexpr int few = 3;

TEST_CASE("workers and callers yield between tiles, unless nothing can be more urgent") {
  Executor<ExpireRate<>, Sleep> executor({.workers = 1, .borrow_callers = GENERATE(false, true)});
  const Priority level = GENERATE(Priority::high, Priority::medium, Priority::low);
  // A caller finds a free place only once the worker has gone to sleep.
  std::this_thread::sleep_for(20ms);
  int first = 0;
  int last = 0;
  const auto tile = [&](Index i) {
    (i == 0 ? first : last) = yields;
    std::this_thread::sleep_for(detail::tuning::rare_yield_interval);
  };
  parallel_for(executor, LoopRange(20).with_grain(1), tile, {.priority = level});
  CHECK((last - first >= few) == (level != Priority::high));
}

TEST_CASE("they also yield between requests that are too short to have a second tile") {
  Executor<ExpireRate<>, Sleep> executor({.workers = 1, .borrow_callers = GENERATE(false, true)});
  std::this_thread::sleep_for(20ms);
  std::map<std::thread::id, int> first;
  int most = 0;
  const auto note = [&](Index) {
    most = std::max(most,
                    yields - first.try_emplace(std::this_thread::get_id(), yields).first->second);
  };
  for (int i = 0; i < 1'000'000 && most < few; ++i)
    parallel_for(executor, 1, note, {.priority = Priority::low});
  CHECK(most >= few);
}

}  // namespace
}  // namespace weft::test
