// The public names for making and running models, as a user spells them.
#include <weft/executor.hpp>
#include <weft/graph.hpp>
#include <weft/linked_operators.hpp>
#include <weft/onnx.hpp>
#include <weft/runtime.hpp>

#include "support/catch.hpp"
#include "support/graph_writer.hpp"

namespace {

using weft::DataType;

/// sum = x + state
weft::Graph adding_graph() {
  const weft::Node node{.op = "Add",
                        .inputs = {"x", "state"},
                        .outputs = {"sum"},
                        .attributes = {},
                        .name = "adder",
                        .opset = weft::newest_opset};
  const weft::ValueInfo x{.name = "x", .type = DataType::f32, .shape = weft::Shape{1}};
  return {.inputs = {x, {"state", x.type, x.shape}},
          .outputs = {{"sum", x.type, x.shape}},
          .constants = {},
          .nodes = {node}};
}

float first_value(const weft::InferenceResult& result) {
  return result.outputs[0].values<float>()[0];
}

}  // namespace

TEST_CASE("the interface of attributes") {
  weft::Attributes attributes = {{"axes", weft::Ints{1}}, {"scales", weft::Floats{2}}};
  attributes.set("names", weft::Attribute::Value(weft::Strings{"a"}));
  CHECK(attributes.contains("names"));
  CHECK(attributes.get<weft::Ints>("axes").size() == 1);
  CHECK(attributes.find<weft::Subgraph>("body") == nullptr);
  CHECK(attributes.flag("absent", true));
  CHECK(attributes.end() - attributes.begin() == 3);
  const weft::Attribute& first = *attributes.begin();
  CHECK((first.name == "axes" && std::holds_alternative<weft::Ints>(first.value)));
}

TEST_CASE("the interface of the builder") {
  weft::GraphBuilder net(weft::linked_operators(), 21);
  const weft::Quantization halves{.scale = 0.5F, .zero_point = 1};
  const weft::Value x = net.input("x", DataType::u8, {4}, halves);
  const weft::StridedSlice from_second{.begin = {1},
                                       .end = {0},
                                       .strides = {1},
                                       .begin_mask = 0,
                                       .end_mask = 1,
                                       .ellipsis_mask = 0,
                                       .new_axis_mask = 0,
                                       .shrink_axis_mask = 0};
  const weft::Value rest = net.strided_slice(x, from_second);
  CHECK((rest.quantization == halves && rest.shape == weft::Shape{3}));
  const weft::Value sum = net.add("Add", {rest, net.constant(weft::Tensor::scalar(1.0F))});
  net.output("y", net.quantize(sum, DataType::s8, halves));
  CHECK(net.graph().outputs[0].type == DataType::s8);
}

TEST_CASE("the interface of loading") {
  const weft::OnnxOptions reading{.data_folder = {},
                                  .max_nodes = 9,
                                  .max_nesting = 1,
                                  .max_attributes = 9,
                                  .max_bytes = 1 << 20};
  const weft::ModelOptions options{.disabled = {"winograd", "fold_constants"},
                                   .flush_denormals = false,
                                   .max_plans = 1,
                                   .max_folded_bytes = 1 << 20,
                                   .max_folding_time = std::chrono::seconds(1),
                                   .max_packed_bytes = 1 << 20,
                                   .max_plan_bytes = 1 << 20,
                                   .max_workspace_bytes = 1 << 20,
                                   .max_nesting = 1};
  const auto file = weft::test::proto::model_of(adding_graph());
  const auto bytes = std::as_bytes(std::span(file));
  CHECK(weft::to_string(weft::read_onnx(bytes, reading).nodes[0]).ends_with("(Add)"));
  const auto tensor = weft::test::proto::tensor_of("t", weft::Tensor::scalar(2.0F));
  CHECK(weft::read_onnx_tensor(std::as_bytes(std::span(tensor))).values<float>()[0] == 2);
  CHECK_THROWS_AS(weft::load_onnx("absent.onnx", weft::linked_operators()), weft::Error);

  const weft::Model model = weft::load_onnx(bytes, weft::linked_operators(), options, reading);
  CHECK((model.inputs().size() == 2 && model.outputs().size() == 1));
  CHECK(model.constant_bytes() == 0);
  const weft::PlanInfo plan = model.prepare({{1}, {1}});
  CHECK((!plan.depends_on_data && plan.workspace_bytes > 0));
  const weft::TensorType& output = plan.outputs.at(0);
  CHECK((output.type == DataType::f32 && output.shape == weft::Shape{1}));
  const weft::PlanInfo::Step& step = plan.steps.at(0);
  CHECK((!step.node.empty() && !step.kernel.empty() && step.tiles == 1));
}

