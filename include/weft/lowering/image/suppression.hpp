// The operator NonMaxSuppression.
//
// Each class of each image has a *list*. Its boxes that pass the score threshold become
// *candidates* in a heap. The best candidate is then compared with all the boxes *chosen* so far,
// and is chosen too unless it overlaps one of them. How long that takes depends on the data, so it
// is an `OpenEndedJob` with a task for each list. The plan then pauses for the number of chosen
// boxes, and lists them.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>

#include "weft/lowering/image/non_zero.hpp"
#include "weft/lowering/open_ended_job.hpp"
#include "weft/lowering/shape/arguments.hpp"

namespace weft::detail {

/// How far the choice has come for one class of one image.
struct SuppressionList {
  Index scanned = 0;
  Index candidates = 0;
  Index chosen = 0;
  Index compared = 0;  ///< How many of the chosen the best candidate has passed.
};

struct SuppressionTask {
  Index lists = 0;  ///< One for each class of each image.
  Index classes = 0;
  Index boxes = 0;
  bool is_centred = false;
  Ref<const float> corners{};
  Ref<const float> scores{};
  Ref<const Index> most{};
  Ref<const float> overlap_limit{};
  Ref<const float> score_limit{};
  /// For each list, a heap of candidates from the front and the chosen boxes from the back.
  Ref<std::int32_t> order{};
  Ref<Index> counts{};  ///< Of chosen boxes, after one spare entry.
  Ref<void> states{};   ///< A SuppressionList for each list.
};

class SuppressionJob final : public OpenEndedJob {
 public:
  explicit SuppressionJob(const SuppressionTask& task) : OpenEndedJob(task.lists), task_(task) {}

  Job& bind(const Frame& frame) override {
    most_ = frame[task_.most] != nullptr ? *frame[task_.most] : 0;
    overlap_limit_ = frame[task_.overlap_limit] != nullptr ? *frame[task_.overlap_limit] : 0;
    require(overlap_limit_ >= 0 && overlap_limit_ <= 1, "iou_threshold ", overlap_limit_,
            " of NonMaxSuppression is not between 0 and 1");
    return OpenEndedJob::bind(frame);
  }

 private:
  /// The budget of a tile counts comparisons of two boxes. Taking the best candidate from a large
  /// heap counts as many of them. Adding one is cheaper, because it seldom rises far.
  static constexpr Work comparison{.scalars = 20};
  static constexpr Index pop_cost = 32;
  static constexpr Index push_cost = 4;

  struct Box {
    float top, left, bottom, right;
    [[nodiscard]] float area() const noexcept { return (bottom - top) * (right - left); }
  };

  bool resume(const Frame& frame, Index tile, bool is_first) noexcept override {
    SuppressionList& state = static_cast<SuppressionList*>(frame[task_.states])[tile];
    SuppressionList list = is_first ? SuppressionList{} : state;
    const float* scores = frame[task_.scores] + tile * task_.boxes;
    const float* corners = frame[task_.corners] + tile / task_.classes * task_.boxes * 4;
    std::int32_t* heap = frame[task_.order] + tile * task_.boxes;
    std::int32_t* chosen_end = heap + task_.boxes;
    const auto is_worse = [scores](std::int32_t a, std::int32_t b) {
      return scores[a] < scores[b] || (scores[a] == scores[b] && a > b);
    };
    const float* floor = frame[task_.score_limit];
    Index budget = tile_budget_;
    for (; list.scanned < task_.boxes && budget > 0; ++list.scanned, --budget) {
      const float score = scores[list.scanned];
      if (floor != nullptr ? !(score > *floor) : std::isnan(score)) continue;
      heap[list.candidates++] = static_cast<std::int32_t>(list.scanned);
      std::push_heap(heap, heap + list.candidates, is_worse);
      budget -= push_cost;
    }
    while (budget > 0 && list.candidates > 0 && list.chosen < most_) {
      const std::int32_t best = heap[0];
      const Box box = box_at(corners, best);
      bool survives = true;
      for (; survives && list.compared < list.chosen && budget > 0; --budget) {
        survives = !overlap(box, box_at(corners, *(chosen_end - ++list.compared)));
      }
      if (survives && list.compared < list.chosen) break;
      std::pop_heap(heap, heap + list.candidates--, is_worse);
      if (survives) *(chosen_end - ++list.chosen) = best;
      list.compared = 0;
      budget -= pop_cost;
    }
    frame[task_.counts][tile + 1] = list.chosen;
    state = list;
    return budget <= 0;
  }

