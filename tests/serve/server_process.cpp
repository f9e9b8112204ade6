// The one file of these tests that compiles the server.
#include <thread>

#include "serve/fixture.hpp"
#include "support/counting_new.inl"
#include "weft/executor.hpp"
#include "weft/serve.hpp"

namespace weft::test {
namespace {

void serve_until_signal(const std::string& socket, ServerSetup setup, const Line& parent) {
  setup.options.handle_signals = true;
  Executor<> executor({.workers = setup.workers}, {}, {setup.poll_window});
  const burst::Server server(executor, socket, toy_models(), setup.options);
  std::thread([&parent] {
    do {
      parent.say(allocation_count());
    } while (parent.hear());
  }).detach();
  server.wait();
}

}  // namespace

ServerProcess::ServerProcess(const std::string& socket, const ServerSetup& setup)
    : ChildProcess([&](const Line& parent) {
        serve_until_signal(socket, setup, parent);
        _exit(0);  // while the line is still open for the thread above
      }) {
  detail::require(hear().has_value(), "the server did not start");
}

Index ServerProcess::allocations() const {
  say();
  return hear().value();
}

void serve_here(const std::string& socket, const std::vector<burst::NamedModel>& models,
                const ServerSetup& setup, const std::function<void()>& meanwhile) {
  Executor<> executor({.workers = setup.workers});
  const burst::Server server(executor, socket, models, setup.options);
  if (meanwhile) meanwhile();
}

}  // namespace weft::test
