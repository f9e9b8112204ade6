// What a client says about its connection and about each request.
#pragma once

#include <chrono>
#include <cstdint>
#include <stop_token>

#include "weft/platform/clock.hpp"
#include "weft/sched/priority.hpp"

namespace weft::burst {

struct ClientOptions {
  /// How long a waiting thread polls before it sleeps. 0 means never.
  Duration poll_window = std::chrono::microseconds(100);
  /// How long connecting, and sharing a pool, wait for the server.
  Duration setup_timeout = std::chrono::seconds(5);
  /// How long the server has to confirm that a request was cancelled or has timed out. After that
  /// the request ends all the same, as one that may have run.
  Duration grace = std::chrono::milliseconds(50);
  /// Whether a calling thread follows the server's advice to leave a core that another program
  /// keeps busy. It is moved by `sched_setaffinity`, which leaves its affinity as it was.
  bool avoid_busy_cores = true;
};

/// The members that `weft::RequestOptions` also has mean the same.
struct RequestOptions {
  Priority priority = Priority::medium;
  Duration timeout = Duration::max();
  TimePoint deadline = TimePoint::max();
  std::stop_token stop{};
  std::uint64_t tag = 0;
  /// Whether the result carries times.
  bool measure = false;
};

}  // namespace weft::burst
