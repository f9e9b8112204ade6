// Plans that pause for a look at the data: what survives a pause is intact, and the rest is reused.
#include <random>
#include <string>
#include <vector>

#include "memory/heap.hpp"
#include "support/catch.hpp"
#include "support/text_models.hpp"

namespace weft::test {
namespace {

using detail::cat;

/// The most memory that a first request takes, on `count` Ifs in a row.
Index memory_of_ifs(int count, Index elements) {
  std::string text = "in c bool[] ; in a0 f32[?]";
  for (int i = 0; i < count; ++i) {
    // Each has a condition of its own, or planning would know it after the first pause.
    text +=
        cat(" ; ReduceMax a", i, " keepdims=0 > m", i, " ; Cast m", i, " to=9 > c", i, " ; If c", i,
            " then_branch={ Neg a", i, " } else_branch={ Abs a", i, " } > a", i + 1);
  }
  Workspace workspace(text_model(text));
  const Tensor x = random_tensor({elements});
  const Index before = heap_bytes();
  take_heap_peak();
  REQUIRE(workspace.run({Tensor::scalar(true), x}).ok());
  const Index most = take_heap_peak() - before;
  CHECK(difference(workspace.outputs()[0], x) == "");
  return most;
}

TEST_CASE("the plans of many pauses take memory in proportion to their number") {
  const Index quarter = memory_of_ifs(250, 4);
  const Index whole = memory_of_ifs(1000, 4);
  CHECK(whole < 5 * quarter);
  CHECK(whole < 16 * mebibyte);
}

TEST_CASE("a tensor that a pause has outlived makes room for later ones") {
  CHECK(memory_of_ifs(40, mebibyte / 4) < 6 * mebibyte);
}

/// One computation written twice: with Ifs, Loops and shapes that only a request can tell, and as
/// plain nodes. Its values have different sizes, are views of each other, and die at random times.
class RandomPair {
 public:
  explicit RandomPair(unsigned seed) : random_(seed) {
    both("in x f32[8,?] ; in c bool[] ; in n s64[]");
    values_ = {"x"};
    for (int i = 0; i < 30; ++i) add_value(cat("t", i));
    both(cat(" ; out ", values_.back(), " ", pick(), " ", pick()));
  }

  std::string paused;
  std::string plain;

 private:
  void both(const std::string& text) {
    paused += text;
    plain += text;
  }

  const std::string& pick() {
    const std::size_t reach =
        random_() % 3 == 0 ? values_.size() : std::min<std::size_t>(values_.size(), 3);
    return values_[values_.size() - 1 - random_() % reach];
  }

  void add_value(const std::string& name) {
    const std::string a = pick();
    const std::string b = pick();
    const std::string to = " > " + name;
    const std::string mixed = cat("ReduceMax ", b, " > ", name, "m ; Sub ", a, " ", name, "m");
    const auto choice = random_() % 7;
    if (choice == 0) both(cat(" ; Concat ", a, " x axis=1", to));
    if (choice == 1) both(cat(" ; Slice ", a, " #s64[1]=0 #s64[1]=9999 #s64[1]=1 #s64[1]=2", to));
    if (choice == 2) both(cat(" ; ", mixed, to));
    if (choice == 3 || choice == 4) {
      const std::string branch = choice == 3 ? mixed : cat("Identity ", a);
      paused += cat(" ; Not c > ", name, "c ; If ", name, "c then_branch={ Neg ", b,
                    " } else_branch={ ", branch, " }", to);
      plain += cat(" ; ", branch, to);
    }
    if (choice == 5) {
      paused += cat(" ; Loop n _ ", a, " body={ in i ; in go ; in s ; Neg s > r ; out go r }", to);
      plain += cat(" ; Neg ", a, to);
    }
    if (choice == 6) {
      paused += cat(" ; Reshape c #s64[1]=1 > ", name, "f ; NonZero ", name, "f > ", name,
                    "z ; Shape ", name, "z start=1 > ", name, "s ; Expand ", a, " ", name, "s", to);
      plain += cat(" ; Identity ", a, to);
    }
    values_.push_back(name);
  }

  std::minstd_rand random_;
  std::vector<std::string> values_;
};

TEST_CASE("random graphs give the same results with pauses as without") {
  for (unsigned seed = 1; seed <= 60; ++seed) {
    const RandomPair pair(seed);
    CAPTURE(pair.paused);
    Workspace paused(text_model(pair.paused));
    const Model plain = text_model(pair.plain);
    // The wide tensors are borrowed from the pool. The last run finds its plans in the cache.
    for (const Index width : {3, 1100, 3}) {
      const std::vector<Tensor> inputs = {random_tensor({8, width}, seed), Tensor::scalar(true),
                                          Tensor::scalar(Index{3})};
      const std::vector<Tensor> expected = run_model(plain, inputs);
      REQUIRE(paused.run(inputs).message() == "ok");
      for (std::size_t i = 0; i < expected.size(); ++i) {
        CHECK(difference(paused.outputs()[i], expected[i]) == "");
      }
    }
  }
}

}  // namespace
}  // namespace weft::test
