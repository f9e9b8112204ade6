// A worker's scratch caches packed panels of B. No other job or library may be mistaken for their
// owner, and no product may overwrite the scratch of a tile that calls it.
#include <algorithm>
#include <vector>

#include "support/catch.hpp"
#include "weft/executor.hpp"
#include "weft/gemm.hpp"

using Multiply = bool(weft::ExecutorBase&, const weft::MatrixView<const float>&,
                      const weft::MatrixView<const float>&, const weft::MatrixView<float>&);
extern "C" Multiply multiply_in_first, multiply_in_second;

namespace weft::test {
namespace {

/// Ones times a constant, so that each element of C is 64 times that constant.
struct Product {
  explicit Product(float constant) : right(Index{64} * 64, constant) {}

  [[nodiscard]] bool is_right() const {
    return std::ranges::count(result, 64 * right[0]) == std::ssize(result);
  }

  std::vector<float> left = std::vector<float>(Index{600} * 64, 1);
  std::vector<float> right;
  std::vector<float> result = std::vector<float>(Index{600} * 64);
  MatrixView<const float> a{left.data(), 600, 64};
  MatrixView<const float> b{right.data(), 64, 64};
  MatrixView<float> c{result.data(), 600, 64};
};

/// A job of one tile.
template <class Tile>
class OneTile final : public Job {
 public:
  explicit OneTile(Tile tile) : tile_(tile) {}
  void begin(unsigned /*workers*/) noexcept override {}

  Progress advance(Worker& worker) noexcept override {
    tile_(worker.scratch());
    return Progress::finished;
  }

 private:
  Tile tile_;
};

TEST_CASE("libraries with hidden symbols share an executor") {
  Executor<> executor({.workers = 1, .borrow_callers = GENERATE(false, true)});
  float constant = 0;
  for (Multiply* multiply :
       {multiply_in_first, multiply_in_second, multiply_in_second, multiply_in_first}) {
    const Product product(++constant);
    REQUIRE(multiply(executor, product.a, product.b, product.c));
    CHECK(product.is_right());
  }
}

TEST_CASE("a job never finds another job's scratch tag, whatever numbers they choose") {
  Executor<> executor({.workers = 1, .borrow_callers = GENERATE(false, true)});
  for (std::uint64_t owner = 1; owner < 20; ++owner) {
    int found = 0;
    OneTile job([&](Scratch& scratch) {
      found += scratch.holds({owner, 0}) ? 1 : 0;
      std::fill_n(scratch.take<float>(), 64 * 64, -1.0F);
      scratch.mark({owner, 0});
    });
    CHECK((executor.run(job).ok() && executor.run(job).ok()));
    CHECK((run_inline(job).ok() && run_inline(job).ok()));
    CHECK(found == 0);

    const Product product(2);
    GemmJob product_job;
    REQUIRE(executor.run(product_job.bind(product.a, product.b, product.c)).ok());
    CHECK(product.is_right());
  }
}

TEST_CASE("a tile keeps its scratch while it multiplies") {
  Executor<> executor({.workers = 1, .borrow_callers = GENERATE(false, true)});
  const Product on_this_thread(2);
  const Product on_the_executor(3);
  Index intact = 0;
  OneTile job([&](Scratch& scratch) {
    auto* const mine = scratch.take<float>();
    std::fill_n(mine, 100'000, 7.0F);
    gemm(on_this_thread.a, on_this_thread.b, on_this_thread.c);
    multiply_in_first(executor, on_the_executor.a, on_the_executor.b, on_the_executor.c);
    intact = std::count(mine, mine + 100'000, 7.0F);
  });
  CHECK((GENERATE(false, true) ? executor.run(job).status : run_inline(job)).ok());
  CHECK(intact == 100'000);
  CHECK((on_this_thread.is_right() && on_the_executor.is_right()));
}

}  // namespace
}  // namespace weft::test
