// Releases the urgent model from a Boost.Asio timer.
#pragma once

#include <functional>

#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>

#include "mixed/harness.hpp"

namespace bench {

/// Runs an `io_context` on this thread, whose timer calls `start(context, due, next)` for each
/// release. That starts a request, whose handler runs on `context` and calls `next()`.
template <class Start>
void release_by_asio_timer(int periods, Start start) {
  boost::asio::io_context context;
  boost::asio::steady_timer timer(context, weft::Clock::now());
  const std::function<void()> next = [&] {
    if (periods-- == 0) return;
    timer.expires_at(timer.expiry() + period);
    timer.async_wait(
        [&](const boost::system::error_code&) { start(context, timer.expiry(), next); });
  };
  next();
  context.run();
}

}  // namespace bench
