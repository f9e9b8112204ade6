// The snippets of the pages about models and quantization.
#include <weft/executor.hpp>
#include <weft/graph.hpp>
#include <weft/runtime.hpp>

#include "support/catch.hpp"
#include "support/text_models.hpp"

TEST_CASE("the manual's input and output") {
  weft::Executor<> executor;
  const weft::Model model = weft::test::text_model("in x f32[1,3,2,2] ; Exp x > scores");
  const std::vector<float> pixels(12);

  const weft::TensorView frame({1, 3, 2, 2}, pixels);  // a vector, an array or a span
  const auto result = weft::run(executor, model, {frame});
  if (!result.ok()) throw std::runtime_error(std::string(result.status.message()));
  const std::span<const float> scores = result.outputs["scores"].values<float>();

  CHECK((scores.size() == 12 && scores[0] == 1));
}

TEST_CASE("the manual's output buffer and plan") {
  weft::Executor<> executor;
  const weft::Model model = weft::test::text_model("in x f32[1,3,?,?] ; Exp x > scores");
  const weft::Tensor frame(weft::DataType::f32, {1, 3, 2, 2});

  std::vector<float> scores(1000);
  const auto result = weft::run(executor, model, {frame}, {{"scores", scores}});

  CHECK((result.ok() && scores[11] == 1 && scores[12] == 0));

  const weft::PlanInfo plan = model.prepare({{1, 3, 480, 640}});

  CHECK(plan.outputs[0].shape.back() == 640);
}

TEST_CASE("the manual's stream") {
  weft::Executor<> executor;
  const weft::Model model = weft::test::text_model(
      "in input f32[] ; in state f32[] ; in sr s64[] ; Add input state > stateN");
  const auto frame = weft::Tensor::scalar(1.0F);
  const auto sample_rate = weft::Tensor::scalar<std::int64_t>(16000);

  weft::Stream vad(
      executor, model,
      {.feedback = {{.output = "stateN", .input = "state"}}, .priority = weft::Priority::high});
  const auto result = vad.run({frame, sample_rate});

  CHECK(result.ok());
  const auto next = vad.run({frame, sample_rate});
  CHECK(next.outputs[0].values<float>()[0] == 2);
}

TEST_CASE("the manual's quantized graph") {
  const weft::OperatorRegistry& operators = weft::linked_operators();
  const weft::Tensor int8_weights(weft::DataType::s8, {8, 3, 3, 3});

  weft::GraphBuilder net(operators);
  auto x = net.input("x", weft::DataType::u8, {1, 3, 64, 64}, weft::Quantization{1.0F / 255, 0});
  auto w = net.constant(int8_weights, weft::Quantization{0.01F, 0});
  auto y = net.add("Relu", {net.add("Conv", {x, w})});
  net.output("y", net.quantize(y, weft::DataType::u8, {0.02F, 0}));

  const weft::PlanInfo plan = weft::compile(net.graph(), operators).prepare({{1, 3, 64, 64}});
  CHECK(std::ranges::any_of(plan.steps,
                            [](const auto& step) { return step.kernel.ends_with("int8"); }));
}