  [[nodiscard]] Box box_at(const float* corners, Index number) const noexcept {
    const float* v = corners + 4 * number;
    if (task_.is_centred)
      return {v[1] - v[3] / 2, v[0] - v[2] / 2, v[1] + v[3] / 2, v[0] + v[2] / 2};
    return {std::min(v[0], v[2]), std::min(v[1], v[3]), std::max(v[0], v[2]), std::max(v[1], v[3])};
  }

  [[nodiscard]] bool overlap(const Box& a, const Box& b) const noexcept {
    const float height = std::min(a.bottom, b.bottom) - std::max(a.top, b.top);
    const float width = std::min(a.right, b.right) - std::max(a.left, b.left);
    const float shared = std::max(height, 0.0F) * std::max(width, 0.0F);
    return shared / (a.area() + b.area() - shared) > overlap_limit_;
  }

  SuppressionTask task_;
  Index most_ = 0;
  Index tile_budget_ = count_in_tile(comparison);
  float overlap_limit_ = 0;
};

/// The output: a row of image, class and box for each chosen box.
inline Operand list_chosen_boxes(Planner& planner, const Operand& order, const Operand& starts,
                                 Index total) {
  Operand result = planner.allocate(DataType::s64, {total, 3});
  const Index lists = starts.elements() - 1;
  const Index classes = order.shape()[1];
  const Index boxes = order.shape()[2];
  const auto from = planner.read<std::int32_t>(order);
  const auto places = planner.read<Index>(starts);
  const auto to = planner.write<Index>(result);
  planner.add_step("list", {.items = total, .scalars = 40}, [=](const Tile& tile) {
    const Index* first = tile[places];
    for (Index i = tile.begin; i < tile.end; ++i) {
      const Index owner = std::upper_bound(first, first + lists, i) - first - 1;
      Index* row = tile[to] + 3 * i;
      row[0] = owner / classes;
      row[1] = owner % classes;
      row[2] = tile[from][(owner + 1) * boxes - 1 - (i - first[owner])];
    }
  });
  return result;
}

inline Lowering non_max_suppression_op(const Setup& setup) {
  const bool is_centred = is_one(setup.attributes(), "center_point_box");
  return [=](Planner& planner, const Operands& in) -> Lowered {
    const Shape& shape = in[1].shape();
    require(shape.rank() == 3 && in[0].shape() == Shape{shape[0], shape[2], 4}, "boxes ",
            in[0].shape(), " and scores ", shape,
            " must be [images,boxes,4] and [images,classes,boxes]");
    if (shape.elements() == 0) return planner.allocate(DataType::s64, {0, 3});
    SuppressionTask task{shape[0] * shape[1], shape[1], shape[2], is_centred};
    if (std::max(task.lists, task.boxes) > StepJob::max_tiles) {
      fail(ErrorKind::limit, "scores ", shape, " are too many");
    }
    const Operand corners = dense(planner, in[0]);
    const Operand scores = dense(planner, in[1]);
    const Operand order = planner.allocate(DataType::s32, shape);
    const Operand starts = planner.allocate(DataType::s64, {task.lists + 1});
    const auto optional = [&](Index position, const char* name) {
      return in[position] && in[position].elements() > 0 ? single_element(in[position], name)
                                                         : Operand();
    };
    task.corners = planner.read<float>(corners);
    task.scores = planner.read<float>(scores);
    task.most = planner.read<Index>(optional(2, "max_output_boxes_per_class"));
    task.overlap_limit = planner.read<float>(optional(3, "iou_threshold"));
    task.score_limit = planner.read<float>(optional(4, "score_threshold"));
    task.order = planner.write<std::int32_t>(order);
    task.counts = planner.write<Index>(starts);
    task.states = planner.write<void>(
        planner.allocate(DataType::u8, {task.lists, Index{sizeof(SuppressionList)}}));
    add_runner(planner, "suppress", {.items = shape.elements(), .scalars = 4},
               [task] { return std::unique_ptr<StepRunner>(new SuppressionJob(task)); });
    return Lowered::when_known(accumulate_counts(planner, starts),
                               [=](Planner& later, const Operand& total) -> Lowered {
                                 return list_chosen_boxes(later, order, starts, total.ints()[0]);
                               });
  };
}

}  // namespace weft::detail
