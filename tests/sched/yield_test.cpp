// Every thread that runs tiles of a job that is not urgent offers its core to callers. This file
// replaces `sched_yield` for its program, and counts the calls.
#include <sys/syscall.h>
#include <unistd.h>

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

/// How often the thread that runs them yields between 20 tiles that each take `tile_time`. The
/// tiles sleep, so that no busy process can make the thread stop yielding.
int yields_in_job(ExecutorBase& executor, Priority level, Duration tile_time) {
  int first = 0;
  int last = 0;
  const auto tile = [&](Index i) {
    (i == 0 ? first : last) = yields;
    std::this_thread::sleep_for(tile_time);
  };
  parallel_for(executor, LoopRange(20).with_grain(1), tile, {.priority = level});
  return last - first;
}

TEST_CASE("workers and callers yield between tiles, unless nothing can be more urgent") {
  Executor<ExpireRate<>, Sleep> executor({.workers = 1, .borrow_callers = GENERATE(false, true)});
  // A caller finds a free place only once the worker has gone to sleep.
  std::this_thread::sleep_for(20ms);
  CHECK(yields_in_job(executor, Priority::low, 50us) >= 10);
  CHECK(yields_in_job(executor, Priority::medium, 500us) >= 10);
  CHECK(yields_in_job(executor, Priority::high, 500us) == 0);
  CHECK(yields_in_job(executor, Priority::medium, 50us) >= 10);
}

}  // namespace
}  // namespace weft::test
