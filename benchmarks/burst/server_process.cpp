// The server that the benchmark talks to.
#include "burst/parts.hpp"
#include "support/counting_allocator.hpp"
#include "weft/executor.hpp"
#include "weft/serve.hpp"

namespace bench {

weft::Index allocations_so_far() { return weft::test::allocation_count; }

std::unique_ptr<weft::test::ChildProcess> start_server(
    const std::string& socket, const std::vector<weft::burst::NamedModel>& models,
    const ServerSetup& setup) {
  auto process = std::make_unique<weft::test::ChildProcess>([&](const weft::test::Line& parent) {
    if (setup.cpu) pin_to(*setup.cpu);
    weft::Executor<> executor({.workers = setup.workers}, {},
                              setup.polls ? weft::SpinThenSleep{} : weft::SpinThenSleep{{}});
    const weft::burst::Server server(executor, socket, models);
    do {
      parent.say(allocations_so_far());
    } while (parent.hear());
  });
  weft::detail::require(process->hear().has_value(), "the server did not start");
  return process;
}

}  // namespace bench
