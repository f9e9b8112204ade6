// Runs one request at a time on a chosen number of threads.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "weft/runtime/workspace.hpp"
#include "weft/sched/executor_base.hpp"
#include "weft/sched/executor_options.hpp"

namespace tools {

/// Throws an Error with the status's message unless it is ok.
void throw_if_failed(const weft::Status& status);

/// Makes a `weft::Executor<>`. That class is slow to compile, so only runner.cpp includes it.
std::shared_ptr<weft::ExecutorBase> make_executor(const weft::ExecutorOptions& options);

/// The trace of an executor from `make_executor`.
std::string trace_of(const weft::ExecutorBase& executor);

class Runner {
 public:
  /// 0 means one thread for each CPU. One thread is the caller's own, with no executor.
  explicit Runner(unsigned threads);

  [[nodiscard]] unsigned threads() const noexcept { return executor_ ? executor_->workers() : 1; }

  /// Throws an Error if the request fails.
  const weft::Outputs& run(weft::Workspace& workspace, std::span<const weft::Tensor> inputs) const;

 private:
  std::shared_ptr<weft::ExecutorBase> executor_;
};

}  // namespace tools
