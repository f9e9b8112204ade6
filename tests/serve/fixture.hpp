// A server in a process of its own, with three tiny models, and a client of it.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "support/child_process.hpp"
#include "weft/burst/client.hpp"
#include "weft/serve/options.hpp"

namespace weft::test {

using namespace std::chrono_literals;

/// - "wave": x -> y = wave(x) and z = wave(y), for any length.
/// - "hold": gate -> ticks. It runs, in short tiles that count in `ticks`, while the gate is 0.
/// - "prefix": x -> the elements before its first zero, which makes a plan that depends on data.
std::vector<burst::NamedModel> toy_models();

float wave(float x);

/// How often this process has called `operator new`. Always 0 under ThreadSanitizer.
Index allocations_so_far();

struct ServerSetup {
  burst::ServerOptions options{};
  unsigned workers = 1;
  Duration poll_window = 50us;
};

/// It listens once the constructor returns, and handles signals.
class ServerProcess : public ChildProcess {
 public:
  explicit ServerProcess(const std::string& socket, const ServerSetup& setup = {});

  /// How often it has called `operator new`.
  [[nodiscard]] Index allocations() const;
};

/// Makes a server in this process, and destroys it after `meanwhile`.
void serve_here(const std::string& socket, const std::vector<burst::NamedModel>& models,
                const ServerSetup& setup = {}, const std::function<void()>& meanwhile = {});

/// What a process holds.
struct Holdings {
  static Holdings of(int process);

  Index descriptors = 0;
  Index threads = 0;
  Index channels = 0;
  Index pools = 0;
  friend bool operator==(const Holdings&, const Holdings&) = default;
};

/// Whether `condition` comes to hold within a time that only a failure would take.
bool eventually(const std::function<bool()>& condition);

/// A request to "hold", in its own pool.
struct Held {
  explicit Held(burst::Client& client, const burst::RequestOptions& options = {},
                burst::Callback callback = {});

  /// Waits until it has run a tile.
  [[nodiscard]] bool is_running();
  void release();

  burst::Pool pool{4096};
  Tensor gate = pool.tensor(DataType::f32, {1});
  Tensor ticks = pool.tensor(DataType::f32, {1});
  burst::Request request;
};

/// A client with tensors for "wave".
struct Caller {
  explicit Caller(const std::string& socket, const burst::ClientOptions& options = {});

  burst::Result run(const burst::RequestOptions& options = {});

  /// Runs it on new values, and says whether the outputs are theirs.
  [[nodiscard]] bool gets_right_answer(const burst::RequestOptions& options = {});

  burst::Client client;
  burst::Model model = client.model("wave");
  burst::Pool pool{1 << 20};
  Tensor x = pool.tensor(DataType::f32, {4});
  Tensor y = pool.tensor(DataType::f32, {4});
  Tensor z = pool.tensor(DataType::f32, {4});
  float next = 0;
};

/// For tests in which the server answers, however slow the machine.
inline constexpr burst::ClientOptions patient{.setup_timeout = 10min, .grace = 10min};

struct Served {
  explicit Served(const ServerSetup& setup = {}, const burst::ClientOptions& options = patient)
      : server(folder.socket(), setup), caller(folder.socket(), options) {}

  SocketFolder folder;
  ServerProcess server;
  Caller caller;
  burst::Client& client = caller.client;
};

inline std::string message_of(const burst::Result& result) {
  return std::string(result.status.message());
}

}  // namespace weft::test
