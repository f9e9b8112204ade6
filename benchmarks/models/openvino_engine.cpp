// OpenVINO tuned for latency, in float32, and compiled for the shapes of the inputs.
#include <cstring>
#include <openvino/runtime/core.hpp>

#include "engine.hpp"

namespace bench {
namespace {

ov::InferRequest make_request(const Task& task) {
  static ov::Core core;
  const std::shared_ptr<ov::Model> model = core.read_model(task.model);
  std::map<std::size_t, ov::PartialShape> shapes;
  for (std::size_t i = 0; i < task.inputs.size(); ++i) {
    shapes[i] = ov::Shape(task.inputs[i].shape().begin(), task.inputs[i].shape().end());
  }
  model->reshape(shapes);
  // Pinning would also bind the calling thread, which the other runtimes share.
  return core
      .compile_model(model, "CPU", ov::hint::performance_mode(ov::hint::PerformanceMode::LATENCY),
                     ov::hint::inference_precision(ov::element::f32),
                     ov::hint::enable_cpu_pinning(false), ov::hint::enable_hyper_threading(true),
                     ov::inference_num_threads(static_cast<int>(task.threads)))
      .create_infer_request();
}

weft::DataType data_type(const ov::element::Type& type) {
  static const std::map<ov::element::Type, weft::DataType> types = {
      {ov::element::f32, weft::DataType::f32}, {ov::element::f16, weft::DataType::f16},
      {ov::element::i8, weft::DataType::s8},   {ov::element::u8, weft::DataType::u8},
      {ov::element::i32, weft::DataType::s32}, {ov::element::i64, weft::DataType::s64}};
  return types.at(type);
}

class OpenVinoEngine final : public Engine {
 public:
  explicit OpenVinoEngine(const Task& task) : request_(make_request(task)) {
    for (std::size_t i = 0; i < task.inputs.size(); ++i) {
      ov::Tensor input = request_.get_input_tensor(i);
      if (input.get_byte_size() != task.inputs[i].bytes().size()) {
        throw std::runtime_error("OpenVINO wants its inputs in another form");
      }
      std::memcpy(input.data(), task.inputs[i].data(), input.get_byte_size());
    }
    run();
  }

  void run() override { request_.infer(); }

  weft::TensorView output(std::size_t position) override {
    const ov::Tensor tensor = request_.get_output_tensor(position);
    weft::Shape shape;
    for (const std::size_t size : tensor.get_shape()) {
      shape.push_back(static_cast<weft::Index>(size));
    }
    return {data_type(tensor.get_element_type()), shape, tensor.data()};
  }

 private:
  ov::InferRequest request_;
};

}  // namespace

std::unique_ptr<Engine> make_openvino(const Task& task) {
  return std::make_unique<OpenVinoEngine>(task);
}

}  // namespace bench
