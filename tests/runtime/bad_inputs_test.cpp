// Inputs whose values are wrong, or change during the run, harm no more than their own request.
#include <algorithm>
#include <functional>

#include "support/catch.hpp"
#include "support/elements.hpp"
#include "support/text_models.hpp"

namespace weft::test {
namespace {

/// Does between any two tiles what a client could do in shared memory.
class MeddlingWorker final : private detail::ScopedScratch, public Worker {
 public:
  explicit MeddlingWorker(std::function<void()> meddle)
      : Worker(0, get()), meddle_(std::move(meddle)) {}

  bool should_yield() noexcept override { return is_wanted_elsewhere(); }
  void announce(Index /*tiles*/) noexcept override {}

  bool is_wanted_elsewhere() noexcept override {
    meddle_();
    return false;
  }

  Status run(Job& job) {
    job.begin(1);
    while (job.advance(*this) != Progress::finished) {
    }
    return job.end({});
  }

 private:
  std::function<void()> meddle_;
};

TEST_CASE("a wrong value fails its request and leaves the model usable") {
  struct Case {
    const char* text;
    Index wrong;
    const char* cause;
  };
  for (const auto& [text, wrong, cause] : {
           Case{"Gather #f32[3] s64[1]", 3, "index is out of range"},
           Case{"GatherElements #f32[3] s64[1]", INT64_MIN, "index is out of range"},
           Case{"GatherND #f32[3] s64[1]", -4, "index is out of range"},
           Case{"ScatterElements #f32[3] s64[1] #f32[1]", INT64_MAX, "index is out of range"},
           Case{"Div #s64[1] s64[1]", 0, "division by zero"},
           Case{"Cast s64[1] to=3 > b ; Mod #s8[9] b", 256, "division by zero"},
           Case{"Reshape #f32[1] s64[1]", 2, "cannot reshape"},
           Case{"Expand #f32[1] s64[1]", -2, "negative"},
           Case{"ConstantOfShape s64[1]", Index{1} << 35, "max_workspace_bytes"},
           Case{"Tile #f32[4] s64[1]", INT64_MAX, "overflows"},
           Case{"Range #s64[]=0 #s64[]=5 s64[1]", 0, "delta is 0"},
           Case{"TopK #f32[3] s64[1] > v i", 4, "k is 4"},
       }) {
    CAPTURE(text);
    const Model model = text_model(text);
    const Tensor right = int_list({1});
    const Tensor expected = run_model(text_model(text), {right})[0];
    Workspace workspace(model);
    CHECK_THAT(std::string(workspace.run({int_list({wrong})}).message()), ContainsSubstring(cause));
    REQUIRE(workspace.run({right}).ok());
    CHECK(difference(workspace.outputs()[0], expected) == "");
  }
  CHECK(difference(
            run_model(text_model("Div s64[1] s64[1]"), {int_list({INT64_MIN}), int_list({-1})})[0],
            int_list({INT64_MIN})) == "");
}

TEST_CASE("a channels-last image is named as such") {
  Workspace workspace(text_model("Relu f32[?,3,8,6]"));
  const auto cause = [&](const Shape& shape) {
    return std::string(workspace.run({Tensor(DataType::f32, shape)}).message());
  };
  CHECK_THAT(cause({1, 8, 6, 3}), ContainsSubstring("looks channels-last"));
  CHECK_THAT(cause({1, 3, 6, 8}), !ContainsSubstring("channels"));
}

TEST_CASE("any byte but 0 is true") {
  Tensor odd(DataType::boolean, {});
  odd.bytes()[0] = std::byte{0x82};
  for (const char* text : {
           "If bool[] then_branch={ out #f32[]=1 } else_branch={ out #f32[]=2 }",
           "Loop #s64[]=2 bool[] body={ in i ; in go ; out go i }",
           "OneHot bool[] #s64[]=3 #f32[2]",
           "Cast bool[] to=1",
       }) {
    const Model model = text_model(text);
    CHECK(difference(run_model(model, {odd})[0], run_model(model, {Tensor::scalar(true)})[0]) ==
          "");
  }
}

TEST_CASE("no tile follows an index that lies in an output") {
  Workspace workspace(text_model("TopK f32[20000] #s64[1]=5 > values indices"));
  const Tensor x = counting({20'000});
  std::vector<Index> indices(5);
  MeddlingWorker worker([&] {
    if (indices[0] != 19'999) std::ranges::fill(indices, Index{1} << 44);
  });
  REQUIRE(worker.run(workspace.job({x}, {{"indices", indices}})).ok());
  CHECK(difference(workspace.outputs()[0], float_list({19999, 19998, 19997, 19996, 19995})) == "");
}

TEST_CASE("positions stay within a tensor that changes at any point of the run") {
  const Model model = text_model("NonZero f32[3000] > at ; Gather #f32[3000] at > y ; out at y");
  for (const float before : {0.0F, 1.0F}) {
    for (int moment = 0; moment < 12; ++moment) {
      std::vector<float> x(3000, before);
      x[7] = 1 - before;
      MeddlingWorker worker([&, left = moment]() mutable {
        if (left-- == 0) std::ranges::fill(x, 1 - before);
      });
      Workspace workspace(model);
      std::vector<Index> found(3000, 9999);
      CHECK(worker.run(workspace.job({TensorView({3000}, x)}, {{"at", found}})).ok());
    }
  }
}

}  // namespace
}  // namespace weft::test
