// Comes back to a store of spares now and then, so that they go even if no request follows.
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

/// A `std::shared_ptr` owns it. While it is scheduled it keeps itself alive, and an executor calls
/// it once in each `spare_lifetime`, for as long as there may be something to free.
class Sweep : public std::enable_shared_from_this<Sweep>, private Cleanup {
 public:
  virtual ~Sweep() = default;

  /// A parent's executor does not count in a forked child.
  [[nodiscard]] bool is_scheduled() const noexcept {
    return scheduled_.load(std::memory_order_relaxed) == mark();
  }

  /// Returns false if it is not scheduled and this thread is not doing an executor's work.
  bool schedule() noexcept {
    if (is_scheduled()) return true;
    if (CleanupSink::current == nullptr) return false;
    if (!try_claim()) return true;
    // What is there is empty, or else a parent's, which may have been half written at the fork.
    std::construct_at(&self_, shared_from_this());
    if (try_defer(*this, Clock::now() + spare_lifetime)) return true;
    self_.reset();
    scheduled_.store(0);
    return false;
  }

 protected:
  /// Frees a little. Returns false if there is no more for now. The time is `never` when the
  /// executor shuts down, and all that a request or two will not need should go.
  virtual bool sweep(TimePoint now) noexcept = 0;

  /// Whether a later sweep might free anything.
  [[nodiscard]] virtual bool may_have_surplus() noexcept = 0;

 private:
  [[nodiscard]] unsigned mark() const noexcept { return fork_.generation() + 1; }
  bool try_claim() noexcept { return scheduled_.exchange(mark()) != mark(); }

  TimePoint advance(TimePoint now) noexcept final {
    if (sweep(now)) return {};
    std::shared_ptr<Sweep> self = std::move(self_);
    // In this order, a surplus that arises meanwhile is seen here or finds nothing scheduled.
    scheduled_.store(0);
    if (now == never || !may_have_surplus() || !try_claim()) return never;
    self_ = std::move(self);
    return now + spare_lifetime;
  }

  ForkDetector fork_;
  std::atomic<unsigned> scheduled_{0};  ///< The `mark` of the process that has scheduled it.
  std::shared_ptr<Sweep> self_;
};

}  // namespace weft::detail
