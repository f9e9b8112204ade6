// test_soak WORKERS SECONDS: one executor under every kind of load at once, for a long time.
//
// Time is counted in ticks of this thread, so that a stretch in which the processes were stopped or
// the machine was suspended neither shortens the run nor looks like a hang.
#include <atomic>
#include <cstdlib>
#include <functional>
#include <iomanip>
#include <iostream>
#include <thread>

#include "soak/clients.hpp"
#include "soak/gauges.hpp"
#include "soak/local_load.hpp"
#include "soak/sequences.hpp"
#include "support/child_process.hpp"
#include "tools/support/runner.hpp"
#include "tools/support/text.hpp"
#include "weft/serve.hpp"

namespace weft::soak {
namespace {

constexpr Index ticks_per_second = 10;
constexpr Index ticks_per_minute = 60 * ticks_per_second;
/// What has not happened after this long never will.
constexpr Index patience = 2 * ticks_per_minute;
/// A shorter run is still warming up.
constexpr Index least_ticks_to_level_off = 5 * ticks_per_minute;

/// A busy machine's delays are made up for. A longer gap was a stop, and counts as one tick.
void sleep_one_tick() {
  static TimePoint next = Clock::now();
  if (Clock::now() - next > std::chrono::seconds(2)) next = Clock::now();
  next += std::chrono::milliseconds(1000 / ticks_per_second);
  std::this_thread::sleep_until(next);
}

/// False if `condition` does not come to hold, or the soak fails meanwhile.
bool comes_to_hold(const std::function<bool()>& condition) {
  for (Index tick = 0; tick < patience && !tally().has_failed; ++tick) {
    if (condition()) return true;
    sleep_one_tick();
  }
  return false;
}

bool has_done_everything() {
  const Tally& all = tally();
  return all.local.has_each() && all.remote.has_each() && all.loads > Network::kinds &&
         all.sequences > 0 && all.kills > 0 && all.departures > 0;
}

/// Reads the gauges at each tick, and prints a line each minute. Throws if a request never ends.
std::vector<Readings> watch_load(Index ticks) {
  struct Pulse {
    const Count* count;
    Index seen = 0;
    Index at = 0;
  };
  std::vector<Pulse> pulses = {{&tally().steady_progress}, {&tally().sequence_progress}};
  for (const Count& count : tally().local_progress) pulses.push_back({&count});

  std::vector<Readings> samples(static_cast<std::size_t>(ticks));
  std::cout << "minute    requests" << gauge_titles() << '\n' << std::flush;
  for (Index tick = 1; Readings & sample : samples) {
    sleep_one_tick();
    if (tally().has_failed) break;
    sample = read_gauges(tally().steady_process);
    for (Pulse& pulse : pulses) {
      if (const Index count = *pulse.count; count != pulse.seen) pulse = {pulse.count, count, tick};
      if (tick - pulse.at > patience) tools::refuse("a request has not ended for two minutes");
    }
    if (tick % ticks_per_minute == 0) {
      std::cout << std::setw(6) << tick / ticks_per_minute << std::setw(12)
                << tally().local.total() + tally().remote.total()
                << gauge_medians({&sample + 1 - ticks_per_minute, &sample + 1}) << '\n'
                << std::flush;
    }
    ++tick;
  }
  return samples;
}

/// Ends the process at once if the soak has failed, since threads that hang cannot be joined.
void leave_if_failed(const test::SocketFolder& folder) {
  if (!tally().has_failed) return;
  std::filesystem::remove_all(folder.path());
  std::_Exit(1);
}

void print_endings(const char* title, const Endings& endings) {
  std::cout << title << endings.total() << " requests: " << endings.ok << " right, "
            << endings.cancelled << " cancelled, " << endings.timed_out << " timed out, "
            << endings.invalid << " refused for a wrong input\n";
}

void print_summary(std::span<const Readings> samples, const Leftovers& leftovers) {
  const std::size_t quarter = samples.size() / 4;
  std::cout << "second quarter    " << gauge_medians(samples.subspan(quarter, quarter))
            << "\nlast quarter      " << gauge_medians(samples.last(quarter)) << '\n';
  print_endings("In process, ", tally().local);
  print_endings("From clients, ", tally().remote);
  std::cout << tally().loads << " models loaded, " << tally().sequences
            << " conversations and streams, " << tally().kills << " clients killed, "
            << tally().departures << " left with requests in flight\n"
            << "Afterwards: " << to_string(leftovers) << '\n'
            << std::flush;
}

void run_soak(unsigned workers, Index ticks) {
  const test::SocketFolder folder;
  std::vector<Network> networks;
  for (int i = 0; i < 4 * Network::kinds; ++i) networks.emplace_back(i, folder.path());
  const auto served = std::span(networks).first(Network::kinds);
  Tally& all = tally();
  test::ChildProcess keeper([&](const test::Line& parent) {
    if (parent.hear()) reporting_faults([&] { keep_clients(folder.socket(), served); });
  });

  std::vector<Loaded> lasting;
  std::vector<burst::NamedModel> named;
  for (const Network& network : served) {
    named.push_back({network.name(), lasting.emplace_back(load_network(network)).model});
  }
  auto executor = tools::make_executor({.workers = workers});
  std::optional<burst::Server> server(std::in_place, *executor, folder.socket(), named);
  LocalLoad load(*executor, networks, lasting);
  const Leftovers before = Leftovers::now();

  std::atomic<std::size_t> finished = 0;
  std::vector<std::jthread> threads;
  for (Index seed = 100; Count & progress : all.local_progress) {
    threads.emplace_back([&, own = &progress, dice = Dice(seed++)] {
      reporting_faults([&] { load.drive(dice, *own); });
      ++finished;
    });
  }
  threads.emplace_back([&] {
    reporting_faults([&] { drive_sequences(*executor, Dice(7), all.sequence_progress); });
    ++finished;
  });
  threads.emplace_back([&] {
    keeper.say();
    if (keeper.join() != 0) report_fault("the process that starts the clients crashed");
    ++finished;
  });

  reporting_faults([&] {
    const auto await = [](const char* fault, const std::function<bool()>& condition) {
      if (!comes_to_hold(condition) && !tally().has_failed) tools::refuse(fault);
    };
    await("no client started", [&] { return all.steady_process != 0; });
    const std::vector<Readings> samples = watch_load(ticks);
    await("some kind of event never happened", has_done_everything);
    all.is_over = true;
    await("a request never ended", [&] { return finished == threads.size(); });
    leave_if_failed(folder);
    threads.clear();

    const bool is_clean = comes_to_hold([&] { return Leftovers::now() == before; });
    print_summary(samples, Leftovers::now());
    if (!is_clean) report_fault("before the first client there were " + to_string(before));
    if (ticks >= least_ticks_to_level_off) judge_levels(samples);
  });
  leave_if_failed(folder);

  server.reset();
  executor.reset();
  if (all.local.total() != all.submitted) {
    tools::refuse(all.submitted, " requests were submitted, but ", all.local.total(), " ended");
  }
}

}  // namespace
}  // namespace weft::soak

int main(int argc, char** argv) {
  using namespace weft::soak;
  const long workers = argc == 3 ? std::strtol(argv[1], nullptr, 10) : 0;
  const long seconds = argc == 3 ? std::strtol(argv[2], nullptr, 10) : 0;
  if (workers < 1 || workers > 1024 || seconds < 1 || seconds > 30L * 86400) {
    std::cerr << "Usage: test_soak WORKERS SECONDS, for up to 1024 workers and 30 days\n";
    return 2;
  }
  std::cout << "Soaking " << workers << " workers for " << seconds << " s\n" << std::flush;
  const weft::Index ticks = seconds * ticks_per_second;
  reporting_faults([&] { run_soak(static_cast<unsigned>(workers), ticks); });
  if (tally().has_failed) return 1;
  std::cout << (ticks >= least_ticks_to_level_off
                    ? "Passed, and memory and descriptors levelled off.\n"
                    : "Passed. It takes five minutes to judge whether memory levels off.\n");
}
