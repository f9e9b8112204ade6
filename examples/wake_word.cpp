// Listens for a wake word with a TFLite model of microWakeWord, such as Home Assistant uses:
//
//     wake_word hey_jarvis.tflite features.pb
//
// The features are an int8 tensor with a step along its first axis. The model remembers earlier
// steps in variables of its own, which the stream keeps.
#include <iostream>
#include <weft/executor.hpp>
#include <weft/linked_operators.hpp>
#include <weft/onnx.hpp>
#include <weft/tflite.hpp>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const char* const path = argv[1];
  const weft::Tensor recording = weft::read_onnx_tensor(argv[2]);
  weft::Executor<> executor;

  const weft::Model model = weft::load_tflite(path, weft::linked_operators());
  const weft::TensorQuantization& coding =
      model.description().quantization.at(model.outputs()[0].name);
  weft::Stream stream(executor, model, {.priority = weft::Priority::high});

  const weft::Shape shape = model.inputs()[0].shape.value_or(weft::Shape());
  const auto size = static_cast<std::size_t>(shape.elements());
  const auto all = recording.values<std::int8_t>();
  for (std::size_t step = 0; (step + 1) * size <= all.size(); ++step) {
    const weft::TensorView features(shape, all.subspan(step * size, size));

    const weft::InferenceResult result = stream.run({features});
    if (!result.ok()) return 1;
    const auto code = result.outputs[0].values<std::uint8_t>()[0];
    const float score = coding.scales[0] * static_cast<float>(code - coding.zero_points[0]);

    if (score < 0.97F) continue;
    std::cout << "heard it at step " << step << '\n';
    stream.reset();
  }
  return 0;
}
