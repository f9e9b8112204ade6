// A burst client that runs its model in-process while the server is away, and reconnects when it is
// back. To show that, this program starts a server of its own, kills it, and starts another.
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <optional>
#include <string>
#include <thread>
#include <utility>

#include "weft/burst.hpp"
#include "weft/executor.hpp"
#include "weft/graph.hpp"
#include "weft/linked_operators.hpp"
#include "weft/runtime.hpp"
#include "weft/serve.hpp"

namespace {

using namespace std::chrono_literals;
namespace burst = weft::burst;

weft::Model make_model() {
  weft::GraphBuilder net(weft::linked_operators());
  const weft::Value x = net.input("x", weft::DataType::f32, {1});
  net.output("y", net.add("Mul", {x, x}));
  return weft::compile(net.graph(), weft::linked_operators());
}

class Squarer {
 public:
  explicit Squarer(std::string socket) : socket_(std::move(socket)) {}

  float square(float value) {
    x_.values<float>()[0] = value;
    if (!client_) try_to_connect();
    if (client_) {
      const burst::Result result = burst::run(*client_, *remote_, {x_}, {y_},
                                              {.priority = weft::Priority::high, .timeout = 1s});
      if (result.ok()) return y_.values<float>()[0];
      // After `may_have_run` this model may run again too, since it has no state and the fallback
      // does not use the buffer that a stalled server might still write to.
      std::cout << "  " << to_string(result.delivery) << ": " << result.status.message() << '\n';
      if (!client_->connected()) client_.reset();
    }
    const weft::Status status = local_.run({x_});
    if (!status.ok()) throw std::runtime_error(std::string(status.message()));
    return local_.outputs()[0].values<float>()[0];
  }

  [[nodiscard]] bool uses_server() const { return client_.has_value(); }

 private:
  void try_to_connect() {
    if (weft::Clock::now() < next_attempt_) return;
    try {
      client_.emplace(socket_, burst::ClientOptions{.setup_timeout = 100ms});
      remote_ = client_->model("square");
      client_->share(pool_);
    } catch (const weft::Error&) {
      client_.reset();
      next_attempt_ = weft::Clock::now() + 50ms;
    }
  }

  // The pool belongs to no connection, so the same tensors serve throughout.
  burst::Pool pool_{4096};
  weft::Tensor x_ = pool_.tensor(weft::DataType::f32, {1});
  weft::Tensor y_ = pool_.tensor(weft::DataType::f32, {1});
  weft::Workspace local_{make_model()};

  std::string socket_;
  std::optional<burst::Client> client_;
  std::optional<burst::Model> remote_;
  weft::TimePoint next_attempt_;
};

/// What `weft serve --socket SOCKET square=square.onnx` would be.
pid_t start_server(const std::string& socket) {
  const pid_t process = fork();
  if (process < 0) throw std::runtime_error("cannot start a server");
  if (process > 0) return process;
  {
    weft::Executor<> executor;
    burst::Server(executor, socket, {{"square", make_model()}}, {.handle_signals = true}).wait();
  }
  _exit(0);
}

/// Squares numbers until that happens where it should. Says whether it did, and all were right.
bool run_until(Squarer& squarer, bool uses_server) {
  for (int i = 1; i <= 2000; ++i, std::this_thread::sleep_for(10ms)) {
    if (squarer.square(static_cast<float>(i)) != static_cast<float>(i * i)) return false;
    if (squarer.uses_server() != uses_server) continue;
    std::cout << (uses_server ? "Running in the server\n" : "Running in-process\n") << std::flush;
    return true;
  }
  return false;
}

}  // namespace

int main() {
  std::string folder = "/tmp/weft-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) return 1;
  const std::string socket = folder + "/socket";
  Squarer squarer(socket);
  bool is_right = run_until(squarer, false);
  for (const int signal : {SIGKILL, SIGTERM}) {
    const pid_t server = start_server(socket);
    is_right = run_until(squarer, true) && is_right;
    kill(server, signal);
    waitpid(server, nullptr, 0);
    is_right = run_until(squarer, false) && is_right;
  }
  std::filesystem::remove_all(folder);
  return is_right ? 0 : 1;
}
