// What the parts of the burst benchmark share.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "support/child_process.hpp"
#include "support/report.hpp"
#include "weft/serve/options.hpp"

namespace bench {

void measure_transports(const Options& options, Report& report);
void measure_serving(const Options& options, Report& report);

/// The bytes of a request with no tensors, which every transport carries there and back.
inline constexpr std::size_t empty_request_bytes = 31;

/// Sends a message and waits for the answer, or else waits for one and answers it.
using Exchange = std::function<void()>;

/// iceoryx's daemon. Throws if it cannot start, as when the machine has one already.
std::unique_ptr<weft::test::ChildProcess> start_iceoryx();
Exchange open_iceoryx(bool is_echo);

/// Keeps this thread, and those that it starts, on the allowed CPU with that number.
void pin_to(std::size_t cpu);

struct ServerSetup {
  unsigned workers = 0;
  std::optional<std::size_t> cpu{};
  bool polls = true;
};

/// A process that listens once this returns. It answers whatever it hears with the number of its
/// allocations so far.
std::unique_ptr<weft::test::ChildProcess> start_server(
    const std::string& socket, const std::vector<weft::burst::NamedModel>& models,
    const ServerSetup& setup);

/// How often this process has called `operator new`.
weft::Index allocations_so_far();

}  // namespace bench
