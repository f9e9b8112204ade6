// The server's side of one client's channel: it turns request packets into jobs, and their results
// into result packets.
//
// A session is a `Source` of the executor, so workers that are awake read its request ring between
// tiles, and a request reaches them without any thread having to wake. While all workers sleep, the
// session's listener thread sleeps on the channel's event, and reads the ring for them.
//
// The path of a request:
// 1. `take_packets` copies its packet out of the ring and decodes it.
// 2. `start_request` loads it into an idle `ServedRequest`, and submits that to the executor.
// 3. The request's callback is `answer`, which writes the result packet and wakes the client.
//
// Nothing here ever waits for the client. Whatever it does against the protocol is a fault: `halt`
// notes the cause and shuts the socket, and the `ControlServer` then calls `close`.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include "weft/burst/detail/channel.hpp"
#include "weft/platform/detail/local_socket.hpp"
#include "weft/platform/detail/start_thread.hpp"
#include "weft/runtime/model.hpp"
#include "weft/sched/executor_base.hpp"
#include "weft/sched/source.hpp"
#include "weft/serve/detail/served_request.hpp"
#include "weft/sync/detail/event_count.hpp"

namespace weft::detail::ipc {

/// `open`, `drain` and `close` are for one thread. The socket must stay open until `close` returns.
class Session final : public Source, public std::enable_shared_from_this<Session> {
 public:
  Session(ExecutorBase& executor, std::span<const Model> models, const burst::Limits& limits,
          const Descriptor& channel, int socket)
      : executor_(&executor),
        most_requests_(limits.requests),
        channel_(channel, End::server),
        pools_(limits),
        workspaces_(limits.workspace_bytes),
        socket_(socket) {
    for (const Model& model : models) {
      models_.push_back({state_of(model)->program(), {}});
      packet_.inputs.reserve(models_.back().program->inputs.size());
      packet_.outputs.reserve(model.outputs().size());
      answer_.outputs.reserve(model.outputs().size());
    }
    out_.reserve(channel_.writer().max_packet());
  }

  /// If it throws, `close` must still follow.
  void open() {
    listener_ = start_thread("a thread for this client", [this] { listen(); });
    executor_->attach(*this);
  }

  [[nodiscard]] PoolTable& pools() noexcept { return pools_; }

  /// Rejects new requests, and shuts the socket once the others have been answered.
  void drain() noexcept {
    const Lock request_lock(request_mutex_);
    const Lock result_lock(result_mutex_);
    is_draining_ = true;
    if (in_flight_.load() == 0) stop_receiving(socket_);
  }

  /// Cancels the requests, and returns once nothing touches the client's memory any more. The
  /// status says what the client did wrong, if anything.
  Status close() noexcept {
    is_halted_.store(true);
    executor_->detach(*this);
    stop_listener();
    for_each_request([](ServedRequest& request) { request.handle.cancel(); });
    for_each_request([](ServedRequest& request) {
      if (request.handle) std::exchange(request.handle, {}).wait();
    });
    const Lock lock(result_mutex_);
    return fault_;
  }

  bool poll() noexcept override { return channel_.has_packet() && take_packets(); }
  void set_polled(bool polled) noexcept override { channel_.event().set_listening(!polled); }

 private:
  /// The most packets that a worker reads in one go, so that one client cannot keep it.
  static constexpr int batch = 16;

  /// How long `stop_listener` waits before it wakes the listener again. Only a client that
  /// interferes makes it wait that long.
  static constexpr Duration wake_retry = std::chrono::milliseconds(1);

  struct ServedModel {
    std::shared_ptr<const Program> program;
    std::vector<std::unique_ptr<ServedRequest>> requests;
  };

  template <class Action>
  void for_each_request(Action action) {
    for (const ServedModel& model : models_) {
      for (const auto& request : model.requests) action(*request);
    }
  }

  void listen() noexcept {
    while (!is_halted_.load()) {
      channel_.event().sleep_unless([this] { return poll() || is_halted_.load(); });
    }
    has_listener_left_.store(true);
    listener_left_.notify_all();
  }

  /// The event lies in memory that the client can write, so the client can undo any one wake-up.
  /// This repeats it until the listener has left.
  void stop_listener() noexcept {
    if (!listener_.joinable()) return;
    do {
      channel_.event().wake_all();
    } while (!listener_left_.await([this] { return has_listener_left_.load(); },
                                   Clock::now() + wake_retry));
    listener_.join();
  }

  /// Handles up to `batch` packets, and returns whether there were any.
  bool take_packets() noexcept {
    const Lock lock(request_mutex_);
    int taken = 0;
    try {
      for (; taken < batch && !is_halted_.load() && !awaits_cancellation(); ++taken) {
        const std::optional<Bytes> bytes = channel_.receive();
        if (!bytes) break;
        decode_request(*bytes, packet_);
        packet_.kind == RequestPacket::Kind::run ? start_request() : cancel_request();
      }
    } catch (...) {
      const Lock result_lock(result_mutex_);
      halt(Status::from_current_exception());
    }
    return taken > 0;
  }

