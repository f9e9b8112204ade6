// The pool of large blocks of memory that requests borrow for their arenas and outputs, and the
// rules by which it gives spare ones back to the system.
//
// Vocabulary:
// - A spare is a block that is in the pool and not borrowed.
// - A block's accounted size is what it counts as against the limits. It can be less than its
//   capacity, because pages that were never touched cost nothing.
// - The typical demand is what a usual request needs (see TypicalDemand). A block is unusual if it
//   is more than twice that.
//
// A request goes through `Buffer`, which calls `take`, `use` and `give_back`. When the request has
// ended, the runtime calls `note_request`.
//
// A steady load must neither allocate nor take page faults, so blocks are kept from request to
// request. But a backlog or one large request must not be paid for for ever. So a spare is freed
// when no request has needed it for `spare_lifetime`, unless it is part of what a few usual
// requests need. An executor's workers see to that (sweep.hpp), and without an executor later
// requests do. An unusual block goes sooner, once a series of requests has done without it, since a
// thread with no executor may never call again after that.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <functional>
#include <memory>
#include <utility>

#include "weft/core/arithmetic.hpp"
#include "weft/core/detail/checks.hpp"
#include "weft/memory/disposal.hpp"
#include "weft/memory/sweep.hpp"
#include "weft/sched/detail/intrusive_list.hpp"
#include "weft/sync/detail/guarded.hpp"

namespace weft::detail {

/// How long a block will be borrowed.
enum class BlockLifetime : std::uint8_t {
  run,     ///< Until the request ends. Any block that is large enough will do.
  result,  ///< For as long as the user likes, so it gets no block of more than twice its size.
};

/// How much memory a model's requests usually need, as opposed to what the largest once did. It
/// looks at a number of recent requests and not at a span of time, so that a slow but steady load
/// keeps its memory.
class TypicalDemand {
 public:
  /// How many of the latest requests count.
  static constexpr Index window = 16;

  /// `is_certain` says that all requests of this model need the same.
  void note(Index bytes, bool is_certain) noexcept {
    if (is_certain) certain_ = std::max(certain_, bytes);
    next_ = (next_ + 1) % recent_.size();
    if (std::exchange(recent_[next_], bytes) == bytes) return;
    std::array<Index, repeats> largest{};
    std::partial_sort_copy(recent_.begin(), recent_.end(), largest.begin(), largest.end(),
                           std::greater());
    repeated_ = largest.back();
  }

  /// The most that several of the recent requests have needed.
  [[nodiscard]] Index bytes() const noexcept { return std::max(certain_, repeated_); }

 private:
  /// A size is typical if three of the last sixteen requests needed at least that much. So each of
  /// five shapes that take turns is typical, and a large request that was tried twice is not.
  static constexpr std::size_t repeats = 3;
  std::array<Index, window> recent_{};

  std::size_t next_ = 0;
  Index repeated_ = 0;
  Index certain_ = 0;
};

/// Thread-safe. Its lock is never held while memory is allocated, touched or freed.
class BlockPool final : public Sweep {
 public:
  struct Block {
    AlignedBuffer memory;
    std::size_t bin = 0;
    /// The most bytes that a borrower has needed of it, but at least half of its capacity.
    Index accounted = 0;
    Index needed = 0;        ///< The bytes that its current or last borrower uses.
    Index touched = 0;       ///< This many of its first bytes have had their page faults.
    TimePoint wanted_at{};   ///< When a borrower last needed at least half of `accounted`.
    Index wanted_after = 0;  ///< How many requests the pool had seen by then.
    Links<Block> links{};
  };

  /// Makes a pool that frees its spares before it allocates past `limit` bytes. The spares are also
  /// freed when the last copy of this pointer goes, though a scheduled sweep keeps the empty pool a
  /// little longer.
  static std::shared_ptr<BlockPool> make(Index limit) {
    struct Owner final : Disposable {
      bool destroy_part() noexcept override { return pool && pool->release_one_spare(); }
      std::shared_ptr<BlockPool> pool;
    };
    const std::shared_ptr<Owner> owner = make_owned<Owner>();
    owner->pool.reset(new BlockPool(limit));
    return {owner, owner->pool.get()};
  }

  /// A block serves only requests for its own bin.
  static std::size_t bin_of(BlockLifetime lifetime, Index bytes) noexcept {
    if (lifetime == BlockLifetime::run) return 0;
    return static_cast<std::size_t>(64 - std::countl_zero(static_cast<std::uint64_t>(bytes)));
  }

