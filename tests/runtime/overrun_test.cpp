// Under AddressSanitizer, a step that leaves its slot of the arena is reported. Elsewhere only the
// first case is compiled.
#include <fstream>
#include <iterator>

#include "runtime/toy_operators.hpp"
#include "support/catch.hpp"
#include "support/child_process.hpp"
#include "weft/core/detail/checks.hpp"

namespace weft::test {
namespace {

enum class Mistake : std::uint8_t { none, writes_past_end, reads_before_start, reads_dead_slot };

/// Copies its input twice, into two slots that lie side by side, and then sums them up in a second
/// step. The first step also writes a third slot, which is dead in the second.
struct Careless {
  [[nodiscard]] Lowered plan(Planner& planner, const Operands& in) const {
    const Index size = in[0].elements();
    const Operand first = planner.allocate(DataType::f32, {size});
    const Operand second = planner.allocate(DataType::f32, {size});
    const auto x = planner.read<float>(in[0]);
    const auto a = planner.write<float>(first);
    const auto b = planner.write<float>(second);
    const auto spare = planner.write<float>(planner.allocate(DataType::f32, {size}));
    const Index overrun = mistake == Mistake::writes_past_end ? 1 : 0;
    planner.add_step("spread", {}, [=](const Tile& tile) {
      for (Index i = 0; i < size; ++i)
        tile[a][i + overrun] = tile[b][i] = tile[spare][i] = tile[x][i];
    });

    const Operand sum = planner.allocate(DataType::f32, {size});
    planner.read<float>(first);
    const auto right = planner.read<float>(second);
    const auto y = planner.write<float>(sum);
    const Index underrun = mistake == Mistake::reads_before_start ? 1 : 0;
    const Ref<float> left = mistake == Mistake::reads_dead_slot ? spare : a;
    planner.add_step("sum", {}, [=](const Tile& tile) {
      for (Index i = 0; i < size; ++i) tile[y][i] = tile[left][i] + tile[right][i - underrun];
    });
    return sum;
  }

  Mistake mistake;
};

/// A longer tensor comes first and dies at a pause, so the slots of Careless reuse memory that was
/// accessible before. Without `pauses` they are in a block of their own.
Model careless_model(Mistake mistake, bool pauses) {
  OperatorRegistry operators = toy_operators();
  operators.add<Careless>("Careless", {}, mistake);
  Graph graph = graph_of({{"Careless", {"x"}, {"y"}}});
  if (pauses) {
    graph.inputs.push_back({"long", DataType::f32, Shape{open_size}});
    graph.outputs.push_back({"z"});
    graph.nodes.insert(graph.nodes.begin(), {{"Plus", {"long", "long"}, {"dead"}},
                                             {"Plus", {"dead", "long"}, {"kept"}},
                                             {"UntilZero", {"kept"}, {"z"}}});
  }
  return make_model(graph, operators);
}

std::vector<Tensor> inputs_of(Index size, bool pauses) {
  std::vector<Tensor> inputs = {random_tensor({size})};
  if (pauses) inputs.push_back(random_tensor({8 * size + 256}));
  return inputs;
}

TEST_CASE("red zones neither disturb a correct step nor count as workspace") {
  const bool pauses = GENERATE(false, true);
  Workspace workspace(careless_model(Mistake::none, pauses));
  // The large arena is borrowed from the pool, and later serves another layout.
  for (const Index size : {16, 5, 20'000, 9'001, 16}) {
    const std::vector<Tensor> inputs = inputs_of(size, pauses);
    REQUIRE(workspace.run(inputs).ok());
    CHECK(workspace.outputs()[0].values<float>().back() == 2 * inputs[0].values<float>().back());
  }
  CHECK(careless_model(Mistake::none, false).prepare({{16}}).workspace_bytes == 4 * 64);
}

#if WEFT_ADDRESS_SANITIZER
TEST_CASE("AddressSanitizer reports a step that leaves its slot") {
  const Mistake mistake =
      GENERATE(Mistake::writes_past_end, Mistake::reads_before_start, Mistake::reads_dead_slot);
  const bool pauses = GENERATE(false, true);
  const Index size = GENERATE(5, 16, 16'384);  // The last two leave no padding.
  CAPTURE(mistake, pauses, size);
  const SocketFolder folder;
  const std::string log = folder.path() + "/log";
  ChildProcess child([&](const Line& /*parent*/) {
    if (std::freopen(log.c_str(), "w", stderr) == nullptr) return;
    run_model(careless_model(mistake, pauses), inputs_of(size, pauses));
  });
  CHECK(child.join() != 0);
  std::ifstream file(log);
  const std::string report(std::istreambuf_iterator<char>(file), {});
  CHECK_THAT(report, ContainsSubstring("AddressSanitizer: use-after-poison"));
  CHECK_THAT(report,
             ContainsSubstring(mistake == Mistake::writes_past_end ? "WRITE of" : "READ of"));
}
#endif

}  // namespace
}  // namespace weft::test
