// The pools that one client has shared, as the server has mapped them.
#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "weft/burst/detail/catalog.hpp"
#include "weft/burst/detail/packets.hpp"
#include "weft/platform/detail/shared_memory.hpp"
#include "weft/sync/detail/mutex.hpp"

namespace weft::detail::ipc {

using MappedPool = std::shared_ptr<const SharedMapping>;

/// One thread adds and releases, while any may resolve.
class PoolTable {
 public:
  explicit PoolTable(const burst::Limits& limits)
      : limit_(limits.mapped_bytes), slots_(to_size(limits.pools)) {}

  /// Throws if the slot is not free, the memory is unsafe to map, or a limit would be exceeded.
  void add(PoolName name, const Descriptor& memory) {
    require(name.slot < slots_.size() && !slots_[name.slot].pool, "slot ", name.slot,
            " is not one of the free ones of ", slots_.size());
    // A pool that was released under a running request counts until that request ends.
    std::erase_if(mapped_, [](const auto& each) { return each.first.expired(); });
    require(mapped_.size() < 2 * slots_.size(), "too many released pools are still in use");
    Index room = limit_;
    for (const auto& [pool, bytes] : mapped_) room -= bytes;
    const Index size = sealed_size(memory);
    require(size <= room, "it has ", size, " bytes, but only ", room, " of the ", limit_,
            " that a client may have mapped are left");
    MappedPool pool = std::make_shared<const SharedMapping>(memory, size);
    mapped_.emplace_back(pool, size);
    const Lock lock(mutex_);
    slots_[name.slot] = {std::move(pool), name.generation};
  }

  /// A pool that was refused may be released too.
  void release(PoolName name) noexcept {
    MappedPool garbage;  // unmapped outside the lock
    const Lock lock(mutex_);
    if (holds(name)) garbage = std::move(slots_[name.slot].pool);
  }

  /// The memory that `record` names. Its pool is added to `held`, which keeps it mapped. Throws if
  /// the record names no pool, or lies outside it.
  std::span<std::byte> resolve(const TensorRecord& record, std::vector<MappedPool>& held) {
    // An empty tensor is in no pool, but still needs an aligned address that is not null.
    alignas(cache_line) static std::byte nowhere{};
    if (record.length == 0) return {&nowhere, 0};
    const Lock lock(mutex_);
    require(holds(record.pool), "slot ", record.pool.slot, " holds no pool of generation ",
            record.pool.generation);
    const MappedPool& pool = slots_[record.pool.slot].pool;
    require(record.length <= pool->size() - record.offset, record.length, " bytes at offset ",
            record.offset, " are outside a pool of ", pool->size());
    if (std::ranges::find(held, pool) == held.end()) held.push_back(pool);
    return pool->bytes().subspan(to_size(record.offset), to_size(record.length));
  }

 private:
  struct Slot {
    MappedPool pool;
    std::uint32_t generation = 0;
  };

  [[nodiscard]] bool holds(PoolName name) const noexcept {
    return name.slot < slots_.size() && slots_[name.slot].pool &&
           slots_[name.slot].generation == name.generation;
  }

  const Index limit_;
  /// Every pool that may still be mapped, with its size, including released ones.
  std::vector<std::pair<std::weak_ptr<const SharedMapping>, Index>> mapped_;
  Mutex mutex_;
  std::vector<Slot> slots_;
};

}  // namespace weft::detail::ipc