  /// Returns a block of at least `bytes`. Spares that must make room for it go to `garbage`.
  std::unique_ptr<Block> take(BlockLifetime lifetime, Index bytes, DisposalList& garbage) {
    const std::size_t bin = bin_of(lifetime, bytes);
    std::unique_ptr<Block> block = take_spare(bin, bytes);
    if (block && block->memory.size() >= bytes) return block;

    // A spare that is too small is replaced, so there are never more blocks than were once borrowed
    // together. What has grown will probably grow again, as a decoder's cache does, so the new
    // block gets half as much again. Those pages cost nothing until they are touched.
    Index room = block ? bytes / 2 : 0;
    const DisposalScope scope(&garbage);
    destroy(std::move(block));
    while (total_.load(std::memory_order_relaxed) > limit_ - bytes && release_one_spare()) {
    }
    block = std::make_unique<Block>();
    try {
      block->memory = AlignedBuffer(saturating_sum(bytes, room));
    } catch (const std::bad_alloc&) {
      // Memory is exhausted, so free all that can be freed at once, even though that may keep
      // urgent work waiting.
      release_spares();
      garbage.finish();
      block->memory = AlignedBuffer(bytes);
      room = 0;
    }
    block->bin = bin;
    block->wanted_at = Clock::now();
    free_lists_.lock()->note_new_block(bytes, block->wanted_at);
    account(*block, (bytes + room) / 2);
    return block;
  }

  /// Says that the borrower of `block` uses its first `bytes`.
  void use(Block& block, Index bytes) noexcept {
    WEFT_ASSERT(bytes <= block.memory.size());
    block.needed = bytes;
    if (bytes > block.accounted) account(block, bytes);
  }

  void give_back(std::unique_ptr<Block> block) noexcept {
    const bool was_wanted = block->needed >= block->accounted / 2;
    if (was_wanted) block->wanted_at = Clock::now();
    Block& spare = *block.release();
    const auto lists = free_lists_.lock();
    if (was_wanted) spare.wanted_after = lists->requests_seen;
    lists->bytes += spare.accounted;
    lists->bins[spare.bin].push_front(spare);
  }

  /// Call it when a request that needed `bytes` has run its last step and given back its arena.
  /// `is_certain` says that every request of the model needs as much. If a spare is overdue and
  /// there is no executor to free it, it goes to `garbage`.
  void note_request(Index bytes, bool is_certain, DisposalList& garbage) noexcept {
    if (total_.load(std::memory_order_relaxed) <= always_kept) return;
    std::unique_ptr<Block> overdue;
    bool is_due = false;
    {
      const TimePoint now = Clock::now();
      const auto lists = free_lists_.lock();
      lists->demand.note(bytes, is_certain);
      ++lists->requests_seen;
      is_due = now >= lists->next_review;
      if (is_due) overdue = lists->take_surplus(now - spare_lifetime, requests_kept);
      if (is_due && !overdue) lists->next_review = now + review_interval;
      if (!overdue) overdue = lists->take_outlier(now);
    }
    if (is_due && may_have_surplus()) schedule();
    if (!overdue) return;
    // An urgent request does not pay for freeing what an executor's idle workers can.
    const DisposalScope scope(CleanupSink::current != nullptr ? nullptr : &garbage);
    destroy(std::move(overdue));
  }

  /// Call it when a user has dropped a result. If no sweep is going to come, as after an executor's
  /// shutdown, the surplus is freed at once.
  void note_result_dropped() noexcept {
    if (total_.load(std::memory_order_relaxed) <= always_kept || is_scheduled()) return;
    if (!may_have_surplus() || schedule()) return;
    while (release_surplus(never, requests_kept)) {
    }
  }

  /// Returns false if there is none.
  bool release_one_spare() noexcept {
    std::unique_ptr<Block> block =
        free_lists_.lock()->take_first([](const Block&) { return true; });
    return destroy(std::move(block));
  }

  /// Disposes of all spares.
  void release_spares() noexcept {
    while (release_one_spare()) {
    }
  }

  /// The accounted size of all blocks, borrowed or spare.
  [[nodiscard]] Index bytes() const noexcept { return total_.load(std::memory_order_relaxed); }

 private:
  /// Giving back less is not worth an allocation in a later request.
  static constexpr Index always_kept = Index{4} << 20;

  /// Spares for this many usual requests stay, so that a load that only now and then has a few in
  /// flight does not allocate.
  static constexpr Index requests_kept = 4;

  /// Bounds the time under the lock. A bin has more only after a backlog.
  static constexpr int longest_search = 64;

  /// Requests look for overdue spares no more often than this. It is a small part of
  /// `spare_lifetime`, and still spares most requests the search.
  static constexpr std::chrono::milliseconds review_interval{100};

  explicit BlockPool(Index limit) : limit_(limit) {}

  /// The spares, and the history that decides which of them to keep.
  struct FreeLists {
    /// The bytes that this many usual requests need.
    [[nodiscard]] Index allowance(Index requests) const noexcept {
      return std::max(always_kept, std::min(demand.bytes(), INT64_MAX / requests) * requests);
    }

    /// Up to twice the typical demand counts as usual, so that slowly growing shapes keep their
    /// latest block.
    [[nodiscard]] bool is_unusual(const Block& block) const noexcept {
      return block.accounted > allowance(2);
    }

