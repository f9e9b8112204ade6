// NonMaxSuppression. How long the greedy choice takes depends on the data, so it is a job of its
// own, which gives each class of each image a tile's worth of work until all have finished.
#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <memory>

#include "weft/lowering/image/non_zero.hpp"
#include "weft/lowering/shape/arguments.hpp"
#include "weft/sched/step_job.hpp"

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

class SuppressionJob final : public StepRunner, private StepJob {
 public:
  explicit SuppressionJob(const SuppressionTask& task) : task_(task) {}

  Job& bind(const Frame& frame) override {
    frame_ = frame;
    most_ = value_or<Index>(task_.most, 0);
    overlap_limit_ = value_or(task_.overlap_limit, 0.0F);
    require(overlap_limit_ >= 0 && overlap_limit_ <= 1, "iou_threshold ", overlap_limit_,
            " of NonMaxSuppression is not between 0 and 1");
    steps_ = 0;
    has_work_.store(true, std::memory_order_relaxed);
    return *this;
  }

 private:
  /// Budgets count comparisons of two boxes. Taking the best from a large heap costs many.
  static constexpr Work comparison{.scalars = 20};
  static constexpr Index heap_cost = 32;

  struct Box {
    float top, left, bottom, right;
    [[nodiscard]] float area() const noexcept { return (bottom - top) * (right - left); }
  };

  template <class T>
  [[nodiscard]] T value_or(const Ref<const T>& ref, T fallback) const noexcept {
    return frame_[ref] != nullptr ? *frame_[ref] : fallback;
  }

  Step next_step() noexcept override {
    ++steps_;
    return {.tiles = has_work_.exchange(false, std::memory_order_relaxed) ? task_.lists : 0};
  }

  void run_tile(Index tile, Worker& /*worker*/) noexcept override {
    SuppressionList& state = static_cast<SuppressionList*>(frame_[task_.states])[tile];
    SuppressionList list = steps_ > 1 ? state : SuppressionList{};
    const float* scores = frame_[task_.scores] + tile * task_.boxes;
    const float* corners = frame_[task_.corners] + tile / task_.classes * task_.boxes * 4;
    std::int32_t* heap = frame_[task_.order] + tile * task_.boxes;
    std::int32_t* chosen_end = heap + task_.boxes;
    const auto is_worse = [scores](std::int32_t a, std::int32_t b) {
      return scores[a] < scores[b] || (scores[a] == scores[b] && a > b);
    };
    const float* floor = frame_[task_.score_limit];
    Index budget = tile_budget_;
    for (; list.scanned < task_.boxes && budget > 0; ++list.scanned, --budget) {
      const float score = scores[list.scanned];
      if (floor != nullptr ? !(score > *floor) : std::isnan(score)) continue;
      heap[list.candidates++] = static_cast<std::int32_t>(list.scanned);
      std::push_heap(heap, heap + list.candidates, is_worse);
      budget -= heap_cost / 8;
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
      budget -= heap_cost;
    }
    if (budget <= 0) has_work_.store(true, std::memory_order_relaxed);
    frame_[task_.counts][tile + 1] = list.chosen;
    state = list;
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
  Frame frame_{nullptr};
  Index steps_ = 0;
  Index most_ = 0;
  Index tile_budget_ = count_in_tile(comparison);
  float overlap_limit_ = 0;
  std::atomic<bool> has_work_{false};
};

class NonMaxSuppressionOp {
 public:
  explicit NonMaxSuppressionOp(const Setup& setup)
      : is_centred_(is_one(setup.attributes(), "center_point_box")) {}

  Lowered plan(Planner& planner, const Operands& in) const {
    const Shape& shape = in[1].shape();
    require(shape.rank() == 3 && in[0].shape() == Shape{shape[0], shape[2], 4}, "boxes ",
            in[0].shape(), " and scores ", shape,
            " must be [images,boxes,4] and [images,classes,boxes]");
    if (shape.elements() == 0) return planner.allocate(DataType::s64, {0, 3});
    SuppressionTask task{shape[0] * shape[1], shape[1], shape[2], is_centred_};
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
                                 return list(later, order, starts, total.ints()[0]);
                               });
  }

 private:
  static Operand list(Planner& planner, const Operand& order, const Operand& starts, Index total) {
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

  bool is_centred_;
};

}  // namespace weft::detail
