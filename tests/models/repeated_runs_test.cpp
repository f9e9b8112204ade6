// Once warm, every real model runs with no allocation, and gives the same bits however it is run.
#include <algorithm>

#include "support/counting_allocator.hpp"
#include "support/real_models.hpp"
#include "tools/support/loading.hpp"
#include "tools/support/test_data.hpp"
#include "weft/runtime.hpp"

namespace weft::test {
namespace {

bool have_same_bits(const Outputs& a, const Outputs& b) {
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (!std::ranges::equal(a[i].bytes(), b[i].bytes())) return false;
  }
  return true;
}

TEST_CASE("warm runs of real models allocate nothing and repeat their outputs exactly") {
  const bool is_emulated = std::getenv("QEMU_CPU") != nullptr;
  const auto executor = tools::make_executor({.workers = 3});
  int models = 0;
  for (const auto& entry : std::filesystem::directory_iterator(models_folder())) {
    const std::string name = entry.path().filename().string();
    if (!entry.is_directory() || (is_emulated && !name.starts_with("mnist"))) continue;
    CAPTURE(name);
    const auto inputs = tools::read_numbered(entry.path() / "test_data_set_0", "input");
    std::optional<Model> model;
    CHECK(allocations_during([&] { model = tools::load_model(entry.path() / "model.onnx"); }) > 0);

    Workspace workspace(*model);
    bool all_agree = true;
    const auto run_every_way = [&] {
      all_agree &= workspace.run(inputs).ok();
      const InferenceResult result = run(*executor, *model, inputs);
      all_agree &= result.ok() && have_same_bits(result.outputs, workspace.outputs());
      all_agree &= submit(*executor, *model, inputs).wait().ok();
    };
    // A worker may hold on to one request while the next starts, so warm up several at once.
    {
      std::vector<InferenceRequest> requests(3);
      for (auto& request : requests) request = submit(*executor, *model, inputs);
      for (const auto& request : requests) REQUIRE(request.wait().status.message() == "ok");
    }
    run_every_way();
    CHECK(allocations_during(run_every_way) == 0);
    CHECK(all_agree);
    ++models;
  }
  CHECK(models > 0);
}

}  // namespace
}  // namespace weft::test
