// Work that a model needs done once, such as transforming weights, in tiles that its requests
// share.
//
// It is a list of pieces, each with a word of state. A request that finds the work unfinished goes
// through the list and does the pieces that nobody has claimed. A claim lasts for one tile and
// never across a look for urgent work. So a request that is suspended or cancelled holds nothing,
// what it has done stays done, and any other request can finish the rest.
#pragma once

#include <unistd.h>

#include <atomic>
#include <memory>
#include <thread>
#include <vector>

#include "weft/plan/planner.hpp"
#include "weft/sched/step_job.hpp"

namespace weft::detail {

class SharedWork : public Interface {
 public:
  /// Adds a step after which the work is complete, and which costs next to nothing if it already
  /// was. This object outlives the plan's runs. A step that needs the results must read the operand
  /// that is returned, so that it is not folded before they exist.
  Operand add_step(Planner& planner, const char* kernel) {
    Operand token = planner.allocate(DataType::u8, {});
    static_cast<void>(planner.write<void>(token));
    add_runner(
        planner, kernel, {}, [this] { return std::unique_ptr<StepRunner>(new Runner(*this)); },
        true);
    return token;
  }

 protected:
  /// For the constructor to call. The first `early` pieces are all done before a `late` one starts.
  void set_pieces(Index early, Index late) {
    early_ = early;
    states_ = std::vector<std::atomic<pid_t>>(to_size(early + late));
  }

  /// It takes no longer than a short tile.
  virtual void do_piece(Index piece, Scratch& scratch) noexcept = 0;

 private:
  /// Any other state is the id of the process in which a thread has claimed the piece. A forked
  /// child does not have that thread, and so takes such a piece over.
  static constexpr pid_t done = -1;

  class Runner final : public StepRunner, private StepJob {
   public:
    explicit Runner(SharedWork& work) noexcept : work_(work) {}

    Job& bind(const Frame& /*frame*/) override {
      first_ = end_ = 0;
      met_claim_.store(false, std::memory_order_relaxed);
      return *this;
    }

   private:
    Step next_step() noexcept override {
      // Pairs with the release below.
      if (work_.is_complete_.load(std::memory_order_acquire)) return {};
      process_ = getpid();
      if (met_claim_.exchange(false, std::memory_order_relaxed)) {
        // Another thread was in the middle of a piece, and may need this core to finish it.
        std::this_thread::yield();
      } else if (end_ < std::ssize(work_.states_)) {
        first_ = end_;
        end_ = end_ < work_.early_ ? work_.early_ : std::ssize(work_.states_);
      } else {
        work_.is_complete_.store(true, std::memory_order_release);
        return {};
      }
      return {.tiles = end_ - first_};
    }

    void run_tile(Index tile, Worker& worker) noexcept override {
      std::atomic<pid_t>& state = work_.states_[to_size(first_ + tile)];
      // Both acquires pair with the release below.
      pid_t seen = state.load(std::memory_order_acquire);
      if (seen != done && seen != process_ &&
          state.compare_exchange_strong(seen, process_, std::memory_order_acquire)) {
        work_.do_piece(first_ + tile, worker.scratch());
        state.store(done, std::memory_order_release);
      } else if (seen != done) {
        met_claim_.store(true, std::memory_order_relaxed);
      }
    }

    SharedWork& work_;
    Index first_ = 0;  ///< The pieces of the current pass.
    Index end_ = 0;
    pid_t process_ = 0;
    std::atomic<bool> met_claim_{false};  ///< If so, the pass is repeated.
  };

  Index early_ = 0;
  std::vector<std::atomic<pid_t>> states_;
  std::atomic<bool> is_complete_{false};
};

}  // namespace weft::detail
