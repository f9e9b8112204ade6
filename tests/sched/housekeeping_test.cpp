// What workers do besides tiles, and at which priority: completing stopped requests, and cleanups.
#include <algorithm>
#include <string>

#include "sched/fixtures.hpp"
#include "support/catch.hpp"
#include "weft/sched/detail/cleanup.hpp"

namespace weft::test {
namespace {

using enum Priority;
using namespace std::chrono_literals;

/// Takes `pieces` calls, and asks for `pause` between them.
class Countdown final : public detail::Cleanup {
 public:
  explicit Countdown(int pieces, Duration pause = {}) : left(pieces), pause_(pause) {}

  TimePoint advance(TimePoint now) noexcept override {
    const TimePoint next = detail::later(now, now == detail::never ? Duration() : pause_);
    if (--left == 0) return detail::never;
    return next == detail::never ? TimePoint() : next;
  }

  std::atomic<int> left;

 private:
  Duration pause_;
};

TEST_CASE("urgent work starts before a crowd of less urgent requests has ended") {
  constexpr int crowd = 4000;
  const bool by_timeout = GENERATE(false, true);
  Executor<> executor({.workers = 1});
  int ended = 0;
  int ended_before_urgent = -1;
  {
    const BlockedWorkers held_workers(executor);
    const std::stop_source stop;
    const TimePoint deadline = Clock::now() + (by_timeout ? 200ms : 1h);
    for (int i = 0; i < crowd; ++i) {
      executor.submit([] {}, {.priority = low, .deadline = deadline, .stop = stop.get_token()},
                      [&](const Result& result) { ended += result.ok() ? 0 : 1; });
    }
    const int refused = ended;
    if (!by_timeout) stop.request_stop();
    await([&] { return !by_timeout || Clock::now() > deadline; });
    executor.submit([&, refused] { ended_before_urgent = ended - refused; }, {.priority = high});
  }
  executor.shutdown();
  CHECK(ended_before_urgent == 0);
  CHECK(ended == crowd);
}

TEST_CASE("stopped requests complete by priority, and urgent work cuts in between two") {
  Executor<> executor({.workers = 1});
  std::string order;
  Request last;
  {
    const BlockedWorkers held_workers(executor);
    const auto end_low = [&](const Result&) {
      order += 'l';
      if (order == "mml") executor.submit([&] { order += 'H'; }, {.priority = high});
    };
    for (int i = 0; i < 2; ++i) {
      last = executor.submit([] {}, {.priority = low}, end_low);
      last.cancel();
      executor.submit([] {}, {}, [&](const Result&) { order += 'm'; }).cancel();
    }
  }
  last.wait();
  CHECK(order == "mmlHl");
}

TEST_CASE("workers finish a cleanup whether they are idle or busy, at any priority") {
  Countdown cleanup(50, GENERATE(0us, 100us));
  Executor<ExpireRate<>, Sleep> executor({.workers = GENERATE(1U, 3U)});
  std::optional<EndlessLoop> busy;
  if (GENERATE(false, true))
    busy.emplace(executor, RequestOptions{.priority = GENERATE(high, low)});
  bool accepted = false;
  // A blocking call runs this on the caller's thread, if a worker's place is free.
  parallel_for(executor, 1, [&](Index) { accepted = detail::try_defer(cleanup); });
  REQUIRE(accepted);
  await([&] { return cleanup.left == 0; });
}

TEST_CASE("urgent work does not wait for a cleanup to finish") {
  Countdown cleanup(1'000'000);
  Executor<> executor({.workers = 1});
  int left = 0;
  Request urgent;
  const auto start_both = [&] {
    detail::try_defer(cleanup);
    urgent = executor.submit([&] { left = cleanup.left; }, {.priority = high});
  };
  executor.submit(start_both).wait();
  urgent.wait();
  CHECK(left > 999'000);
}

TEST_CASE("an executor finishes its cleanups when it stops, and other threads cannot add any") {
  Countdown cleanup(3, 1h);
  CHECK(!detail::try_defer(cleanup));
  {
    Executor<> executor({.workers = 2});
    executor.submit([&] { detail::try_defer(cleanup, Clock::now() + 1h); }).wait();
    CHECK(cleanup.left == 3);
  }
  CHECK(cleanup.left == 0);
}

}  // namespace
}  // namespace weft::test
