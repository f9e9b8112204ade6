// A plan, and the bounded cache of them.
//
// A plan is one segment of steps, made for the shapes of a request's inputs. Where a shape or a
// branch depends on data, it ends in a question, and each answer has a further plan.
#pragma once

#include <algorithm>
#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "weft/graph/value_info.hpp"
#include "weft/plan/segment.hpp"

namespace weft::detail {

/// Where planning stopped.
struct Pause;

/// Immutable once it is in a cache.
struct Plan {
  std::uint64_t id = next_id();
  std::string key;  ///< The input types and shapes, or else the previous plan's id and the answer.
  Segment segment;
  Index total_bytes = 0;  ///< Of the arenas of this plan and those before it.

  std::vector<TensorType> outputs;  ///< If it is the last.

  std::shared_ptr<const Pause> pause;  ///< If it is not.
  TensorType question_type;
  Ref<const std::byte> question;

 private:
  static std::uint64_t next_id() noexcept {
    static std::atomic<std::uint64_t> last{0};
    return last.fetch_add(1, std::memory_order_relaxed) + 1;
  }
};

/// The making of one plan, a node at a time.
class Planning {
 public:
  Planning() = default;
  Planning(const Planning&) = delete;
  Planning& operator=(const Planning&) = delete;
  virtual ~Planning() = default;

  /// Plans one more node. Returns the plan once it is complete.
  virtual std::unique_ptr<Plan> advance() = 0;

  std::unique_ptr<Plan> finish_now() {
    for (;;) {
      if (std::unique_ptr<Plan> plan = advance()) return plan;
    }
  }
};

/// Thread-safe. A request keeps its own plans alive, so they may be evicted at any time.
class PlanCache {
 public:
  explicit PlanCache(Index capacity) : capacity_(to_size(std::max<Index>(capacity, 1))) {}

  std::shared_ptr<const Plan> find(const std::string& key) {
    const std::scoped_lock lock(mutex_);
    return promote(key);
  }

  /// Returns `plan`, or the one with its key that another thread has made meanwhile.
  std::shared_ptr<const Plan> insert(const std::shared_ptr<const Plan>& plan) {
    std::shared_ptr<const Plan> evicted;  // freed outside the lock
    const std::scoped_lock lock(mutex_);
    if (auto earlier = promote(plan->key)) return earlier;
    if (plans_.size() == capacity_) {
      evicted = std::move(plans_.front());
      plans_.erase(plans_.begin());
    }
    return plans_.emplace_back(plan);
  }

 private:
  std::shared_ptr<const Plan> promote(const std::string& key) {
    const auto found = std::find_if(plans_.rbegin(), plans_.rend(),
                                    [&](const auto& plan) { return plan->key == key; });
    if (found == plans_.rend()) return nullptr;
    std::rotate(found.base() - 1, found.base(), plans_.end());
    return plans_.back();
  }

  std::mutex mutex_;
  std::vector<std::shared_ptr<const Plan>> plans_;  ///< The most recently used is last.
  std::size_t capacity_;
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
