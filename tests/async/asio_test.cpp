// Weft's executors and operations, as Boost.Asio uses them.
#include "weft/async/asio_executor.hpp"

#include <string>

#include <boost/asio/bind_allocator.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>

#include "sched/fixtures.hpp"
#include "support/catch.hpp"
#include "weft/async/async_submit.hpp"

namespace weft::test {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;

TEST_CASE("posted handlers run by priority, and a full queue loses none") {
  Executor<StrictPriority> executor({.workers = 1, .queues = {.low = {1, Overflow::drop_oldest}}});
  const AsioExecutor high(executor, Priority::high);
  const asio::any_io_executor low = AsioExecutor(executor, Priority::low);
  CHECK((high == AsioExecutor(executor, Priority::high) && high != AsioExecutor(executor)));
  std::string order;
  BlockedWorkers held_workers(executor);
  for (int i = 0; i < 3; ++i) asio::post(low, [&] { order += 'L'; });
  asio::dispatch(high, [&, mark = std::make_unique<char>('H')] { order += *mark; });
  held_workers.lift();
  executor.shutdown();
  CHECK(order == "HLLL");
}

TEST_CASE("a strand keeps its handlers in order") {
  Executor<> executor({.workers = GENERATE(1U, 2U, 16U)});
  const auto strand = asio::make_strand(AsioExecutor(executor));
  int next = 0;
  for (int i = 0; i < 1000; ++i) asio::post(strand, [&next, i] { next += next == i ? 1 : 0; });
  CHECK(asio::post(strand, asio::use_future([&] { return next; })).get() == 1000);
}

asio::awaitable<Index> sleep_then_sum(ExecutorBase& executor) {
  asio::steady_timer timer(co_await asio::this_coro::executor, 1ms);
  co_await timer.async_wait(asio::use_awaitable);
  std::atomic<Index> sum{0};
  const auto add = [&](Index i) { sum += i; };
  const Result result = co_await async_parallel_for(executor, 100, add, {}, asio::use_awaitable);
  co_return result.ok() ? sum.load() : -1;
}

TEST_CASE("a coroutine runs on the workers, and awaits timers and loops") {
  Executor<> executor({.workers = GENERATE(1U, 2U, 16U)});
  const AsioExecutor high(executor, Priority::high);
  CHECK(asio::co_spawn(high, sleep_then_sum(executor), asio::use_future).get() == 4950);
  executor.shutdown();
  CHECK(executor.stats().high.completed >= 3);
}

TEST_CASE("a deferred operation starts when it is given a token") {
  Executor<> executor({.workers = 1});
  int runs = 0;
  auto operation = async_submit(executor, [&] { ++runs; }, {.tag = 5}, asio::deferred);
  executor.submit([] {}).wait();
  CHECK(runs == 0);
  const auto result = std::move(operation)(asio::use_future).get();
  CHECK(result.tag == 5);
  CHECK(runs == 1);

  detail::LoopJob job;
  job.assign({1}, [&](Index) { ++runs; });
  CHECK(async_run(executor, job, {}, asio::use_future).get().ok());
  CHECK(runs == 2);
}

TEST_CASE("each launch of a deferred operation is a request of its own") {
  Executor<> executor({.workers = GENERATE(1U, 2U, 16U)});
  std::atomic<Index> calls{0};
  // Two launches overlap, since no worker is free, and the third comes after they have ended.
  const auto calls_in_three_launches = [&](auto operation) {
    BlockedWorkers held_workers(executor);
    auto first = operation(asio::use_future);
    auto second = std::as_const(operation)(asio::use_future);
    held_workers.lift();
    CHECK((first.get().ok() && second.get().ok()));
    auto third = std::move(operation)(asio::use_future);
    CHECK(third.get().ok());
    return calls.exchange(0);
  };
  // It would count nothing if a launch had left it moved from.
  const auto count = [&, steps = std::vector<Index>{1}](auto...) { calls += std::ssize(steps); };
  const LoopRange range = LoopRange(200).with_grain(1);
  auto move_only = [&, step = std::make_unique<Index>(1)](Index) { calls += *step; };
  const auto each = [count](Index) { count(); };

  CHECK(calls_in_three_launches(async_submit(executor, count, {}, asio::deferred)) == 3);
  CHECK(calls_in_three_launches(async_parallel_for(executor, range, each, {}, asio::deferred)) ==
        600);
  const auto sharing =
      async_parallel_for(executor, range, std::move(move_only), {}, asio::deferred);
  CHECK(calls_in_three_launches(sharing) == 600);
}

TEST_CASE("launches take turns at a job of the caller's, and one that overlaps is refused") {
  Executor<> executor({.workers = 2});
  std::atomic<Index> calls{0};
  detail::LoopJob job;
  std::atomic<bool> may_end{false};
  job.assign(LoopRange(100).with_grain(1), [&](Index i) {
    if (i == 0) await([&] { return may_end.load(); });
    ++calls;
  });
  const auto operation = async_run(executor, job, {.tag = 7}, asio::deferred);
  auto first = operation(asio::use_future);
  const Result overlapping = operation(asio::use_future).get();
  CHECK((overlapping.status == StatusCode::invalid && overlapping.tag == 7));
  may_end = true;
  CHECK((first.get().ok() && operation(asio::use_future).get().ok()));
  CHECK(calls == 200);
}

TEST_CASE("a task that cannot be copied can still be deferred") {
  Executor<> executor({.workers = 1});
  int runs = 0;
  Task task = [&, step = std::make_unique<int>(1)] { runs += *step; };
  auto operation = async_submit(executor, std::move(task), {}, asio::deferred);
  auto result = std::move(operation)(asio::use_future);
  CHECK((result.get().ok() && runs == 1));
}

TEST_CASE("cancelling one launch of a deferred operation leaves the other alone") {
  Executor<> executor({.workers = 2});
  asio::cancellation_signal signal;
  const auto operation = async_parallel_for(executor, 100, [](Index) {}, {}, asio::deferred);
  BlockedWorkers held_workers(executor);
  auto cancelled = operation(asio::bind_cancellation_slot(signal.slot(), asio::use_future));
  auto other = operation(asio::use_future);
  signal.emit(asio::cancellation_type::partial);
  held_workers.lift();
  CHECK((cancelled.get().status == StatusCode::cancelled && other.get().ok()));
}

TEST_CASE("a request may end, or be cancelled, before the initiating call has its handle") {
  Executor<> executor({.workers = 1});
  asio::cancellation_signal signal;
  const auto launch = [&](LoopRange range, auto meanwhile) {
    const auto start = [&](Callback callback) {
      Request request = submit_parallel_for(executor, range, [](Index) {}, {}, std::move(callback));
      meanwhile(request);
      return request;
    };
    auto token = asio::bind_cancellation_slot(signal.slot(), asio::use_future);
    return detail::async_request<Result>(start, std::move(token)).get().status;
  };
  CHECK(launch(1, [](const Request& request) { await([&] { return request.done(); }); }).ok());
  CHECK(launch(endless, [&](const Request&) { signal.emit(asio::cancellation_type::terminal); }) ==
        StatusCode::cancelled);
}

TEST_CASE("an operation keeps its handler's context alive, and honours its cancellation slot") {
  Executor<> executor({.workers = GENERATE(1U, 2U, 16U)});
  asio::io_context io;
  asio::cancellation_signal signal;
  Status status;
  std::thread::id thread;
  const auto handler = [&](const Result& result) {
    status = result.status;
    thread = std::this_thread::get_id();
  };
  async_parallel_for(
      executor, endless, [](Index) {}, {},
      asio::bind_cancellation_slot(signal.slot(), asio::bind_executor(io, handler)));
  io.poll();
  CHECK_FALSE(io.stopped());
  signal.emit(asio::cancellation_type::terminal);
  CHECK(io.run() == 1);
  CHECK((status == StatusCode::cancelled && thread == std::this_thread::get_id()));
  CHECK_FALSE(signal.slot().has_handler());
}

/// Counts the blocks of one handler.
struct BlockCount {
  int live = 0;
  int most = 0;
  bool owner_lives = true;
  bool outlived_owner = false;
};

template <class T>
struct CountingAllocator {
  using value_type = T;

