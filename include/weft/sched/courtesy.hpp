// Offers a worker's core to other threads, for as long as that is cheap.
//
// The kernel may leave a thread that has just woken waiting for milliseconds behind a busy worker,
// and yielding lets it in. But a thread that never sleeps takes a whole time slice at each yield,
// so the time given away is rationed.
#pragma once

#include <algorithm>
#include <chrono>

#include "weft/platform/clock.hpp"
#include "weft/platform/thread.hpp"

namespace weft::detail {

class Courtesy {
 public:
  /// Yields, unless the last time was less than `interval` ago or the ration is used up. Returns
  /// the time afterwards.
  TimePoint offer_core(TimePoint now, Duration interval = {}) noexcept {
    if (now < last_ + interval || now + allowance < repaid_) return now;
    yield_core();
    last_ = Clock::now();
    if (last_ - now > time_slice) repaid_ = std::max(repaid_, now) + (last_ - now) * ration;
    return last_;
  }

 private:
  /// A thread that keeps the core for longer than this is not just submitting or waking.
  static constexpr Duration time_slice = std::chrono::microseconds(700);
  /// Such threads get one part in so many of the time, on top of their fair share.
  static constexpr int ration = 32;
  /// Lets an occasional long yield pass.
  static constexpr Duration allowance = std::chrono::milliseconds(200);

  TimePoint last_;
  TimePoint repaid_;
};

}  // namespace weft::detail
