// All that a worker does for a model besides its kernels comes in short pieces: planning, folding,
// evicting a plan, first touches and frees. The tests count work and do not time it.
#include <optional>
#include <string>
#include <thread>

#include "memory/fixtures.hpp"
#include "support/catch.hpp"
#include "support/graph_writer.hpp"
#include "support/text_models.hpp"
#include "weft/onnx.hpp"

namespace weft::test {
namespace {

/// Far more than a piece touches or frees, since the kernel may use pages of 2 MiB.
constexpr Index most_bytes_at_once = 5 * mebibyte;

/// A few hundred calls take some ten microseconds.
constexpr Index most_heap_calls_at_once = 400;

std::string long_chain(int length) {
  std::string text = "in a0 f32[?,8]";
  for (int i = 0; i < length; ++i) text += detail::cat(" ; Softmax a", i, " > a", i + 1);
  return text;
}

/// Its result depends on the shape of its input alone, so planning folds it.
struct SlowTable {
  static constexpr Index items = 200;
  static inline thread_local std::function<void()> on_item;

  static Lowered plan(Planner& planner, const Operands& in) {
    const Operand table = planner.allocate(DataType::f32, {items});
    const auto y = planner.write<float>(table);
    const auto value = static_cast<float>(in[0].elements());
    planner.add_step("table", {.items = items, .scalars = 40'000}, [=](const Tile& tile) {
      for (Index i = tile.begin; i < tile.end; ++i) {
        tile[y][i] = value;
        if (on_item) on_item();
      }
    });
    return table;
  }
};

Model table_model() {
  OperatorRegistry operators;
  operators.add<SlowTable>("SlowTable");
  operators.add<Plus>("Plus", {.inputs = {2}});
  return make_model(graph_of({{"SlowTable", {"x"}, {"t"}}, {"Plus", {"t", "t"}, {"y"}}}),
                    operators);
}

Model model_with_weights(Index bytes) {
  Graph graph = graph_of({{"Plus", {"x", "w"}, {"y"}}});
  graph.constants["w"] = Tensor(DataType::f32, {bytes / Index{sizeof(float)}});
  return make_model(std::move(graph), toy_operators());
}

TEST_CASE("a long plan is made, finished and evicted in pieces") {
  constexpr int nodes = 3000;
  Workspace workspace(text_model(long_chain(nodes), {.max_plans = 1}));
  Watcher watcher(heap_calls);
  const Index before = heap_bytes();
  REQUIRE(watcher.run(workspace.job({random_tensor({4, 8})})).ok());
  const Index one_plan = heap_bytes() - before;
  REQUIRE(watcher.run(workspace.job({random_tensor({5, 8})})).ok());
  CHECK(heap_bytes() - before < one_plan * 3 / 2);
  CHECK(watcher.rises > 10 * nodes);
  CHECK(watcher.largest_change < most_heap_calls_at_once);
}

TEST_CASE("a profile grows in pieces, and one that is started again uses the same memory") {
  Workspace workspace(text_model(long_chain(3000)));
  const Tensor x = random_tensor({4, 8});
  REQUIRE(workspace.run({x}).ok());
  Watcher watcher(heap_calls);
  workspace.start_profile();
  REQUIRE(watcher.run(workspace.job({x})).ok());
  CHECK(watcher.largest_change < most_heap_calls_at_once);

  const Index before = heap_calls();
  workspace.start_profile();
  const bool starts_empty = workspace.profile().empty();
  const bool is_ok = workspace.run({x}).ok();
  const Index calls = heap_calls() - before;
  CHECK((starts_empty && is_ok));
  CHECK(calls < 10);
  REQUIRE(workspace.profile().size() == 3000);
  CHECK(workspace.profile().back().runs == 1);
  CHECK_THAT(workspace.profile().back().node, ContainsSubstring("a3000"));
}

TEST_CASE("planning that is cut short is destroyed by the executor") {
  Workspace workspace(text_model(long_chain(3000) + " ; Add a3000 #f32[5,8]"));
  ManualCleanups cleanups;
  Watcher watcher(heap_calls);
  const Index before = heap_bytes();
  CHECK(watcher.run(workspace.job({random_tensor({4, 8})})) == StatusCode::invalid);
  const Index remains = heap_bytes() - before;
  cleanups.run_until(Clock::now(), [&] { watcher.look(); });
  CHECK(heap_bytes() - before < remains / 10);
  CHECK(watcher.largest_change < most_heap_calls_at_once);
}

TEST_CASE("a node is folded a tile at a time") {
  Workspace workspace(table_model());
  Index items = 0;
  SlowTable::on_item = [&] { ++items; };
  Watcher watcher([&] { return items; });
  for (int run = 0; run < 2; ++run) CHECK(watcher.run(workspace.job({floats({1, 2, 3})})).ok());
  SlowTable::on_item = {};
  CHECK(workspace.outputs()[0].values<float>().back() == 6);
  CHECK(items == SlowTable::items);  // The second run found it folded.
  CHECK(watcher.largest_change <= SlowTable::items / 20);
}

TEST_CASE("a request that stops in the middle of folding holds up no other") {
  const Model model = table_model();
  const Tensor other_input = GENERATE(floats({1}), floats({1, 2}));
  std::vector<Tensor> other_outputs;
  SlowTable::on_item = [&] {
    if (!other_outputs.empty()) return;
    std::thread([&] { other_outputs = run_model(model, {other_input}); }).join();
  };
  const std::vector<Tensor> outputs = run_model(model, {floats({1})});
  SlowTable::on_item = {};
  CHECK(outputs[0].values<float>()[0] == 2);
  CHECK(other_outputs[0].values<float>()[0] == static_cast<float>(2 * other_input.shape()[0]));
}

TEST_CASE("arenas and outputs are touched, and freed when they are outgrown, in pieces") {
  Workspace workspace(column_model());
  Watcher watcher(resident_bytes);
  for (const Index bytes : {16 * mebibyte, 24 * mebibyte}) {
    const Tensor x = column_input(bytes);
    REQUIRE(watcher.run(workspace.job({x})).ok());
    CHECK(has_column(workspace.outputs(), x));
  }
  CHECK(watcher.rises > 70 * mebibyte);
  CHECK(watcher.falls > 24 * mebibyte);
  CHECK(watcher.largest_change < most_bytes_at_once);
}

TEST_CASE("a fresh buffer of the caller's is touched in pieces, and only as far as the output") {
  Workspace workspace(column_model());
  const Tensor x = column_input(16 * mebibyte);
  Tensor buffer = Tensor::uninitialized(DataType::f32, {5 * mebibyte});
  const std::span<std::byte> beyond = buffer.bytes().subspan(16 * mebibyte, 8192);
  std::ranges::fill(beyond, std::byte{7});
  Watcher watcher(resident_bytes);
  REQUIRE(watcher.run(workspace.job({x}, {buffer})).ok());
  CHECK(has_column(workspace.outputs(), x));
  CHECK(std::ranges::count(beyond, std::byte{7}) == std::ssize(beyond));
  CHECK(watcher.rises > 26 * mebibyte);
  CHECK(watcher.largest_change < most_bytes_at_once);
}

TEST_CASE("a Loop's scan output grows in pieces") {
  Workspace workspace(
      text_model("in x f32[65536] ; Loop #s64[]=96 body={ in i ; in go ; out go x }"));
  const Tensor x = random_tensor({65'536});
  Watcher watcher(resident_bytes);
  REQUIRE(watcher.run(workspace.job({x})).ok());
  const std::span<const std::byte> all = workspace.outputs()[0].bytes();
  REQUIRE(all.size() == 96 * x.bytes().size());
  for (std::size_t at = 0; at < all.size(); at += x.bytes().size()) {
    CHECK(std::memcmp(all.data() + at, x.data(), x.bytes().size()) == 0);
  }
  CHECK(watcher.rises > 48 * mebibyte);
  CHECK(watcher.largest_change < most_bytes_at_once);
}

TEST_CASE("a worker that drops a model frees its weights, arena and outputs in pieces") {
  ManualCleanups cleanups;
  std::optional<Workspace> workspace(model_with_weights(12 * mebibyte));
  const Tensor x(DataType::f32, {3 * mebibyte});
  REQUIRE(workspace->run({x}).ok());
  Watcher watcher(resident_bytes);
  workspace.reset();
  watcher.look();
  cleanups.run_until(Clock::now(), [&] { watcher.look(); });
  CHECK(watcher.falls > 23 * mebibyte);
  CHECK(watcher.largest_change < most_bytes_at_once);
}

TEST_CASE("a worker that drops a model destroys its operators and plans in pieces") {
  ManualCleanups cleanups;
  std::optional<Model> model = text_model(long_chain(3000));
  model->prepare({{4, 8}});
  Watcher watcher(heap_calls);
  model.reset();
  watcher.look();
  cleanups.run_until(Clock::now(), [&] { watcher.look(); });
  CHECK(watcher.rises > 3 * 3000);
  CHECK(watcher.largest_change < most_heap_calls_at_once);
}

// One long `munmap` would hold the lock on the address space, which a worker may need.
TEST_CASE("a thread that loads or drops a model gives back no large block in one call") {
  const proto::Bytes file = proto::model_of({
      .inputs = {{"x", DataType::f32, Shape{1, 2048}}},
      .outputs = {{"y"}},
      .constants = {{"w", Tensor(DataType::f32, {2048, 2048})}},
      .nodes = {{"MatMul", {"x", "w"}, {"y"}}},
  });
  const Index before = heap_bytes();
  take_largest_free();
  CHECK(load_onnx(std::as_bytes(std::span(file)), linked_operators()).constant_bytes() >=
        16 * mebibyte);
  CHECK(take_largest_free() < most_bytes_at_once);
  CHECK(heap_bytes() - before < 3 * mebibyte);
}

}  // namespace
}  // namespace weft::test
