// The large blocks of memory that requests borrow, and the rule by which spare ones go back to the
// system.
//
// A steady load must neither allocate nor fault, so blocks are kept from request to request. But a
// backlog or one large request must not be paid for for ever. So a spare goes when no request has
// needed it for `spare_lifetime`, unless it is part of what a few usual requests need (habit.hpp).
// An executor's sweep sees to that, and without an executor later requests do. A block that is far
// larger than usual goes sooner, once a run of requests has done without it, since a thread with no
// executor may never come back after that.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <memory>
#include <utility>

#include "weft/memory/disposal.hpp"
#include "weft/memory/habit.hpp"
#include "weft/memory/sweep.hpp"
#include "weft/sched/detail/intrusive_list.hpp"
#include "weft/sync/detail/guarded.hpp"

namespace weft::detail {

enum class BlockLifetime : std::uint8_t {
  run,     ///< Until the request ends. Any block that is large enough will do.
  result,  ///< For as long as the user likes, so it gets no block of more than twice its size.
};

/// Thread-safe. Its lock is never held while memory is allocated, touched or freed.
class BlockPool final : public Sweep {
 public:
  struct Block {
    AlignedBuffer memory;
    std::size_t bin = 0;
    Index weight = 0;   ///< What it counts as: the most that was needed of it, and at least half.
    Index needed = 0;   ///< By its current borrower, or else by its last.
    Index touched = 0;  ///< So many of its first bytes have their pages.
    TimePoint wanted_at{};   ///< When a borrower last needed at least half of its weight.
    Index wanted_after = 0;  ///< How many requests had been noted by then.
    Links<Block> links{};
  };

  /// Before the pool allocates past `limit`, it frees its spares. They also go with the last copy
  /// of this pointer, though a sweep that is scheduled keeps the empty pool a little longer.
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

  /// Returns a block of at least `bytes`. Spares that must make room for it go to `doomed`.
  std::unique_ptr<Block> take(BlockLifetime lifetime, Index bytes, DisposalList& doomed) {
    const std::size_t bin = bin_of(lifetime, bytes);
    std::unique_ptr<Block> block = take_spare(bin, bytes);
    if (block && block->memory.size() >= bytes) return block;

    // Replacing a spare keeps their number down to the most that were ever out at once. What has
    // grown will probably grow again, as a decoder's cache does, and untouched room is free.
    Index room = block ? bytes / 2 : 0;
    const DisposalScope scope(&doomed);
    destroy(std::move(block));
    while (total_.load(std::memory_order_relaxed) > limit_ - bytes && release_one_spare()) {
    }
    block = std::make_unique<Block>();
    try {
      block->memory = AlignedBuffer(saturating_sum(bytes, room));
    } catch (const std::bad_alloc&) {
      // With memory exhausted, freeing comes before a look for urgent work.
      release_spares();
      doomed.finish();
      block->memory = AlignedBuffer(bytes);
      room = 0;
    }
    block->bin = bin;
    block->wanted_at = Clock::now();
    shelves_.lock()->note_new_block(bytes, block->wanted_at);
    weigh(*block, (bytes + room) / 2);
    return block;
  }

  /// Says that the borrower of `block` uses its first `bytes`.
  void use(Block& block, Index bytes) noexcept {
    block.needed = bytes;
    if (bytes > block.weight) weigh(block, bytes);
  }

  void give_back(std::unique_ptr<Block> block) noexcept {
    const bool was_wanted = block->needed >= block->weight / 2;
    if (was_wanted) block->wanted_at = Clock::now();
    Block& spare = *block.release();
    const auto shelves = shelves_.lock();
    if (was_wanted) spare.wanted_after = shelves->noted;
    shelves->bytes += spare.weight;
    shelves->bins[spare.bin].push_front(spare);
  }

  /// Call it when a request has run its last step and given back its arena. If a spare is overdue
  /// and there is no executor to free it, it goes to `doomed`.
  void note_request(Index bytes, bool is_certain, DisposalList& doomed) noexcept {
    if (total_.load(std::memory_order_relaxed) <= always_kept) return;
    std::unique_ptr<Block> overdue;
    bool is_due = false;
    {
      const TimePoint now = Clock::now();
      const auto shelves = shelves_.lock();
      shelves->habit.note(bytes, is_certain);
      ++shelves->noted;
      is_due = now >= shelves->next_review;
      if (is_due) overdue = shelves->take_surplus(now - spare_lifetime, requests_kept);
      if (is_due && !overdue) shelves->next_review = now + review_interval;
      if (!overdue) overdue = shelves->take_outlier(now);
    }
    if (is_due && may_have_surplus()) schedule();
    if (!overdue) return;
    // An urgent request does not pay for freeing what an executor's idle workers can.
    const DisposalScope scope(CleanupSink::current != nullptr ? nullptr : &doomed);
    destroy(std::move(overdue));
  }

  /// Call it when a user has let go of a result. If no sweep is going to come, as after an
  /// executor's shutdown, what is too much goes at once.
  void note_result_dropped() noexcept {
    if (total_.load(std::memory_order_relaxed) <= always_kept || is_scheduled()) return;
    if (!may_have_surplus() || schedule()) return;
    while (release_surplus(never, requests_kept)) {
    }
  }

  /// Returns false if there is none.
  bool release_one_spare() noexcept {
    std::unique_ptr<Block> block = shelves_.lock()->take_first([](const Block&) { return true; });
    return destroy(std::move(block));
  }

