// What the operators refuse, and how they say so. Their values are compared with ONNX Runtime's in
// tests/differential.
#include <algorithm>

#include "support/catch.hpp"
#include "support/text_models.hpp"

namespace weft::test {
namespace {

std::string refusal_of(const std::string& text) {
  try {
    const Model model = text_model(text);
    run_model(model, random_inputs(model));
  } catch (const std::exception& error) {
    return error.what();
  }
  return "it runs";
}

}  // namespace

TEST_CASE("many unsupported nodes of three kinds get three lines") {
  std::string text = "in x f32[2]";
  for (int i = 0; i < 200; ++i) {
    text += i < 100 ? " ; Det x" : i < 170 ? " ; my.Warp x" : " ; Relu x leak=0.5";
  }
  const std::string error = refusal_of(text);
  CHECK(std::ranges::count(error, '\n') == 3);
  CHECK_THAT(error, ContainsSubstring("100 Det nodes, such as node"));
  CHECK_THAT(error, ContainsSubstring("70 my.Warp nodes"));
  CHECK_THAT(error, ContainsSubstring("30 Relu nodes") && ContainsSubstring("\"leak\""));
}

TEST_CASE("an attribute or an input that an operator cannot honour is refused by name") {
  const std::string query = "com.microsoft.GroupQueryAttention f32[1,2,48] _ _ _ _ ";
  const std::string heads = " #s32[]=2 num_heads=1 kv_num_heads=1";
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"Conv f32[1,1,3] f32[1,1,2] ceil_mode=1", "\"ceil_mode\" is not supported"},
           {"MatMul f32[2,2] f32[2,2] alpha=2.0", "\"alpha\" is not supported"},
           {"Add f32[2,3] f32[2] broadcast=1 axis=0", "\"axis\" is not supported"},
           {"GridSample f32[1,1,2,2] f32[1,1,1,2] mode='area", R"("mode" is "area")"},
           {"GridSample f32[1,1,2,2] f32[1,1,1,3]", "does not fit the input"},
           {"BitShift u8[2] u8[2] direction='UP", "not LEFT or RIGHT"},
           {"QuantizeLinear f32[2] #f32[]=1 precision=7", "precision is 7"},
           {"com.microsoft.FusedGemm f32[1,1] f32[1,1] activation='Cos", "activation \"Cos\""},
           {"com.microsoft.MatMulNBits f32[1,16] #u8[1,1,6] #f32[1] K=16 N=1 bits=3 block_size=16",
            "\"bits\" is 3"},
           {query + "#s32[1]=1" + heads + " sliding_window_cache=1", "\"sliding_window_cache\""},
           {query + "#s32[1]=7" + heads, "seqlens_k does not fit"},
           {"Attention f32[1,3,2,8] f32[1,2,2,8] f32[1,2,2,8]", "do not fit together"},
           {"RotaryEmbedding f32[1,1,1,4] f32[3,2] f32[3,2] #s64[1,1]=3",
            "outside the rotary table"},
           {"TensorScatter f32[1,4,2] f32[1,2,2] #s64[1]=3", "out of range"},
           {"RoiAlign f32[1,1,4,4] f32[1,4] #s64[1]=1", "out of range"},
           {"MaxUnpool f32[1,1,1] #s64[1,1,1]=2 kernel_shape=[2]", "out of range"},
           {"ReverseSequence f32[2,1] #s64[1]=3", "length is out of range"},
           {"Concat f32[2,3] f32[2,4] axis=0", "may differ only along axis 0"},
       }) {
    CAPTURE(text);
    CHECK_THAT(refusal_of(text), ContainsSubstring(cause));
  }
}

TEST_CASE("a region far larger than its image takes no longer than the image") {
  const Model model = text_model("RoiAlign #f32[1,1,4,4]=1 #f32[1,4]=-1e7,-1e7,1e7,1e7 #s64[1]=0");
  CHECK(run_model(model, {})[0].values<float>()[0] < 1e-6F);
}

}  // namespace weft::test
