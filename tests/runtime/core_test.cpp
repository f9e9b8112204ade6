#include <vector>

#include "runtime/toy_operators.hpp"
#include "support/catch.hpp"

namespace weft::test {

TEST_CASE("nodes run in the order of their dependencies, and constants fold") {
  Graph graph = graph_of({{"Plus", {"x", "twice"}, {"y"}}, {"Plus", {"c", "c"}, {"twice"}}}, {2});
  graph.constants["c"] = floats({1, 2});
  for (const ModelOptions& options : {ModelOptions{}, {.disabled = {"fold_constants"}}}) {
    const Model model = make_model(graph, toy_operators(), options);
    CHECK(model.prepare({{2}}).steps.size() == 1);
    CHECK(difference(run_model(model, {floats({10, 20})})[0], floats({12, 24})).empty());
  }
}

TEST_CASE("a wrong graph is refused with the cause") {
  const auto load = [](std::vector<Node> nodes) {
    make_model(graph_of(std::move(nodes)), toy_operators());
  };
  CHECK_THROWS_WITH(load({{"Plus", {"x", "z"}, {"y"}}}),
                    R"(node "y" (Plus): input "z" is undefined)");
  CHECK_THROWS_WITH(load({{"Plus", {"x", "z"}, {"y"}}, {"Plus", {"y", "y"}, {"z"}}}),
                    ContainsSubstring("cycle"));
  CHECK_THROWS_WITH(load({{"Plus", {"x", "x"}, {"x"}}}), R"("x" is defined twice)");
  CHECK_THROWS_WITH(load({{"Plus", {"x"}, {"y"}}}), ContainsSubstring("needs at least 2"));
  CHECK_THROWS_WITH(load({}), R"(nothing produces output "y")");
  CHECK_THROWS_WITH(
      load({{"Foo", {"x"}, {"a"}}, {"Plus", {"a", "a"}, {"b"}}, {"Bar", {"b"}, {"y"}}}),
      ContainsSubstring("2 things") && ContainsSubstring("(Foo)") && ContainsSubstring("(Bar)"));
  CHECK_THROWS_WITH(doubler({.disabled = {"typo"}}), ContainsSubstring("no optimization"));
}

TEST_CASE("wrong arguments fail the request and leave the workspace usable") {
  Workspace workspace(doubler());
  Tensor x = floats({1, 2});
  const auto cause = [&](const Inputs& inputs, const OutputBuffers& buffers = {}) {
    return std::string(workspace.run(inputs, buffers).message());
  };
  CHECK(cause({}) == R"(input "x" is missing)");
  CHECK(cause({{"z", x}}) == R"(there is no input "z"; the model has "x")");
  CHECK(cause({{"x", x}, {"x", x}}) == R"(input "x" is given twice)");
  CHECK(cause({Tensor(DataType::s64, {2})}) == R"(input "x" must be float32, but it is int64)");
  CHECK(cause({x.reshaped({1, 2})}) == R"(input "x" must have shape [?], but it has [1,2])");
  CHECK_THAT(cause({x}, {x}), ContainsSubstring("overlaps"));
  CHECK(cause({floats({-60})}) == R"(node "y" (Plus): the sum is too low)");
  CHECK(cause({x}) == "ok");
  CHECK(difference(workspace.outputs()["y"], floats({2, 4})).empty());
}

TEST_CASE("outputs go to the caller's buffer, or say what they need") {
  Workspace workspace(doubler());
  std::vector<float> buffer(2);
  REQUIRE(workspace.run({floats({1, 2})}, {{"y", buffer}}).ok());
  CHECK(buffer == std::vector<float>{2, 4});
  CHECK(workspace.run({floats({5, 6, 7})}, {buffer}) == StatusCode::output_too_small);
  CHECK(workspace.outputs()[0].shape() == Shape{3});
  CHECK(buffer == std::vector<float>{2, 4});
}

TEST_CASE("a shape that depends on data pauses the plan, and earlier values survive") {
  Graph graph = graph_of({{"Plus", {"x", "x"}, {"twice"}},
                          {"UntilZero", {"twice"}, {"head"}},
                          {"Plus", {"head", "head"}, {"y"}}});
  graph.outputs.push_back({"twice"});
  const Model model = make_model(graph, toy_operators(), {.max_plans = 1});
  CHECK(model.prepare({{3}}).depends_on_data);
  Workspace workspace(model);
  for (int round = 0; round < 2; ++round) {
    for (Index zero = 0; zero < 40; ++zero) {
      Tensor x = random_tensor({40}, 3);
      x.values<float>()[detail::to_size(zero)] = 0;
      REQUIRE(workspace.run({x}).ok());
      REQUIRE(workspace.outputs()[0].shape() == Shape{zero});
      if (zero > 0) CHECK(workspace.outputs()[0].values<float>()[0] == 4 * x.values<float>()[0]);
      CHECK(workspace.outputs()[1].values<float>()[39] == 2 * x.values<float>()[39]);
    }
  }
}

TEST_CASE("a branch is planned in place and reads the values around it") {
  const auto branch = [](const std::string& addend) {
    return std::make_shared<const Graph>(
        Graph{.outputs = {{"sum"}}, .nodes = {{"Plus", {"x", addend}, {"sum"}}}});
  };
  Graph graph =
      graph_of({{"Choose", {"flag"}, {"y"}, {{"yes", branch("x")}, {"no", branch("c")}}}});
  graph.inputs.push_back({"flag", DataType::boolean, Shape{}});
  graph.constants["c"] = floats({100});
  const Model model = make_model(graph, toy_operators());
  CHECK(difference(run_model(model, {floats({1}), Tensor::scalar(true)})[0], floats({2})).empty());
  CHECK(
      difference(run_model(model, {floats({1}), Tensor::scalar(false)})[0], floats({101})).empty());
}

TEST_CASE("a long chain loads without recursion and reuses its memory") {
  const int length = 100'000;
  Graph graph = graph_of({}, {16});
  for (int i = length; i > 0; --i) {
    graph.nodes.push_back({"Plus",
                           {i == 1 ? "x" : std::to_string(i - 1), "x"},
                           {i == length ? "y" : std::to_string(i)}});
  }
  const Model model = make_model(std::move(graph), toy_operators());
  CHECK(model.prepare({{16}}).workspace_bytes == 3 * 64);
  Tensor x(DataType::f32, {16});
  x.values<float>()[3] = 1;
  CHECK(run_model(model, {x})[0].values<float>()[3] == length + 1);
}

TEST_CASE("a request that needs more memory than allowed is refused") {
  CHECK_THROWS_WITH(doubler({.max_workspace_bytes = 1000}).prepare({{251}}),
                    ContainsSubstring("max_workspace_bytes is 1000"));
}

TEST_CASE("after 10,000 shapes only the most recent plans are alive") {
  struct Witness {
    Lowered plan(Planner& planner, const Operands& in) const {
      planner.read<float>(in[0]);
      planner.add_step("witness", {}, [held = token](const Tile&) { static_cast<void>(held); });
      return in[0];
    }
    std::shared_ptr<int> token;
  };
  const auto token = std::make_shared<int>();
  OperatorRegistry operators;
  operators.add<Witness>("Witness", {}, token);
  Workspace workspace(
      make_model(graph_of({{"Witness", {"x"}, {"y"}}}), operators, {.max_plans = 8}));
  const long without_plans = token.use_count();
  const std::vector<float> data(10'000);
  for (Index size = 1; size <= std::ssize(data); ++size) {
    if (!workspace.run({TensorView(DataType::f32, {size}, data.data())}).ok()) FAIL(size);
  }
  CHECK(token.use_count() == without_plans + 8);
}

TEST_CASE("denormals are flushed by default, and the caller's mode comes back") {
  const Tensor tiny = floats({1e-40F});
  CHECK(run_model(doubler(), {tiny})[0].values<float>()[0] == 0);
  const volatile float own = 1e-40F;
  CHECK(own + own > 0);
  CHECK(run_model(doubler({.flush_denormals = false}), {tiny})[0].values<float>()[0] == own + own);
}

TEST_CASE("float16 is computed in float32 and comes back as float16") {
  const Tensor x = Tensor::of({2}, {Float16(1.5F), Float16(-3.0F)});
  const Tensor y = run_node(toy_operators(), {"Plus", {x, constant(x)}})[0];
  CHECK(difference(y, Tensor::of({2}, {Float16(3.0F), Float16(-6.0F)})).empty());
}

}  // namespace weft::test
