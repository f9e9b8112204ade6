// Weft with its default options, as `weft bench` runs it.
#include "engine.hpp"
#include "tools/support/loading.hpp"
#include "tools/support/runner.hpp"

namespace bench {
namespace {

class WeftEngine final : public Engine {
 public:
  WeftEngine(const Task& task, const weft::ModelOptions& options)
      : inputs_(task.inputs),
        workspace_(tools::load_model(task.model, options)),
        runner_(task.threads) {
    run();
  }

  void run() override { runner_.run(workspace_, inputs_); }
  weft::TensorView output(std::size_t position) override { return workspace_.outputs()[position]; }

 private:
  std::vector<weft::Tensor> inputs_;
  weft::Workspace workspace_;
  tools::Runner runner_;
};

}  // namespace

std::unique_ptr<Engine> make_weft(const Task& task) {
  return std::make_unique<WeftEngine>(task, weft::ModelOptions{});
}

std::unique_ptr<Engine> make_weft_without_winograd(const Task& task) {
  return std::make_unique<WeftEngine>(task, weft::ModelOptions{.disabled = {"winograd"}});
}

}  // namespace bench
