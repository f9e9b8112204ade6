// The operator NonZero, whose output has a size that depends on the data.
//
// One step counts the elements that are not zero in each *piece* of the input, and a second turns
// the counts into the place at which each piece's results begin. The plan then pauses until the
// total is known, and a third step scans the pieces again and writes their positions.
#pragma once

#include <algorithm>
#include <limits>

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
    return find(planner, in[0], [](Planner& /*later*/, const Operand& found) { return found; });
  }

  /// Once their number is known, gives the positions to `use`, whose result is the node's.
  static Lowered find(Planner& planner, const Operand& x,
                      const std::function<Operand(Planner&, const Operand&)>& use) {
    const Operand data = dense(planner, x);
    const Scanner scan = scanner_for(data.type());
    const Index elements = data.elements();
    const Index pieces = ceil_div(elements, piece);
    const Operand starts = planner.allocate(DataType::s64, {pieces + 1});
    const auto from = planner.read<std::byte>(data);
    const auto to = planner.write<Index>(starts);
    planner.add_step("count", {.items = pieces, .scalars = 2 * piece}, [=](const Tile& tile) {
      for (Index i = tile.begin; i < tile.end; ++i) {
        tile[to][i + 1] = scan(tile[from], i, elements, tile.scratch<Index>(piece));
      }
    });
    return Lowered::when_known(accumulate_counts(planner, starts),
                               [=](Planner& later, const Operand& total) -> Lowered {
                                 return use(later, list(later, data, starts, total.ints()[0]));
                               });
  }

 private:
  /// The elements of an item. It is small because listing one takes a division for each axis.
  static constexpr Index piece = 512;

  /// Lists the elements of piece `number` that are not zero, and returns how many there are.
  using Scanner = Index (*)(const std::byte* data, Index number, Index elements,
                            Index* found) noexcept;

  /// Compares bits, and ignores the sign of a float, because negative zero is zero.
  template <class Bits, bool IsFloat>
  static Index scan_piece(const std::byte* data, Index number, Index elements,
                          Index* found) noexcept {
    constexpr Bits mask = std::numeric_limits<Bits>::max() >> (IsFloat ? 1 : 0);
    Index count = 0;
    for (Index i = number * piece, end = std::min(i + piece, elements); i < end; ++i) {
      found[count] = i;
      count += (portable::load_as<Bits>(data + i * Index{sizeof(Bits)}) & mask) != 0 ? 1 : 0;
    }
    return count;
  }

  static Scanner scanner_for(DataType type) noexcept {
    const bool is_float = is_floating(type);
    switch (size_of(type)) {
      case 1: return scan_piece<std::uint8_t, false>;
      case 2: return is_float ? scan_piece<std::uint16_t, true> : scan_piece<std::uint16_t, false>;
      case 4: return is_float ? scan_piece<std::uint32_t, true> : scan_piece<std::uint32_t, false>;
      default: return is_float ? scan_piece<std::uint64_t, true> : scan_piece<std::uint64_t, false>;
    }
  }

  static Operand list(Planner& planner, const Operand& data, const Operand& starts, Index total) {
    Operand result = planner.allocate(DataType::s64, {data.rank(), total});
    if (result.elements() == 0) return result;
    const Scanner scan = scanner_for(data.type());
    const Index elements = data.elements();
    const auto from = planner.read<std::byte>(data);
    const auto places = planner.read<Index>(starts);
    const auto to = planner.write<Index>(result);
    const Work work{.items = starts.elements() - 1, .scalars = (2 + 4 * data.rank()) * piece};
    planner.add_step("list", work, [=, shape = data.shape()](const Tile& tile) {
      auto* found = tile.scratch<Index>(piece);
      for (Index i = tile.begin; i < tile.end; ++i) {
        Index* out = tile[to] + tile[places][i];
        // Exactly the counted places are filled, even if the input has changed since.
        const Index count = tile[places][i + 1] - tile[places][i];
        for (Index k = scan(tile[from], i, elements, found); k < count; ++k) found[k] = 0;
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
