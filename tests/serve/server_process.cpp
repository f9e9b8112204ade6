// The one file of these tests that compiles the server.
#include <thread>

#include "serve/fixture.hpp"
#include "weft/executor.hpp"
#include "weft/serve.hpp"

#ifdef __SANITIZE_THREAD__
#define WEFT_TEST_TSAN
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define WEFT_TEST_TSAN
#endif
#endif

#ifdef WEFT_TEST_TSAN
weft::Index weft::test::allocations_so_far() { return 0; }
#else
#include "support/counting_allocator.hpp"
weft::Index weft::test::allocations_so_far() { return allocation_count; }
#endif

namespace weft::test {
namespace {

void serve_until_signal(const std::string& socket, ServerSetup setup, const Line& parent) {
  setup.options.handle_signals = true;
  Executor<> executor({.workers = setup.workers}, {}, {setup.poll_window});
  const burst::Server server(executor, socket, toy_models(), setup.options);
  std::thread([&parent] {
    do {
      parent.say(allocations_so_far());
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
