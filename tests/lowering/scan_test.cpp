// Scan and sequences: what they refuse, and float16 across the edge of a subgraph. Their values are
// compared with ONNX Runtime's in tests/differential/control_cases.py.
#include "support/catch.hpp"
#include "support/text_models.hpp"

namespace weft::test {
namespace {

std::vector<Tensor> run_text(const std::string& text) {
  const Model model = text_model(text);
  return run_model(model, random_inputs(model));
}

const std::string running_sum = " body={ in sum ; in x ; Add sum x > next ; out next next } > a b";

TEST_CASE("a scan runs along any axis and in either direction") {
  const auto outputs = run_text(
      "Scan #f32[2]=0 #f32[2,3]=1,2,3,10,20,30 num_scan_inputs=1 scan_input_axes=[-1] "
      "scan_input_directions=[1] scan_output_axes=[1] scan_output_directions=[1]" +
      running_sum);
  CHECK(difference(outputs[0], Tensor::of<float>({2}, {6, 60})) == "");
  CHECK(difference(outputs[1], Tensor::of<float>({2, 3}, {6, 5, 3, 60, 50, 30})) == "");

  const auto unchanged = run_text("Scan #f32[2]=7 f32[0,2] num_scan_inputs=1" + running_sum);
  CHECK(difference(unchanged[0], Tensor::of<float>({2}, {7, 7})) == "");
}

TEST_CASE("in opset 8, each sequence of a batch has its own length") {
  const auto outputs = run_text(
      "opset 8 ; Scan #s64[2]=3,1 #f32[2]=0,5 #f32[2,3]=1,2,3 num_scan_inputs=1" + running_sum);
  CHECK(difference(outputs[0], Tensor::of<float>({2}, {6, 6})) == "");
  CHECK(difference(outputs[1], Tensor::of<float>({2, 3}, {1, 3, 6, 6, 0, 0})) == "");
}

TEST_CASE("each result of a body keeps its own floating-point type") {
  const auto outputs = run_text(
      "Neg f16[2] > h ; Loop #s64[]=2 _ h #f32[1]=1.0001 body={ in i ; in go ; in a ; in b ; "
      "CastLike b a > rounded ; out go a b rounded } > half single all");
  CHECK(outputs[0].type() == DataType::f16);
  CHECK(difference(outputs[1], Tensor::of<float>({1}, {1.0001F})) == "");
  CHECK(difference(outputs[2], Tensor::of<Float16>({2, 1}, {Float16(1), Float16(1)})) == "");
}

TEST_CASE("a sequence passes through a branch, and a long one is joined as a view") {
  const auto picked = run_text(
      "SplitToSequence #f32[5]=1,2,3,4,5 #s64[]=2 > s ; If bool[] "
      "then_branch={ Identity s } else_branch={ Identity s } > t ; SequenceAt t #s64[]=-1");
  CHECK(difference(picked[0], Tensor::of<float>({1}, {5})) == "");
  const auto joined =
      run_text("SplitToSequence u8[1000000,2] keepdims=0 > s ; ConcatFromSequence s axis=0");
  CHECK(joined[0].shape() == Shape{2'000'000});
}

TEST_CASE("a wrong scan or sequence is refused with its cause") {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"Scan f32[2] f32[3] num_scan_inputs=2" + running_sum, "has 3 slices"},
           {"Scan f32[] f32[3] num_scan_inputs=3" + running_sum, "must be from 1 to 2"},
           {"Scan f32[] f32[] num_scan_inputs=1" + running_sum, "out of range for rank 0"},
           {"Scan f32[] f32[3] num_scan_inputs=1 directions=[1]" + running_sum, "does not exist"},
           {"opset 8 ; Scan #s64[1]=4 f32[1] f32[1,3] num_scan_inputs=1" + running_sum, "length 4"},
           {"SplitToSequence f32[4]", "is a sequence, which is not supported"},
           {"SplitToSequence f32[4] > s ; Neg s", "input 0 is a sequence"},
           {"SplitToSequence f32[4] > s ; SequenceAt s #s64[]=4", "a sequence of 4 tensors"},
           {"SequenceAt f32[4] #s64[]=0", "a sequence is expected"},
           {"SplitToSequence f32[5] #s64[]=2 > s ; ConcatFromSequence s axis=0 new_axis=1",
            "does not fit the first"}}) {
    CHECK_THAT(text_refusal(text), Catch::Contains(cause));
  }
}

}  // namespace
}  // namespace weft::test
