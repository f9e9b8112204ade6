// The workers as the operating system sees them: settings, sleep and fork.
#include <sys/resource.h>
#include <sys/wait.h>

#include <array>
#include <cstdlib>
#include <ctime>
#include <optional>
#include <set>
#include <string>

#include "sched/fixtures.hpp"
#include "support/catch.hpp"

namespace weft::test {
namespace {

using namespace std::chrono_literals;

/// The different answers that `ask` gives when every worker calls it once.
std::multiset<std::string> from_each_worker(ExecutorBase& executor, std::string (*ask)()) {
  std::vector<std::string> answers(executor.workers());
  std::vector<Request> tasks(executor.workers());
  std::atomic<std::size_t> arrived{0};
  for (Request& task : tasks) {
    task = executor.submit([&] {
      answers[arrived++] = ask();
      await([&] { return arrived == answers.size(); });
    });
  }
  for (const Request& task : tasks) task.wait();
  return {answers.begin(), answers.end()};
}

std::string describe_thread() {
  std::array<char, 16> name{};
  pthread_getname_np(pthread_self(), name.data(), name.size());
  const std::vector<unsigned> cpus = detail::allowed_cpus();
  return detail::cat(name.data(), " on ", cpus.size(), " from ", cpus.front(), ", nice ",
                     getpriority(PRIO_PROCESS, static_cast<id_t>(detail::thread_id())), ", class ",
                     sched_getscheduler(0));
}

TEST_CASE("affinity, name, nice and class read back on every worker") {
  const std::vector<unsigned> cpus = detail::allowed_cpus();
  Executor<> executor({.workers = GENERATE(1U, 2U, 16U),
                       .thread_options = {.cpus = cpus,
                                          .pin = true,
                                          .name = "camera",
                                          .nice = 19,
                                          .scheduling_class = SchedulingClass::batch}});
  std::multiset<std::string> expected;
  for (unsigned i = 0; i < executor.workers(); ++i) {
    expected.insert(detail::cat("camera-", i, " on 1 from ", cpus[i % cpus.size()],
                                ", nice 19, class ", SCHED_BATCH));
  }
  CHECK(from_each_worker(executor, describe_thread) == expected);
}

TEST_CASE("with one allowed CPU, which need not be the first, there is one worker on it") {
  const unsigned last = detail::allowed_cpus().back();
  std::multiset<std::string> workers;
  std::thread([&] {
    detail::set_affinity({&last, 1});
    Executor<> executor({.thread_options = {.big_cores_only = true, .pin = true}});
    workers = from_each_worker(executor, describe_thread);
  }).join();
  REQUIRE(workers.size() == 1);
  CHECK_THAT(*workers.begin(), ContainsSubstring(detail::cat("weft-0 on 1 from ", last, ",")));
}

TEST_CASE("a refused setting is an error that names it, also after some workers have started") {
  const unsigned allowed = detail::allowed_cpus().front();
  CHECK_THROWS_WITH(Executor<>({.workers = 16,
                                .thread_options = {.cpus = {allowed, allowed, 8000}, .pin = true}}),
                    ContainsSubstring("affinity: CPU 8000"));
  CHECK_THROWS_WITH(Executor<>({.thread_options = {.nice = 20}}), ContainsSubstring("nice"));
  CHECK_THROWS_WITH(Executor<>({.thread_options = {.scheduling_class = SchedulingClass::fifo,
                                                   .realtime_priority = 100}}),
                    ContainsSubstring("scheduling class to fifo"));
}

TEST_CASE("idle workers go to sleep and stay asleep") {
  Executor<> executor({.workers = GENERATE(1U, 2U, 16U)});
  executor.submit([] {}, {.release = Clock::now() + 1h});
  const auto clocks = from_each_worker(executor, [] {
    clockid_t clock = 0;
    pthread_getcpuclockid(pthread_self(), &clock);
    return detail::cat(clock);
  });
  const auto cpu_time = [&] {
    Duration total{};
    for (const std::string& clock : clocks) {
      timespec time{};
      clock_gettime(std::stoi(clock), &time);
      total += time.tv_sec * 1s + time.tv_nsec * 1ns;
    }
    return total;
  };
  const auto is_still = [&] {
    const Duration before = cpu_time();
    std::this_thread::sleep_for(20ms);
    return before > 0s && cpu_time() == before;
  };
  bool still = false;
  for (int attempt = 0; attempt < 200 && !still; ++attempt) still = is_still();
  CHECK(still);
}

/// ThreadSanitizer and QEMU 7 both abort the child of a threaded process when it starts a thread.
bool child_can_start_threads() {
#ifdef WEFT_UNDER_TSAN
  return false;
#else
  return std::getenv("QEMU_CPU") == nullptr;
#endif
}

TEST_CASE("a forked child gets a clear error, and can make a new executor") {
  std::optional<Executor<>> executor(std::in_place,
                                     ExecutorOptions{.workers = GENERATE(1U, 2U, 16U)});
  const Request inherited = executor->submit([] {}, {.period = 10us});
  const pid_t child = fork();
  if (child == 0) {
    const Status status = parallel_for(*executor, 10, [](Index) {}).status;
    bool good = status == StatusCode::rejected && status.message().ends_with("after fork");
    good = good && inherited.wait().status == StatusCode::failed;
    inherited.cancel();
    executor.reset();
    if (child_can_start_threads()) good = good && Executor<>().submit([] {}).wait().ok();
    _exit(good ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
  CHECK(executor->submit([] {}).wait().ok());
}

}  // namespace
}  // namespace weft::test
