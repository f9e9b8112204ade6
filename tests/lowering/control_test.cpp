// If and Loop: nesting, captures, changing shapes and cancellation.
#include <chrono>
#include <memory>

#include "support/catch.hpp"
#include "support/elements.hpp"
#include "weft/executor.hpp"

namespace weft::test {
namespace {

Subgraph subgraph(Graph graph) { return std::make_shared<const Graph>(std::move(graph)); }

Node choice(const std::string& condition, const std::string& output, Node yes, Node no) {
  const auto branch = [](Node& node) {
    return subgraph({.outputs = {{node.outputs[0]}}, .nodes = {node}});
  };
  return {"If", {condition}, {output}, {{"then_branch", branch(yes)}, {"else_branch", branch(no)}}};
}

/// Appends the captured `x` to `sum` in each iteration, and scans `x` or else `sum`.
Model appending_loop(const std::string& scanned) {
  const Graph body{.inputs = {{"i"}, {"go"}, {"sum"}},
                   .outputs = {{"go"},
                               {"longer"},
                               {"seen", DataType::f32, Shape{open_size}},
                               {"i", DataType::s64}},
                   .nodes = {{"Concat", {"sum", "x"}, {"longer"}, {{"axis", 0}}},
                             {"Identity", {scanned}, {"seen"}}}};
  return make_model(
      {.inputs = {{"n", DataType::s64}, {"start", DataType::boolean}, {"x", DataType::f32}},
       .outputs = {{"last"}, {"all"}, {"numbers"}},
       .nodes =
           {{"Loop", {"n", "start", "x"}, {"last", "all", "numbers"}, {{"body", subgraph(body)}}}}},
      linked_operators());
}

TEST_CASE("nested branches read the graphs around them and differ in shape") {
  const Node inner = choice("b", "inner", {"Transpose", {"x"}, {"turned"}},
                            {"Concat", {"x", "x"}, {"twice"}, {{"axis", 0}}});
  const Model model = make_model(
      {.inputs = {{"a", DataType::boolean}, {"b", DataType::boolean}, {"x", DataType::f32}},
       .outputs = {{"y"}},
       .nodes = {choice("a", "y", inner, {"Shape", {"x"}, {"sizes"}})}},
      linked_operators());
  const auto run = [&](bool a, bool b) {
    return run_model(model, {Tensor::scalar(a), Tensor::scalar(b), counting({1, 2})})[0];
  };
  CHECK(difference(run(true, true), counting({2, 1})) == "");
  CHECK(difference(run(true, false), Tensor::of<float>({2, 2}, {0, 1, 0, 1})) == "");
  CHECK(difference(run(false, true), int_list({1, 2})) == "");
}

TEST_CASE("a loop's values may grow, and its workspace serves any trip count") {
  const Model model = appending_loop("x");
  Workspace workspace(model);
  for (const auto& [trips, length] : {std::pair<Index, Index>{3, 2}, {0, 2}, {5, 20'000}, {3, 2}}) {
    const Tensor x = random_tensor({length});
    const std::vector<Tensor> inputs = {Tensor::scalar(trips), Tensor::scalar(true), x};
    REQUIRE(workspace.run(inputs).ok());
    const auto again = [&](Shape at) { return Shape{at.back() % x.shape()[0]}; };
    CHECK(difference(workspace.outputs()[0], rearranged(x, {(trips + 1) * length}, again)) == "");
    CHECK(difference(workspace.outputs()[1],
                     rearranged(x, {trips, trips > 0 ? length : 0}, again)) == "");
    CHECK(difference(workspace.outputs()[2],
                     rearranged(int_list({0, 1, 2, 3, 4}), {trips}, std::identity())) == "");
  }
  const Tensor x = counting({2});
  CHECK(difference(run_model(model, {int_list({9}), Tensor::scalar(false), x})[0], x) == "");
  CHECK_THROWS_WITH(run_model(appending_loop("sum"), {int_list({2}), Tensor::scalar(true), x}),
                    Catch::Contains("a scan output of a Loop changes to float32 [4]"));
}

TEST_CASE("a loop swaps its values until its body says stop") {
  const Graph body{.inputs = {{"i"}, {"go"}, {"p"}, {"q"}},
                   .outputs = {{"more"}, {"q"}, {"p"}},
                   .nodes = {{"Gather", {"plan", "i"}, {"more"}}}};
  const Model model = make_model(
      {.inputs = {{"plan", DataType::boolean}, {"a", DataType::f16}, {"b", DataType::f16}},
       .outputs = {{"first"}, {"second"}},
       .constants = {{"yes", Tensor::scalar(true)}},
       .nodes = {{"Loop", {"", "yes", "a", "b"}, {"first", "second"}, {{"body", subgraph(body)}}}}},
      linked_operators());
  const Tensor a = random_tensor({2}, 1, DataType::f16);
  const Tensor b = random_tensor({3, 1}, 2, DataType::f16);
  const auto outputs = run_model(model, {Tensor::of<bool>({3}, {true, true, false}), a, b});
  CHECK(difference(outputs[0], b) == "");
  CHECK(difference(outputs[1], a) == "");
  CHECK_THROWS_WITH(run_model(model, {Tensor::of<bool>({1}, {true}), a, b}),
                    Catch::Contains("index is out of range"));
}

TEST_CASE("an endless loop honours its timeout and can be cancelled") {
  const Graph body{.inputs = {{"i"}, {"go"}, {"v"}}, .outputs = {{"go"}, {"v"}}};
  const Model model =
      make_model({.inputs = {{"n", DataType::s64}},
                  .outputs = {{"y"}},
                  .nodes = {{"Loop", {"n", "", "n"}, {"y"}, {{"body", subgraph(body)}}}}},
                 linked_operators());
  Executor<> executor({.workers = 2});
  const Tensor endless = int_list({INT64_MAX});
  auto request = submit(executor, model, {endless});
  CHECK(run(executor, model, {endless}, {.timeout = std::chrono::milliseconds(20)}).status ==
        StatusCode::timed_out);
  request.cancel();
  CHECK(request.wait().status == StatusCode::cancelled);
  const Tensor few = int_list({100});
  CHECK(run(executor, model, {few}).status.ok());
}

}  // namespace
}  // namespace weft::test
