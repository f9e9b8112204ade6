// An array that ends where an inaccessible page begins, so that going past its end crashes.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <new>

#include "weft/core/arithmetic.hpp"

namespace weft::test {

template <class T>
class GuardedArray {
 public:
  explicit GuardedArray(Index size, T fill = T{}) : size_(size) {
    const Index page = sysconf(_SC_PAGESIZE);
    const Index open = detail::round_up(size * Index{sizeof(T)}, page);
    const std::size_t length = detail::to_size(open + page);
    void* start = mmap(nullptr, length, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) throw std::bad_alloc();
    mapping_ = {start, [length](void* address) { munmap(address, length); }};
    if (open > 0 && mprotect(start, detail::to_size(open), PROT_READ | PROT_WRITE) != 0) {
      throw std::bad_alloc();
    }
    data_ = static_cast<T*>(start) + (open / Index{sizeof(T)} - size);
    std::fill(begin(), end(), fill);
  }

  [[nodiscard]] T* data() const { return data_; }
  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] T* begin() const { return data_; }
  [[nodiscard]] T* end() const { return data_ + size_; }
  T& operator[](Index i) const { return data_[i]; }

 private:
  std::shared_ptr<void> mapping_;
  T* data_ = nullptr;
  Index size_;
};

}  // namespace weft::test
