// The Asio forms without memory. A handler is called once or destroyed, and nothing waits for ever.
#include <optional>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/io_context.hpp>

#include "sched/fixtures.hpp"
#include "shortage/shortage.hpp"
#include "support/catch.hpp"
#include "weft/async/asio_executor.hpp"
#include "weft/async/async_submit.hpp"

namespace weft::test {
namespace {

namespace asio = boost::asio;

TEST_CASE("an Asio operation may be denied each allocation") {
  const Index steps =
      at_each_step(GENERATE(Scarce::one_allocation, Scarce::memory), [](Shortage& shortage) {
        Executor<> executor({.workers = 2});
        std::vector<Request> held(16);
        for (Request& request : held) request = executor.submit([] {});
        asio::io_context io;
        asio::cancellation_signal signal;
        std::atomic<int> runs{0};
        int started = 0;
        const auto completed = std::make_shared<int>(0);
        const auto handler = [&] {
          return asio::bind_executor(io, [completed](const Result&) { ++*completed; });
        };
        const auto operate = [&] {
          asio::post(AsioExecutor(executor), [&] { ++runs; });
          ++started;
          async_submit(executor, [&] { ++runs; }, {}, handler());
          ++started;
          async_parallel_for(
              executor, {1}, [&](Index) { ++runs; }, {},
              asio::bind_cancellation_slot(signal.slot(), handler()));
          ++started;
          io.run();
        };
        shortage.refuses(operate);
        io.run();
        await([&] { return runs == started && completed.use_count() == 1; });
        CHECK(*completed <= std::max(started - 1, 0));
        CHECK((shortage.has_struck() || *completed == 2));

        signal.emit(asio::cancellation_type::terminal);
        *completed = 0;
        io.restart();
        operate();
        executor.shutdown();
        CHECK((*completed == 2 && runs == started));
      });
  CHECK(steps > 8);
}

}  // namespace
}  // namespace weft::test
