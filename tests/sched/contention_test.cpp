// How an executor shares cores with other threads. Most cases play a history to `Contention`.
#include <array>
#include <filesystem>
#include <fstream>

#include "sched/fixtures.hpp"
#include "support/catch.hpp"
#include "support/child_process.hpp"

namespace weft::test {
namespace {

using namespace std::chrono_literals;
using detail::Contention;

constexpr std::array<unsigned, 4> four_cpus{0, 1, 2, 3};

struct History {
  explicit History(unsigned cpus) : contention(std::span(four_cpus).first(cpus), cpus / 2) {}

  /// A worker on `cpu` loses `lost` to another program, then runs for `kept`, and so on.
  void share(unsigned cpu, Duration lost, Duration kept, Duration length) {
    for (const TimePoint end = now + length; now < end;) {
      now += lost;
      contention.report(cpu, lost, lost, now);
      now += kept;
    }
  }

  void work_on(unsigned cpu) {
    contention.occupy(cpu, &four_cpus[cpu]);
    contention.record_heartbeat(cpu, now);
  }

  Contention contention;
  TimePoint now{1h};
};

TEST_CASE("a core is avoided for a busy thread, and not for bursts or a light load") {
  History history(2);
  Contention& contention = history.contention;
  contention.allow_avoiding();
  history.share(1, 50ms, 1s, 10s);
  history.share(1, 2ms, 8ms, 10s);
  CHECK(contention.avoided_cores() == 0);
  CHECK(!contention.is_yield_costly(1, history.now));

  history.share(1, 4ms, 40us, 8ms);
  CHECK(contention.avoided_cores() == 1);
  CHECK((contention.try_deactivate() && !contention.try_deactivate()));
  CHECK(!contention.try_reactivate(1));
  CHECK((contention.try_reactivate(0) && contention.avoided_cores() == 0));
}

TEST_CASE("without urgent work, the workers compete and stop yielding") {
  History history(2);
  history.share(1, 4ms, 4ms, 200ms);
  CHECK(history.contention.avoided_cores() == 0);
  CHECK(history.contention.is_yield_costly(1, history.now));
  CHECK(!history.contention.is_yield_costly(0, history.now));
  CHECK(!history.contention.is_yield_costly(1, history.now + 100ms));
}

TEST_CASE("at most half of the cores are avoided, and none if that does not help") {
  History history(4);
  Contention& contention = history.contention;
  contention.allow_avoiding();
  unsigned most = 0;
  int competing = 0;
  for (int tick = 0; tick < 1000; ++tick) {
    history.share(0, 4ms, contention.is_yield_costly(0, history.now) ? 4ms : 40us, 1ms);
    most = std::max(most, contention.avoided_cores());
    competing +=
        contention.avoided_cores() == 0 && contention.is_yield_costly(0, history.now) ? 1 : 0;
  }
  CHECK(most == 2);
  CHECK(competing > 800);
}

TEST_CASE("a caller is moved from an avoided core to a worker's, and otherwise left alone") {
  History history(GENERATE(2U, 4U));
  Contention& contention = history.contention;
  contention.allow_avoiding();
  history.work_on(0);
  CHECK(!contention.cpu_for_caller(1, history.now));

  history.share(1, 4ms, 40us, 8ms);
  history.work_on(0);
  CHECK(contention.cpu_for_caller(1, history.now) == 0U);
  CHECK(!contention.cpu_for_caller(0, history.now));
  // Once the worker sleeps, there is an idle core, which the kernel finds by itself.
  contention.vacate(0, four_cpus.data());
  CHECK(!contention.cpu_for_caller(1, history.now));
}

TEST_CASE("a worker moves only to a core that is allowed, unoccupied and uncontended") {
  History history(4);
  detail::CpuSet allowed;
  for (const unsigned cpu : {0U, 1U, 3U}) allowed.insert(cpu);
  const auto choice = [&] { return history.contention.free_cpu(1, allowed, history.now); };
  CHECK(choice() == 3U);
  history.work_on(3);
  CHECK(choice() == 0U);
  history.contention.mark_contended(0, history.now);
  CHECK(!choice());
}

TEST_CASE("the load of each CPU is read from the kernel's table") {
  const SocketFolder folder;
  const std::string path = folder.path() + "/stat";
  std::ofstream(path)
      << "cpu  60 6 9 900 3 0 1 7 0 0\ncpu0 10 1 4 500 2 0 1 3 0 0\n"
         "cpu2 50 5 5 400 1 0 0 4 0 0\ncpu7 1 1 1 1 1 0 0 0 0 0\nintr 5 4 3 2 1 0\n";
  std::array<detail::CpuLoad, 3> loads{};
  detail::read_cpu_loads(loads, path.c_str());
  CHECK((loads[0].busy == 15 && loads[0].idle == 502));
  CHECK((loads[1].busy == 0 && loads[1].idle == 0));
  CHECK((loads[2].busy == 60 && loads[2].idle == 401));
}

TEST_CASE("beside a busy thread, all workers stay within reach and callers keep their affinity") {
  const std::vector<unsigned> cpus = detail::allowed_cpus();
  Executor<> executor({.workers = 2});
  const std::jthread busy([](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
    }
  });
  EndlessLoop heavy(executor, {.priority = Priority::low});
  for (int round = 0; round < 5; ++round) {
    // Long enough for a worker to become inactive, on a machine that has two CPUs.
    for (int i = 0; i < 30; ++i) {
      std::this_thread::sleep_for(2ms);
      CHECK(parallel_for(executor, 1, [](Index) {}, {.priority = Priority::high}).ok());
    }
    if (round % 2 == 0) {
      heavy.hold();
      heavy.let_go();
    } else {
      const BlockedWorkers held_workers(executor);
    }
  }
  CHECK(detail::allowed_cpus() == cpus);
}

}  // namespace
}  // namespace weft::test