TEST_CASE("the interface of running") {
  const weft::Model model = weft::compile(adding_graph(), weft::linked_operators());
  const auto one = weft::Tensor::of<float>({1}, {1});
  const std::vector<weft::Input> named = {{"state", one}, {"x", one.view()}};
  const weft::Inputs inputs = named;
  std::vector<float> sum(1);
  const std::vector<weft::OutputBuffer> buffer_list = {{"sum", sum}};
  const weft::OutputBuffers buffers = buffer_list;
  weft::Executor<> executor({.workers = 1});

  CHECK((weft::run(executor, model, inputs, buffers).ok() && sum[0] == 2));
  CHECK(weft::run(executor, model, {one, one}, {sum}).ok());
  const weft::InferenceResult result = weft::run(executor, model, {one, one}, {});
  const weft::Outputs& outputs = result.outputs;
  CHECK((outputs.size() == 1 && outputs[0].data() == outputs["sum"].data()));
  const weft::InferenceRequest request =
      weft::submit(executor, model, inputs, {}, weft::InferenceCallback([](const auto&) {}));
  CHECK(first_value(request.wait()) == 2);
  const weft::InferenceResult in_place = weft::submit(executor, model, inputs, {sum}).wait();
  CHECK(in_place.outputs[0].data() == sum.data());
  CHECK((outputs.begin() == &outputs[0] && outputs.end() == outputs.begin() + 1));

  weft::Workspace workspace(model);
  workspace.start_profile();
  CHECK((workspace.run(inputs).ok() && executor.run(workspace.job(inputs)).ok()));
  CHECK(workspace.outputs()[0].values<float>()[0] == 2);
  const weft::StepProfile& profile = workspace.profile()[0];
  CHECK((!profile.node.empty() && !profile.kernel.empty() && profile.runs == profile.tiles));
  CHECK((profile.flops + profile.bytes > 0 && profile.time.count() >= 0));

  const weft::Feedback feedback{.output = "sum", .input = "state", .initial = one};
  weft::Stream stream(
      executor, model,
      weft::StreamOptions{
          .feedback = {feedback}, .priority = weft::Priority::high, .max_waiting = 4});
  stream.submit(
      {one}, weft::StreamStepOptions{.timeout = std::chrono::hours(1), .stop = {}, .tag = 1}, {});
  stream.wait();
  CHECK(first_value(stream.run({one})) == 3);
  stream.reset();
  CHECK(first_value(stream.run({one}, {})) == 2);
}

TEST_CASE("a request keeps the tensor that takes its output alive") {
  const weft::Model model = weft::compile(adding_graph(), weft::linked_operators());
  const auto one = weft::Tensor::of<float>({1}, {1});
  weft::Executor<> executor({.workers = 1});
  auto memory = std::make_shared<float>();
  const std::weak_ptr<float> watcher = memory;
  weft::Tensor sum = weft::Tensor::adopt(DataType::f32, {1}, std::move(memory));
  const weft::InferenceRequest request = weft::submit(executor, model, {one, one}, {sum});
  sum = {};
  REQUIRE(!watcher.expired());
  CHECK(first_value(request.wait()) == 2);
}

TEST_CASE("a model keeps its description") {
  const weft::ModelDescription given{
      .name = "net",
      .doc = "Passes its input on.",
      .domain = "org.example",
      .version = 2,
      .producer = "a test",
      .producer_version = "1",
      .format_version = 10,
      .opsets = {{"ai.onnx", 21}},
      .metadata = {{"rate", "16000"}},
      .axis_names = {{"x", {"batch"}}},
      .quantization = {{"x",
                        weft::TensorQuantization{.scales = {1}, .zero_points = {0}, .axis = 0}}},
      .signatures = {{"serving_default", weft::Signature{}}}};
  const weft::Model model = weft::compile(
      {.inputs = {{"x", weft::DataType::f32}}, .outputs = {{"x"}}, .description = given}, {});
  CHECK(model.description().axis_names == given.axis_names);
  CHECK(!model.description().is_random);
  CHECK(!model.description().has_state);
}

TEST_CASE("a graph's state is neither an input nor an output") {
  const weft::StateVariable last{
      .name = "last", .next = "x", .initial = weft::Tensor::scalar(7.0F)};
  const weft::Model delay = weft::compile(
      {.inputs = {{"x", weft::DataType::f32}}, .outputs = {{"last"}}, .state = {last}}, {});
  weft::Executor<> executor({.workers = 1});
  weft::Stream stream(executor, delay);
  for (const float before : {7.0F, 8.0F, 9.0F}) {
    const weft::InferenceResult result = stream.run({weft::Tensor::scalar(before + 1)});
    CHECK(result.outputs[0].values<float>()[0] == before);
  }
}
