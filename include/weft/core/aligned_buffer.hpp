// Uninitialized memory on a cache-line boundary.
#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <new>

#include "weft/core/arithmetic.hpp"

namespace weft::detail {

inline constexpr Index cache_line = 64;

class AlignedBuffer {
 public:
  AlignedBuffer() = default;

  explicit AlignedBuffer(Index bytes) : size_(bytes) {
    if (bytes < 0 || bytes > std::numeric_limits<std::ptrdiff_t>::max()) throw std::bad_alloc();
    data_.reset(static_cast<std::byte*>(::operator new(to_size(bytes), alignment)));
  }

  /// Makes room for `bytes`. Growing loses the contents.
  void reserve(Index bytes) {
    if (data_ && bytes <= size_) return;
    data_.reset();
    *this = AlignedBuffer(bytes);
  }

  template <class T = std::byte>
  [[nodiscard]] T* data() const noexcept {
    return static_cast<T*>(static_cast<void*>(data_.get()));
  }

  /// In bytes.
  [[nodiscard]] Index size() const noexcept { return data_ ? size_ : 0; }

 private:
  static constexpr std::align_val_t alignment{cache_line};

  struct Free {
    void operator()(std::byte* data) const noexcept { ::operator delete(data, alignment); }
  };

  std::unique_ptr<std::byte, Free> data_;
  Index size_ = 0;
};

}  // namespace weft::detail
