// A coroutine on the application's io_context awaits work on Weft's workers, with a timeout.
#include <atomic>
#include <iostream>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>
#include <weft/asio.hpp>
#include <weft/executor.hpp>

namespace asio = boost::asio;
using namespace std::chrono_literals;

asio::awaitable<int> urgent_answer() { co_return 42; }

asio::awaitable<bool> session(weft::ExecutorBase& executor) {
  std::atomic<weft::Index> sum{0};
  const auto add = [&sum](weft::Index i) { sum += i % 10; };

  // The io_context is free for other handlers meanwhile, and the coroutine resumes on it.
  const weft::Result quick =
      co_await weft::async_parallel_for(executor, 1000, add, {}, asio::use_awaitable);
  std::cout << "The short loop: " << quick.status.message() << ", with the sum " << sum << '\n';

  // The options have a name, because g++ 12 mishandles braced lists inside a co_await.
  const weft::RequestOptions limited{.priority = weft::Priority::low, .timeout = 5ms};
  const weft::Result slow = co_await weft::async_parallel_for(executor, 1'000'000'000'000, add,
                                                              limited, asio::use_awaitable);
  std::cout << "The long loop: " << slow.status.message() << '\n';

  // A coroutine can also run on the workers themselves, at a priority.
  const weft::AsioExecutor high(executor, weft::Priority::high);
  const int answer = co_await asio::co_spawn(high, urgent_answer(), asio::use_awaitable);
  co_return quick.ok() && slow.status == weft::StatusCode::timed_out&& answer == 42;
}

int main() {
  asio::io_context io;
  weft::Executor<> executor;
  auto succeeded = asio::co_spawn(io, session(executor), asio::use_future);
  io.run();
  return succeeded.get() ? 0 : 1;
}
