// Many requests for a real model share an executor without getting mixed up.
#include <algorithm>
#include <random>

#include "support/real_models.hpp"
#include "tools/support/inputs.hpp"
#include "tools/support/loading.hpp"
#include "tools/support/runner.hpp"
#include "weft/runtime.hpp"

namespace weft::test {
namespace {

TEST_CASE("1,000 requests at random priorities each get the output for their own input") {
  std::optional<Model> model = tools::load_model(models_folder() / "mnist/model.onnx");
  std::vector<Tensor> pictures;
  std::vector<Tensor> expected;
  for (Workspace workspace(*model); pictures.size() < 1000;) {
    pictures.push_back(tools::random_tensor(DataType::f32, {1, 1, 28, 28}, 255));
    tools::throw_if_failed(workspace.run({pictures.back()}));
    expected.emplace_back(workspace.outputs()[0]);
  }
  REQUIRE(!std::ranges::equal(expected[0].bytes(), expected[1].bytes()));

  const auto executor = tools::make_executor({.workers = 4});
  constexpr std::array priorities = {Priority::high, Priority::medium, Priority::low};
  std::minstd_rand random;
  std::vector<InferenceRequest> requests;
  requests.reserve(pictures.size());
  for (const Tensor& picture : pictures) {
    requests.push_back(
        submit(*executor, *model, {picture}, {.priority = priorities[random() % 3]}));
  }
  model.reset();

  std::size_t right = 0;
  for (std::size_t i = 0; i < requests.size(); ++i) {
    const InferenceResult result = requests[i].wait();
    if (result.ok() && std::ranges::equal(result.outputs[0].bytes(), expected[i].bytes())) ++right;
  }
  CHECK(right == requests.size());
}

}  // namespace
}  // namespace weft::test
