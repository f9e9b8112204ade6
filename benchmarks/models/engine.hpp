// One model on one runtime, with its inputs and outputs in place.
#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "weft/core/tensor.hpp"

namespace bench {

struct Task {
  std::filesystem::path model;
  std::vector<weft::Tensor> inputs;  ///< In the model's order.
  unsigned threads = 1;
  bool spins = true;  ///< Whether ONNX Runtime's idle threads do.
};

/// Making one loads the model and runs it once.
class Engine {
 public:
  Engine() = default;
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  virtual ~Engine() = default;

  virtual void run() = 0;

  /// Of the last run.
  virtual weft::TensorView output(std::size_t position) = 0;
};

using MakeEngine = std::unique_ptr<Engine> (*)(const Task&);

std::unique_ptr<Engine> make_weft(const Task& task);
std::unique_ptr<Engine> make_weft_without_winograd(const Task& task);
std::unique_ptr<Engine> make_onnxruntime(const Task& task);
/// Without VNNI, its usual 8-bit products saturate. This one takes slower ones that do not.
std::unique_ptr<Engine> make_exact_onnxruntime(const Task& task);
std::unique_ptr<Engine> make_openvino(const Task& task);

}  // namespace bench