    std::unique_ptr<Block> remove(Block* block) noexcept {
      if (block == nullptr) return nullptr;
      bins[block->bin].remove(*block);
      bytes -= block->accounted;
      WEFT_ASSERT(bytes >= 0);
      return std::unique_ptr<Block>(block);
    }

    /// Tries results before arenas, and in each bin those that have waited longest.
    template <class Predicate>
    Block* find(Predicate matches) noexcept {
      for (std::size_t bin = bins.size(); bin-- > 0;) {
        Block* block = bins[bin].back();
        for (int i = 0; block != nullptr && i < longest_search; ++i) {
          if (matches(*block)) return block;
          block = block->links.previous;
        }
      }
      return nullptr;
    }

    template <class Predicate>
    std::unique_ptr<Block> take_first(Predicate matches) noexcept {
      return remove(find(matches));
    }

    /// Removes a spare that was last wanted before `cutoff`, and that is unusual or more than
    /// `requests` usual requests need. Returns null if there is none.
    std::unique_ptr<Block> take_surplus(TimePoint cutoff, Index requests) noexcept {
      const auto is_old = [=](const Block& block) { return block.wanted_at <= cutoff; };
      auto block = take_first([&](const Block& b) { return is_old(b) && is_unusual(b); });
      if (!block && bytes > allowance(requests)) block = take_first(is_old);
      return block;
    }

    /// Removes an unusual spare that none of the last `TypicalDemand::window` requests has wanted.
    std::unique_ptr<Block> take_outlier(TimePoint now) noexcept {
      if (outliers_recur || bytes <= allowance(2)) return nullptr;
      auto block = take_first([&](const Block& spare) {
        return is_unusual(spare) && requests_seen - spare.wanted_after > TypicalDemand::window;
      });
      if (block) outlier_missed_until = now + spare_lifetime;
      return block;
    }

    /// If an unusual block is needed soon after `take_outlier` has freed one, the load is a mix of
    /// rare large requests and many small ones. From then on, only `spare_lifetime` decides.
    void note_new_block(Index size, TimePoint now) noexcept {
      if (size > allowance(2) && now < outlier_missed_until) outliers_recur = true;
    }

    /// Bin 0 has those for runs. Results have a bin for each power of two.
    std::array<IntrusiveList<Block, &Block::links>, 64> bins{};
    Index bytes = 0;  ///< The accounted size of all spares.
    TypicalDemand demand;
    Index requests_seen = 0;
    TimePoint next_review{};
    TimePoint outlier_missed_until{};
    bool outliers_recur = false;
  };

  /// The spare that suits `bytes` best, or else the largest of those that are too small.
  std::unique_ptr<Block> take_spare(std::size_t bin, Index bytes) noexcept {
    // Best is the smallest that has its pages, and then the one that lacks the fewest.
    const auto rank = [bytes](const Block& block) {
      if (block.memory.size() < bytes) return std::pair(2, -block.memory.size());
      return block.accounted >= bytes ? std::pair(0, block.accounted)
                                      : std::pair(1, -block.accounted);
    };
    const auto lists = free_lists_.lock();
    // Small requests that sit in large blocks must not take the pool far past its limit.
    const Index room = limit_ - (total_.load(std::memory_order_relaxed) - lists->bytes);
    Block* best = nullptr;
    Block* block = lists->bins[bin].front();
    for (int i = 0; block != nullptr && i < longest_search; ++i, block = block->links.next) {
      if (block->accounted / 2 > bytes && block->accounted > room) continue;
      if (best == nullptr || rank(*block) < rank(*best)) best = block;
      if (best->accounted == bytes) break;
    }
    return lists->remove(best);
  }

  /// Sets a borrowed block's accounted size. A pool that has grown large schedules its sweep.
  void account(Block& block, Index accounted) noexcept {
    const Index more = accounted - std::exchange(block.accounted, accounted);
    if (total_.fetch_add(more) + more > always_kept) schedule();
  }

  /// Returns false if it is null.
  bool destroy(std::unique_ptr<Block> block) noexcept {
    if (!block) return false;
    total_.fetch_sub(block->accounted, std::memory_order_relaxed);
    dispose_of(std::move(block->memory));
    return true;
  }

  bool release_surplus(TimePoint cutoff, Index requests) noexcept {
    std::unique_ptr<Block> block = free_lists_.lock()->take_surplus(cutoff, requests);
    return destroy(std::move(block));
  }

  bool sweep(TimePoint now) noexcept override {
    return now == never ? release_surplus(never, 1)
                        : release_surplus(now - spare_lifetime, requests_kept);
  }

  bool may_have_surplus() noexcept override {
    const auto lists = free_lists_.lock();
    const Index total = total_.load();
    const auto is_unusual = [&](const Block& block) { return lists->is_unusual(block); };
    return total > lists->allowance(requests_kept) || total - lists->bytes > lists->allowance(2) ||
           lists->find(is_unusual) != nullptr;
  }

  const Index limit_;
  std::atomic<Index> total_{0};
  Guarded<FreeLists> free_lists_;
};

}  // namespace weft::detail
