// The parts of attention that ONNX Runtime's CPU build refuses, which tests/differential therefore
// cannot judge.
#include "support/catch.hpp"
#include "support/elements.hpp"
#include "support/text_models.hpp"

namespace weft::test {
namespace {

TEST_CASE("GroupQueryAttention normalizes each head of the queries and the keys") {
  const auto run_with = [](const std::string& statements) {
    const Model model = text_model(
        "in q f32[1,3,32] ; in k f32[1,3,16] ; in v f32[1,3,16] ; in wq f32[8] ; in wk f32[8] ; "
        "let last #s32[1]=2 ; let total #s32[]=3 ; " +
        statements + " num_heads=4 kv_num_heads=2 > y ; out y");
    return run_model(
        model, {random_tensor({1, 3, 32}, 1), random_tensor({1, 3, 16}, 2),
                random_tensor({1, 3, 16}, 3), random_tensor({8}, 4), random_tensor({8}, 5)})[0];
  };
  const Tensor fused = run_with(
      "com.microsoft.GroupQueryAttention q k v _ _ last total _ _ _ _ _ _ _ wq wk "
      "q_norm_epsilon=0.25 k_norm_epsilon=0.5");
  const Tensor spelled_out = run_with(
      "let heads #s64[2]=-1,8 ; let rows #s64[3]=1,3,-1 ; "
      "Reshape q heads > hq ; RMSNormalization hq wq epsilon=0.25 > nq ; Reshape nq rows > rq ; "
      "Reshape k heads > hk ; RMSNormalization hk wk epsilon=0.5 > nk ; Reshape nk rows > rk ; "
      "com.microsoft.GroupQueryAttention rq rk v _ _ last total");
  CHECK(difference(fused, spelled_out, 1e-5) == "");
}

}  // namespace
}  // namespace weft::test
