// Copies between operands, as a step of a plan. This estimates the work and deals it out to tiles;
// the copying itself is done by the engine in kernels/copy/.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "weft/kernels/copy/strided_copy.hpp"
#include "weft/plan/planner.hpp"

namespace weft {
namespace detail {

/// Collects copies whose targets are disjoint, and adds them as one step. A tile does the same
/// fraction of each, so the parts of a concatenation reach a row of the target together.
class CopyStep {
 public:
  /// No other step may be added between the first `add` and `finish`.
  explicit CopyStep(Planner& planner) : planner_(&planner) {}

  /// Adds one copy, with the same arguments as `weft::copy`.
  [[gnu::noinline]] void add(const Operand& source, const Operand& target) {
    const auto is_single_or_half = [](DataType type) {
      return type == DataType::f16 || type == DataType::f32;
    };
    require(source.type() == target.type() ||
                (is_single_or_half(source.type()) && is_single_or_half(target.type())),
            "types ", source.type(), " and ", target.type(), " differ");
    const Operand from = source.broadcast_to(target.shape());
    const Index elements = target.elements();
    if (elements == 0) return;
    bytes_ = checked_sum(
        bytes_, checked_product(elements, size_of(source.type()) + size_of(target.type())));
    const LoopNest<2> nest(target.shape(), {target.strides(), from.strides()});
    parts_.push_back({planner_->write<std::byte>(target), planner_->read<std::byte>(from),
                      StridedCopy(nest, size_of(target.type()), size_of(source.type()))});
    const StridedCopy& added = parts_.back().copy;
    bytes_ = checked_sum(bytes_, checked_product(added.blocks(), added.jump_bytes()));
    constexpr Index block_scalars = 100;  // for finding a block and calling its kernel
    scalars_ = checked_sum(scalars_, checked_product(added.blocks(), block_scalars));
    if (added.is_scalar()) scalars_ = checked_sum(scalars_, elements);
  }

  [[gnu::noinline]] void finish(const char* kernel = "copy") {
    if (parts_.empty()) return;
    // An item is a fraction of every part. It is well below a tile, so that tiles come out even,
    // and the bound keeps the product of an item's number and a count of blocks from overflowing.
    constexpr Index item_bytes = 8192;
    constexpr Index most_items = Index{1} << 20;
    const Index items = std::clamp<Index>(bytes_ / item_bytes, 1, most_items);
    const Work work{.items = items, .scalars = scalars_ / items, .bytes = bytes_ / items};
    planner_->add_step(kernel, work, [parts = std::move(parts_), items](const Tile& tile) {
      const bool is_all = tile.end - tile.begin == items;
      // Without this offset, every part that has a single block would fall into the last tile.
      Index phase = 0;
      for (const auto& [to, from, copy] : parts) {
        Index begin = 0;
        Index end = copy.blocks();
        if (!is_all) {
          begin = (tile.begin * end + phase) / items;
          end = (tile.end * end + phase) / items;
          phase = (phase + copy.blocks()) % items;
        }
        copy.run(tile[to], tile[from], begin, end);
      }
    });
  }

 private:
  struct Part {
    Ref<std::byte> to;
    Ref<const std::byte> from;
    StridedCopy copy;
  };

  Planner* planner_;
  std::vector<Part> parts_;
  Index bytes_ = 0;  ///< Read and written, and the cost of jumps.
  Index scalars_ = 0;
};

inline void add_copy_step(Planner& planner, const Operand& source, const Operand& target) {
  CopyStep step(planner);
  step.add(source, target);
  step.finish(source.type() == target.type() ? "copy" : "convert");
}

}  // namespace detail

/// Adds a step that copies `source`, broadcast if need be, into `target`. Their types are the same,
/// or float16 and float32.
[[gnu::noinline]] inline void copy(Planner& planner, const Operand& source, const Operand& target) {
  if (source.type() == target.type() ||
      source.broadcast_to(target.shape()).is_dense(target.order())) {
    return detail::add_copy_step(planner, source, target);
  }
  // Rearranging and converting each run on vectors, but not both at once.
  const Operand staged = planner.allocate(source.type(), target.shape(), target.order());
  detail::add_copy_step(planner, source, staged);
  detail::add_copy_step(planner, staged, target);
}

}  // namespace weft
