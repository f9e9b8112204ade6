// An operator of your own. It is cut into tiles like the rest, so it runs on all workers and gives
// way to urgent work.
#include <cmath>
#include <iostream>
#include <weft/executor.hpp>
#include <weft/graph.hpp>
#include <weft/runtime.hpp>

namespace {

/// Compresses loudness: y = sign(x) log(1 + mu |x|) / log(1 + mu).
class MuLaw {
 public:
  // Once, when the model is loaded.
  explicit MuLaw(weft::Setup& setup) : mu_(setup.attributes().get<float>("mu", 255)) {}

  // Once for each input shape.
  weft::Lowered plan(weft::Planner& planner, const weft::Operands& inputs) const {
    const weft::Operand x = weft::dense(planner, inputs[0]);
    const weft::Operand y = planner.allocate(weft::DataType::f32, x.shape());
    const auto from = planner.read<float>(x);
    const auto to = planner.write<float>(y);
    const weft::Work work{.items = x.elements(), .scalars = 30};

    // For each tile of each request.
    planner.add_step("mu-law", work, [=, mu = mu_](const weft::Tile& tile) {
      for (weft::Index i = tile.begin; i < tile.end; ++i) {
        const float sample = tile[from][i];
        tile[to][i] = std::copysign(std::log1p(mu * std::abs(sample)) / std::log1p(mu), sample);
      }
    });
    return y;
  }

 private:
  float mu_;
};

}  // namespace

int main() {
  weft::OperatorRegistry operators;  // or a copy of weft::standard_operators()
  operators.add<MuLaw>("com.example.MuLaw");

  // An ONNX file with a MuLaw node in the domain com.example would do as well.
  weft::Graph graph;
  graph.inputs = {{"x", weft::DataType::f32, weft::Shape{weft::open_size}}};
  graph.nodes = {{"com.example.MuLaw", {"x"}, {"y"}, {{"mu", 15.0F}}}};
  graph.outputs = {{"y"}};
  const weft::Model model = weft::compile(graph, operators);

  weft::Executor<> executor;
  const std::vector<float> sound(48'000, -0.2F);
  const auto result = weft::run(executor, model, {weft::TensorView({48'000}, sound)});
  const float last = result.outputs["y"].values<float>().back();
  std::cout << model.prepare({{48'000}}).steps[0].tiles << " tiles gave " << last << '\n';
  return std::abs(last + 0.5F) < 1e-6F ? 0 : 1;
}
