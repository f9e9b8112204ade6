// The state of one run of a job, in a single atomic word: how many threads are inside the job,
// whether it may have tiles for more, and whether the run is over.
//
// The calls of one run:
//
//     start_run()      when the request is queued
//     try_enter()      by each thread, before it calls Job::advance
//     announce()       by a thread inside, when it has made tiles claimable
//     leave(progress)  by each thread, after Job::advance
//     mark_starved()   by a thread that has left and gives up waiting for tiles
//     close()          by whoever cancels the request or finds that it has timed out
//
// The word has two purposes. First, it elects the thread that completes the request. A run is over
// once it has finished or was closed, and exactly one call of `leave` or `close` leaves it over
// with nobody inside. That caller completes it.
//
// Second, it lets a thread wait for tiles from outside the job. The thread watches the count of
// announcements, and enters again without a lock when that changes. If it loses its core meanwhile,
// it does not delay the end of the run. The request's record may even be reused while it watches,
// so the word also counts runs, and a `Snapshot` tells whether the run is still the same.
//
// tests/spin/run_state.pml models the protocol.
#pragma once

#include <atomic>
#include <cstdint>

#include "weft/sched/job.hpp"

namespace weft::detail {

/// All operations but `start_run` are sequentially consistent. So each one acquires the work of all
/// threads that have left, and is ordered with the dispatcher's `Signals`.
class RunState {
  // From the top: 16 bits that count announcements, 32 that count runs, 13 for the threads inside,
  // and three flags.
  using Word = std::uint64_t;
  static constexpr Word starved = 1;   ///< No tile is claimable, as far as is known.
  static constexpr Word over = 2;      ///< No thread may enter any more.
  static constexpr Word finished = 4;  ///< It is over because its last tile is done.
  static constexpr Word one_inside = 8;
  static constexpr Word one_run = Word{1} << 16;
  static constexpr Word one_announcement = Word{1} << 48;
  static constexpr Word run_mask = one_announcement - one_run;

 public:
  /// The word at one moment.
  struct Snapshot {
    Word word = 0;

    [[nodiscard]] unsigned inside() const noexcept {
      return static_cast<unsigned>(word % one_run / one_inside);
    }

    [[nodiscard]] bool is_over() const noexcept { return (word & over) != 0; }
    [[nodiscard]] bool is_finished() const noexcept { return (word & finished) != 0; }

    /// Whether the run goes on, but makes no progress until a thread enters.
    [[nodiscard]] bool is_unattended() const noexcept { return !is_over() && inside() == 0; }

    /// Whether one more thread, of at most `limit`, might find a tile. A job with nobody inside
    /// always admits one, since nobody else could make its tiles claimable.
    [[nodiscard]] bool admits(unsigned limit) const noexcept {
      return !is_over() && inside() < limit && ((word & starved) == 0 || inside() == 0);
    }

    /// Whether this is the same run that `earlier` saw, and it is not over.
    [[nodiscard]] bool continues(Snapshot earlier) const noexcept {
      return !is_over() && ((word ^ earlier.word) & run_mask) == 0;
    }

    [[nodiscard]] bool has_announcement_since(Snapshot earlier) const noexcept {
      return (word ^ earlier.word) >= one_announcement;
    }
  };

  [[nodiscard]] Snapshot load() const noexcept { return {word_.load()}; }

  /// Starts a run that admits one thread, and more once that has announced tiles. Other threads
  /// learn of it only through the queue's lock, so relaxed is enough.
  void start_run() noexcept {
    WEFT_ASSERT(load().inside() == 0);
    const Word run = (word_.load(std::memory_order_relaxed) + one_run) & run_mask;
    word_.store(run | starved, std::memory_order_relaxed);
  }

  /// Enters the run that `seen` saw, if it admits another thread, and brings `seen` up to date.
  bool try_enter(Snapshot& seen, unsigned limit) noexcept {
    for (Snapshot now = load(); now.continues(seen) && now.admits(limit);) {
      if (word_.compare_exchange_weak(now.word, now.word + one_inside)) {
        seen = now;
        return true;
      }
    }
    return false;
  }

  /// Says that there are new tiles.
  Snapshot announce() noexcept {
    return change([](Word word) { return with_announcement(word); });
  }

  /// If the result is over with nobody inside, the caller must complete the request. A thread that
  /// yields, or that leaves the job empty, may have left tiles, which counts as an announcement.
  Snapshot leave(Progress progress) noexcept {
    return change([progress](Word word) {
      WEFT_ASSERT(Snapshot{word}.inside() > 0);
      word -= one_inside;
      if (progress == Progress::finished) return word | over | finished;
      return progress == Progress::yielded || Snapshot{word}.inside() == 0 ? with_announcement(word)
                                                                           : word;
    });
  }

  /// Keeps other threads from entering in vain, unless tiles were announced since `seen`.
  void mark_starved(Snapshot seen) noexcept {
    for (Snapshot now = load(); now.continues(seen) && !now.has_announcement_since(seen);) {
      if (word_.compare_exchange_weak(now.word, now.word | starved)) return;
    }
  }

  /// Stops the run early. Returns true if nobody is inside, so that the caller must see to its
  /// completion. Otherwise the last thread to leave does.
  bool close() noexcept { return Snapshot{word_.fetch_or(over)}.is_unattended(); }

 private:
  static Word with_announcement(Word word) noexcept { return (word + one_announcement) & ~starved; }

  template <class Change>
  Snapshot change(Change next) noexcept {
    Word word = word_.load(std::memory_order_relaxed);
    while (!word_.compare_exchange_weak(word, next(word))) {
    }
    return {next(word)};
  }

  std::atomic<Word> word_{over};
};

}  // namespace weft::detail
