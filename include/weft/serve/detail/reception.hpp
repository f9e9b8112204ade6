// The server's socket, on Boost.Asio: it admits clients, maps their pools, and sees them leave. All
// of it runs on one thread, which no request passes through.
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

class Reception {
 public:
  Reception(ExecutorBase& executor, const std::string& path,
            const std::vector<burst::NamedModel>& models, burst::ServerOptions options)
      : executor_(&executor), options_(std::move(options)) {
    check_limits(options_.limits);
    require(options_.max_clients >= 1, "a server's max_clients must be at least 1");
    list_models(models);
    if (!options_.group.empty()) group_ = find_group(options_.group);
    if (options_.handle_signals) signals_.emplace(context_, SIGTERM, SIGINT);
    Descriptor socket = make_local_socket();
    file_.emplace(socket, path, group_);
    door_.assign(socket.get());
    socket.release();
  }

  /// Returns once the server has shut down and has no clients.
  void run() noexcept {
    while (file_ || !visitors_.empty()) {
      // The context's lock orders this with `request_shutdown`, which is either seen below or stops
      // the run.
      context_.restart();
      if (must_cancel_.load()) {
        begin_shutdown(Shutdown::cancel);
      } else if (file_ && must_drain_.load()) {
        begin_shutdown(Shutdown::drain);
      } else {
        attend();
      }
    }
  }

  /// Any thread may call it. It needs no memory, so a destructor may too.
  void request_shutdown(Shutdown how) noexcept {
    (how == Shutdown::cancel ? must_cancel_ : must_drain_).store(true);
    context_.stop();
  }

 private:
  using Kind = ControlMessage::Kind;
  using ErrorCode = boost::system::error_code;
  using Executor = boost::asio::io_context::executor_type;
  using Socket = boost::asio::posix::basic_stream_descriptor<Executor>;
  using Timer = boost::asio::basic_waitable_timer<Clock, boost::asio::wait_traits<Clock>, Executor>;

  struct Visitor {
    explicit Visitor(boost::asio::io_context& context) : socket(context) {}

    Socket socket;
    int process = 0;
    std::shared_ptr<Session> session;
  };
  using VisitorPointer = std::shared_ptr<Visitor>;

  void list_models(const std::vector<burst::NamedModel>& models) {
    require(!models.empty(), "a server needs at least one model");
    Catalog catalog{options_.limits};
    Index most_tensors = 0;
    for (const auto& [name, model] : models) {
      require(!name.empty(), "a model has no name");
      require(std::ranges::count(catalog.models, name, &ModelInfo::name) == 0,
              "two models have the name ", quote(name));
      const ModelSignature& signature = ModelAccess::core(model).signature();
      catalog.models.push_back({name, signature.inputs, signature.outputs});
      most_tensors = std::max<Index>(most_tensors,
                                     std::ssize(signature.inputs) + std::ssize(signature.outputs));
      models_.push_back(model);
    }
    encode_catalog(catalog, catalog_);
    // Each request in flight may have its packet, its cancellation, and its predecessor's unread.
    geometry_ = Geometry::fitting(3 * options_.limits.requests, max_packet_bytes(most_tensors));
  }

