// Eight client processes at once. `test_serve [million]` is the long run.
#include <deque>
#include <future>
#include <thread>

#include "serve/fixture.hpp"
#include "support/catch.hpp"

namespace weft::test {
namespace {

constexpr Index clients = 8;
constexpr Index threads = 2;
constexpr Index depth = 4;

/// Keeps `depth` requests in flight, each with an input that no other in the crowd has, and returns
/// how many ended with their own output. With callbacks, each must also be called exactly once.
Index count_right_answers(Caller& caller, Index first, Index count, bool with_callbacks) {
  struct Place {
    Tensor x, y;
    burst::Request request{};
  };
  std::vector<Place> places;
  for (Index i = 0; i < depth; ++i) {
    places.push_back(
        {caller.pool.tensor(DataType::f32, {1}), caller.pool.tensor(DataType::f32, {1})});
  }
  const auto calls = std::make_shared<std::vector<std::atomic<int>>>(detail::to_size(count));
  Index right = 0;
  for (Index i = 0; i < count + depth; ++i) {
    auto& [x, y, request] = places[detail::to_size(i % depth)];
    if (request) {
      const burst::Result result = request.wait();
      const bool is_own = result.ok() && static_cast<Index>(result.tag) == i - depth &&
                          y.values<float>()[0] == wave(static_cast<float>(first + i - depth));
      right += is_own ? 1 : 0;
    }
    request = {};
    if (i >= count) continue;
    x.values<float>()[0] = static_cast<float>(first + i);
    burst::Callback callback;
    if (with_callbacks) {
      callback = [calls](const burst::Result& result) {
        ++calls->at(static_cast<std::size_t>(result.tag));
      };
    }
    request = burst::submit(caller.client, caller.model, {x}, {y},
                            {.priority = all_priorities.at(detail::to_size(i % 3)),
                             .tag = static_cast<std::uint64_t>(i)},
                            std::move(callback));
  }
  if (!with_callbacks) return right;
  eventually([&] { return calls.use_count() == 1; });
  return std::min<Index>(right, std::count(calls->begin(), calls->end(), 1));
}

void run_crowd(Index requests) {
  const SocketFolder folder;
  ServerProcess server(folder.socket(), {.workers = 2, .poll_window = 10us});
  const Index each = requests / (clients * threads);
  std::deque<ChildProcess> crowd;
  for (Index client = 0; client < clients; ++client) {
    crowd.emplace_back([&](const Line& parent) {
      Caller caller(folder.socket(), {.poll_window = client % 2 * 5us});
      const Index first = 1 + client * threads * each;
      auto second = std::async(std::launch::async, count_right_answers, std::ref(caller),
                               first + each, each, client >= clients / 2);
      const Index right = count_right_answers(caller, first, each, false);
      parent.say(right + second.get());
    });
  }
  Index right = 0;
  for (ChildProcess& client : crowd) {
    right += client.hear().value_or(0);
    CHECK(client.join() == 0);
  }
  CHECK(right == requests);
  server.signal(SIGTERM);
  CHECK(server.join() == 0);
}

}  // namespace

TEST_CASE("eight clients have no request lost, doubled or swapped") { run_crowd(32'000); }

TEST_CASE("nor in a million", "[.][million]") { run_crowd(1'000'000); }

}  // namespace weft::test
