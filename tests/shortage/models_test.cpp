// Loading, planning and running a model without memory: an error, no leak, and both the model and
// the executor work afterwards.
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <optional>

#include "shortage/shortage.hpp"
#include "support/catch.hpp"
#include "support/graph_writer.hpp"
#include "support/text_models.hpp"
#include "weft/executor.hpp"
#include "weft/onnx.hpp"

namespace weft::test {
namespace {

/// It has passes to run, weights to pack, constants to fold, a branch, a loop and an open size.
constexpr const char* varied_graph =
    "in x f32[1,2,?] ; Neg #f32[2] > b ; Conv x #f32[2,2,1] b > c ; Relu c > r ; "
    "ReduceMax x keepdims=0 > m ; Cast m to=9 > on ; "
    "If on then_branch={ out r } else_branch={ out x } > y ; "
    "Loop #s64[]=2 body={ in i ; in go ; out go y } > all";

const Tensor& sample() {
  static const Tensor tensor = random_tensor({1, 2, 5});
  return tensor;
}

bool is_right(const InferenceResult& result) {
  static const Tensor expected = run_model(text_model(varied_graph), {sample()})[0];
  return result.ok() && difference(result.outputs[0], expected).empty();
}

/// The model's file, with one more weight as external data.
class ModelFiles {
 public:
  ModelFiles() {
    using namespace proto;
    std::filesystem::create_directory(folder_);
    std::ofstream(folder_ / "weight") << "1234";
    const Bytes weight = initializer(tensor("outside", float32, {1}, external("weight")));
    std::ofstream(path()) << model(graph_of(GraphText::parse(varied_graph)) + weight);
  }
  ModelFiles(const ModelFiles&) = delete;
  ModelFiles& operator=(const ModelFiles&) = delete;
  ~ModelFiles() { std::filesystem::remove_all(folder_); }

  [[nodiscard]] std::filesystem::path path() const { return folder_ / "model.onnx"; }

 private:
  std::filesystem::path folder_ =
      std::filesystem::temp_directory_path() / detail::cat("weft-shortage-", getpid());
};

TEST_CASE("loading a model may be denied each allocation and each descriptor") {
  const ModelFiles files;
  const std::filesystem::path path = files.path();
  // The operator library lends this program its copy of `Error`'s functions, in which UBSan checks
  // the dynamic type. Its first such check needs a descriptor, so let that happen here.
  CHECK_THROWS_AS(load_onnx(path / "absent", linked_operators()), Error);
  const Scarce what = GENERATE(Scarce::one_allocation, Scarce::memory, Scarce::descriptors);
  const Index steps = at_each_step(what, [&](Shortage& shortage) {
    std::optional<Model> model;
    const bool refused = shortage.refuses([&] { model = load_onnx(path, linked_operators()); });
    CHECK(refused == shortage.has_struck());
    if (refused) return;
    Executor<> executor({.workers = 1});
    CHECK(is_right(run(executor, *model, {sample()})));
  });
  CHECK(steps >= (what == Scarce::descriptors ? 2 : 500));
}

TEST_CASE("planning ahead may be denied each allocation") {
  const Index steps =
      at_each_step(GENERATE(Scarce::one_allocation, Scarce::memory), [](Shortage& shortage) {
        const Model model = text_model(varied_graph);
        const bool refused = shortage.refuses([&] { model.prepare({sample().shape()}); });
        CHECK(refused == shortage.has_struck());
        Executor<> executor({.workers = 1});
        CHECK(is_right(run(executor, model, {sample()})));
      });
  CHECK(steps > 50);
}

TEST_CASE("a first request may be denied each allocation, and ends once") {
  const bool blocks = GENERATE(false, true);
  Index failures = 0;
  at_each_step(GENERATE(Scarce::one_allocation, Scarce::memory), [&](Shortage& shortage) {
    const Model model = text_model(varied_graph);
    Executor<> executor({.workers = 2});
    InferenceResult result;
    int calls = 0;
    const bool refused = shortage.refuses([&] {
      result = blocks
                   ? run(executor, model, {sample()})
                   : submit(executor, model, {sample()}, {}, [&](const auto&) { ++calls; }).wait();
    });
    CHECK(calls == (refused || blocks ? 0 : 1));
    CHECK((refused || is_right(result) || result.status == StatusCode::out_of_memory));
    failures += result.status == StatusCode::out_of_memory ? 1 : 0;
    CHECK(is_right(run(executor, model, {sample()})));
  });
  CHECK(failures > 100);
}

TEST_CASE("a stream's step that is denied memory leaves the state as it was") {
  const Tensor one = Tensor::scalar(1.0F);
  const Index steps =
      at_each_step(GENERATE(Scarce::one_allocation, Scarce::memory), [&](Shortage& shortage) {
        const Model model = text_model("in x f32 ; in sum f32[] ; Add x sum > next");
        Executor<> executor({.workers = 2});
        std::optional<Stream> stream;
        const StreamOptions options{.feedback = {{"next", "sum"}}};
        int accepted = 0;
        std::atomic<int> ended = 0;
        std::atomic<int> added = 0;
        const auto count = [&](const InferenceResult& result) {
          added += result.ok() ? 1 : 0;
          ended += result.ok() || result.status == StatusCode::out_of_memory ? 1 : 100;
        };
        shortage.refuses([&] {
          stream.emplace(executor, model, options);
          for (; accepted < 3; ++accepted) stream->submit({one}, {}, count);
          count(stream->run({one}));
          ++accepted;
        });
        if (!stream) return;
        stream->wait();
        CHECK(ended == accepted);
        const InferenceResult last = stream->run({one});
        REQUIRE(last.ok());
        CHECK(last.outputs[0].values<float>()[0] == static_cast<float>(added + 1));
      });
  CHECK(steps > 30);
}

}  // namespace
}  // namespace weft::test
