// The three levels of urgency, sets of them, and one value for each.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "weft/core/print.hpp"

namespace weft {

enum class Priority : std::uint8_t { high, medium, low };

/// The most urgent comes first.
inline constexpr std::array all_priorities{Priority::high, Priority::medium, Priority::low};

constexpr std::string_view to_string(Priority level) noexcept {
  if (level == Priority::high) return "high";
  return level == Priority::medium ? "medium" : "low";
}

/// A set of priorities.
class PrioritySet {
 public:
  constexpr PrioritySet() noexcept = default;

  constexpr PrioritySet(std::initializer_list<Priority> levels) noexcept {
    for (const Priority level : levels) insert(level);
  }

  /// Those more urgent than `level`.
  static constexpr PrioritySet above(Priority level) noexcept {
    return PrioritySet(bit(level) - 1);
  }

  /// Those less urgent than `level`.
  static constexpr PrioritySet below(Priority level) noexcept {
    return PrioritySet(8 - 2 * bit(level));
  }

  constexpr void insert(Priority level) noexcept { bits_ |= bit(level); }

  [[nodiscard]] constexpr bool empty() const noexcept { return bits_ == 0; }

  [[nodiscard]] constexpr bool contains(Priority level) const noexcept {
    return (bits_ & bit(level)) != 0;
  }

  /// The set must not be empty.
  [[nodiscard]] constexpr Priority most_urgent() const noexcept {
    return static_cast<Priority>(std::countr_zero(bits_));
  }

  /// Bit 0 stands for high, 1 for medium and 2 for low.
  [[nodiscard]] constexpr unsigned bits() const noexcept { return bits_; }

  friend constexpr PrioritySet operator&(PrioritySet a, PrioritySet b) noexcept {
    return PrioritySet(a.bits_ & b.bits_);
  }

  friend constexpr PrioritySet operator-(PrioritySet a, PrioritySet b) noexcept {
    return PrioritySet(a.bits_ & ~b.bits_);
  }

  friend constexpr bool operator==(PrioritySet, PrioritySet) noexcept = default;

 private:
  explicit constexpr PrioritySet(unsigned bits) noexcept : bits_(bits) {}

  static constexpr unsigned bit(Priority level) noexcept {
    return 1U << static_cast<unsigned>(level);
  }

  unsigned bits_ = 0;
};

/// One `T` for each priority.
template <class T>
struct PerPriority {
  T high{};
  T medium{};
  T low{};

  constexpr T& operator[](Priority level) noexcept { return pick(*this, level); }
  constexpr const T& operator[](Priority level) const noexcept { return pick(*this, level); }

 private:
  static constexpr auto& pick(auto& self, Priority level) noexcept {
    if (level == Priority::high) return self.high;
    return level == Priority::medium ? self.medium : self.low;
  }
};

}  // namespace weft
