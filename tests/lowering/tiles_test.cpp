// Operators look for urgent work often enough, on any core, and the size of their tiles changes no
// result. Nothing is timed: looks are counted, and set against the work that a node must do.
#include "support/catch.hpp"
#include "support/looks.hpp"
#include "support/text_models.hpp"

namespace weft::test {
namespace {

struct Run {
  Index looks;
  std::vector<Tensor> outputs;
};

/// A second request, so that planning does not count.
Run run_warm(const std::string& text, float slowdown) {
  const ForcedSlowdown core(slowdown);
  const Model model = text_model(text);
  const std::vector<Tensor> inputs = random_inputs(model);
  Workspace workspace(model);
  count_looks(workspace.job(inputs));
  Run run{count_looks(workspace.job(inputs)), {}};
  for (const TensorView& output : workspace.outputs()) run.outputs.emplace_back(output);
  return run;
}

/// Those of the steps with that kernel, over all their rounds.
Index tiles_of(const std::string& text, const std::string& kernel, float slowdown = 1) {
  const ForcedSlowdown core(slowdown);
  const Model model = text_model(text);
  std::vector<Shape> shapes;
  for (const ValueInfo& input : model.inputs()) shapes.push_back(*input.shape);
  Index tiles = 0;
  for (const PlanInfo::Step& step : model.prepare(shapes).steps) {
    if (step.kernel.find(kernel) != std::string::npos) tiles += step.tiles;
  }
  return tiles;
}

}  // namespace

TEST_CASE("a node with few outputs and much work for each is cut into short tiles") {
  // What a fast core gets through in 100 µs.
  constexpr Index bytes = 1'000'000;
  constexpr Index scalar_terms = 100'000;
  constexpr Index computed_weights = 10'000;
  struct Case {
    const char* text;
    const char* kernel;
    Index least_tiles;
  };
  for (const Case& c : std::vector<Case>{
           {"MaxPool f32[1,16,512,512] kernel_shape=[512,512]", "pool", 16 * 512 * 512 * 4 / bytes},
           {"AveragePool f32[1,1,2000001] kernel_shape=[2000000]", "pool",
            2'000'000 / scalar_terms},
           {"MaxPool u8[1,16,1024,1024] kernel_shape=[1024,1024]", "pool",
            16 * 1024 * 1024 / bytes},
           {"MaxPool f32[1,1,1000,1000] kernel_shape=[1000,1000] > y i", "pool",
            1000 * 1000 / scalar_terms},
           {"Conv f32[1,16,500,500] f32[16,1,500,500] group=16", "depthwise",
            2 * 16 * 500 * 500 * 4 / bytes},
           {"ConvInteger u8[1,16,500,500] s8[16,1,500,500] group=16", "indirect",
            16 * 500 * 500 * 5 / bytes},
           {"Conv f64[1,1000000,1] f64[1,1000000,1]", "conv", 1'000'000 / scalar_terms},
           {"MatMulInteger u8[4,1000000] s8[1000000,8]", "gemm", 12'000'000 / bytes},
           {"MatMulInteger u8[4,1000000] s8[1000000,8]", "pack", 8'000'000 / scalar_terms},
           {"ConvInteger u8[1,40000,5,5] s8[8,40000,5,5]", "indirect", 9'000'000 / bytes},
           {"Resize f32[1000000] _ _ #s64[1]=1 mode='linear antialias=1", "resize",
            2'000'000 / computed_weights},
           {"CumSum f32[2000000] #s64[]=0", "cumulate", 2'000'000 / scalar_terms},
           {"ScatterND f32[4000000,2] s64[1000000,1] f32[1000000,2]", "scatter", 1'000'000 / 2000},
           {"RNN f32[1,1,1] f32[1,8000,1] f32[1,8000,8000]", "recurrence",
            Index{4} * 8000 * 8000 / bytes},
           {"Attention f32[1,1,1,64] f32[1,1,50000,64] f32[1,1,50000,64]", "attention",
            50'000 * 512 / bytes},
           {"Attention f32[1,1,32,64] f32[1,1,50000,64] f32[1,1,50000,64]", "attention",
            50'000 * 512 / bytes},
           {"GridSample f32[1,2000000,2,2] f32[1,1,1,2]", "grid", 2'000'000 * 16 / bytes},
           {"DFT f32[1,1000000,1]", "fourier", 1'000'000 / 20'000},
           {"Add f32[300000,2,1] f32[300000,1,2]", "add", 300'000 / 5000},
           {"com.microsoft.QLinearMul u8[300000,3] #f32[]=1 _ u8[3] #f32[]=1 _ #f32[]=1 _",
            "multiply", 300'000 / 5000},
       }) {
    CAPTURE(c.text);
    CHECK(tiles_of(c.text, c.kernel) >= c.least_tiles);
  }
}

TEST_CASE("on a slow core, a tile of Winograd's method is smaller than a register block") {
  // There are 256 patches of 4 x 4 outputs.
  CHECK(tiles_of("Conv f32[1,32,66,66] #f32[32,32,3,3]", "winograd f32", 12) >= 256 / 3);
}

TEST_CASE("TopK looks for urgent work by what its data costs") {
  constexpr Index length = 200'000;
  const ForcedSlowdown core(1);
  const Model model = text_model(detail::cat("TopK f32[", length, "] #s64[1]=1000 > v i"));
  const auto looks_with_slope = [&](float slope) {
    Tensor x(DataType::f32, {length});
    for (float next = 0; float& value : x.values<float>()) value = next += slope;
    const std::vector inputs = {x};
    Workspace workspace(model);
    count_looks(workspace.job(inputs));
    return count_looks(workspace.job(inputs));
  };
  // Each rising element goes through a heap of ten levels. Falling ones are passed over.
  const Index rising = looks_with_slope(1);
  CHECK(rising >= length / 500);
  CHECK(looks_with_slope(-1) < rising / 10);
}

TEST_CASE("a slow core has more tiles, and the same bits in its results") {
  for (const char* text : {
           "Conv f32[1,24,50,50] #f32[40,24,3,3] #f32[40] > c ; Sigmoid c",
           "Conv f32[1,150,20,20] #f32[140,150,3,3]",
           "Conv f32[1,70,40,40] #f32[150,70,5,1] strides=[2,1]",
           "Conv f32[1,37,60,60] #f32[37,1,19,19] group=37",
           "ConvTranspose f32[1,90,200] #f32[90,7,64] strides=[16]",
           "ConvInteger u8[1,40,50,50] #s8[50,40,3,3]",
           "ConvInteger u8[1,21,200,200] #s8[21,1,5,5] group=21",
           "MatMul f32[70,1300] #f32[1300,210]",
           "MatMul f32[70,1300] f32[1300,210]",
           "MatMul f32[1,900] f32[900,1100]",
           "MatMulInteger u8[90,4500] #s8[4500,130]",
           "AveragePool f32[1,19,90,90] kernel_shape=[21,21] strides=[3,3]",
           "Sin f32[100003] > s ; Exp s > e ; Erf e",
           "Softmax f32[400,1001]",
           "LayerNormalization f32[40,30011] #f32[30011]",
           "ReduceSum f32[900,1001] #s64[1]=0",
           "CumSum f32[300,2000] #s64[]=0",
           "TopK f32[3,50000] #s64[1]=3000 > v i",
           "Resize f32[1,5,200,300] _ _ #s64[4]=1,5,333,170 mode='cubic",
           "STFT f32[1,60000,1] #s64[]=160 f32[400]",
           "GridSample f32[1,20,30,30] f32[1,70,70,2] mode='cubic",
           "RoiAlign f32[1,64,90,90] #f32[2,4]=0,0,80,85 #s64[2]=0 output_height=3",
           "com.microsoft.MatMulNBits f32[3,640] #u8[5000,20,16] #f32[5000,20] K=640 N=5000 "
           "block_size=32",
           "Transpose f32[700,900]",
           "LSTM f32[9,60,50] #f32[1,400,50] #f32[1,400,100]",
           "NonMaxSuppression f32[1,9000,4] f32[1,2,9000] #s64[1]=200 #f32[1]=0.5",
       }) {
    CAPTURE(text);
    const Run fast = run_warm(text, 1);
    const Run slow = run_warm(text, 12);
    CHECK(2 * slow.looks >= 3 * fast.looks);
    for (std::size_t i = 0; i < fast.outputs.size(); ++i) {
      CHECK(std::ranges::equal(slow.outputs[i].bytes(), fast.outputs[i].bytes()));
    }
  }
}

TEST_CASE("attention, whose items fill a tile, gives the same bits on a slow core") {
  for (const char* text : {
           "Attention f32[1,4,90,32] f32[1,2,900,32] f32[1,2,900,32] is_causal=1",
           "Attention f32[1,6,1,64] f32[1,2,3000,64] f32[1,2,3000,64]",
       }) {
    CAPTURE(text);
    CHECK(difference(run_warm(text, 12).outputs[0], run_warm(text, 1).outputs[0]) == "");
  }
}

}  // namespace weft::test
