// The server's socket, on Boost.Asio: it admits clients, maps their pools, and sees them leave. All
// of it runs on one thread, which no request passes through.
#pragma once

#include <algorithm>
#include <chrono>
#include <csignal>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/basic_stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>

#include "weft/burst/control.hpp"
#include "weft/platform/socket_file.hpp"
#include "weft/sched/executor_options.hpp"
#include "weft/serve/options.hpp"
#include "weft/serve/session.hpp"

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
    if (options_.handle_signals) {
      signals_.emplace(context_, SIGTERM, SIGINT);
      await_signal();
    }
    Descriptor socket = make_local_socket();
    file_.emplace(socket, path, group_);
    door_.assign(socket.get());
    socket.release();
    await_client();
  }

  /// Returns once the server has shut down and has no clients.
  void run() noexcept {
    while (!context_.stopped()) {
      try {
        context_.run();
      } catch (const std::exception& error) {
        // There was no memory to wait for something, so that something would be ignored for ever.
        if (options_.log) options_.log(error.what());
        begin_shutdown(Shutdown::cancel);
      }
    }
  }

  /// Any thread may call it.
  void request_shutdown(Shutdown how) {
    boost::asio::post(context_, [this, how] { begin_shutdown(how); });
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
      const Program& program = *ModelAccess::program(model);
      catalog.models.push_back({name, program.inputs, program.outputs});
      most_tensors =
          std::max<Index>(most_tensors, std::ssize(program.inputs) + std::ssize(program.outputs));
      models_.push_back(model);
    }
    encode_catalog(catalog, catalog_);
    // Each request in flight may have its packet, its cancellation, and its predecessor's unread.
    geometry_ = Geometry::fitting(3 * options_.limits.requests, max_packet_bytes(most_tensors));
  }

  void await_signal() {
    signals_->async_wait([this](const ErrorCode& error, int /*signal*/) {
      if (error) return;
      begin_shutdown(file_ ? Shutdown::drain : Shutdown::cancel);
      await_signal();
    });
  }

  void await_client() {
    door_.async_wait(Socket::wait_read, [this](const ErrorCode& /*error*/) { accept(); });
  }

  void accept() {
    if (!file_) return;
    if (Descriptor socket = accept_local(door_.native_handle())) {
      admit(std::move(socket));
      boost::asio::post(context_, [this] { accept(); });
    } else if (errno == EAGAIN) {
      await_client();
    } else {
      // Out of descriptors, perhaps, until some client leaves.
      pause_.expires_after(std::chrono::milliseconds(50));
      pause_.async_wait([this](const ErrorCode& /*error*/) { accept(); });
    }
  }

  void admit(Descriptor socket) {
    const auto visitor = std::make_shared<Visitor>(context_);
    const int number = socket.get();
    visitor->socket.assign(number);
    socket.release();
    visitors_.push_back(visitor);
    try {
      const PeerCredentials peer = peer_credentials(number);
      visitor->process = peer.process;
      require(peer.is_own_user() || (group_ && std::ranges::count(peer.groups, *group_) > 0),
              "user ", peer.user, " is not admitted");
      require(std::ssize(visitors_) <= options_.max_clients, "the server has ",
              options_.max_clients, " clients, which is its limit");
      const Descriptor catalog = make_sealed_copy("weft-catalog", catalog_.bytes());
      const Descriptor channel = Channel::create(geometry_);
      visitor->session =
          std::make_shared<Session>(*executor_, models_, options_.limits, channel, number);
      visitor->session->open();
      require(send_control(number, Kind::catalog, {}, catalog) &&
                  send_control(number, Kind::channel, {}, channel),
              "the greeting could not be sent");
      log(*visitor, "connected");
      await_message(visitor);
    } catch (const std::exception& error) {
      dismiss(visitor, error.what());
    }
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
      } else if (message->kind == Kind::farewell) {
        dismiss(visitor, {});
      } else {
        change_pools(*visitor, *message);
        boost::asio::post(context_, [this, visitor] { serve(visitor); });
      }
    } catch (const std::exception& error) {
      dismiss(visitor, error.what());
    }
  }

  static void change_pools(Visitor& visitor, ControlMessage& message) {
    if (message.kind == Kind::release) {
      visitor.session->pools().release(message.pool);
      return;
    }
    require(message.kind == Kind::share, "the client sent a message that is the server's to send");
    std::string refusal;
    try {
      const Descriptor memory = std::move(message.attachment);  // closed before the answer goes
      require(static_cast<bool>(memory), "its descriptor did not arrive");
      visitor.session->pools().add(message.pool, memory);
    } catch (const Error& error) {
      refusal = error.what();
    }
    require(send_control(visitor.socket.native_handle(), Kind::shared, message.pool, {}, refusal),
            "the client does not read its socket");
  }

  /// The socket closes last: to the client, that means that its memory is its own again.
  void dismiss(const VisitorPointer& visitor, std::string cause) {
    if (visitor->session) {
      const Status fault = std::exchange(visitor->session, nullptr)->close();
      if (!fault.ok()) cause = fault.message();
    }
    const int socket = visitor->socket.native_handle();
    send_control(socket, Kind::farewell, {}, {},
                 cause.empty() && !file_ ? "it has shut down" : std::string_view(cause));
    stop_sending(socket);
    ErrorCode ignored;
    static_cast<void>(visitor->socket.close(ignored));
    visitors_.remove(visitor);
    if (!file_ && visitors_.empty()) context_.stop();
    log(*visitor, cause.empty() ? "left" : "was dropped: " + cause);
  }

  void begin_shutdown(Shutdown how) {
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

  void log(const Visitor& visitor, const std::string& event) const {
    if (options_.log) options_.log(cat("process ", visitor.process, " ", event));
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
};

}  // namespace weft::detail::ipc
