// The random operators: their distributions, and what decides their values.
#include <cmath>
#include <optional>
#include <set>

#include "support/catch.hpp"
#include "support/looks.hpp"
#include "support/text_models.hpp"
#include "weft/executor.hpp"
#include "weft/plan/operand.hpp"

namespace weft::test {
namespace {

using Numbers = std::vector<double>;

Numbers numbers_of(const TensorView& tensor) { return Operand(Tensor(tensor)).doubles(); }

Numbers draw(const Model& model, std::optional<std::uint64_t> seed, std::size_t output = 0) {
  Workspace workspace(model);
  workspace.set_seed(seed);
  REQUIRE(workspace.run(random_inputs(model)).ok());
  return numbers_of(workspace.outputs()[output]);
}

/// The Kolmogorov-Smirnov distance from that distribution function, times the root of the count.
/// True samples exceed 2 once in 1,500 seeds.
double distance_from(Numbers sample, double (*distribution)(double)) {
  std::ranges::sort(sample);
  const auto count = static_cast<double>(sample.size());
  double largest = 0;
  for (double rank = 0; const double x : sample) {
    largest = std::max(largest, std::abs(distribution(x) - (++rank - 0.5) / count));
  }
  return largest * std::sqrt(count);
}

double share_of(const Numbers& sample, double value) {
  return static_cast<double>(std::ranges::count(sample, value)) /
         static_cast<double>(sample.size());
}

TEST_CASE("uniform and normal numbers have their distributions, and neighbours are independent") {
  const Numbers uniform = draw(text_model("RandomUniform shape=[20001] low=-1.0 high=3.0"), 1);
  CHECK(distance_from(uniform, [](double x) { return (x + 1) / 4; }) < 2);
  const Numbers normal = draw(text_model("RandomNormalLike f64[3,6667] mean=5.0 scale=2.0"), 1);
  CHECK(distance_from(normal, [](double x) { return std::erfc((5 - x) / std::sqrt(8.0)) / 2; }) <
        2);
  double covariance = 0;
  for (std::size_t i = 1; i < normal.size(); ++i)
    covariance += (normal[i] - 5) * (normal[i - 1] - 5);
  CHECK(std::abs(covariance / 4 / 20000) < 0.03);

  const Numbers halves = draw(text_model("RandomUniformLike f16[50000]"), 1);
  CHECK(std::ranges::max(halves) == 1 - 0x1p-11);
}

TEST_CASE("Bernoulli and Multinomial follow their probabilities") {
  CHECK(share_of(draw(text_model("Bernoulli #f32[20000]=0.3 dtype=9"), 1), 1) ==
        Approx(0.3).margin(0.015));
  CHECK(draw(text_model("Bernoulli #f16[4]=0,1"), 1) == Numbers{0, 1, 0, 1});

  // The logits are 1000 plus the logarithms of 1, 0 and 3.
  const Numbers classes =
      draw(text_model("Multinomial #f64[1,3]=1000,-inf,1001.0986 sample_size=20000"), 1);
  CHECK(share_of(classes, 0) == Approx(0.25).margin(0.015));
  CHECK(share_of(classes, 0) + share_of(classes, 2) == 1);

  const Numbers words = draw(text_model("Multinomial #f32[2,50000]=0 sample_size=5000 dtype=7"), 1);
  CHECK(distance_from(words, [](double x) { return (x + 0.5) / 50000; }) < 2);
  CHECK_THAT(text_refusal("Multinomial #f32[1,2]=-inf"), Catch::Contains("only -inf"));
}

TEST_CASE("a random result has the type of its model or of dtype") {
  const auto type_of = [](const char* text) {
    const Model model = text_model(text);
    return run_model(model, random_inputs(model))[0].type();
  };
  CHECK(type_of("Neg f16[2] > x ; RandomNormalLike x") == DataType::f16);
  CHECK(type_of("RandomNormalLike f16[2] dtype=1") == DataType::f32);
  CHECK(type_of("RandomUniformLike s32[0] dtype=11") == DataType::f64);
  CHECK_THAT(text_refusal("RandomUniformLike s32[2]"), Catch::Contains("not int32"));
}

TEST_CASE("seeds decide which runs give the same numbers") {
  const Model free = text_model("RandomNormal shape=[4] > a ; RandomNormal shape=[4] > b");
  CHECK(free.description().is_random);
  CHECK(draw(free, {}) != draw(free, {}));
  CHECK(draw(free, 7) == draw(free, 7));
  CHECK(draw(free, 7) != draw(free, 8));
  CHECK(draw(free, 7, 0) != draw(free, 7, 1));

  const Model seeded = text_model("RandomNormal shape=[4] seed=1.0");
  CHECK(draw(seeded, {}) == draw(seeded, {}));
  CHECK(draw(seeded, {}) != draw(text_model("RandomNormal shape=[4] seed=2.0"), {}));
  CHECK(draw(seeded, 7) != draw(seeded, 8));
}

TEST_CASE("random numbers are never folded, and differ between the iterations of a loop") {
  for (const char* text :
       {"RandomUniformLike #f32[4] > r ; Neg r", "Bernoulli #f32[64]=0.5",
        "Shape f32[4] > s ; ConstantOfShape s > c ; RandomNormalLike c",
        "If #bool[]=1 then_branch={ RandomUniform shape=[4] } else_branch={ out #f32[4] }"}) {
    const Model model = text_model(text);
    CHECK(draw(model, {}) != draw(model, {}));
  }
  const Model loop = text_model(
      "Loop #s64[]=50 _ body={ in i ; in go ; RandomUniform shape=[1] seed=1.0 > r ; out go r }");
  const Numbers drawn = draw(loop, 3);
  CHECK(std::set(drawn.begin(), drawn.end()).size() == 50);
  CHECK(drawn == draw(loop, 3));
}

TEST_CASE("random numbers depend neither on the tiles nor on the workers") {
  const std::string text =
      "RandomNormal shape=[3,33333] > n ; Multinomial n sample_size=999 > m ; "
      "RandomUniformLike n > u ; Bernoulli u > b ; out n m u b";
  const Model model = text_model(text);
  Executor<> executor({.workers = 3});
  const InferenceResult result = run(executor, model, {}, {.seed = 5});
  REQUIRE(result.status.ok());
  const ForcedSlowdown slow_core(9);
  const Model finely_tiled = text_model(text);
  for (std::size_t i = 0; i < 4; ++i) {
    CHECK((numbers_of(result.outputs[i]) == draw(finely_tiled, 5, i)));
  }
}

}  // namespace
}  // namespace weft::test
