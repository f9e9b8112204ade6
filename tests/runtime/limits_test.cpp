// Small graphs that ask for too much, and the limits that stop them.
#include <cmath>

#include "support/catch.hpp"
#include "support/elements.hpp"
#include "support/text_models.hpp"

namespace weft::test {
namespace {

std::string repeated_text(const std::string& text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) all += text;
  return all;
}

std::size_t steps_of(const std::string& text, const ModelOptions& options = {}) {
  return text_model(text, options).prepare({}).steps.size();
}

TEST_CASE("no tensor is too large for the operators' arithmetic, even if it takes no memory") {
  for (const char* text : {
           "Expand f32[1] #s64[2]=1048576 > wide ; Shape wide",
           "ConstantOfShape #s64[3]=0,1073741824,1073741824 > none ; Size none",
           "Reshape f32[0] #s64[2]=0,4611686018427387904 allowzero=1",
           "Tile f32[0,2] #s64[2]=1,1099511627776",
           "Relu f32[0,1099511627776]",
           "MaxPool f32[1,1,1,1] kernel_shape=[1,1] pads=[9999999,9999999,0,0]",
       }) {
    CHECK_THAT(text_refusal(text), ContainsSubstring("at most 68719476736 elements"));
  }
  CHECK_THAT(text_refusal("MaxPool f32[1,1,4] kernel_shape=[9999] dilations=[9999] "
                          "auto_pad='SAME_UPPER"),
             ContainsSubstring("spans more than"));
  CHECK_THAT(text_refusal("Expand f32[1] #s64[4]=1,1,999,999 > w ; "
                          "ConvTranspose f32[1,1,1,1] w strides=[999,999]"),
             ContainsSubstring("more than 65536 phases"));
}

TEST_CASE("empty weights take no time to pack, however many they are") {
  CHECK_THAT(text_refusal("ConvTranspose f32[1,0,5] #f32[0,3,2] group=4294967295"),
             ContainsSubstring("elements"));
}

TEST_CASE("planning reads no huge operand") {
  for (const char* axes : {"s64[1]", "#s64[1]"}) {
    CHECK_THAT(text_refusal(detail::cat("Expand ", axes, " #s64[1]=9999999999 > axes ; ",
                                        "ReduceSum f32[2] axes")),
               ContainsSubstring("too large to be read while planning"));
  }
}

TEST_CASE("constants that are too large or too slow to fold are left to requests") {
  const std::string product = "MatMul #f64[40,40] #f64[40,40] > p ; Neg p";
  const std::size_t folded = steps_of(product);
  CHECK(steps_of(product, {.max_folding_time = {}}) > folded);
  CHECK(difference(run_model(text_model(product, {.max_folding_time = {}}), {})[0],
                   run_model(text_model(product), {})[0]) == "");
  const std::string range =
      "Range #f32[]=0 #f32[]=999 #f32[]=1 > r ; Neg r > n ; Concat r n axis=0";
  CHECK(steps_of(range, {.max_folded_bytes = 1000}) > steps_of(range));

  // The result is small, but would take days.
  const Model slow =
      text_model("Expand #f64[] #s64[2]=100,600000000 > a ; Transpose a > b ; MatMul a b");
  CHECK(slow.prepare({}).steps.front().kernel == "gemm scalar");
}

TEST_CASE("each node's packed weights count, though it shares them") {
  const std::string text = "in x f32[2,64] ; let w #f32[64,64]" + repeated_text(" ; MatMul x w", 9);
  CHECK(text_refusal(text, {.max_packed_bytes = 400'000}) == "");
  CHECK_THAT(text_refusal(text, {.max_packed_bytes = 100'000}),
             ContainsSubstring("max_packed_bytes is 100000"));
}

TEST_CASE("a pass does not rewrite one weight for each of many nodes") {
  std::string text = "in x f32[1,256,1] ; let w #f32[256,256,1]";
  for (int i = 0; i < 100; ++i) text += detail::cat(" ; Conv x w > c", i, " ; Mul c", i, " #f32[]");
  const std::size_t steps =
      text_model(text, {.disabled = {"fuse_epilogues"}}).prepare({{1, 256, 1}}).steps.size();
  CHECK((steps > 100 && steps < 200));
}

TEST_CASE("the steps and pauses of a request's plans count") {
  const ModelOptions options{.max_plan_bytes = 200'000};
  const std::string corners = "Pad f32[2,2,2,2,2,2,2] #s64[14]=1 mode='edge";
  const std::string pauses = "in x f32[2]" + repeated_text(" ; NonZero x", 50);
  for (const std::string& text : {corners, pauses}) {
    CHECK(text_refusal(text) == "");
    CHECK_THAT(text_refusal(text, options), ContainsSubstring("max_plan_bytes is 200000"));
  }
}

TEST_CASE("all loops of a request share max_workspace_bytes") {
  const std::string start = "in n s64[] ; in x f32[256] ; ";
  const std::string scan = "Loop n body={ in i ; in go ; out go x }";
  const std::string doubling =
      "Loop n _ x body={ in i ; in go ; in v ; Concat v v axis=0 > w ; out go w }";
  struct Case {
    std::string text;
    Index fitting;
    Index excessive;
  };
  for (const auto& [text, fitting, excessive] : {
           Case{scan, 200, INT64_MAX},
           Case{doubling, 6, INT64_MAX},
           Case{scan + " ; " + scan + " ; " + scan, 50, 200},
           Case{"Loop n body={ in j ; in on ; " + scan + " > inner ; out on inner }", 10, 200},
       }) {
    CAPTURE(text);
    Workspace workspace(text_model(start + text, {.max_workspace_bytes = 1 << 20}));
    const auto outcome = [&](Index trips) {
      return std::string(workspace.run({Tensor::scalar(trips), counting({256})}).message());
    };
    CHECK(outcome(fitting) == "ok");
    CHECK_THAT(outcome(excessive), ContainsSubstring("more memory than max_workspace_bytes"));
    CHECK(outcome(fitting) == "ok");
  }
}

TEST_CASE("subgraphs nest no deeper than max_nesting") {
  const std::string text = "in c bool[] ; " +
                           repeated_text("If c else_branch={ out c } then_branch={ ", 33) +
                           "Not c" + repeated_text(" }", 33);
  CHECK_THAT(text_refusal(text), ContainsSubstring("deeper than max_nesting"));
  CHECK(text_refusal(text, {.max_nesting = 33}) == "");
}

TEST_CASE("names and attributes that planning could not trust are refused") {
  const std::pair<const char*, const char*> cases[] = {
      {"Loop #s64[]=1 body={ in _ ; in go ; out go go }", "an input has no name"},
      {"Relu f32[2] > y ; out y _", "an output has no name"},
      {"in x f32[2] ; Add x x extra={ out x }", "takes no graph"},
      {"MaxPool f32[1,1,2] kernel_shape=[1] storage_order=2", "must be 0 or 1, not 2"},
      {"Conv f32[1,1,2] #f32[1,1,1] group=0.5 > c ; Add c #f32[]", "must be an integer"},
  };
  for (const auto& [text, cause] : cases) CHECK_THAT(text_refusal(text), ContainsSubstring(cause));
}

TEST_CASE("a wide LRN is planned in few steps") {
  const Model huge = text_model("LRN f32[1,9999999] size=99999999");
  CHECK(huge.prepare({{1, 9'999'999}}).steps.size() < 60);

  const Tensor x = random_tensor({1, 50});
  for (const Index size : {8, 9, 23, 36, 200}) {
    Tensor expected(DataType::f32, x.shape());
    for (Index c = 0; c < 50; ++c) {
      double sum = 0;
      for (Index i = std::max<Index>(c - (size - 1) / 2, 0); i <= std::min<Index>(c + size / 2, 49);
           ++i) {
        sum += std::pow(x.values<float>()[detail::to_size(i)], 2);
      }
      expected.values<float>()[detail::to_size(c)] = static_cast<float>(
          x.values<float>()[detail::to_size(c)] / (1 + 9 * sum / static_cast<double>(size)));
    }
    CHECK(mismatch({"LRN", {x}, {{"size", size}, {"alpha", 9.0F}, {"beta", 1.0F}}}, expected,
                   1e-5) == "");
  }
}

}  // namespace
}  // namespace weft::test