  explicit CountingAllocator(BlockCount* counted) noexcept : count(counted) {}

  template <class Other>
  // NOLINTNEXTLINE(google-explicit-constructor): allocators convert implicitly.
  CountingAllocator(const CountingAllocator<Other>& other) noexcept : count(other.count) {}

  T* allocate(std::size_t size) {
    count->most = std::max(count->most, ++count->live);
    return std::allocator<T>().allocate(size);
  }

  void deallocate(T* block, std::size_t size) noexcept {
    --count->live;
    if (!count->owner_lives) count->outlived_owner = true;
    std::allocator<T>().deallocate(block, size);
  }

  friend bool operator==(const CountingAllocator&, const CountingAllocator&) = default;

  BlockCount* count;
};

TEST_CASE("an operation holds one block of its handler's allocator, and none once that is gone") {
  const bool runs = GENERATE(true, false);
  BlockCount count;
  int live_in_handler = -1;
  {
    asio::io_context io;
    Executor<> executor({.workers = 1});
    // As usual, the handler keeps the allocator's memory alive.
    std::shared_ptr<BlockCount> owner(&count, [](BlockCount* gone) { gone->owner_lives = false; });
    auto handler = [&, owner = std::move(owner)](const Result&) { live_in_handler = owner->live; };
    async_submit(
        executor, [] {}, {},
        asio::bind_allocator(CountingAllocator<void>(&count),
                             asio::bind_executor(io, std::move(handler))));
    if (runs) io.run();
  }
  CHECK(live_in_handler == (runs ? 0 : -1));
  CHECK(count.most == 1);
  CHECK((count.live == 0 && !count.owner_lives));
  CHECK_FALSE(count.outlived_owner);
}

TEST_CASE("a refusal neither blocks nor completes inside the initiating call") {
  Executor<> executor({.workers = 1, .queues = {.medium = {.capacity = 1}}});
  const BlockedWorkers held_workers(executor);
  executor.submit([] {});
  std::promise<bool> outcome;
  async_submit(
      executor, [] {}, {},
      [&, caller = std::this_thread::get_id()](const Result& result) {
        outcome.set_value(result.status == StatusCode::rejected &&
                          std::this_thread::get_id() != caller);
      });
  CHECK(outcome.get_future().get());
}

}  // namespace
}  // namespace weft::test
