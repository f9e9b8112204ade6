// Lets workers find requests that no thread of this process submits, such as those in a
// shared-memory ring, with no extra thread competing for a core.
#pragma once

namespace weft {

/// An executor calls its sources from one thread at a time. They may submit, but must not wait,
/// run a job, or attach or detach a source.
class Source {
 public:
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  /// Submits whatever has arrived. Workers call it between tiles, between tasks and while they
  /// spin, so it should take nanoseconds. Returning true keeps an idle worker awake.
  virtual bool poll() noexcept = 0;

  /// Says whether any worker is awake, on `attach` and then at each change. While none is, the
  /// source must call `ExecutorBase::wake` or submit by itself. One more `poll` follows the last
  /// worker's false. An awake worker does not poll during a plain task.
  virtual void set_polled(bool /*polled*/) noexcept {}
};

namespace detail {

/// A request's callback sets this when it has woken a thread by means of its own, as the burst
/// server wakes a client. The worker then yields its CPU once the request has ended, because that
/// thread may be waiting for this very core.
[[gnu::visibility("default")]] inline thread_local bool woke_a_client = false;

}  // namespace detail
}  // namespace weft
