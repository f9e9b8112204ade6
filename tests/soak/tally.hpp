// The counts that all of the soak's threads and processes share, and how any of them fails it.
#pragma once

#include <array>
#include <atomic>
#include <stdexcept>
#include <string>

#include "weft/core/arithmetic.hpp"

namespace weft::soak {

using Count = std::atomic<Index>;

/// Requests, by how they ended.
struct Endings {
  Count ok;
  Count cancelled;
  Count timed_out;
  Count invalid;

  [[nodiscard]] Index total() const noexcept { return ok + cancelled + timed_out + invalid; }
  [[nodiscard]] bool has_each() const noexcept {
    return ok > 0 && cancelled > 0 && timed_out > 0 && invalid > 0;
  }
};

inline constexpr std::size_t local_threads = 3;

struct Tally {
  Count submitted;  ///< In the server's own process.
  Endings local;
  Endings remote;
  Count loads;
  Count sequences;  ///< Rounds of a conversation and a stream.
  Count kills;
  Count departures;  ///< Clients that left by themselves, with requests in flight.

  /// Each of these waits for every request that it makes, so one that is lost stops its count.
  std::array<Count, local_threads> local_progress;
  Count steady_progress;
  Count sequence_progress;

  std::atomic<int> steady_process;
  std::atomic<bool> is_over;
  std::atomic<bool> has_failed;
};

/// In memory that forked children share, if it was first called before the fork.
Tally& tally();

/// Says why, and fails the soak.
void report_fault(const std::string& cause);

/// Runs `body`, and reports what it throws.
template <class Body>
void reporting_faults(Body body) {
  try {
    body();
  } catch (const std::exception& error) {
    report_fault(error.what());
  }
}

}  // namespace weft::soak
