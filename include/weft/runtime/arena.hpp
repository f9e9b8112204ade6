// The memory that a request needs only while it runs.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "weft/runtime/bindings.hpp"

namespace weft::detail {

/// Serves one request at a time, and grows to the largest that it has seen.
class Arena {
 public:
  /// Gives an address to each slot of the request's plan number `depth`.
  void open(const Segment& segment, std::size_t depth, const Bindings& bindings) {
    if (blocks_.size() <= depth) blocks_.resize(depth + 1);
    blocks_[depth].reserve(segment.arena_bytes);
    addresses_.resize(to_size(segment.first_slot) + segment.slots.size());
    for (std::size_t i = 0; i < bindings.input_count(); ++i) {
      addresses_[i] = writable(bindings.input(i).data());
    }
    for (std::size_t i = to_size(segment.first_slot); const Slot& slot : segment.slots) {
      const void* address = blocks_[depth].data() + slot.offset;
      if (slot.constant != nullptr) address = slot.constant;
      if (slot.output >= 0) address = bindings.output(to_size(slot.output)).data();
      addresses_[i++] = writable(address);
    }
  }

  /// Between requests: frees everything if different requests have together left more than `limit`.
  void trim(Index limit) noexcept {
    Index kept = 0;
    for (const AlignedBuffer& block : blocks_) kept += block.size();
    for (const Runner& known : runners_) kept += known.instance->bytes_kept();
    if (kept <= limit) return;
    blocks_.clear();
    runners_.clear();
  }

  [[nodiscard]] Frame frame() const noexcept { return Frame(addresses_.data()); }

  /// This arena's instance of a step's runner.
  StepRunner& runner(const std::shared_ptr<const StepRunnerFactory>& factory) {
    for (const Runner& known : runners_) {
      const bool same =
          !known.factory.owner_before(factory) && !factory.owner_before(known.factory);
      if (same) return *known.instance;
    }
    std::erase_if(runners_, [](const Runner& known) { return known.factory.expired(); });
    runners_.push_back({factory, (*factory)()});
    return *runners_.back().instance;
  }

 private:
  struct Runner {
    std::weak_ptr<const StepRunnerFactory> factory;  ///< Expires with its plan.
    std::unique_ptr<StepRunner> instance;
  };

  /// Slots have one pointer type. A Ref to an input or a constant is const again.
  static std::byte* writable(const void* address) noexcept {
    return static_cast<std::byte*>(const_cast<void*>(address));
  }

  std::vector<AlignedBuffer> blocks_;  ///< One for each plan of a request.
  std::vector<std::byte*> addresses_;
  std::vector<Runner> runners_;
};

}  // namespace weft::detail
