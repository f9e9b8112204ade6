// Real recurrent models hear 200 steps of speech, with their state fed back.
#include "support/real_models.hpp"
#include "tools/support/loading.hpp"
#include "tools/support/test_data.hpp"
#include "weft/runtime.hpp"

namespace weft::test {
namespace {

/// The part of `steps` for one step, which lie one after the other.
TensorView step_of(const Tensor& steps, Index step, const Shape& shape) {
  const Index bytes = size_of(steps.type(), shape);
  REQUIRE(bytes * steps.shape()[0] == std::ssize(steps.bytes()));
  return {steps.type(), shape, steps.bytes().data() + step * bytes};
}

TEST_CASE("real streams match over all their steps, and again after a reset") {
  const std::string name = GENERATE("silero_vad", "gtcrn");
  const std::filesystem::path folder = models_folder() / name;
  const Model model = tools::load_model(folder / "model.onnx");
  const Tensor speech = tools::read_pb(folder / "stream_input.pb");
  const Tensor expected = tools::read_pb(folder / "stream_output.pb");
  const tools::Tolerance tolerance = tools::read_tolerance(folder);
  REQUIRE(speech.shape()[0] == 200);

  // Each output after the first is the state for the input at its position. Inputs beyond those
  // stay as they are in the first data set, which also gives the shapes.
  const std::vector<Tensor> sample = tools::read_numbered(folder / "test_data_set_0", "input");
  StreamOptions options;
  std::vector<TensorView> inputs = {sample[0]};
  for (std::size_t i = 1; i < sample.size(); ++i) {
    if (i < model.outputs().size()) {
      options.feedback.push_back({model.outputs()[i].name, model.inputs()[i].name,
                                  Tensor(sample[i].type(), sample[i].shape())});
    } else {
      inputs.push_back(sample[i]);
    }
  }

  const auto executor = tools::make_executor({.workers = 2});
  Stream stream(*executor, model, options);
  for (const Index steps : {200, 5}) {
    for (Index step = 0; step < steps; ++step) {
      CAPTURE(name, step);
      inputs[0] = step_of(speech, step, sample[0].shape());
      const InferenceResult result = stream.run(inputs);
      REQUIRE(result.status.message() == "ok");
      const TensorView& got = result.outputs[0];
      REQUIRE(tools::find_mismatch(got, step_of(expected, step, got.shape()), tolerance) == "");
    }
    stream.reset();
  }
}

TEST_CASE("a TFLite wake word keeps its own state, and hears the word") {
  const std::filesystem::path folder = models_folder() / "../tflite/hey_jarvis";
  const Model model = tools::load_model(folder / "model.tflite");
  const Tensor features = tools::read_pb(folder / "stream_input.pb");
  const Tensor expected = tools::read_pb(folder / "stream_output.pb");
  REQUIRE(features.shape()[0] == 125);

  const auto executor = tools::make_executor({.workers = 2});
  Stream stream(*executor, model);
  int highest = 0;
  for (Index step = 0; step < 125; ++step) {
    const InferenceResult result = stream.run({step_of(features, step, *model.inputs()[0].shape)});
    REQUIRE(result.status.message() == "ok");
    const int score = result.outputs[0].values<std::uint8_t>()[0];
    CAPTURE(step, score);
    // LiteRT's own two paths differ by up to 22.
    CHECK(std::abs(score - expected.values<std::uint8_t>()[detail::to_size(step)]) <= 32);
    highest = std::max(highest, score);
  }
  CHECK(highest > 245);
}

}  // namespace
}  // namespace weft::test
