#include "tools/support/runner.hpp"

#include "weft/executor.hpp"

namespace tools {

void throw_if_failed(const weft::Status& status) {
  if (status.ok()) return;
  const bool is_lack = status == weft::StatusCode::unsupported;
  throw weft::Error(is_lack ? weft::ErrorKind::unsupported : weft::ErrorKind::invalid,
                    std::string(status.message()));
}

std::shared_ptr<weft::ExecutorBase> make_executor(const weft::ExecutorOptions& options) {
  return std::make_shared<weft::Executor<>>(options);
}

std::string trace_of(const weft::ExecutorBase& executor) {
  return static_cast<const weft::Executor<>&>(executor).trace();
}

Runner::Runner(unsigned threads)
    : executor_(threads == 1 ? nullptr : make_executor({.workers = threads})) {}

const weft::Outputs& Runner::run(weft::Workspace& workspace,
                                 std::span<const weft::Tensor> inputs) const {
  throw_if_failed(executor_ ? executor_->run(workspace.job(inputs)).status : workspace.run(inputs));
  return workspace.outputs();
}

}  // namespace tools
