// Runs the models of a server in another process, with calls that mirror the in-process ones.
//
//     burst::Client client("/run/robot/weft.sock");
//     burst::Model voice = client.model("voice");
//     burst::Pool pool(1 << 20);
//     client.share(pool);
//     Tensor audio = pool.tensor(DataType::f32, {1, 512});
//     Tensor score = pool.tensor(DataType::f32, {1, 1});
//     burst::Result result = burst::run(client, voice, {audio}, {score}, {.timeout = 5ms});
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/burst/detail/connection.hpp"
#include "weft/core/detail/access.hpp"

namespace weft::burst {

/// A model that a server holds. It is identified by its name, so it also works with a later
/// connection.
class Model {
 public:
  [[nodiscard]] const std::string& name() const noexcept { return state_->name; }
  [[nodiscard]] std::span<const ValueInfo> inputs() const noexcept { return state_->inputs; }
  [[nodiscard]] std::span<const ValueInfo> outputs() const noexcept { return state_->outputs; }

 private:
  friend class Client;
  friend struct detail::Access;

  explicit Model(std::shared_ptr<const detail::ipc::ModelInfo> info) : state_(std::move(info)) {}

  std::shared_ptr<const detail::ipc::ModelInfo> state_;
};

/// One connection to a server. Any thread may use it, and no request waits for another.
///
/// Destroying it cancels its requests and waits for their callbacks. In a forked child every
/// request is rejected, destruction is safe, and a new client works.
class Client {
 public:
  /// Throws an Error if no server answers at `socket`, if it refuses this process, or if it speaks
  /// another version of the protocol.
  explicit Client(const std::string& socket, const ClientOptions& options = {}) {
    detail::require(
        std::min({options.poll_window, options.setup_timeout, options.grace}) >= Duration::zero(),
        "a client's poll_window, setup_timeout and grace must not be negative");
    try {
      state_.reset(new Owner(std::make_shared<detail::ipc::Connection>(socket, options)));
    } catch (const Error& error) {
      throw error.within(detail::quote(socket));
    }
  }

  /// In the server's order.
  [[nodiscard]] std::vector<Model> models() const {
    std::vector<Model> all;
    for (const auto& info : catalog()->models) all.push_back(Model({catalog(), &info}));
    return all;
  }

  /// Throws if the server has no model of that name.
  [[nodiscard]] Model model(std::string_view name) const {
    for (const Model& each : models()) {
      if (each.name() == name) return each;
    }
    detail::fail_invalid("there is no model ", detail::quote(name), "; the server has ",
                         detail::list_names(catalog()->models));
  }

  [[nodiscard]] const Limits& limits() const noexcept { return catalog()->limits; }

  /// Has the server map `pool`, so that requests may use its memory. Sharing it again does nothing.
  /// Throws a `limit` error past the server's limits, and a `system` error if it does not answer.
  void share(const Pool& pool) {
    detail::require(!connection().control()->in_forked_child(), detail::ipc::Connection::forked);
    connection().refresh();  // a request that has ended may be all that keeps another pool
    connection().control()->share(pool.memory_);
  }

  /// False once the server has gone or has ended this connection. It never comes back: make a new
  /// client, and share the same pools with it.
  [[nodiscard]] bool connected() const noexcept { return connection().refresh(); }

 private:
  friend struct detail::Access;

  /// Requests keep the connection's memory alive, but only the client keeps it open.
  using Owner = const std::shared_ptr<detail::ipc::Connection>;

  struct Close {
    void operator()(Owner* owner) const noexcept {
      // In a child, the socket is the parent's and the locks may be held by threads that are gone.
      if ((*owner)->control()->in_forked_child()) return;
      (*owner)->close();
      delete owner;
    }
  };

  [[nodiscard]] detail::ipc::Connection& connection() const noexcept { return **state_; }
  [[nodiscard]] const std::shared_ptr<const detail::ipc::Catalog>& catalog() const noexcept {
    return connection().control()->catalog();
  }

  std::unique_ptr<Owner, Close> state_;
};

/// Copies name the same request, and any thread may use them. Dropping a handle neither cancels nor
/// waits, and a handle may outlive its client. A request may be done before its callback has run.
class Request {
 public:
  /// Names no request. Only `cancel` and `operator bool` may be called on it.
  Request() noexcept = default;

  explicit operator bool() const noexcept { return call_ != nullptr; }
  friend bool operator==(const Request&, const Request&) noexcept = default;

  [[nodiscard]] bool done() const noexcept { return wait_until({}); }

  // NOLINTNEXTLINE(modernize-use-nodiscard): waiting is a use.
  Result wait() const noexcept {
    if (wait_until(detail::never)) return detail::ipc::result_of(call_);
    return {{.status = {StatusCode::failed, detail::ipc::Connection::forked}},
            Delivery::may_have_run};
  }

  /// Waits until it is done or the time is up, and says whether it is done.
  [[nodiscard]] bool wait_until(TimePoint until) const noexcept {
    return connection_->await(*call_, until);
  }

  [[nodiscard]] bool wait_for(Duration timeout) const noexcept {
    return wait_until(detail::later(Clock::now(), timeout));
  }

  /// Stops the request at its next tile, as `cancelled`, without waiting for that. A request that
  /// has ended keeps its result.
  void cancel() const noexcept {
    if (call_) connection_->cancel(*call_);
  }

 private:
  friend struct detail::Access;

  /// Sends the request. It takes the connection and not the client, since an Asio operation may be
  /// launched after its client has gone.
  Request(std::shared_ptr<detail::ipc::Connection> connection, const Model& model,
          const Inputs& inputs, const OutputBuffers& buffers, const RequestOptions& options,
          Callback callback)
      : connection_(std::move(connection)),
        call_(connection_->prepare(*detail::state_of(model), inputs, buffers)) {
    connection_->start(call_, options, std::move(callback));
  }

  std::shared_ptr<detail::ipc::Connection> connection_;
  std::shared_ptr<detail::ipc::Call> call_;
};

/// Sends one request, and never blocks. Inputs and buffers must lie in pools that `client` has
/// shared, and must not change until the request ends. An output with no buffer is not returned.
///
/// Every failure is a status. It throws only if memory, or the thread for the first callback,
/// cannot be had, and allocates only for more requests at once than ever before.
inline Request submit(Client& client, const Model& model, const Inputs& inputs,
                      const OutputBuffers& buffers, const RequestOptions& options = {},
                      Callback callback = {}) {
  return detail::Access::make<Request>(*detail::state_of(client), model, inputs, buffers, options,
                                       std::move(callback));
}

/// The same, and waits.
[[nodiscard]] inline Result run(Client& client, const Model& model, const Inputs& inputs,
                                const OutputBuffers& buffers, const RequestOptions& options = {}) {
  return submit(client, model, inputs, buffers, options).wait();
}

}  // namespace weft::burst
