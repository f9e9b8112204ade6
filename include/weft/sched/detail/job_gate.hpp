// The one atomic word through which threads enter and leave a running job.
//
// It decides who ends the run: whoever finds it over with nobody inside, which happens once. A
// thread that waits for more tiles stays outside and watches the word, so it delays nothing if it
// loses its core, and comes back with no lock.
#pragma once

#include <atomic>
#include <cstdint>

#include "weft/sched/job.hpp"

namespace weft::detail {

/// All operations are sequentially consistent. Each is thereby an acquire of all earlier exits, and
/// is ordered with the dispatcher's signals.
class JobGate {
  // From the top: 16 bits that count offers of tiles, 32 that count runs, 13 for the threads
  // inside, and three flags.
  using Word = std::uint64_t;
  static constexpr Word starved = 1;
  static constexpr Word over = 2;
  static constexpr Word finished = 4;
  static constexpr Word one_inside = 8;
  static constexpr Word one_run = Word{1} << 16;
  static constexpr Word one_offer = Word{1} << 48;
  static constexpr Word run_mask = one_offer - one_run;

 public:
  /// The gate at one moment.
  struct View {
    Word word = 0;

    [[nodiscard]] unsigned inside() const noexcept {
      return static_cast<unsigned>(word % one_run / one_inside);
    }

    [[nodiscard]] bool is_over() const noexcept { return (word & over) != 0; }
    [[nodiscard]] bool is_finished() const noexcept { return (word & finished) != 0; }
    [[nodiscard]] bool is_unattended() const noexcept { return !is_over() && inside() == 0; }

    /// Whether one more of at most `limit` threads might find a tile.
    [[nodiscard]] bool admits(unsigned limit) const noexcept {
      return !is_over() && inside() < limit && ((word & starved) == 0 || inside() == 0);
    }

    /// Whether the run that `earlier` saw goes on. The gate may have been reused since.
    [[nodiscard]] bool continues(View earlier) const noexcept {
      return !is_over() && ((word ^ earlier.word) & run_mask) == 0;
    }

    [[nodiscard]] bool has_offer_since(View earlier) const noexcept {
      return (word ^ earlier.word) >= one_offer;
    }
  };

  [[nodiscard]] View look() const noexcept { return {word_.load()}; }

  /// Starts a run that admits one thread, and more once that offers tiles. The lock of the queue
  /// publishes it.
  void arm() noexcept {
    const Word run = (word_.load(std::memory_order_relaxed) + one_run) & run_mask;
    word_.store(run | starved, std::memory_order_relaxed);
  }

  /// Enters the run that `seen` saw, if it admits another thread, and brings `seen` up to date.
  bool try_enter(View& seen, unsigned limit) noexcept {
    for (View now = look(); now.continues(seen) && now.admits(limit);) {
      if (word_.compare_exchange_weak(now.word, now.word + one_inside)) {
        seen = now;
        return true;
      }
    }
    return false;
  }

  /// Says that there are new tiles.
  View offer() noexcept {
    return change([](Word word) { return with_offer(word); });
  }

  /// The caller must end the run if the result is over with nobody inside.
  View leave(Progress progress) noexcept {
    return change([progress](Word word) {
      word -= one_inside;
      if (progress == Progress::finished) return word | over | finished;
      return progress == Progress::yielded || View{word}.inside() == 0 ? with_offer(word) : word;
    });
  }

  /// Keeps other threads from trying in vain, unless tiles were offered since `seen`.
  void mark_starved(View seen) noexcept {
    for (View now = look(); now.continues(seen) && !now.has_offer_since(seen);) {
      if (word_.compare_exchange_weak(now.word, now.word | starved)) return;
    }
  }

  /// Cuts the run short. Returns whether the caller must end it.
  bool close() noexcept { return View{word_.fetch_or(over)}.is_unattended(); }

 private:
  static Word with_offer(Word word) noexcept { return (word + one_offer) & ~starved; }

  template <class Change>
  View change(Change next) noexcept {
    Word word = word_.load(std::memory_order_relaxed);
    while (!word_.compare_exchange_weak(word, next(word))) {
    }
    return {next(word)};
  }

  std::atomic<Word> word_{over};
};

}  // namespace weft::detail
