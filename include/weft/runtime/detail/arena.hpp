// The memory that a request needs only while it runs: the blocks that hold its slots, the table of
// their addresses, and an instance of each step runner. The plan has decided all offsets already
// (plan/detail/segment.hpp).
//
// For each segment, call `open` and then `set_some_addresses` until it returns true. The steps then
// find their operands through `frame`. `release` ends the request.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "weft/core/detail/checks.hpp"
#include "weft/memory/buffer.hpp"
#include "weft/runtime/detail/bindings.hpp"

namespace weft::detail {

/// Serves one request at a time. Between requests it holds nothing that is borrowed from a pool.
class Arena {
 public:
  /// Takes the memory for the request's next segment.
  void open(const Segment& segment, BlockPool& pool, MemoryWork& memory_work) {
    // A runner's results are read in the segment after its own, so only the runners of the segments
    // before the last can be released.
    release_runners(older_runners_);
    older_runners_ = busy_runners_.size();
    for (const Index block : segment.outgrown) release_block(to_size(block));
    changes_applied_ = 0;
    if (segment.block_bytes > 0) {
      if (std::ssize(blocks_) <= segment.block) blocks_.resize(to_size(segment.block) + 1);
      block_count_ = to_size(segment.block) + 1;
      blocks_[block_count_ - 1].reserve(segment.block_bytes, BlockLifetime::run, pool, memory_work);
    }
    const std::size_t slots = to_size(segment.first_slot) + segment.slots.size();
    if (slots > addresses_.capacity()) addresses_.reserve(slots + addresses_.size());
  }

  /// After `open`: gives some slots their addresses. Returns true once all have one.
  bool set_some_addresses(const Segment& segment, const Bindings& bindings) noexcept {
    // A few microseconds' worth, when the plan has to come from memory.
    constexpr std::size_t slots_per_piece = 2048;
    while (addresses_.size() < bindings.inputs().size()) {
      addresses_.push_back(writable(bindings.inputs()[addresses_.size()].data()));
    }
    WEFT_ASSERT(std::ssize(addresses_) >= segment.first_slot);
    const std::size_t done = addresses_.size() - to_size(segment.first_slot);
    const std::size_t end = std::min(segment.slots.size(), done + slots_per_piece);
    for (std::size_t i = done; i < end; ++i) {
      addresses_.push_back(writable(address_of(segment.slots[i], bindings)));
    }
    return end == segment.slots.size();
  }

  /// Under AddressSanitizer, leaves only the slots that are live during `step` accessible. Call it
  /// before each step, and once after the last. Otherwise it does nothing.
  void mark_live_slots(const Segment& segment, Index step) noexcept {
    if constexpr (!has_address_sanitizer) return;
    for (; changes_applied_ < segment.access_changes.size(); ++changes_applied_) {
      const auto& [from_step, extent, is_accessible] = segment.access_changes[changes_applied_];
      if (from_step > step) return;
      if (extent.bytes == 0) continue;  // The segment adds no block.
      (is_accessible ? unpoison : poison)(address_of(extent.place), extent.bytes);
    }
  }

  /// Ends the request. The blocks go back in reverse, so that the next request gets the same ones.
  void release() noexcept {
    release_runners(busy_runners_.size());
    older_runners_ = 0;
    while (block_count_ > 0) release_block(--block_count_);
    addresses_.clear();
  }

  [[nodiscard]] Frame frame() const noexcept { return Frame(addresses_.data()); }

  /// This arena's instance of a step's runner.
  StepRunner& runner(const std::shared_ptr<const StepRunnerFactory>& factory,
                     MemoryWork& memory_work) {
    // Requests meet the runners in the same order each time, so the search starts after the last.
    for (std::size_t tried = 0; tried < runners_.size(); ++tried) {
      if (++last_runner_ >= runners_.size()) last_runner_ = 0;
      const Runner& known = runners_[last_runner_];
      if (!known.factory.owner_before(factory) && !factory.owner_before(known.factory)) {
        return *busy_runners_.emplace_back(known.instance.get());
      }
    }
    drop_stale_runners(memory_work);
    runners_.push_back({factory, (*factory)()});
    return *busy_runners_.emplace_back(runners_.back().instance.get());
  }

 private:
  struct Runner {
    std::weak_ptr<const StepRunnerFactory> factory;  ///< Expires with its plan.
    std::unique_ptr<StepRunner> instance;
  };

  /// All slots share one table of mutable pointers. Refs to inputs and constants restore the const.
  static std::byte* writable(const void* address) noexcept {
    return static_cast<std::byte*>(const_cast<void*>(address));
  }

  [[nodiscard]] const void* address_of(const SlotAddress& slot,
                                       const Bindings& bindings) const noexcept {
    if (slot.constant != nullptr) return slot.constant;
    if (slot.output >= 0) return bindings.outputs()[to_size(slot.output)].data();
    return address_of(slot.place);
  }

  [[nodiscard]] const void* address_of(const ArenaPlace& place) const noexcept {
    WEFT_ASSERT(place.offset < blocks_[to_size(place.block)].capacity());
    return blocks_[to_size(place.block)].data() + place.offset;
  }

  void release_block(std::size_t number) noexcept {
    unpoison(blocks_[number].data(), blocks_[number].capacity());
    blocks_[number].release();
  }

  void release_runners(std::size_t count) noexcept {
    if (count == 0) return;
    for (std::size_t i = 0; i < count; ++i) busy_runners_[i]->release();
    busy_runners_.erase(busy_runners_.begin(),
                        busy_runners_.begin() + static_cast<std::ptrdiff_t>(count));
  }

  /// Destroys a few of the runners whose plans are gone. It is called for each runner that is
  /// added, so stale ones cannot pile up, and no call takes long.
  void drop_stale_runners(MemoryWork& memory_work) noexcept {
    const DisposalScope scope(&memory_work.disposals());
    constexpr int most_dropped = 4;
    int room = most_dropped;
    std::erase_if(runners_,
                  [&](const Runner& known) { return known.factory.expired() && room-- > 0; });
  }

  std::vector<Buffer> blocks_;
  std::size_t block_count_ = 0;        ///< How many of them the request has reached.
  std::vector<std::byte*> addresses_;  ///< By slot.
  std::size_t changes_applied_ = 0;    ///< Of the current segment's `access_changes`.

  std::vector<Runner> runners_;
  std::size_t last_runner_ = 0;
  std::vector<StepRunner*> busy_runners_;  ///< Those that may hold borrowed memory, oldest first.
  std::size_t older_runners_ = 0;          ///< How many of them ran before the current segment.
};

}  // namespace weft::detail
