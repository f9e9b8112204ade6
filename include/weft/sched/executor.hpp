// The executor: a few worker threads that urgent and heavy work share.
//
// `Executor` itself is a thin typed front end. It hides the types of its two policies behind an
// interface (detail/erased_policies.hpp) and hands them to a `detail::Engine`, so the scheduler is
// compiled once however many kinds of executor a program has. Code that only submits work takes an
// `ExecutorBase&`, and does not compile the scheduler at all.
//
// To learn how the scheduler works, read job.hpp and then detail/engine.hpp.
#pragma once

#include <memory>
#include <string>
#include <utility>

#include "weft/sched/detail/engine.hpp"
#include "weft/sched/executor_base.hpp"
#include "weft/sched/executor_options.hpp"
#include "weft/sched/policies.hpp"
#include "weft/sched/stats.hpp"

namespace weft {

/// Runs tasks and jobs at three priorities. `Scheduling` shares the turns between the levels, and
/// `Wait` says how long an idle worker stays awake. `ExecutorBase` has the members that submit.
///
/// The destructor drains. In a forked child every request is rejected, destruction is safe, and a
/// new executor works.
template <SchedulingPolicy Scheduling = ExpireRate<3>, WaitPolicy Wait = SpinThenSleep>
class Executor final : public ExecutorBase {
 public:
  /// Starts the workers. Throws an `Error` that names an option that is invalid or refused.
  explicit Executor(const ExecutorOptions& options = {}, Scheduling scheduling = Scheduling(),
                    Wait wait = Wait())
      : Executor(std::make_unique<detail::PoliciesOf<Scheduling, Wait>>(std::move(scheduling),
                                                                        std::move(wait)),
                 detail::resolve(options)) {
    engine().start();
  }

  /// Rejects new requests from now on, and returns once the others have ended and the workers have
  /// stopped. Called from a task it does not wait. It may be called again, also to turn a drain
  /// into a cancellation.
  void shutdown(Shutdown how = Shutdown::drain) noexcept { host().shut_down(how); }

  /// What has happened since the start or `reset_stats`. A request is counted before it is done.
  [[nodiscard]] ExecutorStats stats() const { return engine().stats(); }

  void reset_stats() { engine().reset_stats(); }

  /// The latest slices of work as JSON for https://ui.perfetto.dev, with a track for each worker
  /// and each caller that ran tiles. Throws `Error` unless `trace_capacity` was set.
  [[nodiscard]] std::string trace() const { return engine().trace(); }

 private:
  Executor(std::unique_ptr<detail::Policies> policies, const ExecutorOptions& options)
      : ExecutorBase(std::make_shared<detail::Engine>(options, std::move(policies)),
                     options.workers) {}

  [[nodiscard]] detail::Engine& engine() const noexcept {
    return static_cast<detail::Engine&>(host());
  }
};

}  // namespace weft
