// Uninitialized memory on a cache-line boundary.
#pragma once

#include <cstddef>
#include <limits>
#include <new>
#include <utility>

#include "weft/core/arithmetic.hpp"
#include "weft/core/detail/non_copyable.hpp"

namespace weft::detail {

inline constexpr Index cache_line = 64;

/// A hook on the destructor of `AlignedBuffer`. While a thread has a `current` collector, the large
/// buffers that it destroys are offered to that instead of being freed. memory/disposal.hpp uses it
/// to free in pieces what lies deep inside a model, such as packed weights.
class BufferCollector : NonCopyable {
 public:
  /// A buffer of fewer bytes is freed in a few microseconds, and is never offered.
  static constexpr Index least_bytes = Index{1} << 15;

  /// Returns whether it has taken the memory, which it then passes to `AlignedBuffer::deallocate`.
  virtual bool try_collect(std::byte* data, Index bytes) noexcept = 0;

  [[gnu::visibility("default")]] static inline thread_local BufferCollector* current = nullptr;

 protected:
  ~BufferCollector() = default;
};

class AlignedBuffer {
 public:
  AlignedBuffer() = default;

  explicit AlignedBuffer(Index bytes) : data_(allocate(bytes)), size_(bytes) {}

  AlignedBuffer(AlignedBuffer&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)), size_(std::exchange(other.size_, 0)) {}

  AlignedBuffer& operator=(AlignedBuffer&& other) noexcept {
    AlignedBuffer taken(std::move(other));
    std::swap(data_, taken.data_);
    std::swap(size_, taken.size_);
    return *this;
  }

  ~AlignedBuffer() {
    if (data_ != nullptr) release();
  }

  /// Makes room for `bytes`. Growing loses the contents.
  void reserve(Index bytes) {
    if (data_ != nullptr && bytes <= size_) return;
    *this = {};
    *this = AlignedBuffer(bytes);
  }

  template <class T = std::byte>
  [[nodiscard]] T* data() const noexcept {
    return static_cast<T*>(static_cast<void*>(data_));
  }

  /// In bytes.
  [[nodiscard]] Index size() const noexcept { return size_; }

  static void deallocate(std::byte* data) noexcept { ::operator delete(data, alignment); }

 private:
  static constexpr std::align_val_t alignment{cache_line};

  static std::byte* allocate(Index bytes) {
    if (bytes < 0 || bytes > std::numeric_limits<std::ptrdiff_t>::max()) throw std::bad_alloc();
    return static_cast<std::byte*>(::operator new(to_size(bytes), alignment));
  }

  [[gnu::noinline]] void release() noexcept {
    BufferCollector* collector =
        size_ >= BufferCollector::least_bytes ? BufferCollector::current : nullptr;
    if (collector == nullptr || !collector->try_collect(data_, size_)) deallocate(data_);
  }

  std::byte* data_ = nullptr;
  Index size_ = 0;
};

}  // namespace weft::detail
