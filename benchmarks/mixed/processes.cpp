#include "mixed/processes.hpp"

#include <ctime>
#include <thread>

#include "tools/support/remote.hpp"
#include "tools/support/text.hpp"

namespace bench {
namespace {

using weft::test::Line;

/// One message starts the spinning and the next stops it. The answer to that is its CPU time.
void spin_on_demand(const Line& parent) {
  while (parent.hear()) {
    const std::clock_t before = std::clock();
    {
      const std::jthread spinner([](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
        }
      });
      parent.say();
      parent.hear();
    }
    parent.say(std::clock() - before);
  }
}

std::vector<weft::Duration> time_calls(const std::string& socket, int periods) {
  const Subject& subject = Subject::urgent();
  const weft::burst::RequestOptions options{.priority = weft::Priority::high};
  tools::RemoteModel remote(socket, BurstClient::model_name);
  remote.bind(std::array{weft::Tensor(subject.input())});
  const weft::burst::Outputs first = remote.run(options);
  subject.check(first[0]);

  std::vector<weft::Duration> latencies;
  latencies.reserve(static_cast<std::size_t>(periods));
  release_from_this_thread(periods, [&](weft::TimePoint due) {
    const weft::burst::Outputs outputs = remote.run(options);
    latencies.push_back(weft::Clock::now() - due);
    subject.check(outputs[0]);
  });
  return latencies;
}

}  // namespace

BusyProcess::BusyProcess() : process_(spin_on_demand) {}

void BusyProcess::start() {
  process_.say();
  if (!process_.hear()) tools::refuse("the busy process has ended");
  is_spinning_ = true;
}

double BusyProcess::stop() noexcept {
  if (!std::exchange(is_spinning_, false)) return 0;
  process_.say();
  return static_cast<double>(process_.hear().value_or(0)) / CLOCKS_PER_SEC;
}

BurstClient::BurstClient()
    : process_([this](const Line& parent) {
        while (const auto periods = parent.hear()) {
          for (const weft::Duration latency : time_calls(socket(), static_cast<int>(*periods))) {
            parent.say(latency.count());
          }
        }
      }) {}

void BurstClient::run(int periods, Samples& samples) {
  process_.say(periods);
  for (int i = 0; i < periods; ++i) {
    const auto latency = process_.hear();
    if (!latency) tools::refuse("the burst client has failed");
    samples.latency.push_back(microseconds(weft::Duration(*latency)));
  }
}

}  // namespace bench
