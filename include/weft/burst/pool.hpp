// Memory for tensors that a server reads and writes in place.
#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "weft/burst/detail/packets.hpp"
#include "weft/core/detail/non_copyable.hpp"
#include "weft/platform/detail/shared_memory.hpp"
#include "weft/sync/detail/mutex.hpp"

namespace weft::detail::ipc {

/// A connection that a pool was shared with. The pool calls `release` when it is destroyed, so that
/// the server unmaps it too.
class PoolHolder : public Interface {
 public:
  virtual void release(PoolName name) noexcept = 0;
};

/// The shared memory behind a `Pool`. The pool's copies, its tensors and the requests that use it
/// all own it together.
class PoolMemory : NonCopyable {
 public:
  explicit PoolMemory(Index size) : file_(make_sealed_memory("weft-pool", size)), mapping_(file_) {}

  ~PoolMemory() {
    for (const auto& [holder, name] : holders_) {
      if (const auto connection = holder.lock()) connection->release(name);
    }
  }

  [[nodiscard]] const Descriptor& file() const noexcept { return file_; }
  [[nodiscard]] std::span<std::byte> bytes() const noexcept { return mapping_.bytes(); }

  std::byte* allocate(Index size) {
    const Lock lock(mutex_);
    const Index start = std::min(round_up(used_, cache_line), mapping_.size());
    if (size > mapping_.size() - start) {
      fail(ErrorKind::limit, "a tensor needs ", size, " bytes, but only ", mapping_.size() - start,
           " of the pool's ", mapping_.size(), " are left");
    }
    used_ = start + size;
    return bytes().data() + start;
  }

  void add_holder(std::weak_ptr<PoolHolder> holder, PoolName name) {
    const Lock lock(mutex_);
    // An earlier entry for the same holder is from an attempt that failed.
    std::erase_if(holders_, [&](const auto& each) {
      return each.first.expired() ||
             !(each.first.owner_before(holder) || holder.owner_before(each.first));
    });
    holders_.emplace_back(std::move(holder), name);
  }

 private:
  Descriptor file_;
  SharedMapping mapping_;
  Mutex mutex_;
  Index used_ = 0;
  std::vector<std::pair<std::weak_ptr<PoolHolder>, PoolName>> holders_;
};

}  // namespace weft::detail::ipc

namespace weft::burst {

/// A block of shared memory. It belongs to no connection, so its tensors also serve in-process runs
/// and outlast a server. Thread-safe, and copies are the same pool.
///
/// It is freed, here and in every server that it was shared with, when its copies, its tensors, and
/// the requests and results that use it have all gone.
class Pool {
 public:
  /// Each tensor starts at a multiple of this many bytes.
  static constexpr Index alignment = detail::cache_line;

  /// Filled with zeros. Throws if `size` is not positive or the system refuses.
  explicit Pool(Index size) : memory_(std::make_shared<detail::ipc::PoolMemory>(size)) {}

  /// A tensor in the next free bytes, which are never handed out again: make tensors once and reuse
  /// them. Throws a `limit` error if there is no room.
  [[nodiscard]] Tensor tensor(DataType type, const Shape& shape) const {
    return Tensor::adopt(type, shape, {memory_, memory_->allocate(size_of(type, shape))});
  }

  /// The same, holding a copy of `source`.
  [[nodiscard]] Tensor tensor(const TensorView& source) const {
    Tensor copy = tensor(source.type(), source.shape());
    std::ranges::copy(source.bytes(), copy.bytes().begin());
    return copy;
  }

  /// All of it, for a layout of your own. Any view into it may be an input or an output buffer.
  [[nodiscard]] std::span<std::byte> bytes() const noexcept { return memory_->bytes(); }

 private:
  friend class Client;

  std::shared_ptr<detail::ipc::PoolMemory> memory_;
};

}  // namespace weft::burst
