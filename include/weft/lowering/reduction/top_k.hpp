// The operator TopK. Each line goes through a heap of the best elements so far.
//
// Most elements usually fail one comparison with the worst that is kept, and are skipped. But any
// of them may have to go through the heap, at a hundred times the cost. Tiles that were sized for
// that would mostly be tiny, so long lines run as an `OpenEndedJob`.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <memory>

#include "weft/lowering/function_op.hpp"
#include "weft/lowering/open_ended_job.hpp"
#include "weft/lowering/reduction/reduce.hpp"

namespace weft::detail {

/// NaN counts as the greatest of all.
template <class T>
bool exceeds(T a, T b) noexcept {
  if constexpr (std::is_floating_point_v<T>) return !(a <= b) && !std::isnan(b);
  return a > b;
}

/// The selection as a step sees it. A line has `length + k` positions. Those up to `length` offer
/// an element to a heap whose root is the worst that is kept. Each of the others moves the root to
/// its final place.
struct Selection {
  /// In scalar operations: the cost of skipping an element, and of one level of the heap.
  static constexpr Index skip_cost = 2;
  static constexpr Index level_cost = 20;  ///< Its comparisons are hard to predict.

  /// Goes through the positions of a line from `first`, until `last` or until it has spent the
  /// `budget`. Returns the position that it has reached.
  using Walk = Index (*)(const Selection&, const Frame&, Index line, Index first, Index last,
                         Index budget) noexcept;

  Walk walk;
  Index lines;
  Index length;
  Index k;
  bool largest;
  Ref<const void> in;
  Ref<void> values;
  Ref<Index> indices;
  Ref<void> heaps;  ///< Apart from the results, which may be outputs: see plan/read_once.hpp.

  [[nodiscard]] Index positions() const noexcept { return length + k; }

  /// The cost of one change to the heap.
  [[nodiscard]] Index heap_cost() const noexcept {
    return level_cost * static_cast<Index>(std::bit_width(static_cast<std::uint64_t>(k)));
  }
};

template <class T>
Index walk_selection(const Selection& task, const Frame& frame, Index line, Index first, Index last,
                     Index budget) noexcept {
  struct Entry {
    T value;
    Index index;
  };
  static_assert(sizeof(Entry) <= 2 * sizeof(Index));
  const T* x = static_cast<const T*>(frame[task.in]) + line * task.length;
  Entry* heap = static_cast<Entry*>(frame[task.heaps]) + line * task.k;
  const bool largest = task.largest;
  const auto better = [largest](const Entry& a, const Entry& b) {
    if (exceeds(a.value, b.value)) return largest;
    return exceeds(b.value, a.value) ? !largest : a.index < b.index;
  };
  Index i = first;
  for (; i < last && budget > 0; ++i, budget -= task.heap_cost()) {
    if (i < task.k) {
      heap[i] = {x[i], i};
      std::push_heap(heap, heap + i + 1, better);
    } else if (i < task.length) {
      const T worst = heap[0].value;
      const Index start = i;
      const Index end = std::min({last, task.length, i + budget / Selection::skip_cost}) - 1;
      while (i < end && (largest ? x[i] <= worst : x[i] >= worst)) ++i;
      budget -= (i - start) * Selection::skip_cost;
      const Entry offered{x[i], i};
      if (!better(offered, heap[0])) continue;
      std::pop_heap(heap, heap + task.k, better);
      heap[task.k - 1] = offered;
      std::push_heap(heap, heap + task.k, better);
    } else {
      const Index place = task.positions() - 1 - i;
      std::pop_heap(heap, heap + place + 1, better);
      static_cast<T*>(frame[task.values])[line * task.k + place] = heap[place].value;
      frame[task.indices][line * task.k + place] = heap[place].index;
    }
  }
  return i;
}

class SelectionJob final : public OpenEndedJob {
 public:
  SelectionJob(const Selection& task, const Ref<Index>& reached)
      : OpenEndedJob(task.lines), task_(task), reached_(reached) {}

 private:
  bool resume(const Frame& frame, Index line, bool is_first) noexcept override {
    Index& reached = frame[reached_][line];
    reached = task_.walk(task_, frame, line, is_first ? 0 : reached, task_.positions(), budget_);
    return reached < task_.positions();
  }

  Selection task_;
  Ref<Index> reached_;  ///< A position for each line.
  Index budget_ = count_in_tile({.scalars = 1});
};

/// Constant folding runs ordinary steps but not jobs. So a selection that `may_fold` is an ordinary
/// step, whose rounds are short even if every element goes through the heap. So is one whose lines
/// need only one such round.
inline void add_selection(Planner& planner, const Selection& task, bool may_fold) {
  const Index stretch = std::min(task.positions(), count_in_item({.scalars = task.heap_cost()}));
  if (stretch < task.positions() && !may_fold && task.lines <= StepJob::max_tiles) {
    const auto reached = planner.write<Index>(planner.allocate(DataType::s64, {task.lines}));
    const Work work{.items = task.lines, .scalars = task.length * Selection::skip_cost};
    return add_runner(planner, "top k", work, [task, reached] {
      return std::unique_ptr<StepRunner>(new SelectionJob(task, reached));
    });
  }
  const Work work{.items = task.lines,
                  .rounds = ceil_div(task.positions(), stretch),
                  .scalars = stretch * task.heap_cost()};
  planner.add_step("top k", work, [=](const Tile& tile) {
    const Index first = tile.round * stretch;
    const Index last = std::min(first + stretch, task.positions());
    for (Index line = tile.begin; line < tile.end; ++line) {
      task.walk(task, tile, line, first, last, INT32_MAX);
    }
  });
}

/// The results are always sorted, and equal elements keep their order.
inline Lowering top_k_op(const Setup& setup) {
  const auto given_axis = setup.attributes().get<Index>("axis", -1);
  const bool largest = setup.attributes().flag("largest", true);
  const Index old_k = setup.opset() < 10 ? setup.attributes().get<Index>("k") : 0;
  require(setup.has_input(1) == (setup.opset() >= 10),
          "k is an attribute before opset 10, and the second input from then on");
  return [=](Planner& planner, const Operands& in) -> Lowered {
    require_numbers(in[0].type());
    const Index axis = resolve_axis(given_axis, in[0].rank());
    if (in[1]) require(in[1].elements() == 1, "k must be one number, but it is ", in[1]);
    const Index k = in[1] ? in[1].ints().front() : old_k;
    Shape shape = in[0].shape();
    require(k >= 0 && k <= shape[axis], "k is ", k, ", but the axis has ", shape[axis],
            " elements");
    shape[axis] = k;
    const DataType type = ordering_type(in[0].type());
    const Lines lines(planner, cast(planner, in[0], type), AxisSet::only(axis),
                      Lines::Place::innermost);
    const Operand values = planner.allocate(type, shape, lines.order);
    const Operand indices = planner.allocate(DataType::s64, shape, lines.order);
    if (shape.elements() > 0) {
      const Operand heaps = planner.allocate(DataType::s64, {shape.elements(), 2});
      const auto walk =
          for_ordering_type(type, walk_selection<float>, walk_selection<double>,
                            walk_selection<std::int64_t>, walk_selection<std::uint64_t>);
      add_selection(
          planner,
          {walk, lines.count(), lines.length, k, largest, planner.read<void>(lines.data),
           planner.write<void>(values), planner.write<Index>(indices), planner.write<void>(heaps)},
          in[0].is_constant());
    }
    return {cast(planner, values, in[0].type()), indices};
  };
}

}  // namespace weft::detail
