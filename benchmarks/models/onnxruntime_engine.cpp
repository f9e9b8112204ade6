// ONNX Runtime with every optimization on, spinning threads, and outputs that are allocated once.
#include <onnxruntime_cxx_api.h>

#include <string>

#include "engine.hpp"
#include "weft/graph/attributes.hpp"

namespace bench {
namespace {

Ort::Session open_session(const Task& task, bool is_exact) {
  setenv("ORT_DISABLE_TELEMETRY", "1", 1);
  static const Ort::Env environment(ORT_LOGGING_LEVEL_ERROR);
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(static_cast<int>(task.threads));
  options.SetGraphOptimizationLevel(ORT_ENABLE_ALL);
  if (!task.spins) options.AddConfigEntry("session.intra_op.allow_spinning", "0");
  if (is_exact) options.AddConfigEntry("session.x64quantprecision", "1");
  return {environment, task.model.c_str(), options};
}

std::vector<const char*> c_strings(const std::vector<std::string>& names) {
  std::vector<const char*> pointers;
  pointers.reserve(names.size());
  for (const std::string& name : names) pointers.push_back(name.c_str());
  return pointers;
}

class OnnxRuntimeEngine final : public Engine {
 public:
  OnnxRuntimeEngine(const Task& task, bool is_exact)
      : tensors_(task.inputs), session_(open_session(task, is_exact)) {
    const auto memory = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
    for (weft::Tensor& tensor : tensors_) {
      inputs_.push_back(Ort::Value::CreateTensor(
          memory, tensor.data(), tensor.bytes().size(), tensor.shape().begin(),
          static_cast<std::size_t>(tensor.shape().rank()),
          static_cast<ONNXTensorElementDataType>(weft::onnx_type_number(tensor.type()))));
    }
    outputs_ = session_.Run(options_, input_keys_.data(), inputs_.data(), inputs_.size(),
                            output_keys_.data(), output_keys_.size());
  }

  void run() override {
    session_.Run(options_, input_keys_.data(), inputs_.data(), inputs_.size(), output_keys_.data(),
                 outputs_.data(), outputs_.size());
  }

  weft::TensorView output(std::size_t position) override {
    const auto info = outputs_.at(position).GetTensorTypeAndShapeInfo();
    return {weft::from_onnx_type_number(info.GetElementType()), weft::Shape(info.GetShape()),
            outputs_[position].GetTensorRawData()};
  }

 private:
  std::vector<weft::Tensor> tensors_;
  Ort::Session session_;
  Ort::RunOptions options_;
  std::vector<std::string> input_names_ = session_.GetInputNames();
  std::vector<std::string> output_names_ = session_.GetOutputNames();
  std::vector<const char*> input_keys_ = c_strings(input_names_);
  std::vector<const char*> output_keys_ = c_strings(output_names_);
  std::vector<Ort::Value> inputs_;
  std::vector<Ort::Value> outputs_;
};

}  // namespace

std::unique_ptr<Engine> make_onnxruntime(const Task& task) {
  return std::make_unique<OnnxRuntimeEngine>(task, false);
}

std::unique_ptr<Engine> make_exact_onnxruntime(const Task& task) {
  return std::make_unique<OnnxRuntimeEngine>(task, true);
}

}  // namespace bench
