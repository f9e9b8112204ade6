// What passes are told about the types and shapes of values, and what asking costs.
#include <map>
#include <string>

#include "support/catch.hpp"
#include "support/text_models.hpp"
#include "weft/passes/rewriter.hpp"
#include "weft/plan/registry.hpp"

namespace weft::test {
namespace {

using detail::cat;
using detail::NodePass;
using detail::Rewriter;

/// What a pass hears about the values named `y`, in the graph or in a subgraph.
std::string heard(const std::string& text, int stage = -1) {
  std::string answer;
  OperatorRegistry operators = linked_operators();
  operators.add_pass({"ask", stage, NodePass{[&](Rewriter& graph, Node& node) {
                        if (node.outputs.back() != "y") return;
                        const std::optional<DataType> type = graph.type("y");
                        const std::optional<Shape> shape = graph.shape("y");
                        answer = type && shape ? cat(*type, " ", *shape) : "unknown";
                        CHECK(graph.rank("y").value_or(-1) == (shape ? shape->rank() : -1));
                      }}});
  // The open input keeps the model from being planned, which some of these graphs would fail.
  make_model(GraphText::parse("in unused f32[?] ; " + text), operators);
  return answer;
}

/// Repeats an element of its first input to the shape of its weights, and counts its own work.
struct Counted {
  struct Counts {
    int plans = 0;
    int packings = 0;
  };

  Counted(Setup& setup, Counts* all) : counts(all) {
    const Operand weights = setup.constant(1);
    packed = setup.planner().allocate(DataType::f32, weights.shape());
    setup.planner().read<float>(weights);
    setup.planner().write<float>(packed);
    setup.planner().add_step("pack", {}, [all](const Tile&) { ++all->packings; });
    setup.release_input(1);
  }

  Lowered plan(Planner& /*planner*/, const Operands& in) const {
    ++counts->plans;
    detail::require(!in[1], "the weights were not released");
    return in[0].restrided(packed.shape(), {0});
  }

