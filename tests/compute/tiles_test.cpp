// GEMM's tiles are short, follow the speed of the core, and change no result.
#include <vector>

#include "support/catch.hpp"
#include "support/looks.hpp"
#include "weft/gemm.hpp"

namespace weft::test {
namespace {

template <class T>
std::vector<T> pattern(Index count) {
  std::vector<T> values(detail::to_size(count));
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = static_cast<T>(static_cast<float>(i * i % 1021) / 170);
  return values;
}

}  // namespace

TEST_CASE("a slow core has more tiles of a product, and the same bits in its result") {
  using Sizes = std::array<Index, 3>;
  const Sizes sizes = GENERATE(Sizes{1, 1100, 900}, Sizes{7, 900, 200}, Sizes{150, 210, 600},
                               Sizes{1030, 200, 520});
  const Index m = sizes[0];
  const Index n = sizes[1];
  const Index k = sizes[2];
  const std::vector a = pattern<float>(m * k);
  const std::vector b = pattern<float>(k * n);
  std::vector<float> fast(detail::to_size(m * n));
  std::vector<float> slow = fast;
  GemmJob job;
  const auto run = [&](std::vector<float>& c, float slowdown, unsigned workers) {
    const ForcedSlowdown core(slowdown);
    return count_looks(
        job.bind(row_major(a.data(), m, k), row_major(b.data(), k, n), row_major(c.data(), m, n)),
        workers);
  };
  CAPTURE(m, n, k);
  CHECK(run(slow, 12, 1) >= 2 * run(fast, 1, 1));
  CHECK((slow == fast));
  run(slow, 3, 5);
  CHECK((slow == fast));
}

TEST_CASE("a product whose C cannot hold partial sums is split along K too") {
  // The first has one block of C, and the second has more than the job keeps sums for at once.
  using Sizes = std::array<Index, 3>;
  const auto [m, n, k] = GENERATE(Sizes{4, 16, 60'000}, Sizes{530, 520, 4200});
  // One entry in 50 of a row of A is 1, and each column of B is constant.
  std::vector<std::uint8_t> a(detail::to_size(m * k));
  std::vector<std::int8_t> b(detail::to_size(k * n));
  for (Index i = 0; i < m * k; i += 50) a.data()[i] = static_cast<std::uint8_t>(1 + i / k % 3);
  for (Index i = 0; i < k * n; ++i) b.data()[i] = static_cast<std::int8_t>(i % n % 101 - 50);
  std::vector<float> c(detail::to_size(m * n));
  GemmJob job;
  job.bind(row_major(a.data(), m, k), row_major(b.data(), k, n), row_major(c.data(), m, n));
  CHECK(count_looks(job) >= k / 8192);
  Index wrong = 0;
  for (Index i = 0; i < m * n; ++i) {
    const Index expected = k / 50 * (1 + i / n % 3) * (i % n % 101 - 50);
    wrong += c.data()[i] == static_cast<float>(expected) ? 0 : 1;
  }
  CHECK(wrong == 0);
}

}  // namespace weft::test
