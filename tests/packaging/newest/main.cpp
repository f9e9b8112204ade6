// What only newer versions of Boost and {fmt} offer.
#include <fmt/format.h>

#include <boost/asio.hpp>
#include <weft/asio.hpp>
#include <weft/executor.hpp>

int main() {
  namespace asio = boost::asio;
  using namespace std::chrono_literals;
  weft::Executor<> executor({.workers = 1});
  const auto end_of = [&](weft::Duration delay, weft::Duration patience) {
    const weft::RequestOptions options{.release = weft::Clock::now() + delay};
    const weft::Result result =
        weft::async_submit(
            executor, [] {}, options, asio::cancel_after(patience, asio::use_future))
            .get();
    return fmt::format("{}", result.status);
  };
  const bool is_right = end_of(0s, 1h) == "ok" && end_of(1h, 20ms) == "cancelled" &&
                        fmt::format("{}", weft::Shape{2, 3}) == "[2,3]";
  return is_right ? 0 : 1;
}
