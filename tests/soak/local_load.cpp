#include "soak/local_load.hpp"

#include <deque>
#include <memory>

#include "soak/ticket.hpp"
#include "tools/support/loading.hpp"
#include "weft/runtime/submit.hpp"

namespace weft::soak {
namespace {

struct LocalRequest {
  std::shared_ptr<Ticket> ticket;
  Request handle;  ///< Half have none, so that only the executor keeps their model alive.

  void finish() const {
    if (!handle) return ticket->wait();
    handle.wait();
    if (!ticket->has_ended()) report_fault("a request was done, but its callback had not run");
  }
};

LocalRequest start_locally(ExecutorBase& executor, const Loaded& loaded, Dice& dice) {
  const auto ticket = std::make_shared<Ticket>(*loaded.network, dice);
  auto options = ticket->options<RequestOptions>();
  ++tally().submitted;
  if (dice.one_in(10)) {
    ticket->end(run(executor, loaded.model, {ticket->input()}, options), tally().local);
    return {ticket, {}};
  }
  if (dice.one_in(10)) options.release = Clock::now() + std::chrono::microseconds(500);
  const Request handle =
      submit(executor, loaded.model, {ticket->input()}, options,
             [ticket](const InferenceResult& result) { ticket->end(result, tally().local); });
  return {ticket, dice.one_in(2) ? handle : Request()};
}

}  // namespace

Loaded load_network(const Network& network) {
  ++tally().loads;
  return {&network, tools::load_model(network.path())};
}

LocalLoad::LocalLoad(ExecutorBase& executor, std::span<const Network> networks,
                     const std::vector<Loaded>& lasting)
    : executor_(&executor), networks_(networks), lasting_(lasting), passing_(lasting) {}

void LocalLoad::drive(Dice dice, Count& progress) {
  constexpr std::size_t most_in_flight = 8;
  std::deque<LocalRequest> flying;
  while (!tally().is_over) {
    flying.push_back(start_locally(*executor_, choose(dice), dice));
    const LocalRequest& some = dice.pick(flying);
    some.ticket->perhaps_cancel(some.handle);
    if (dice.one_in(100)) replace_one(dice);
    if (flying.size() < most_in_flight) continue;
    flying.front().finish();
    flying.pop_front();
    ++progress;
  }
  for (const LocalRequest& request : flying) request.finish();
}

Loaded LocalLoad::choose(Dice& dice) {
  const std::scoped_lock lock(mutex_);
  return dice.pick(dice.one_in(2) ? lasting_ : passing_);
}

void LocalLoad::replace_one(Dice& dice) {
  Loaded other = load_network(dice.pick(networks_));
  const std::scoped_lock lock(mutex_);
  std::swap(dice.pick(passing_), other);
}

}  // namespace weft::soak
