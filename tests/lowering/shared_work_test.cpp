// Winograd's weights are transformed in tiles that a model's requests share, under no lock.
#include <thread>

#include "support/catch.hpp"
#include "support/looks.hpp"
#include "support/text_models.hpp"

namespace weft::test {
namespace {

const char* const convolution = "Conv f32[1,128,?,?] #f32[128,128,3,3]";
const Shape image = {1, 128, 18, 18};

/// The looks of a first request, less those of a second.
Index extra_looks(const Model& model, const std::vector<Tensor>& inputs) {
  Workspace workspace(model);
  const Index first = count_looks(workspace.job(inputs));
  return first - count_looks(workspace.job(inputs));
}

}  // namespace

TEST_CASE("the first request transforms the weights in many tiles, unless the model is prepared") {
  const std::vector inputs = {random_tensor(image)};
  const Model prepared = text_model(convolution);
  static_cast<void>(prepared.prepare({image}));
  // A tile transforms at most 256 of the 128 x 128 kernels.
  CHECK(extra_looks(text_model(convolution), inputs) - extra_looks(prepared, inputs) >= 64);
}

TEST_CASE("a request that is suspended anywhere in its first run holds up no other") {
  const std::vector inputs = {random_tensor(image)};
  const Tensor expected = run_model(text_model(convolution), inputs)[0];
  for (const Index patience : {1, 5, 20, 50, 80, 110, 140}) {
    CAPTURE(patience);
    const Model model = text_model(convolution);
    Workspace suspended(model);
    Job& job = suspended.job(inputs);
    Scratch scratch;
    LookCounter worker(scratch, patience);
    job.begin(1);
    Progress progress = job.advance(worker);

    CHECK(difference(run_model(model, inputs)[0], expected) == "");

    while (progress != Progress::finished) progress = job.advance(worker);
    REQUIRE(job.end({}).ok());
    CHECK(difference(suspended.outputs()[0], expected) == "");
  }
}

TEST_CASE("first requests on several threads agree") {
  const std::vector inputs = {random_tensor(image)};
  const Tensor expected = run_model(text_model(convolution), inputs)[0];
  for (int trial = 0; trial < 5; ++trial) {
    const Model model = text_model(convolution);
    std::vector<Tensor> results(4);
    std::vector<std::jthread> threads;
    for (Tensor& result : results) {
      threads.emplace_back([&] { result = run_model(model, inputs)[0]; });
    }
    threads.clear();
    for (const Tensor& result : results) CHECK(difference(result, expected) == "");
  }
}

}  // namespace weft::test
