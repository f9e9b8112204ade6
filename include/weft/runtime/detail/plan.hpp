// A plan: the immutable steps for one set of shapes, with the places of their operands in the
// arena. Requests share plans through the model's cache.
//
// Most requests run a single plan, whose key is the types and shapes of the inputs. Where a shape
// or a branch depends on data, a plan ends in a "question": a small operand that the request reads
// once the steps have run. Its contents, the "answer", are the key of the next plan, together with
// the id of this one. So the plans for one set of input shapes form a tree, and a request walks one
// path of it.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "weft/graph/value_info.hpp"
#include "weft/memory/disposal.hpp"
#include "weft/plan/detail/segment.hpp"
#include "weft/sched/detail/scoped_scratch.hpp"

namespace weft::detail {

/// The state from which planning resumes after a question. plan_builder.hpp defines it.
struct Pause;

/// Destroying so many steps, operators or values takes a few microseconds.
inline constexpr std::size_t items_destroyed_per_piece = 64;

/// A slot's address is plain data, and far cheaper to destroy.
inline constexpr std::size_t slots_destroyed_per_piece = 16 * items_destroyed_per_piece;

/// Immutable once it is in a cache.
struct Plan final : Disposable {
  std::uint64_t id = next_id();
  std::string key;  ///< The input types and shapes, or else the previous plan's id and the answer.
  Segment segment;
  Index total_bytes = 0;  ///< The most that a request holds, up to the end of this plan.

  std::vector<TensorType> outputs;  ///< Set only in the last plan of a request.

  // These are set in all other plans.
  std::shared_ptr<const Pause> pause;
  TensorType question_type;
  Ref<const std::byte> question;

 private:
  bool destroy_part() noexcept override {
    return destroy_last_items(segment.steps, items_destroyed_per_piece) ||
           destroy_last_items(segment.constants, items_destroyed_per_piece) ||
           destroy_last_items(segment.slots, slots_destroyed_per_piece);
  }

  static std::uint64_t next_id() noexcept {
    static std::atomic<std::uint64_t> last{0};
    return last.fetch_add(1, std::memory_order_relaxed) + 1;
  }
};

/// A plan that is being made, in pieces that are no longer than a tile unless an operator's own
/// `plan` is. PlanBuilder implements it; the interface lets a file run models without compiling
/// that.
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
