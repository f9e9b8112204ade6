// Whether an object is shared between threads. A class that is a template on `Sharing` keeps its
// state in `detail::Cell`s, which are atomics or plain values accordingly.
#pragma once

#include <atomic>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace weft {

enum class Sharing : std::uint8_t {
  concurrent,     ///< Any number of threads may use it at once.
  single_thread,  ///< One thread at a time, with no atomic instruction.
};

namespace detail {

/// The part of `std::atomic` that Weft uses, on a plain value.
template <class T>
class PlainCell {
 public:
  [[nodiscard]] T load(std::memory_order /*order*/) const noexcept { return value_; }
  void store(T value, std::memory_order /*order*/) noexcept { value_ = value; }

  T fetch_add(T step, std::memory_order /*order*/) noexcept {
    return std::exchange(value_, value_ + step);
  }

  T fetch_sub(T step, std::memory_order /*order*/) noexcept {
    return std::exchange(value_, value_ - step);
  }

  T fetch_or(T bits, std::memory_order /*order*/) noexcept {
    return std::exchange(value_, value_ | bits);
  }

  bool compare_exchange_weak(T& expected, T value, std::memory_order /*order*/) noexcept {
    if (std::exchange(expected, value_) != value_) return false;
    value_ = value;
    return true;
  }

 private:
  T value_{};
};

template <class T, Sharing Mode>
using Cell = std::conditional_t<Mode == Sharing::concurrent, std::atomic<T>, PlainCell<T>>;

}  // namespace detail
}  // namespace weft
