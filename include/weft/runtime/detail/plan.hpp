// A plan, and the making of one.
//
// A plan is one segment of steps, made for the shapes of a request's inputs. Where a shape or a
// branch depends on data, it ends in a question, and each answer has a further plan.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "weft/graph/value_info.hpp"
#include "weft/memory/disposal.hpp"
#include "weft/plan/detail/segment.hpp"
#include "weft/sched/detail/scoped_scratch.hpp"

namespace weft::detail {

/// Where planning stopped.
struct Pause;

/// Destroying so many steps, operators or values takes a few microseconds.
inline constexpr std::size_t items_destroyed_per_piece = 64;

/// Immutable once it is in a cache.
struct Plan final : Disposable {
  std::uint64_t id = next_id();
  std::string key;  ///< The input types and shapes, or else the previous plan's id and the answer.
  Segment segment;
  Index total_bytes = 0;  ///< The most that a request holds, up to the end of this plan.

  std::vector<TensorType> outputs;  ///< If it is the last.

  std::shared_ptr<const Pause> pause;  ///< If it is not.
  TensorType question_type;
  Ref<const std::byte> question;

 private:
  bool destroy_part() noexcept override {
    return destroy_last_items(segment.steps, items_destroyed_per_piece) ||
           destroy_last_items(segment.constants, items_destroyed_per_piece) ||
           destroy_last_items(segment.slots, 16 * items_destroyed_per_piece);
  }

  static std::uint64_t next_id() noexcept {
    static std::atomic<std::uint64_t> last{0};
    return last.fetch_add(1, std::memory_order_relaxed) + 1;
  }
};

/// The making of one plan, in pieces that are no longer than a tile unless an operator's own `plan`
/// is.
class Planning : public Disposable {
 public:
  /// Does one piece, and returns the plan once it is complete. Folded steps run with `scratch`.
  virtual Owned<Plan> plan_more(Scratch& scratch) = 0;

  Owned<Plan> finish_now() {
    const ScopedScratch scratch;
    for (;;) {
      if (Owned<Plan> plan = plan_more(scratch.get())) return plan;
    }
  }
};

inline void append_to_key(std::string& key, const void* data, std::size_t bytes) {
  key.append(static_cast<const char*>(data), bytes);
}

inline void append_to_key(std::string& key, DataType type, const Shape& shape) {
  key += static_cast<char>(type);
  key += static_cast<char>(shape.rank());
  append_to_key(key, shape.begin(), to_size(shape.rank()) * sizeof(Index));
}

}  // namespace weft::detail
