// An executor that runs out of memory or threads: an error, no leak, and it works afterwards.
#include <array>
#include <optional>

#include "sched/fixtures.hpp"
#include "shortage/shortage.hpp"
#include "support/catch.hpp"

namespace weft::test {
namespace {

using namespace std::chrono_literals;

bool sums_rightly(ExecutorBase& executor) {
  std::atomic<Index> sum{0};
  return submit_parallel_for(executor, LoopRange(100).with_grain(1), [&](Index i) { sum += i; })
             .wait()
             .ok() &&
         sum == 4950;
}

TEST_CASE("an executor's constructor may be denied each allocation and each thread") {
  const Scarce what = GENERATE(Scarce::one_allocation, Scarce::memory, Scarce::one_thread);
  const Index steps = at_each_step(what, [](Shortage& shortage) {
    std::optional<Executor<>> executor;
    const auto make = [&] { executor.emplace(ExecutorOptions{.workers = 3, .trace_capacity = 4}); };
    const bool refused = shortage.refuses(make);
    CHECK(refused == shortage.has_struck());
    if (refused) make();
    CHECK(sums_rightly(*executor));
  });
  CHECK((what == Scarce::one_thread ? steps == 3 : steps > 16));
}

TEST_CASE("a submission that is denied memory makes no request, and the others end once") {
  const Index steps =
      at_each_step(GENERATE(Scarce::one_allocation, Scarce::memory), [](Shortage& shortage) {
        Executor<> executor({.workers = 2});
        // With all spare records held, each submission needs a new one.
        std::vector<Request> held(16);
        for (Request& request : held) request = executor.submit([] {});
        std::vector<Request> accepted;
        accepted.reserve(5);
        std::optional<CompletionQueue> queue;
        const std::stop_source stop;
        std::atomic<std::size_t> ended{0};
        std::atomic<Index> calls{0};
        const auto large = [&calls, bulk = std::array<Index, 16>{1}](auto...) { calls += bulk[0]; };
        const auto count = [&ended, bulk = std::array<std::size_t, 16>{1}](const Result& result) {
          if (result.last) ended += bulk[0];
        };
        shortage.refuses([&] {
          RequestOptions options{.completions = &queue.emplace()};
          accepted.push_back(executor.submit([&] { ++calls; }, options, count));
          accepted.push_back(executor.submit(large, options, count));
          accepted.push_back(submit_parallel_for(executor, 1, large, options, count));
          options.release = Clock::now() + 100us;
          options.stop = stop.get_token();
          accepted.push_back(executor.submit(large, options, count));
          options.period = 10us;
          const auto fail = [&] {
            ++calls;
            throw Error(ErrorKind::invalid, "a message that needs memory");
          };
          accepted.push_back(executor.submit(fail, options, count));
          accepted.back().wait();
        });
        for (std::size_t i = 0; i < accepted.size(); ++i) CHECK(queue->next().done());
        for (std::size_t i = 0; i < accepted.size(); ++i) CHECK(accepted[i].wait().ok() == (i < 4));
        CHECK((ended == accepted.size() && calls == std::ssize(accepted)));
        CHECK(sums_rightly(executor));
      });
  CHECK(steps > 15);
}

TEST_CASE("a blocking loop that is denied memory says so, or leaves the work to the workers") {
  Index failures = 0;
  const Index steps = at_each_step(Scarce::memory, [&](Shortage& shortage) {
    Executor<> executor({.workers = 2});
    std::vector<Request> held(16);
    for (Request& request : held) request = executor.submit([] {});
    std::atomic<Index> calls{0};
    Result result;
    bool refused = true;
    // A new thread has no scratch memory yet.
    std::thread([&] {
      refused =
          shortage.refuses([&] { result = parallel_for(executor, 9, [&](Index) { ++calls; }); });
    }).join();
    CHECK_FALSE(refused);
    CHECK((result.ok() ? calls == 9 : calls == 0 && result.status == StatusCode::out_of_memory));
    failures += result.ok() ? 0 : 1;
    CHECK(sums_rightly(executor));
  });
  CHECK((failures > 0 && steps > failures));
}

}  // namespace
}  // namespace weft::test
