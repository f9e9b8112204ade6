#include "cli/runner.hpp"

#include "weft/executor.hpp"

namespace cli {

void throw_if_failed(const weft::Status& status) {
  if (status.ok()) return;
  const bool is_lack = status == weft::StatusCode::unsupported;
  throw weft::Error(is_lack ? weft::ErrorKind::unsupported : weft::ErrorKind::invalid,
                    std::string(status.message()));
}

Runner::Runner(unsigned threads) {
  if (threads == 1) return;
  executor_ = std::make_shared<weft::Executor<>>(weft::ExecutorOptions{.workers = threads});
}

const weft::Outputs& Runner::run(weft::Workspace& workspace,
                                 std::span<const weft::Tensor> inputs) const {
  throw_if_failed(executor_ ? executor_->run(workspace.job(inputs)).status : workspace.run(inputs));
  return workspace.outputs();
}

}  // namespace cli