  /// Whether a cancelled request has yet to end. Until it has, no packet is read, because a client
  /// that gave up on it may have passed the same buffers to its next request. The worker that ends
  /// it polls right afterwards.
  bool awaits_cancellation() noexcept {
    // Pairs with the release in `answer`.
    if (cancelled_ != nullptr && !cancelled_->is_active.load()) cancelled_ = nullptr;
    return cancelled_ != nullptr;
  }

  void cancel_request() noexcept {
    for_each_request([this](ServedRequest& request) {
      if (request.id == packet_.id && request.is_active.load()) cancelled_ = &request;
    });
    if (cancelled_ != nullptr) cancelled_->handle.cancel();
  }

  void start_request() {
    require(packet_.model < models_.size(), "there is no model ", packet_.model);
    if (is_draining_ || in_flight_.load() >= most_requests_) {
      refuse(StatusCode::rejected, is_draining_ ? "the server is shutting down"
                                                : "the client has too many requests in flight");
      return;
    }
    ServedRequest* request = nullptr;
    try {
      request = &idle_request(models_[packet_.model]);
      submit(*request);
    } catch (const std::bad_alloc&) {
      if (request == nullptr) {
        refuse(StatusCode::out_of_memory, {});
        return;
      }
      const TimePoint now = Clock::now();
      answer(*request, {StatusCode::out_of_memory, now, now, now, now});
    }
  }

  void refuse(StatusCode code, std::string_view message) noexcept {
    const Lock lock(result_mutex_);
    publish({.id = packet_.id, .status = code, .message = message});
    channel_.notify();
  }

  /// The request is in flight even if this throws.
  void submit(ServedRequest& request) {
    request.handle = {};
    request.is_active.store(true, std::memory_order_relaxed);
    in_flight_.fetch_add(1);
    request.load(packet_, pools_);
    request.handle = executor_->submit(
        // The callback keeps the session, and so the job, alive.
        std::shared_ptr<Job>(std::shared_ptr<void>(), &request),
        {.priority = packet_.priority, .deadline = packet_.deadline, .may_block = false},
        [self = shared_from_this(), &request](const Result& result) {
          self->answer(request, result);
        });
  }

  ServedRequest& idle_request(ServedModel& model) {
    for (const auto& request : model.requests) {
      // Pairs with the release in `answer`.
      if (!request->is_active.load(std::memory_order_acquire)) return *request;
    }
    return *model.requests.emplace_back(
        std::make_unique<ServedRequest>(model.program, workspaces_));
  }

  /// Sends the result. The request stops counting as in flight first, so a client that sees the
  /// result can send another at once.
  void answer(ServedRequest& request, const Result& result) noexcept {
    {
      const Lock lock(result_mutex_);
      WEFT_ASSERT(request.is_active.load() && in_flight_.load() > 0);
      request.unload(result, answer_);
      channel_.cpu_advice().advise(
          [this](unsigned cpu) { return host_of(*executor_).cpu_for_caller(cpu); });
      request.is_active.store(false, std::memory_order_release);
      const bool is_last = in_flight_.fetch_sub(1) == 1;
      publish(answer_);
      if (is_last && is_draining_) stop_receiving(socket_);
    }
    if (channel_.notify() && result.status != StatusCode::rejected) woke_a_client = true;
  }

  /// A client that keeps to its limit has fewer unread results than the ring holds, so a full ring
  /// is a fault.
  void publish(const ResultPacket& packet) noexcept {
    encode_result(packet, out_);
    if (channel_.writer().write(out_.bytes()) == Written::whole) return;
    halt({StatusCode::failed, "the result ring is full: the client does not read its results"});
  }

  void halt(const Status& fault) noexcept {
    if (is_halted_.exchange(true)) return;
    fault_ = fault;
    stop_receiving(socket_);
  }

  ExecutorBase* executor_;
  const Index most_requests_;
  Channel channel_;
  PoolTable pools_;
  Workspaces workspaces_;
  const int socket_;
  std::atomic<bool> is_halted_{false};
  std::atomic<Index> in_flight_{0};
  bool is_draining_ = false;  ///< Written under both locks.

  Mutex request_mutex_;  ///< Guards the request ring and the members below. It is taken before
                         ///< `result_mutex_`.
  std::vector<ServedModel> models_;
  RequestPacket packet_;
  ServedRequest* cancelled_ = nullptr;

  Mutex result_mutex_;  ///< Guards the result ring and the members below.
  ResultPacket answer_;
  WireWriter out_;
  Status fault_;

  std::thread listener_;
  std::atomic<bool> has_listener_left_{false};
  EventCount listener_left_;
};

}  // namespace weft::detail::ipc