  /// Disposes of all spares.
  void release_spares() noexcept {
    while (release_one_spare()) {
    }
  }

  /// The weight of all blocks, lent or spare.
  [[nodiscard]] Index bytes() const noexcept { return total_.load(std::memory_order_relaxed); }

 private:
  /// Giving back less is not worth an allocation in a later request.
  static constexpr Index always_kept = Index{4} << 20;

  /// Spares for this many usual requests stay, so that a load that only now and then has a few in
  /// flight does not allocate.
  static constexpr Index requests_kept = 4;

  /// Bounds the time under the lock. A bin has more only after a backlog.
  static constexpr int longest_search = 64;

  /// Requests look for overdue spares no more often than this.
  static constexpr std::chrono::milliseconds review_interval{100};

  explicit BlockPool(Index limit) : limit_(limit) {}

  struct Shelves {
    [[nodiscard]] Index allowance(Index requests) const noexcept {
      return std::max(always_kept, std::min(habit.bytes(), INT64_MAX / requests) * requests);
    }

    /// Up to twice the habit passes, so that the latest of slowly growing shapes does.
    [[nodiscard]] bool is_unusual(const Block& block) const noexcept {
      return block.weight > allowance(2);
    }

    std::unique_ptr<Block> remove(Block* block) noexcept {
      if (block == nullptr) return nullptr;
      bins[block->bin].remove(*block);
      bytes -= block->weight;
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

    /// A spare that was last wanted before `cutoff`, and that so many usual requests can do
    /// without.
    std::unique_ptr<Block> take_surplus(TimePoint cutoff, Index requests) noexcept {
      const auto is_old = [=](const Block& block) { return block.wanted_at <= cutoff; };
      auto block = take_first([&](const Block& b) { return is_old(b) && is_unusual(b); });
      if (!block && bytes > allowance(requests)) block = take_first(is_old);
      return block;
    }

    /// An unusual spare that none of the requests in the habit's window has wanted.
    std::unique_ptr<Block> take_outlier(TimePoint now) noexcept {
      if (outliers_recur || bytes <= allowance(2)) return nullptr;
      auto block = take_first([&](const Block& spare) {
        return is_unusual(spare) && noted - spare.wanted_after > Habit::window;
      });
      if (block) outlier_missed_until = now + spare_lifetime;
      return block;
    }

    /// If an outlier is needed again while it would still have been a spare, the load is a mix of
    /// rare large requests and many small ones. From then on only time decides.
    void note_new_block(Index size, TimePoint now) noexcept {
      if (size > allowance(2) && now < outlier_missed_until) outliers_recur = true;
    }

    /// Bin 0 has those for runs. Results have a bin for each power of two.
    std::array<IntrusiveList<Block, &Block::links>, 64> bins{};
    Index bytes = 0;
    Habit habit;
    Index noted = 0;  ///< Requests.
    TimePoint next_review{};
    TimePoint outlier_missed_until{};
    bool outliers_recur = false;
  };

  /// The spare that suits `bytes` best, or else the largest of those that are too small.
  std::unique_ptr<Block> take_spare(std::size_t bin, Index bytes) noexcept {
    // Best is the smallest that has its pages, and then the one that lacks the fewest.
    const auto rank = [bytes](const Block& block) {
      if (block.memory.size() < bytes) return std::pair(2, -block.memory.size());
      return block.weight >= bytes ? std::pair(0, block.weight) : std::pair(1, -block.weight);
    };
    const auto shelves = shelves_.lock();
    // Small requests that sit in large blocks must not take the pool far past its limit.
    const Index room = limit_ - (total_.load(std::memory_order_relaxed) - shelves->bytes);
    Block* best = nullptr;
    Block* block = shelves->bins[bin].front();
    for (int i = 0; block != nullptr && i < longest_search; ++i, block = block->links.next) {
      if (block->weight / 2 > bytes && block->weight > room) continue;
      if (best == nullptr || rank(*block) < rank(*best)) best = block;
      if (best->weight == bytes) break;
    }
    return shelves->remove(best);
  }

  void weigh(Block& block, Index weight) noexcept {
    const Index more = weight - std::exchange(block.weight, weight);
    if (total_.fetch_add(more) + more > always_kept) schedule();
  }

  /// Returns false if it is null.
  bool destroy(std::unique_ptr<Block> block) noexcept {
    if (!block) return false;
    total_.fetch_sub(block->weight, std::memory_order_relaxed);
    dispose_of(std::move(block->memory));
    return true;
  }

  bool release_surplus(TimePoint cutoff, Index requests) noexcept {
    std::unique_ptr<Block> block = shelves_.lock()->take_surplus(cutoff, requests);
    return destroy(std::move(block));
  }

  bool sweep(TimePoint now) noexcept override {
    return now == never ? release_surplus(never, 1)
                        : release_surplus(now - spare_lifetime, requests_kept);
  }

  bool may_have_surplus() noexcept override {
    const auto shelves = shelves_.lock();
    const Index total = total_.load();
    const auto is_unusual = [&](const Block& block) { return shelves->is_unusual(block); };
    return total > shelves->allowance(requests_kept) ||
           total - shelves->bytes > shelves->allowance(2) || shelves->find(is_unusual) != nullptr;
  }

  const Index limit_;
  std::atomic<Index> total_{0};
  Guarded<Shelves> shelves_;
};

}  // namespace weft::detail
