// The server's end of the Unix socket, on Boost.Asio. It accepts clients, maps their pools, and
// cleans up when they leave. All of it runs on one thread, which no request passes through.
//
// A connected client is a `Peer`, which goes through these steps:
// 1. `admit` takes its socket. `handshake` checks its credentials, opens a `Session` for its
//    requests, and sends it the catalog and the channel.
// 2. `serve` handles its messages, which share and release pools.
// 3. `disconnect` closes the session and then the socket. Every way of leaving ends here: a session
//    that has drained or found a fault shuts down the receiving side of the socket, which `serve`
//    sees as the end of the stream.
//
// The server must survive a lack of memory or descriptors. Starting an Asio wait allocates, so the
// class remembers which of its waits are pending, and `run` restarts those that failed.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/basic_stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>

#include "weft/burst/detail/control.hpp"
#include "weft/platform/detail/socket_file.hpp"
#include "weft/sched/executor_options.hpp"
#include "weft/serve/detail/session.hpp"
#include "weft/serve/options.hpp"

namespace weft::detail::ipc {

class ControlServer {
 public:
  ControlServer(ExecutorBase& executor, const std::string& path,
                const std::vector<burst::NamedModel>& models, burst::ServerOptions options)
      : executor_(&executor), options_(std::move(options)) {
    check_limits(options_.limits);
    require(options_.max_clients >= 1, "a server's max_clients must be at least 1");
    list_models(models);
    if (!options_.group.empty()) group_ = find_group(options_.group);
    if (options_.handle_signals) signals_.emplace(context_, SIGTERM, SIGINT);
    Descriptor socket = make_local_socket();
    file_.emplace(socket, path, group_);
    listener_.assign(socket.get());
    socket.release();
  }

  /// Returns once the server has shut down and has no clients.
  void run() noexcept {
    while (file_ || !peers_.empty()) {
      // The context's lock orders this with `request_shutdown`, which is either seen below or stops
      // the run.
      context_.restart();
      if (must_cancel_.load()) {
        begin_shutdown(Shutdown::cancel);
      } else if (file_ && must_drain_.load()) {
        begin_shutdown(Shutdown::drain);
      } else {
        run_handlers();
      }
    }
  }

  /// Any thread may call it. It needs no memory, so a destructor may too.
  void request_shutdown(Shutdown how) noexcept {
    (how == Shutdown::cancel ? must_cancel_ : must_drain_).store(true);
    context_.stop();
  }

 private:
  /// How long it pauses when it has no memory to start a wait. Pending handlers wait as long.
  static constexpr Duration memory_retry = std::chrono::milliseconds(1);
  /// How long it pauses when `accept` fails. The client stays pending, so waiting for the socket
  /// would return at once, and spin until some descriptor is closed.
  static constexpr Duration accept_retry = std::chrono::milliseconds(50);

  using Kind = ControlMessage::Kind;
  using ErrorCode = boost::system::error_code;
  using Executor = boost::asio::io_context::executor_type;
  using Socket = boost::asio::posix::basic_stream_descriptor<Executor>;
  using Timer = boost::asio::basic_waitable_timer<Clock, boost::asio::wait_traits<Clock>, Executor>;

  struct Peer {
    explicit Peer(boost::asio::io_context& context) : socket(context) {}

    Socket socket;
    int process = 0;
    std::shared_ptr<Session> session;
  };
  using PeerPointer = std::shared_ptr<Peer>;

  void list_models(const std::vector<burst::NamedModel>& models) {
    require(!models.empty(), "a server needs at least one model");
    Catalog catalog{options_.limits};
    Index most_tensors = 0;
    for (const auto& [name, model] : models) {
      require(!name.empty(), "a model has no name");
      require(std::ranges::count(catalog.models, name, &ModelInfo::name) == 0,
              "two models have the name ", quote(name));
      const ModelSignature& signature = state_of(model)->signature();
      catalog.models.push_back({name, signature.inputs, signature.outputs});
      most_tensors = std::max<Index>(most_tensors,
                                     std::ssize(signature.inputs) + std::ssize(signature.outputs));
      models_.push_back(model);
    }
    encode_catalog(catalog, catalog_);
    // For each request in flight, the ring may hold its packet, its cancellation, and the unread
    // cancellation of the request that had its slot before.
    geometry_ = Geometry::fitting(3 * options_.limits.requests, max_packet_bytes(most_tensors));
  }

  /// Runs Asio's handlers until the context is stopped, or one of them has no memory to start a
  /// wait. The next call then starts that wait again.
  void run_handlers() noexcept {
    try {
      if (resume_waits()) {
        context_.run();
      } else {
        context_.poll();
        sleep_until(Clock::now() + memory_retry);
      }
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): see above.
    }
  }

  /// Starts the waits that are not pending. Returns false if there is no memory for that.
  bool resume_waits() noexcept {
    try {
      if (!awaits_client_) accept();
      if (signals_ && !awaits_signal_) await_signal();
      return true;
    } catch (const std::bad_alloc&) {
      return false;
    }
  }

  void await_signal() {
    signals_->async_wait([this](const ErrorCode& error, int /*signal*/) {
      if (error) return;
      awaits_signal_ = false;
      begin_shutdown(file_ ? Shutdown::drain : Shutdown::cancel);
      await_signal();
    });
    awaits_signal_ = true;
  }

