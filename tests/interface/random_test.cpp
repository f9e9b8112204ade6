// The public names for seeds, and for what an operator of a user's own says of itself.
#include <weft/executor.hpp>
#include <weft/graph.hpp>
#include <weft/runtime.hpp>

#include "support/catch.hpp"

namespace {

/// Four random words. Its input, if it has one, plays no part.
struct Dice {
  static weft::Lowered plan(weft::Planner& planner, const weft::Operands& /*in*/) {
    const weft::Operand y = planner.allocate(weft::DataType::u64, {4});
    const auto to = planner.write<std::uint64_t>(y);
    planner.add_step("dice", {.items = 4, .scalars = 10}, [=](const weft::Tile& tile) {
      for (weft::Index i = tile.begin; i < tile.end; ++i) {
        tile[to][i] = weft::random_bits(tile.seed(), static_cast<std::uint64_t>(i));
      }
    });
    return y;
  }
};

/// Counts its runs, as an operator that reads a sensor would give a new value in each.
struct Counter {
  [[nodiscard]] weft::Lowered plan(weft::Planner& planner, const weft::Operands& /*in*/) const {
    const weft::Operand y = planner.allocate(weft::DataType::u64, {1});
    const auto to = planner.write<std::uint64_t>(y);
    planner.add_step("count", {},
                     [to, count = runs](const weft::Tile& tile) { *tile[to] = ++*count; });
    return y;
  }

  std::shared_ptr<std::uint64_t> runs = std::make_shared<std::uint64_t>(0);
};

weft::Model one_node_model(const weft::Node& node) {
  weft::OperatorRegistry operators;
  operators.add<Dice>("my.Dice", {.attributes = "seed", .typed_like = {-1}, .is_random = true});
  operators.add<Counter>("my.Counter", {.inputs = {0}});
  return weft::compile(
      {.outputs = {{"y"}}, .constants = {{"c", weft::Tensor::scalar(1.0F)}}, .nodes = {node}},
      operators);
}

std::uint64_t first_word(const weft::Outputs& outputs) {
  return outputs[0].values<std::uint64_t>()[0];
}

}  // namespace

TEST_CASE("the interface of seeds") {
  const weft::Model model = one_node_model({"my.Dice", {"c"}, {"y"}});
  weft::Executor<> executor({.workers = 1});
  const std::uint64_t seeded = first_word(weft::run(executor, model, {}, {.seed = 42}).outputs);
  CHECK(first_word(weft::run(executor, model, {}).outputs) != seeded);

  weft::Workspace workspace(model);
  workspace.set_seed(42);
  REQUIRE(workspace.run({}).ok());
  CHECK(first_word(workspace.outputs()) == seeded);

  weft::Stream stream(executor, model, {});
  CHECK(first_word(stream.run({}, weft::StreamStepOptions{.seed = 42}).outputs) == seeded);
}

TEST_CASE("an operator without inputs runs in each request") {
  weft::Workspace workspace(one_node_model({"my.Counter", {}, {"y"}}));
  for (const std::uint64_t expected : {1U, 2U}) {
    REQUIRE(workspace.run({}).ok());
    CHECK(first_word(workspace.outputs()) == expected);
  }
}

TEST_CASE("an operator that lists its attributes refuses any other") {
  CHECK_THROWS_WITH(one_node_model({"my.Dice", {"c"}, {"y"}, {{"sides", 6}}}),
                    Catch::Contains("attribute \"sides\" is not supported"));
}
