// The base class of pools that free their spare objects after a while, even if no request follows.
//
// Weft has no background thread for that. A pool calls `schedule` when it has grown, which makes it
// a cleanup of the current executor (sched/detail/cleanup.hpp). The workers then call `sweep` once
// in each `spare_lifetime`, until `may_have_surplus` returns false.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <utility>

#include "weft/platform/detail/fork.hpp"
#include "weft/sched/detail/cleanup.hpp"

namespace weft::detail {

/// A spare may go when nothing has needed it for this long. It is far more than the gap between
/// the frames of a camera or a microphone, and making the spare again costs a small part of it.
inline constexpr std::chrono::seconds spare_lifetime{1};

/// It must be owned by a `std::shared_ptr`. While it is scheduled, it keeps itself alive.
class Sweep : public std::enable_shared_from_this<Sweep>, private Cleanup {
 public:
  virtual ~Sweep() = default;

  /// In a forked child, a sweep that the parent scheduled does not count, since no worker will run
  /// it.
  [[nodiscard]] bool is_scheduled() const noexcept {
    return scheduled_.load(std::memory_order_relaxed) == mark();
  }

  /// Returns false if it is not scheduled and this thread is not doing an executor's work.
  bool schedule() noexcept {
    if (is_scheduled()) return true;
    if (CleanupSink::current == nullptr) return false;
    if (!try_claim()) return true;
    // This overwrites `self_` without destroying it. It is empty, unless it is the parent's in a
    // forked child, and then it may have been half written at the fork.
    std::construct_at(&self_, shared_from_this());
    if (try_defer(*this, Clock::now() + spare_lifetime)) return true;
    self_.reset();
    scheduled_.store(0);
    return false;
  }

 protected:
  /// Frees one piece. Returns false if there is no more for now. When the executor shuts down,
  /// `now` is `never`, and everything should go that a request or two will not need.
  virtual bool sweep(TimePoint now) noexcept = 0;

  /// Whether a later sweep might free anything.
  [[nodiscard]] virtual bool may_have_surplus() noexcept = 0;

 private:
  /// A number that is not 0, and differs between a process and its forked children.
  [[nodiscard]] unsigned mark() const noexcept { return fork_.generation() + 1; }
  bool try_claim() noexcept { return scheduled_.exchange(mark()) != mark(); }

  TimePoint advance(TimePoint now) noexcept final {
    if (sweep(now)) return {};
    std::shared_ptr<Sweep> self = std::move(self_);
    scheduled_.store(0);
    // The mark is cleared before this check. So a surplus that arises meanwhile is either seen
    // here, or its own `schedule` finds nothing scheduled.
    if (now == never || !may_have_surplus() || !try_claim()) return never;
    self_ = std::move(self);
    return now + spare_lifetime;
  }

  ForkDetector fork_;
  std::atomic<unsigned> scheduled_{0};  ///< The `mark` of the process that has scheduled it.
  std::shared_ptr<Sweep> self_;
};

}  // namespace weft::detail