  Counts* counts;
  Operand packed;
};

std::string kernels_of(const std::string& text, const std::vector<Shape>& shapes) {
  std::string kernels;
  for (const PlanInfo::Step& step : text_model(text).prepare(shapes).steps) {
    if (step.kernel.find("copy") == std::string::npos) kernels += step.kernel + ";";
  }
  return kernels;
}

TEST_CASE("passes see the types and shapes that operators plan") {
  const std::string conv = " #f32[8,3,3,3] > c ; ";
  const std::string flatten =
      "Shape c end=1 > n ; Concat n #s64[1]=-1 axis=0 > s ; Reshape c s > y";
  const std::map<std::string, std::string> cases = {
      {"Conv f32[2,3,9,9]" + conv + "Relu c > y", "float32 [2,8,7,7]"},
      {"Conv f32[2,3,9,9]" + conv + flatten, "float32 [2,392]"},
      {"Conv f32[?,3,?,?]" + conv + flatten, "float32 [?,?]"},
      {"QuantizeLinear f32[4] #f32[]=1 > y", "uint8 [4]"},
      {"DynamicQuantizeLinear f32[?,4] > _ y", "float32 []"},
      {"TopK f16[3,9] #s64[1]=2 > v y", "int64 [3,2]"},
      {"Neg f16[3] > y", "float32 [3]"},
      // Only the last trial has a size that fits.
      {"Reshape f32[?,6] #s64[3]=1,2,3 > y", "float32 [?,?,?]"},
      // Every stand-in gives 1 here, but a real size need not.
      {"Slice f32[?] #s64[1]=0 #s64[1]=9999 #s64[1]=0 #s64[1]=100 > y", "float32 [?]"},
      {"Squeeze f32[1,5] > y", "float32 [5]"},
      {"Squeeze f32[?,5] > y", "unknown"},
      {"in x f32 ; Neg x > y", "unknown"},
      {"NonZero f32[4] > z ; Neg z > y", "unknown"},
      {"Reshape f32[4] s64[2] > y", "unknown"},
      {"Add f32[4] f32[5] > z ; Neg z > y", "unknown"},
      {"in x f32[2] ; If bool[] then_branch={ Neg x } else_branch={ Abs x } > y", "unknown"},
      {"in x f32[2] ; If bool[] then_branch={ Neg x > y } else_branch={ Abs x }", "unknown"},
  };
  for (const auto& [text, expected] : cases) {
    INFO(text);
    CHECK(heard(text) == expected);
  }
}

TEST_CASE("types are inferred through the nodes that passes make") {
  constexpr int last = 100;
  const std::string coding = " #f32[]=0.5 #u8[]=3";
  const auto quantized = [&](const std::string& op, const std::string& x, const std::string& w) {
    return cat("DequantizeLinear u8", x, coding, " > a ; DequantizeLinear #s8", w,
               " #f32[]=0.5 > w ; ", op, " a w > p ; QuantizeLinear p", coding, " > y");
  };
  CHECK(heard("Conv f32[1,16,9,9] #f32[16,16,3,3] > c ; Relu c > y", last) == "float32 [1,16,7,7]");
  CHECK(heard("MatMul f32[5,30] #f32[30,7] > c ; Relu c > y", last) == "float32 [5,7]");
  CHECK(heard("Exp f32[5] > c ; Add c f32[2,1] > y", last) == "float32 [2,5]");
  CHECK(heard(quantized("Conv", "[1,16,9,9]", "[8,16,3,3]"), last) == "uint8 [1,8,7,7]");
  CHECK(heard(quantized("MatMul", "[5,30]", "[30,7]"), last) == "uint8 [5,7]");
}

TEST_CASE("inference plans a node once if it is asked, and packs nothing") {
  constexpr int length = 20'000;
  const std::string asked = GENERATE("none", "last", "all");
  Counted::Counts counts;
  int known = 0;
  OperatorRegistry operators;
  operators.add<Counted>("Counted", {.inputs = {2}}, &counts);
  operators.add_pass({"ask", 0, NodePass{[&](Rewriter& graph, Node& node) {
                        const std::string& name = node.outputs[0];
                        if (asked == "all" || (asked == "last" && graph.is_output(name))) {
                          known += graph.rank(name) == 1 ? 1 : 0;
                        }
                      }}});
  std::string text = "in y0 f32[?,2] ; let w #f32[100]";
  for (int i = 0; i < length; ++i) text += cat(" ; Counted y", i, " w > y", i + 1);
  make_model(GraphText::parse(text), operators);
  CHECK(known == (asked == "all" ? length : asked == "last" ? 1 : 0));
  CHECK(counts.plans == (asked == "none" ? 0 : length));
  CHECK(counts.packings == length);
}

TEST_CASE("an activation with constants of rank 1 is fused if its input has a rank") {
  const std::string swish =
      "Add x #f32[1]=3 > a ; Clip a #f32[]=0 #f32[]=6 > k ; Mul x k > m ; Div m #f32[1]=6 > y";
  const std::string product = "MatMul f32[?,30] #f32[30,7] > x ; ";
  CHECK(kernels_of(product + swish, {{5, 30}}) ==
        kernels_of(product + "HardSwish x > y", {{5, 30}}));
  CHECK(text_model("ReduceSum f32[?] keepdims=0 > x ; " + swish).prepare({{5}}).outputs[0].shape ==
        Shape{1});
}

TEST_CASE("quantized patterns do not hide a zero point of the wrong type") {
  const std::string start =
      "QuantizeLinear f32[4,4] #f32[]=1 #u8[]=0 > q ; DequantizeLinear q #f32[]=1 #s8[]=0 > d ; ";
  const std::string end = " > r ; QuantizeLinear r #f32[]=1 #s8[]=0";
  for (const char* middle : {"Sigmoid d", "Identity d", "Add d d", "MatMul d d",
                             "Concat d d axis=0", "Pad d #s64[4]=1"}) {
    INFO(middle);
    CHECK_THAT(text_refusal(cat(start, middle, end)), ContainsSubstring("int8"));
  }
}

}  // namespace
}  // namespace weft::test
