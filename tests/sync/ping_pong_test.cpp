// The buffer manager: its order and handles on one thread, and its hand-offs between many.
#include "weft/ping_pong.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <random>
#include <thread>
#include <vector>

#include "support/catch.hpp"

namespace weft {
namespace {

constexpr Index parts = 3;
constexpr Index uses = 4;
using Block = std::array<Index, parts>;
using Ring = PingPong<Block>;

/// Writes and checks blocks, with seeded delays around each hand-off.
class Hands {
 public:
  Hands(unsigned seed, std::atomic<Index>& good_uses) : random_(seed + 1), good_uses_(&good_uses) {}

  bool write(Ring::Fill fill, Ring& ring, Index blocks) {
    if (!fill) return false;
    if (fill.block() >= blocks - 1 && fill.part() == parts - 1) ring.finish();
    dawdle();
    fill->at(detail::to_size(fill.part())) = fill.block();
    fill.commit();
    dawdle();
    return true;
  }

  bool check(const Ring::Use& use, Index blocks) {
    if (!use) return false;
    const bool whole = std::ranges::count(*use, use.block()) == parts;
    dawdle();
    if (whole && std::ranges::count(*use, use.block()) == parts && use.block() < blocks) {
      ++*good_uses_;
    }
    return true;
  }

 private:
  void dawdle() {
    if (random_() % 8 == 0) std::this_thread::sleep_for(std::chrono::microseconds(1));
  }

  std::minstd_rand random_;
  std::atomic<Index>* good_uses_;
};

template <class Body>
void on_threads(unsigned count, const Body& body) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (unsigned i = 0; i < count; ++i) threads.emplace_back(body, i);
}

TEST_CASE("blocks take the buffers in order, and each waits for its parts and uses") {
  PingPong<int, Sharing::single_thread> ring({.buffers = 2, .parts = 2, .uses = 2}, -1);
  CHECK_FALSE(ring.try_use());
  std::array fills{ring.try_fill(), ring.try_fill(), ring.try_fill(), ring.try_fill()};
  CHECK_FALSE(ring.try_fill());
  CHECK((fills[3].block() == 1 && fills[3].part() == 1 && *fills[3] == -1));
  const int* const first_buffer = &*fills[0];
  *fills[0] = 7;
  for (const std::size_t i : {3U, 2U, 0U}) fills.at(i).commit();
  CHECK_FALSE(ring.try_use());

  fills[1].commit();
  auto held = ring.try_use();
  CHECK(*held == 7);
  CHECK(ring.try_use().part() == 1);
  CHECK_FALSE(ring.try_fill());
  held.release();
  const auto third = ring.try_fill();
  CHECK((third.block() == 2 && &*third == first_buffer));
}

TEST_CASE("a ring has three buffers by default, or one for a single thread") {
  const auto buffers = [](auto&& ring) {
    int count = 0;
    for (; auto fill = ring.try_fill(); ++count) fill.commit();
    return count;
  };
  CHECK(buffers(PingPong<int>()) == 3);
  CHECK(buffers(PingPong<int, Sharing::single_thread>()) == 1);
  CHECK_THROWS_WITH(PingPong<int>({.buffers = 17}), ContainsSubstring("buffers is 17"));
  CHECK_THROWS_WITH(PingPong<int>({.uses = 0}), ContainsSubstring("uses is 0"));
}

TEST_CASE("a fill that is dropped closes the ring and releases all who wait") {
  PingPong<int> ring({.buffers = 1});
  auto fill = ring.fill();
  std::atomic<int> released{0};
  {
    const std::jthread consumer([&] { released += ring.use() ? 0 : 1; });
    const std::jthread producer([&] { released += ring.fill() ? 0 : 1; });
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    fill = {};
  }
  CHECK(released == 2);
  CHECK(ring.is_closed());

  ring.reset();
  ring.fill().commit();
  CHECK(ring.use().block() == 0);
}

// On x86 only ThreadSanitizer can tell.
TEST_CASE("whoever sees the stream end sees what was written before that") {
  const bool closes = GENERATE(false, true);
  PingPong<int> ring;
  int reason = 0;
  const std::jthread producer([&] {
    reason = 7;
    closes ? ring.close() : ring.finish();
  });
  while (!ring.is_closed() && !ring.is_drained()) std::this_thread::yield();
  CHECK(reason == 7);
}

TEST_CASE("no wake-up, however late, shows a block that is not whole") {
  const unsigned threads = GENERATE(1U, 2U, 16U);
  for (unsigned round = 0; round < 40; ++round) {
    const Index blocks = 1 + round % 7;
    Ring ring({.buffers = 1 + round % 3, .parts = parts, .uses = uses}, Block{-1, -1, -1});
    std::atomic<Index> good_uses{0};
    on_threads(2 * threads, [&](unsigned thread) {
      Hands hands(round * 32 + thread, good_uses);
      while (thread < threads ? hands.write(ring.fill(), ring, blocks)
                              : hands.check(ring.use(), blocks)) {
      }
    });
    REQUIRE(good_uses == blocks * uses);
    REQUIRE(ring.is_drained());
  }
}

TEST_CASE("threads that each do one tile and leave for good still finish the stream") {
  const unsigned threads = GENERATE(1U, 2U, 16U);
  constexpr Index blocks = 20;
  Ring ring({.parts = parts, .uses = uses}, Block{-1, -1, -1});
  std::atomic<Index> good_uses{0};
  for (unsigned shift = 0; shift < 1000 && !ring.is_drained(); ++shift) {
    on_threads(threads, [&](unsigned thread) {
      Hands hands(shift * 16 + thread, good_uses);
      if (!hands.write(ring.try_fill(), ring, blocks)) hands.check(ring.try_use(), blocks);
    });
  }
  CHECK(good_uses == blocks * uses);
}

}  // namespace
}  // namespace weft
