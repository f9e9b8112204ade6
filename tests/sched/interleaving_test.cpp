// Real products under every kind of interleaving: their results must not change by one bit.
#include <algorithm>
#include <array>
#include <deque>
#include <functional>
#include <random>
#include <vector>

#include "sched/fixtures.hpp"
#include "support/catch.hpp"
#include "weft/gemm.hpp"

namespace weft::test {
namespace {

struct Sizes {
  Index m;
  Index n;
  Index k;
};

struct Product {
  Product(Sizes sizes, unsigned seed)
      : a(detail::to_size(sizes.m * sizes.k)),
        b(detail::to_size(sizes.k * sizes.n)),
        c(detail::to_size(sizes.m * sizes.n)) {
    std::minstd_rand random(seed + 1);
    for (std::vector<float>* operand : {&a, &b}) {
      std::ranges::generate(*operand,
                            [&] { return static_cast<float>(random() % 2001) / 999 - 1; });
    }
    job.bind(MatrixView<float>{a.data(), sizes.m, sizes.k},
             MatrixView<float>{b.data(), sizes.k, sizes.n},
             MatrixView<float>{c.data(), sizes.m, sizes.n});
    run_inline(job);
    expected = c;
    std::ranges::fill(c, -1.0F);
  }

  /// Also spoils the result, for the next run.
  bool is_right() {
    const bool right = c == expected;
    std::ranges::fill(c, -1.0F);
    return right;
  }

  std::vector<float> a;
  std::vector<float> b;
  std::vector<float> c;
  std::vector<float> expected;
  GemmJob job;
};

// All have several blocks of K.
constexpr Sizes middling{60, 100, 1200};
constexpr Sizes flat{5, 70, 4500};

/// The least that packs B through the ring.
Sizes tall() { return {1024, 70, detail::strip_bytes() / 4 / 70 + 1}; }

/// Leaves after every tile.
class YieldingWorker final : public Worker {
 public:
  YieldingWorker(unsigned lane, Scratch& memory) : Worker(lane, memory) {}

  bool should_yield() noexcept override { return true; }
  bool is_wanted_elsewhere() noexcept override { return true; }
  void announce(Index /*tiles*/) noexcept override {}
};

/// Runs a job through `hook`, which is called wherever the job asks whether to yield.
class Watched final : public Job {
 public:
  Watched(Job& job, std::function<void()> hook) : job_(&job), hook_(std::move(hook)) {}

  void begin(unsigned workers) noexcept override { job_->begin(workers); }
  Status end(Status status) noexcept override { return job_->end(std::move(status)); }

  Progress advance(Worker& worker) noexcept override {
    Relay relay(worker, hook_);
    return job_->advance(relay);
  }

 private:
  struct Relay final : Worker {
    Relay(Worker& real, const std::function<void()>& call)
        : Worker(real.lane(), real.scratch()), worker(&real), hook(&call) {}

    bool should_yield() noexcept override {
      (*hook)();
      return worker->should_yield();
    }

    bool is_wanted_elsewhere() noexcept override { return true; }
    void announce(Index tiles) noexcept override { worker->announce(tiles); }

    Worker* worker;
    const std::function<void()>* hook;
  };

  Job* job_;
  std::function<void()> hook_;
};

TEST_CASE("one thread that switches jobs and workers at every tile gets the same bits") {
  std::array products{Product(tall(), 0), Product(middling, 1), Product(flat, 2)};
  REQUIRE(products[0].job.info(3).source == GemmSource::ring);
  std::array<Scratch, 3> scratches;
  for (unsigned seed = 1; seed <= 2; ++seed) {
    std::minstd_rand random(seed);
    std::vector<Job*> running;
    for (Product& product : products) {
      running.emplace_back(&product.job)->begin(3);
    }
    std::size_t switches = 0;
    for (; !running.empty(); ++switches) {
      const auto lane = static_cast<unsigned>(random() % scratches.size());
      YieldingWorker worker(lane, scratches.at(lane));
      Job* job = running[random() % running.size()];
      if (job->advance(worker) != Progress::finished) continue;
      CHECK(job->end({}).ok());
      std::erase(running, job);
    }
    CHECK(switches > 4 * products.size());
    for (Product& product : products) CHECK(product.is_right());
  }
}

TEST_CASE("the blocks that a product has for several workers give the same bits") {
  Scratch scratch;
  for (const Sizes sizes : {Sizes{14, 1000, 300}, {1, 1000, 700}, {97, 101, 103}, middling}) {
    Product product(sizes, 6);
    for (const unsigned workers : {2U, 3U, 8U}) {
      product.job.begin(workers);
      YieldingWorker worker(0, scratch);
      while (product.job.advance(worker) != Progress::finished) {
      }
      CAPTURE(sizes.m, sizes.n, workers);
      CHECK(product.is_right());
    }
  }
}

TEST_CASE("workers that are delayed, join and leave at every tile get the same bits") {
  Executor<> executor({.workers = GENERATE(1U, 2U, 16U), .quantum = Duration(1)});
  Product product(tall(), 3);
  std::atomic<unsigned> hand_offs{0};
  Watched delayed(product.job, [&] {
    if (hand_offs++ * 2654435761U >> 30 == 0) std::this_thread::sleep_for(Duration(1));
  });
  CHECK(executor.submit({std::shared_ptr<void>(), &delayed}).wait().ok());
  CHECK(product.is_right());
}

TEST_CASE("a cancelled product stops within a tile on each worker, and can run again") {
  Executor<> executor({.workers = GENERATE(1U, 2U, 16U)});
  Product product(middling, 4);
  std::stop_source stop;
  std::atomic<bool> stopped{false};
  std::atomic<unsigned> tiles{0};
  Watched watched(product.job, [&] {
    if (++tiles == 1) stopped = stop.request_stop();
    await([&] { return stopped.load(); });
  });
  CHECK(executor.run(watched, {.stop = stop.get_token()}).status == StatusCode::cancelled);
  CHECK(tiles <= executor.workers());
  CHECK_FALSE(product.is_right());
  CHECK(executor.run(product.job).ok());
  CHECK(product.is_right());
}

TEST_CASE("every worker starts a blocking product from a task") {
  Executor<> executor({.workers = GENERATE(1U, 2U, 16U)});
  std::deque<Product> products;
  std::vector<Request> tasks(executor.workers());
  std::atomic<unsigned> arrived{0};
  for (Request& task : tasks) {
    task = executor.submit([&, job = &products.emplace_back(flat, 5).job] {
      ++arrived;
      await([&] { return arrived == executor.workers(); });
      executor.run(*job);
    });
  }
  for (const Request& task : tasks) task.wait();
  CHECK(std::ranges::all_of(products, &Product::is_right));
}

}  // namespace
}  // namespace weft::test