  /// Runs until the context is stopped, or there is no memory to wait for something. The next call
  /// then takes up that wait again.
  void attend() noexcept {
    try {
      if (resume_waits()) {
        context_.run();
      } else {
        context_.poll();
        nap_until(Clock::now() + std::chrono::milliseconds(1));
      }
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): see above.
    }
  }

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
    if (Descriptor socket = accept_local(door_.native_handle())) {
      admit(std::move(socket));
      boost::asio::post(context_, [this] { accept(); });
    } else if (errno == EAGAIN) {
      door_.async_wait(Socket::wait_read, again);
    } else {
      // Out of descriptors, perhaps, until some client leaves.
      pause_.expires_after(std::chrono::milliseconds(50));
      pause_.async_wait(again);
    }
    awaits_client_ = true;
  }

  void admit(Descriptor socket) noexcept {
    const int number = socket.get();
    VisitorPointer visitor;
    try {
      visitor = std::make_shared<Visitor>(context_);
      visitor->socket.assign(number);
      socket.release();
      visitors_.push_back(visitor);
    } catch (...) {
      send_control(number, Kind::disconnect, {}, {}, Status::from_current_exception().message());
      return;
    }
    try {
      greet(*visitor);
      await_message(visitor);
    } catch (...) {
      dismiss(visitor, Status::from_current_exception());
    }
  }

  void greet(Visitor& visitor) {
    const int socket = visitor.socket.native_handle();
    const PeerCredentials peer = peer_credentials(socket);
    visitor.process = peer.process;
    require(peer.is_own_user() || (group_ && std::ranges::count(peer.groups, *group_) > 0), "user ",
            peer.user, " is not admitted");
    require(std::ssize(visitors_) <= options_.max_clients, "the server has ", options_.max_clients,
            " clients, which is its limit");
    const Descriptor catalog = make_sealed_copy("weft-catalog", catalog_.bytes());
    const Descriptor channel = Channel::create(geometry_);
    visitor.session =
        std::make_shared<Session>(*executor_, models_, options_.limits, channel, socket);
    visitor.session->open();
    require(send_control(socket, Kind::catalog, {}, catalog) &&
                send_control(socket, Kind::channel, {}, channel),
            "the greeting could not be sent");
    log(visitor, "connected");
  }

  void await_message(const VisitorPointer& visitor) {
    visitor->socket.async_wait(Socket::wait_read,
                               [this, visitor](const ErrorCode& /*error*/) { serve(visitor); });
  }

  /// Handles one message, so that a talkative client cannot keep the thread.
  void serve(const VisitorPointer& visitor) {
    if (!visitor->session) return;
    try {
      std::optional<ControlMessage> message = receive_control(visitor->socket.native_handle());
      if (!message) {
        await_message(visitor);
      } else if (message->kind == Kind::disconnect) {
        dismiss(visitor, {});
      } else {
        change_pools(*visitor, *message);
        boost::asio::post(context_, [this, visitor] { serve(visitor); });
      }
    } catch (...) {
      dismiss(visitor, Status::from_current_exception());
    }
  }

  static void change_pools(Visitor& visitor, ControlMessage& message) {
    if (message.kind == Kind::release) {
      visitor.session->pools().release(message.pool);
      return;
    }
    require(message.kind == Kind::share, "the client sent a message that is the server's to send");
    Status refusal;
    try {
      const Descriptor memory = message.take_attachment();  // closed before the answer goes
      visitor.session->pools().add(message.pool, memory);
    } catch (...) {
      refusal = Status::from_current_exception();
    }
    require(send_control(visitor.socket.native_handle(), Kind::shared, message.pool, {},
                         refusal.ok() ? "" : refusal.message()),
            "the client does not read its socket");
  }

  /// The socket closes last: to the client, that means that its memory is its own again.
  void dismiss(const VisitorPointer& visitor, Status cause) noexcept {
    if (visitor->session) {
      const Status fault = std::exchange(visitor->session, nullptr)->close();
      if (!fault.ok()) cause = fault;
    }
    const int socket = visitor->socket.native_handle();
    const std::string_view text = cause.ok() ? "" : cause.message();
    send_control(socket, Kind::disconnect, {}, {},
                 cause.ok() && !file_ ? "it has shut down" : text);
    stop_sending(socket);
    ErrorCode ignored;
    static_cast<void>(visitor->socket.close(ignored));
    visitors_.remove(visitor);
    if (!file_ && visitors_.empty()) context_.stop();
    log(*visitor, cause.ok() ? "left" : "was dropped: ", text);
  }

  void begin_shutdown(Shutdown how) noexcept {
    file_.reset();
    ErrorCode ignored;
    static_cast<void>(door_.close(ignored));
    if (visitors_.empty()) context_.stop();
    for (const VisitorPointer& visitor : visitors_) {
      if (visitor->session) visitor->session->drain();
    }
    while (how == Shutdown::cancel && !visitors_.empty()) {
      const VisitorPointer first = visitors_.front();
      dismiss(first, {});
    }
  }

  void log(const Visitor& visitor, std::string_view event,
           std::string_view cause = {}) const noexcept {
    try {
      if (options_.log) options_.log(cat("process ", visitor.process, " ", event, cause));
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
  Socket door_{context_};
  std::optional<SocketFile> file_;  ///< Gone once the server shuts down.
  std::list<VisitorPointer> visitors_;
  bool awaits_client_ = false;
  bool awaits_signal_ = false;
  std::atomic<bool> must_drain_{false};
  std::atomic<bool> must_cancel_{false};
};

}  // namespace weft::detail::ipc
