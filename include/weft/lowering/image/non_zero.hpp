// NonZero: counts in pieces, pauses the plan for the total, and then lists each piece's positions.
#pragma once

#include <algorithm>
#include <cstring>

#include "weft/plan/operator.hpp"

namespace weft::detail {

/// Adds a step that turns `counts`, whose first entry is spare, into running totals that start at
/// 0. Returns the last of them.
[[gnu::noinline]] inline Operand accumulate_counts(Planner& planner, const Operand& counts) {
  const Index round_length = count_in_item({.scalars = 2, .bytes = 16});
  const Index size = counts.elements();
  const auto ref = planner.write<Index>(counts);
  const Work work{.rounds = ceil_div(size, round_length),
                  .scalars = 2 * std::min(size, round_length)};
  planner.add_step("total", work, [=](const Tile& tile) {
    Index* totals = tile[ref];
    const Index first = tile.round * round_length;
    for (Index i = first; i < std::min(size, first + round_length); ++i) {
      totals[i] = i == 0 ? 0 : totals[i] + totals[i - 1];
    }
  });
  return counts.selected(0, size - 1);
}

class NonZeroOp {
 public:
  static Lowered plan(Planner& planner, const Operands& in) {
    const Operand data = dense(planner, in[0]);
    const Scanner scanner(data);
    const Index pieces = ceil_div(data.elements(), piece);
    const Operand starts = planner.allocate(DataType::s64, {pieces + 1});
    const auto from = planner.read<std::byte>(data);
    const auto to = planner.write<Index>(starts);
    planner.add_step("count", {.items = pieces, .scalars = 2 * piece}, [=](const Tile& tile) {
      for (Index i = tile.begin; i < tile.end; ++i) {
        tile[to][i + 1] = scanner(tile[from], i, tile.scratch<Index>());
      }
    });
    return Lowered::when_known(accumulate_counts(planner, starts),
                               [=](Planner& later, const Operand& total) -> Lowered {
                                 return list(later, data, starts, total.ints()[0]);
                               });
  }

 private:
  static constexpr Index piece = 512;

  class Scanner {
   public:
    explicit Scanner(const Operand& data)
        : elements_(data.elements()),
          size_(size_of(data.type())),
          // Negative zero is zero.
          mask_(is_floating(data.type()) ? ~(std::uint64_t{1} << (8 * size_ - 1)) : UINT64_MAX) {}

    /// Lists the elements of a piece that are not zero, and returns how many there are.
    [[gnu::noinline]] Index operator()(const std::byte* data, Index number,
                                       Index* found) const noexcept {
      switch (size_) {
        case 1: return scan<std::uint8_t>(data, number * piece, found);
        case 2: return scan<std::uint16_t>(data, number * piece, found);
        case 4: return scan<std::uint32_t>(data, number * piece, found);
        default: return scan<std::uint64_t>(data, number * piece, found);
      }
    }

   private:
    template <class Bits>
    Index scan(const std::byte* data, Index first, Index* found) const noexcept {
      const auto mask = static_cast<Bits>(mask_);
      Index count = 0;
      for (Index i = first, end = std::min(first + piece, elements_); i < end; ++i) {
        Bits bits = 0;
        std::memcpy(&bits, data + i * Index{sizeof bits}, sizeof bits);
        found[count] = i;
        count += (bits & mask) != 0 ? 1 : 0;
      }
      return count;
    }

    Index elements_;
    Index size_;
    std::uint64_t mask_;
  };

  static Operand list(Planner& planner, const Operand& data, const Operand& starts, Index total) {
    Operand result = planner.allocate(DataType::s64, {data.rank(), total});
    if (result.elements() == 0) return result;
    const Scanner scanner(data);
    const auto from = planner.read<std::byte>(data);
    const auto places = planner.read<Index>(starts);
    const auto to = planner.write<Index>(result);
    const Work work{.items = starts.elements() - 1, .scalars = (2 + 4 * data.rank()) * piece};
    planner.add_step("list", work, [=, shape = data.shape()](const Tile& tile) {
      auto* found = tile.scratch<Index>();
      for (Index i = tile.begin; i < tile.end; ++i) {
        Index* out = tile[to] + tile[places][i];
        // Exactly the counted places are filled, even if the input has changed since.
        const Index count = tile[places][i + 1] - tile[places][i];
        for (Index k = scanner(tile[from], i, found); k < count; ++k) found[k] = 0;
        for (Index k = 0; k < count; ++k) {
          Index rest = found[k];
          for (Index axis = shape.rank() - 1; axis > 0; rest /= shape[axis--]) {
            out[axis * total + k] = rest % shape[axis];
          }
          out[k] = rest;
        }
      }
    });
    return result;
  }
};

}  // namespace weft::detail
