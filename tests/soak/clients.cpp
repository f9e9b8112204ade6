#include "soak/clients.hpp"

#include <array>
#include <memory>
#include <optional>
#include <thread>

#include "soak/ticket.hpp"
#include "support/child_process.hpp"
#include "weft/burst/client.hpp"

namespace weft::soak {
namespace {

/// The server is never too slow, not even if all processes are stopped for a while.
constexpr burst::ClientOptions never_impatient{.setup_timeout = std::chrono::hours(24),
                                               .grace = std::chrono::hours(24)};

class RemoteLoad {
 public:
  RemoteLoad(const std::string& socket, std::span<const Network> networks, Index seed)
      : networks_(networks), dice_(seed), client_(socket, never_impatient) {}
  RemoteLoad(const RemoteLoad&) = delete;
  RemoteLoad& operator=(const RemoteLoad&) = delete;

  /// Destroying the client cancels whatever is in flight.
  ~RemoteLoad() {
    for (const Lane& lane : lanes_) {
      if (lane.ticket) lane.ticket->expect_cancellation();
    }
  }

  /// Waits for the oldest request and sends another in its place.
  void step() {
    Lane& lane = lanes_[steps_++ % lanes_.size()];
    if (lane.ticket) lane.ticket->wait();
    if (!lane.pool || dice_.one_in(50)) client_.share(lane.pool.emplace(2 * most_tensor_bytes));
    send(lane);
    const Lane& some = dice_.pick(lanes_);
    if (some.ticket) some.ticket->perhaps_cancel(some.handle);
  }

  void finish() const {
    for (const Lane& lane : lanes_) {
      if (lane.ticket) lane.ticket->wait();
    }
  }

 private:
  struct Lane {
    std::optional<burst::Pool> pool;
    std::shared_ptr<Ticket> ticket;
    burst::Request handle;
  };

  void send(Lane& lane) {
    const Network& network = dice_.pick(networks_);
    const auto ticket = lane.ticket = std::make_shared<Ticket>(network, dice_);
    const std::span<std::byte> memory = lane.pool->bytes();
    std::ranges::copy(ticket->input().bytes(), memory.begin());
    const burst::Request handle = burst::submit(
        client_, client_.model(network.name()),
        {TensorView(DataType::f32, ticket->input().shape(), memory.data())},
        {memory.subspan(most_tensor_bytes)}, ticket->options<burst::RequestOptions>(),
        [ticket](const burst::Result& result) { ticket->end(result, tally().remote); });
    lane.handle = dice_.one_in(2) ? handle : burst::Request();
  }

  std::span<const Network> networks_;
  Dice dice_;
  std::array<Lane, 4> lanes_;
  std::size_t steps_ = 0;
  burst::Client client_;  ///< Last, so that its callbacks have run before the pools go.
};

void expect_exit_status(test::ChildProcess& client, int expected) {
  if (const int status = client.join(); status != expected) {
    report_fault("a client ended with the status " + std::to_string(status));
  }
}

/// Most are killed at work, some while they connect, and some leave.
void run_passing_client(const std::string& socket, std::span<const Network> networks, Dice& dice) {
  const Index seed = dice.between(0, INT32_MAX);
  const bool leaves = dice.one_in(8);
  const Index steps = dice.between(1, 100);
  test::ChildProcess client([&](const test::Line& keeper) {
    RemoteLoad load(socket, networks, seed);
    for (Index i = 0; i < steps; ++i) load.step();
    keeper.say();
    if (leaves) return;
    for (;;) load.step();
  });
  if (leaves) {
    expect_exit_status(client, 0);
    ++tally().departures;
    return;
  }
  if (!dice.one_in(5)) client.hear();
  std::this_thread::sleep_for(std::chrono::microseconds(dice.between(0, 3000)));
  client.signal(SIGKILL);
  expect_exit_status(client, 128 + SIGKILL);
  ++tally().kills;
}

}  // namespace

void keep_clients(const std::string& socket, std::span<const Network> networks) {
  test::ChildProcess steady([&](const test::Line&) {
    reporting_faults([&] {
      RemoteLoad load(socket, networks, 0);
      for (; !tally().is_over; ++tally().steady_progress) load.step();
      load.finish();
    });
  });
  tally().steady_process = steady.id();
  Dice dice(1);
  while (!tally().is_over) run_passing_client(socket, networks, dice);
  expect_exit_status(steady, 0);
}

}  // namespace weft::soak
