// The scratch memory of a thread, with a separate block for each job that the thread is inside.
//
// Runs nest: a tile may call `weft::gemm` or run a model, and that run's tiles must not overwrite
// the scratch that the outer tile is still using. So each thread keeps a stack of blocks, and a run
// takes the first that is free.
#pragma once

#include <memory>
#include <utility>

#include "weft/sched/job.hpp"

namespace weft::detail {

/// Holds one block of the calling thread's scratch. A thread must destroy these objects in the
/// reverse order of their construction, as it does with local variables.
class ScopedScratch {
 public:
  /// Allocates, and may throw `std::bad_alloc`, only when runs nest deeper than ever before on this
  /// thread.
  ScopedScratch() {
    Stack& stack = thread_stack();
    std::unique_ptr<Block>& next = stack.top != nullptr ? stack.top->inner : stack.outermost;
    if (!next) next = std::make_unique<Block>();
    block_ = next.get();
    outer_ = std::exchange(stack.top, block_);
    block_->scratch.mark({});  // What an earlier run cached means nothing to this one.
  }

  ScopedScratch(const ScopedScratch&) = delete;
  ScopedScratch& operator=(const ScopedScratch&) = delete;
  ~ScopedScratch() {
    WEFT_ASSERT(thread_stack().top == block_);
    thread_stack().top = outer_;
  }

  [[nodiscard]] Scratch& get() const noexcept { return block_->scratch; }

 private:
  struct Block {
    Scratch scratch;
    std::unique_ptr<Block> inner;
  };

  struct Stack {
    std::unique_ptr<Block> outermost;
    Block* top = nullptr;  ///< The innermost block that is in use.
  };

  static Stack& thread_stack() noexcept {
    thread_local Stack stack;
    return stack;
  }

  Block* block_;
  Block* outer_;
};

}  // namespace weft::detail