  void accept() {
    if (!file_) return;
    awaits_client_ = false;
    const auto again = [this](const ErrorCode& /*error*/) { accept(); };
    if (Descriptor socket = accept_local(listener_.native_handle())) {
      admit(std::move(socket));
      boost::asio::post(context_, [this] { accept(); });
    } else if (errno == EAGAIN) {
      listener_.async_wait(Socket::wait_read, again);
    } else {
      pause_.expires_after(accept_retry);
      pause_.async_wait(again);
    }
    awaits_client_ = true;
  }

  void admit(Descriptor socket) noexcept {
    const int number = socket.get();
    PeerPointer peer;
    try {
      peer = std::make_shared<Peer>(context_);
      peer->socket.assign(number);
      socket.release();
      peers_.push_back(peer);
    } catch (...) {
      send_control(number, Kind::disconnect, {}, {}, Status::from_current_exception().message());
      return;
    }
    try {
      handshake(*peer);
      await_message(peer);
    } catch (...) {
      disconnect(peer, Status::from_current_exception());
    }
  }

  void handshake(Peer& peer) {
    const int socket = peer.socket.native_handle();
    const PeerCredentials credentials = peer_credentials(socket);
    peer.process = credentials.process;
    require(credentials.is_own_user() ||
                (group_ && std::ranges::count(credentials.groups, *group_) > 0),
            "user ", credentials.user, " is not admitted");
    require(std::ssize(peers_) <= options_.max_clients, "the server has ", options_.max_clients,
            " clients, which is its limit");
    const Descriptor catalog = make_sealed_copy("weft-catalog", catalog_.bytes());
    const Descriptor channel = Channel::create(geometry_);
    peer.session = std::make_shared<Session>(*executor_, models_, options_.limits, channel, socket);
    peer.session->open();
    require(send_control(socket, Kind::catalog, {}, catalog) &&
                send_control(socket, Kind::channel, {}, channel),
            "the greeting could not be sent");
    log(peer, "connected");
  }

  void await_message(const PeerPointer& peer) {
    peer->socket.async_wait(Socket::wait_read,
                            [this, peer](const ErrorCode& /*error*/) { serve(peer); });
  }

  /// Handles one message and then posts itself again, so that one client cannot monopolize the
  /// thread.
  void serve(const PeerPointer& peer) {
    if (!peer->session) return;
    try {
      std::optional<ControlMessage> message = receive_control(peer->socket.native_handle());
      if (!message) {
        await_message(peer);
      } else if (message->kind == Kind::disconnect) {
        disconnect(peer, {});
      } else {
        change_pools(*peer, *message);
        boost::asio::post(context_, [this, peer] { serve(peer); });
      }
    } catch (...) {
      disconnect(peer, Status::from_current_exception());
    }
  }

  static void change_pools(Peer& peer, ControlMessage& message) {
    if (message.kind == Kind::release) {
      peer.session->pools().release(message.pool);
      return;
    }
    require(message.kind == Kind::share, "the client sent a message that is the server's to send");
    Status refusal;
    try {
      const Descriptor memory = message.take_attachment();  // closed before the answer goes
      peer.session->pools().add(message.pool, memory);
    } catch (...) {
      refusal = Status::from_current_exception();
    }
    require(send_control(peer.socket.native_handle(), Kind::shared, message.pool, {},
                         refusal.ok() ? "" : refusal.message()),
            "the client does not read its socket");
  }

  /// The socket closes last, because that tells the client that the server has stopped touching its
  /// memory.
  void disconnect(const PeerPointer& peer, Status cause) noexcept {
    if (peer->session) {
      const Status fault = std::exchange(peer->session, nullptr)->close();
      if (!fault.ok()) cause = fault;
    }
    const int socket = peer->socket.native_handle();
    const std::string_view text = cause.ok() ? "" : cause.message();
    send_control(socket, Kind::disconnect, {}, {},
                 cause.ok() && !file_ ? "it has shut down" : text);
    stop_sending(socket);
    ErrorCode ignored;
    static_cast<void>(peer->socket.close(ignored));
    peers_.remove(peer);
    if (!file_ && peers_.empty()) context_.stop();
    log(*peer, cause.ok() ? "left" : "was dropped: ", text);
  }

  void begin_shutdown(Shutdown how) noexcept {
    file_.reset();
    ErrorCode ignored;
    static_cast<void>(listener_.close(ignored));
    if (peers_.empty()) context_.stop();
    for (const PeerPointer& peer : peers_) {
      if (peer->session) peer->session->drain();
    }
    while (how == Shutdown::cancel && !peers_.empty()) {
      const PeerPointer first = peers_.front();
      disconnect(first, {});
    }
  }

  void log(const Peer& peer, std::string_view event, std::string_view cause = {}) const noexcept {
    try {
      if (options_.log) options_.log(cat("process ", peer.process, " ", event, cause));
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): only the line is lost.
    }
  }

  ExecutorBase* executor_;
  burst::ServerOptions options_;
  std::optional<gid_t> group_;
  std::vector<Model> models_;
  WireWriter catalog_;
  Geometry geometry_;

  boost::asio::io_context context_{1};
  std::optional<boost::asio::basic_signal_set<Executor>> signals_;
  Timer pause_{context_};
  Socket listener_{context_};
  std::optional<SocketFile> file_;  ///< Gone once the server shuts down.
  std::list<PeerPointer> peers_;
  bool awaits_client_ = false;
  bool awaits_signal_ = false;
  std::atomic<bool> must_drain_{false};
  std::atomic<bool> must_cancel_{false};
};

}  // namespace weft::detail::ipc
