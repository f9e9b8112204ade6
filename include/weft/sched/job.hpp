// The contract between work that is cut into tiles (a `Job`) and the threads that run it (each a
// `Worker`). Parallel loops, GEMMs and whole inferences are all jobs.
//
// Vocabulary:
// - A tile is the unit of work that is never interrupted. It is short (10-50 µs), does not throw,
//   and should neither wait nor allocate.
// - A run is one execution of a job, from `begin` to `end`.
// - A worker is inside a job while it is in `Job::advance`.
// - A worker yields when it leaves a job that may still have tiles. It is starved when it leaves
//   because it can claim no tile for now.
//
// The calls of one run:
//
//     job.begin(workers);        once, before any worker is inside
//     job.advance(worker);       any number of times, from several threads at once
//         claim a tile and run it
//         worker.announce(n);    if that has made n more tiles claimable
//         worker.should_yield(); if true, return Progress::yielded
//     job.end(status);           once, after the last worker has left
//
// Preemption, cancellation and deadlines all take effect at `should_yield`, so urgent work waits
// for at most one tile, and no signal or privilege is needed. For that to work, no thread may own a
// job or wait at a barrier: any number of workers may enter and leave between tiles, and one alone
// must be able to finish. A job therefore keeps its progress in its members, never on a worker's
// stack.
//
// Most jobs derive from `StepJob` (step_job.hpp), which does the claiming for them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "weft/core/detail/aligned_buffer.hpp"
#include "weft/core/detail/checks.hpp"
#include "weft/core/status.hpp"

namespace weft {

/// A worker's temporary memory. Its contents are lost when the tile ends, unless they are used as a
/// cache: a tile can `mark` what it has left there, and a later tile can ask whether the memory
/// still `holds` that. The later tile must be able to rebuild it.
class Scratch {
 public:
  /// In bytes. Pages that no tile touches cost nothing.
  static constexpr Index capacity = Index{1} << 21;

  /// Names cached contents. `owner` is never 0. An executor forgets the tag whenever a worker turns
  /// to another run, so a tag need only differ from the others that are used in the same run.
  struct Tag {
    std::uint64_t owner = 0;
    Index part = 0;
    friend bool operator==(const Tag&, const Tag&) = default;
  };

  /// The first `count` elements of the memory, which starts on a cache-line boundary. They must fit
  /// into `capacity`, and AddressSanitizer reports an access beyond them. Forgets the tag.
  template <class T = std::byte>
  T* take(Index count) noexcept {
    return static_cast<T*>(take_bytes(count * Index{sizeof(T)}));
  }

  /// The same for all of the memory.
  template <class T = std::byte>
  T* take() noexcept {
    return static_cast<T*>(take_bytes(capacity));
  }

  [[nodiscard]] bool holds(Tag tag) const noexcept { return tag == tag_; }

  /// Says what the memory now holds. Call it after `take`.
  void mark(Tag tag) noexcept { tag_ = tag; }

 private:
  void* take_bytes(Index bytes) noexcept {
    WEFT_ASSERT(bytes >= 0 && bytes <= capacity);
    if constexpr (detail::has_address_sanitizer) {
      detail::unpoison(memory_.data(), bytes);
      if (bytes < accessible_bytes_)
        detail::poison(memory_.data() + bytes, accessible_bytes_ - bytes);
      accessible_bytes_ = bytes;
    }
    tag_ = {};
    return memory_.data();
  }

  detail::AlignedBuffer memory_{capacity};
  Index accessible_bytes_ = capacity;  ///< The rest is poisoned, under AddressSanitizer.
  Tag tag_;
};

/// The thread that is inside a job, as the job sees it.
class Worker {
 public:
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  /// Ask after every tile. When it says yes, leave the job with `Progress::yielded`: something more
  /// urgent is ready, the turn is over, or the request was cancelled or has timed out.
  virtual bool should_yield() noexcept = 0;

  /// A cheaper test for use between tiles of about a microsecond: one relaxed load, which sees new
  /// submissions but not the clock. Still call `should_yield` every 10-50 µs.
  virtual bool is_wanted_elsewhere() noexcept = 0;

  /// Call after making `tiles` more tiles claimable than this worker is about to take itself.
  /// Brings back workers that left with `Progress::starved`.
  virtual void announce(Index tiles) noexcept = 0;

  /// A small number that stays the same for a thread. A job can use it to give that thread the same
  /// rows in each step, which are then in its cache. It is only a hint: two threads may share one.
  [[nodiscard]] unsigned lane() const noexcept { return lane_; }

  [[nodiscard]] Scratch& scratch() const noexcept { return *scratch_; }

 protected:
  Worker(unsigned lane, Scratch& scratch) noexcept : lane_(lane), scratch_(&scratch) {}
  ~Worker() = default;

 private:
  unsigned lane_;
  Scratch* scratch_;
};

/// Why a worker left a job.
enum class Progress : std::uint8_t {
  yielded,   ///< It was asked to. Tiles may be left.
  starved,   ///< Nothing to claim now. Other workers hold tiles, and will announce or finish.
  finished,  ///< The last tile is done. At least one worker gets this answer.
};

/// Work in tiles. A run is `begin`, any number of `advance` calls, and `end`; a job may be run
/// again after that. A suspended job is only its data.
class Job {
 public:
  Job() = default;
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  virtual ~Job() = default;

  /// Resets the job for a run on up to `workers` threads. Quick, and before any worker enters.
  /// One worker enters first; others come only once it announces tiles or has yielded.
  virtual void begin(unsigned workers) noexcept = 0;

  /// Claims and runs tiles until there is a reason to leave. Called from many threads at once.
  /// Runs at least one tile if it can claim one.
  virtual Progress advance(Worker& worker) noexcept = 0;

  /// Ends a run, once the last worker has left. `status` is ok if the job finished, or else says
  /// why it was cut short, possibly before `begin`. Returns the status for the request.
  virtual Status end(Status status) noexcept { return status; }
};

}  // namespace weft
