// The memory in which one client's requests run. It is kept from request to request, stays within
// the client's limit, and goes when the client does.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "weft/runtime/arena.hpp"
#include "weft/sync/mutex.hpp"

namespace weft::detail::ipc {

/// Thread-safe.
class Workspaces {
 public:
  struct Lease {
    Arena arena;
    std::vector<Index> block_bytes;  ///< The most that each plan of a request has needed.
    Index bytes = 0;                 ///< Their sum.
  };

  explicit Workspaces(Index limit) noexcept : limit_(limit) {}

  [[nodiscard]] Index limit() const noexcept { return limit_; }

  /// The smallest spare that holds `bytes`, or else an empty one.
  std::unique_ptr<Lease> take(Index bytes) {
    const Lock lock(mutex_);
    const auto fitting = first_holding(bytes);
    if (fitting != spares_.end()) return remove(fitting);
    // Growing the largest keeps their number down to the most that were ever out at once.
    if (!spares_.empty()) return remove(spares_.end() - 1);
    spares_.reserve(++leases_);
    return std::make_unique<Lease>();
  }

  /// Lets plan number `depth` have `bytes`, if need be by freeing spares. False past the limit.
  bool grow(Lease& lease, std::size_t depth, Index bytes) {
    if (lease.block_bytes.size() <= depth) lease.block_bytes.resize(depth + 1);
    const Index more = bytes - lease.block_bytes[depth];
    if (more <= 0) return true;
    for (;;) {
      std::unique_ptr<Lease> doomed;  // freed outside the lock
      const Lock lock(mutex_);
      if (more <= limit_ - used_) {
        used_ += more;
        break;
      }
      if (spares_.empty()) return false;
      doomed = remove(spares_.end() - 1);
      used_ -= doomed->bytes;
      --leases_;
    }
    lease.block_bytes[depth] += more;
    lease.bytes += more;
    return true;
  }

  void give_back(std::unique_ptr<Lease> lease) noexcept {
    const Lock lock(mutex_);
    const auto place = first_holding(lease->bytes);
    spares_.insert(place, std::move(lease));
  }

 private:
  using Spares = std::vector<std::unique_ptr<Lease>>;

  Spares::iterator first_holding(Index bytes) noexcept {
    return std::ranges::find_if(spares_, [=](const auto& spare) { return spare->bytes >= bytes; });
  }

  std::unique_ptr<Lease> remove(Spares::iterator spare) noexcept {
    std::unique_ptr<Lease> lease = std::move(*spare);
    spares_.erase(spare);
    return lease;
  }

  const Index limit_;
  Mutex mutex_;
  Index used_ = 0;
  std::size_t leases_ = 0;
  Spares spares_;  ///< The smallest first. It has room for all leases.
};

}  // namespace weft::detail::ipc
