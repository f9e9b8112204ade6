// The passes that recognize spelled-out functions and join element-wise nodes: what they make of a
// graph, what they leave alone, and that the results stay the same.
#include <sstream>

#include "support/catch.hpp"
#include "support/numbers.hpp"
#include "weft/graph/detail/order.hpp"
#include "weft/plan/registry.hpp"

namespace weft::test {
namespace {

/// Reads `y Op a b; ...`, in which numbers are scalar constants. The inputs are x [2,19,7,40] and
/// c [19,1,1], the constant w is [40], and the outputs are the values whose names begin with y.
Graph parse(const std::string& text) {
  Graph graph{
      .inputs = {{"x", DataType::f32, Shape{2, 19, 7, 40}}, {"c", DataType::f32, Shape{19, 1, 1}}}};
  graph.constants = {{"w", random_tensor({40}, 3)},
                     {"last", int_list({-1})},
                     {"channels", int_list({1})},
                     {"deep_six", Tensor::of<float>({1, 1, 1, 1, 1}, {6})}};
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line, ';');) {
    std::istringstream words(line);
    Node& node = graph.nodes.emplace_back();
    words >> node.outputs.emplace_back() >> node.op;
    for (std::string word; words >> word;) {
      if (word[0] <= '9') graph.constants[word] = Tensor::scalar(std::stof(word));
      node.inputs.push_back(word);
    }
    if (node.outputs[0][0] == 'y') graph.outputs.push_back({node.outputs[0]});
  }
  return graph;
}

/// `left` lists the operators that remain after the pass.
void check(const std::string& pass, const std::string& text, const std::string& left) {
  INFO(text);
  Graph graph = parse(text);
  for (const Pass& candidate : linked_operators().passes()) {
    if (candidate.name == pass) candidate.run(graph);
  }
  detail::sort_nodes(graph);
  detail::drop_unused(graph);
  std::string ops;
  for (const Node& node : graph.nodes) ops += (ops.empty() ? "" : " ") + node.op;
  CHECK(ops == left);

  const std::vector<Tensor> inputs = {random_tensor({2, 19, 7, 40}), random_tensor({19, 1, 1}, 2)};
  const ModelOptions plain{
      .disabled = {"recognize_activations", "recognize_normalizations", "chain_elementwise"}};
  const auto expected = run_model(make_model(parse(text), linked_operators(), plain), inputs);
  const auto got = run_model(make_model(parse(text), linked_operators()), inputs);
  for (std::size_t i = 0; i < got.size(); ++i) CHECK(difference(got[i], expected[i], 1e-5) == "");
}

TEST_CASE("spelled-out activations become one node") {
  const std::string pass = "recognize_activations";
  const std::string erf = "a Div x 1.4142135; e Erf a; ";
  const std::string tanh = "b Mul 0.044715 p; s Add x b; u Mul 0.7978846 s; t Tanh u; g Add 1 t; ";
  for (const std::string& text : std::initializer_list<std::string>{
           erf + "g Add e 1; m Mul x g; y Mul m 0.5",
           erf + "g Add e 1; h Mul x 0.5; y Mul h g",
           erf + "h Mul e 0.5; g Add 0.5 h; y Mul g x",
           "p Pow x 3; " + tanh + "h Mul 0.5 x; y Mul h g",
           "q Mul x x; p Mul x q; " + tanh + "m Mul x g; y Mul 0.5 m",
           "s Sigmoid x; y Mul s x",
           "s HardSigmoid x; y Mul x s",
           "a Add x 3; k Clip a 0 6; m Mul x k; y Div m 6",
           "a Add x 3; k Clip a 0 6; g Div k 6; y Mul x g",
       }) {
    check(pass, text, "weft.Activation");
  }
  check(pass, erf + "g Add e 1; m Mul x g; y Mul m 0.51", "Div Erf Add Mul Mul");
  check(pass, "s Sigmoid c; y Mul s x", "Sigmoid Mul");
  check(pass, "y1 Sigmoid x; y Mul y1 x", "Sigmoid Mul");
  check(pass, "a Add x 3; k Clip a 1 6; m Mul x k; y Div m 6", "Add Clip Mul Div");
  check(pass, "a Add x 3; k Clip a 0 6; m Mul x k; y Div m deep_six", "Add Clip Mul Div");
}

TEST_CASE("spelled-out normalizations become one node") {
  const std::string pass = "recognize_normalizations";
  const std::string centered = "m ReduceMean x last; d Sub x m; ";
  const std::string root = "v ReduceMean p last; e Add v 1e-5; r Sqrt e; ";
  for (const std::string& text : std::initializer_list<std::string>{
           centered + "p Pow d 2; " + root + "n Div d r; s Mul n w; y Add s w",
           centered + "p Mul d d; " + root + "twin Sub x m; y Div twin r",
           "p Pow x 2; " + root + "i Div 1 r; n Mul x i; y Mul w n",
           "p Mul x x; " + root + "i Reciprocal r; n Mul i x; y Add n w",
           "m ReduceMean x channels; d Sub x m; p Pow d 2; v ReduceMean p channels; e Add v 1e-6;"
           "r Sqrt e; n Div d r; y Mul n w",
       }) {
    check(pass, text, "weft.Standardize");
  }
  check(pass, "m ReduceMean x channels; d Sub x m; p Pow d 2; " + root + "y Div d r",
        "ReduceMean Sub weft.Standardize");
  check(pass, centered + "p Pow d 2; " + root + "y Div x r",
        "ReduceMean Sub Pow ReduceMean Add Sqrt Div");
}

TEST_CASE("element-wise nodes are joined") {
  const std::string pass = "chain_elementwise";
  for (const char* text : {
           "a Add x c; y Relu a",
           "a Mul x w; b Tanh a; e Exp a; d Sub b e; y Mul d a",
           "s Sigmoid c; t Mul s w; y Mul x t",
           "k Less x c; n Neg x; y Where k n w",
           "a Add x 1; b Mul a 2; d Add b 3; e Mul d 4; f Add e 5; g Mul f 6; h Add g 7; i Mul h 8;"
           "j Add i c; y Mul j a",
       }) {
    check(pass, text, "weft.Elementwise");
  }
  check(pass, "y1 Add x c; a Exp y1; y Neg a", "Add weft.Elementwise");
  check(pass, "a Add x c; m ReduceMean a last; y Sub a m", "Add ReduceMean Sub");
  CHECK_THROWS_WITH(make_model(parse("a Add x last; y Relu a"), linked_operators()),
                    ContainsSubstring("node \"a\" (Add)"));
}

}  // namespace
}  // namespace weft::test
