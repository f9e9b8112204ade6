// A client's requests in flight: sending them, matching results to them, and ending them when the
// server dies or falls silent.
//
// A connection has a `ControlSocket` for setting up and a `Channel` for requests. Each request is a
// `Call`, which goes through these steps:
// 1. `prepare` finds its tensors in the shared pools.
// 2. `start` gives it a slot in `in_flight_` and an id that names the slot, and writes its packet.
// 3. `read_result` takes its result from the ring, marks it as done and frees the slot.
//
// There is no thread that reads results. Whichever thread waits reads the ring, for itself and for
// all others, so a blocking call involves no second thread. No lock is held while waiting. Only
// calls with callbacks need a thread to wait for them, which starts with the first such call.
//
// A waiting thread also calls `check_server` now and then. If the socket has closed, all calls end.
// If the server has not confirmed a cancellation or a deadline in time, that call ends alone. It
// keeps its slot and its pools until the answer comes, since the server may still be using them.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <memory>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "weft/burst/detail/call.hpp"
#include "weft/burst/detail/channel.hpp"
#include "weft/platform/detail/start_thread.hpp"
#include "weft/sync/detail/event_count.hpp"
#include "weft/sync/detail/recycler.hpp"

namespace weft::detail::ipc {

/// Thread-safe.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  using CallPointer = std::shared_ptr<Call>;

  Connection(const std::string& path, const burst::ClientOptions& options)
      : options_(options),
        control_(std::make_shared<ControlSocket>(path, options.setup_timeout)),
        channel_(control_->take_channel(), End::client),
        in_flight_(to_size(control_->catalog()->limits.requests)) {
    out_.reserve(channel_.writer().max_packet());
    for (const ModelInfo& model : models()) answer_.outputs.reserve(model.outputs.size());
  }

  [[nodiscard]] const std::shared_ptr<ControlSocket>& control() const noexcept { return control_; }

  /// A call that is ready to `start`. A mistake in the arguments becomes its status.
  CallPointer prepare(const ModelInfo& model, const Inputs& inputs, const OutputBuffers& buffers) {
    if (control_->in_forked_child()) {
      CallPointer call = std::make_shared<Call>();
      call->outcome.status = {StatusCode::rejected, forked};
      return call;
    }
    CallPointer call = calls_.acquire();
    try {
      call->packet.model = number_of(model);
      if (call->model.get() != &models()[call->packet.model]) {
        call->model = {catalog_, &models()[call->packet.model]};
      }
      call->bind(*control_, inputs, buffers);
    } catch (const Error&) {
      call->outcome.status = Status::from_current_exception();
    }
    return call;
  }

  void start(const CallPointer& call, const burst::RequestOptions& options,
             burst::Callback callback) {
    call->outcome.tag = options.tag;
    if (call->outcome.ok()) {
      apply_options(*call, options);
      if (callback) start_callback_thread();
      if (options_.avoid_busy_cores && options.priority != Priority::low) {
        // A caller that gets its results by callback has had no other chance to move.
        if (callback) channel_.cpu_advice().follow_advice();
        channel_.cpu_advice().report_cpu();
      }
      read_results();
      if (send(call, callback)) return;
    }
    call->done.store(true, std::memory_order_release);
    if (callback) run_callback(callback, call);
  }

  void cancel(Call& call) noexcept {
    if (control_->in_forked_child()) return;
    const Lock lock(mutex_);
    if (call.is_done() || call.is_cancelled) return;
    const TimePoint limit = later(Clock::now(), options_.grace);
    call.give_up.store(std::min(limit, call.give_up.load()));
    send_cancellation(call);
  }

  /// Whether the call is done by `until`.
  bool await(const Call& call, TimePoint until) noexcept {
    if (call.is_done() || control_->in_forked_child()) return call.is_done();
    const TimePoint start = Clock::now();
    const TimePoint poll_end = later(start, options_.poll_window);
    for (TimePoint now = start;;) {
      const TimePoint check = std::min({until, now + check_interval, call.give_up.load()});
      if (wait_for_results([&] { return call.is_done(); }, poll_end, check)) {
        if (options_.avoid_busy_cores) channel_.cpu_advice().follow_advice();
        return true;
      }
      now = Clock::now();
      check_server(now);
      if (call.is_done() || now >= until) return call.is_done();
    }
  }

  /// Brings everything up to date, and says whether the server is still there.
  bool refresh() noexcept {
    if (control_->in_forked_child()) return false;
    read_results();
    check_server(Clock::now());
    const Lock lock(mutex_);
    return closed_status_.ok();
  }

  /// Ends all requests, and returns once their callbacks have run, unless one of those calls it.
  void close() noexcept {
    is_closing_.store(true);
    control_->hang_up();
    const bool is_idle = [this] {
      const Lock lock(mutex_);
      return std::ranges::all_of(in_flight_, std::logical_not());
    }();
    const bool hung_up = !is_idle && control_->has_hung_up(later(Clock::now(), options_.grace));
    read_results();
    fail_all({StatusCode::cancelled, "the client has closed the connection"}, hung_up);
    closed_.store(true);
    callback_thread_needed_.notify_all();
    const Lock lock(callback_thread_mutex_);
    if (!callback_thread_.joinable()) return;
    callback_thread_.get_id() == std::this_thread::get_id() ? callback_thread_.detach()
                                                            : callback_thread_.join();
  }

  static constexpr const char* forked =
      "this connection belongs to the parent process: make a new client after fork";

 private:
  /// How often a waiting thread asks the socket whether the server lives, since it cannot sleep on
  /// the socket and the channel at once. This bounds how late it notices the server's death.
  static constexpr Duration check_interval = std::chrono::milliseconds(20);
  /// The low bits of an id are its slot in `in_flight_`. The rest is a serial number, so an id
  /// never repeats.
  static constexpr int slot_bits = 16;

  [[nodiscard]] const std::vector<ModelInfo>& models() const noexcept { return catalog_->models; }

  /// The model's position in this server's catalog. It may come from another connection, so it is
  /// looked up by name.
  [[nodiscard]] std::uint32_t number_of(const ModelInfo& model) const {
    const auto found = std::ranges::find(models(), model.name, &ModelInfo::name);
    if (found == models().end()) fail_invalid("this server has no model ", quote(model.name));
    return static_cast<std::uint32_t>(found - models().begin());
  }

  void apply_options(Call& call, const burst::RequestOptions& options) {
    if (options.measure || options.timeout != Duration::max()) call.sent = Clock::now();
    const TimePoint deadline = std::min(options.deadline, later(call.sent, options.timeout));
    call.packet.priority = options.priority;
    call.packet.measure = options.measure;
    call.packet.deadline = std::max(deadline, TimePoint{});
    if (options.priority > Priority::low) {
      call.outcome.status = {StatusCode::invalid, "a priority must be high, medium or low"};
    }
    if (deadline != never) {
      // A deadline that has long passed still leaves the server time to say so.
      call.give_up.store(later(std::max(deadline, Clock::now()), options_.grace));
    }
    if (!options.stop.stop_possible()) return;
    call.on_stop.emplace(options.stop, [self = weak_from_this(), &call] {
      if (const auto connection = self.lock()) connection->cancel(call);
    });
  }

  /// Writes the request, takes over the callback and returns true. If the request cannot be sent,
  /// it sets the call's status and returns false.
  bool send(const CallPointer& call, burst::Callback& callback) {
    const bool has_callback = static_cast<bool>(callback);
    {
      const Lock lock(mutex_);
      const auto slot = std::ranges::find(in_flight_, nullptr);
      Status& status = call->outcome.status;
      if (status.ok()) status = admission(*call, slot != in_flight_.end());
      if (!status.ok()) return false;
      // Reserve now, so that ending a call never allocates.
      if (has_callback) finished_.reserve(std::bit_ceil(callbacks_.load() + 1));
      call->packet.id =
          ++serial_ << slot_bits | static_cast<std::uint64_t>(slot - in_flight_.begin());
      encode_request(call->packet, out_);
      const std::uint64_t position = channel_.writer().position();
      status = channel_.write(out_.bytes());
      if (!status.ok()) return false;
      call->position = position;
      call->callback = std::move(callback);
      *slot = call;
      if (has_callback) callbacks_.fetch_add(1);
    }
    channel_.notify();
    if (has_callback) callback_thread_needed_.notify_all();
    return true;
  }

  [[nodiscard]] Status admission(const Call& call, bool has_slot) const {
    if (call.is_cancelled) return StatusCode::cancelled;
    if (!closed_status_.ok()) return closed_status_;
    if (has_slot) return {};
    return {StatusCode::rejected, cat("the ring is full: the server allows a client ",
                                      in_flight_.size(), " requests in flight")};
  }

  /// The ring always has room for this, since it holds three packets for each request in flight.
  void send_cancellation(Call& call) noexcept {
    if (std::exchange(call.is_cancelled, true) || !call.position) return;
    encode_request({RequestPacket::Kind::cancel, call.packet.id}, out_);
    if (channel_.writer().write(out_.bytes()) == Written::whole) channel_.notify();
  }

  /// Reads results until `condition()` holds, and returns false if it does not by `until`.
  template <class Condition>
  bool wait_for_results(Condition condition, TimePoint poll_end, TimePoint until) noexcept {
    const auto ready = [&](bool is_last_look) {
      // Another thread may have taken this one's result from the ring and not yet recorded it.
      // Taking the lock before going to sleep waits for that thread.
      if (is_last_look) read_result();
      read_results();
      return condition();
    };
    return channel_.wait(ready, poll_end, until);
  }

  void read_results() noexcept {
    while (channel_.has_packet() && read_result()) {
    }
  }

  /// Handles one result, and returns false if there is none. A malformed one ends the connection.
  bool read_result() noexcept {
    CallPointer call;  // dropped outside the lock
    try {
      const Lock lock(mutex_);
      const std::optional<Bytes> bytes = closed_status_.ok() ? channel_.receive() : std::nullopt;
      if (!bytes) return false;
      decode_result(*bytes, answer_);
      const auto slot = static_cast<std::uint16_t>(answer_.id);
      require(
          slot < in_flight_.size() && in_flight_[slot] && in_flight_[slot]->packet.id == answer_.id,
          "no request has the id ", answer_.id);
      if (!in_flight_[slot]->is_done()) {
        in_flight_[slot]->accept(answer_);
        finish(in_flight_[slot]);
      }
      call = std::move(in_flight_[slot]);
      return true;
    } catch (const std::exception& error) {
      control_->hang_up();
      fail_all(
          status_of(StatusCode::failed, "a result from the server is unusable: ", error.what()),
          false);
      return false;
    }
  }

  void finish(const CallPointer& call) noexcept {
    WEFT_ASSERT(!call->is_done());
    if (call->callback) finished_.push_back(call);
    call->done.store(true, std::memory_order_release);
    if (call->callback) has_finished_.store(true);
  }

  /// Ends a call without the server. No packet will wake the threads that wait for it, so this
  /// does.
  void finish_unanswered(const CallPointer& call, Status status,
                         burst::Delivery delivery) noexcept {
    call->outputs.clear();
    call->outcome.status = std::move(status);
    call->outcome.delivery = delivery;
    finish(call);
    channel_.event().wake_all();
  }

  /// Ends the calls that the server will not answer, or not in time.
  void check_server(TimePoint now) noexcept {
    // A server that hangs up in answer to `close` has not failed, and `close` ends the calls.
    if (control_->has_hung_up() && !is_closing_.load()) {
      read_results();
      fail_all(control_->disconnect_status(), true);
    }
    const Lock lock(mutex_);
    for (const CallPointer& call : in_flight_) {
      if (!call || call->is_done() || now < call->give_up.load()) continue;
      const StatusCode code = call->is_cancelled ? StatusCode::cancelled : StatusCode::timed_out;
      send_cancellation(*call);
      finish_unanswered(call, {code, "the server does not answer; the request may have run"},
                        burst::Delivery::may_have_run);
    }
  }

  /// Ends all calls, and refuses later ones. A request that is still in the ring counts as never
  /// sent only if the server has `hung_up`, since otherwise it might yet take it.
  void fail_all(const Status& cause, bool hung_up) noexcept {
    for (CallPointer& slot : in_flight_) {
      CallPointer call;  // dropped outside the lock
      const Lock lock(mutex_);
      if (closed_status_.ok()) closed_status_ = {StatusCode::rejected, cause.message()};
      call = std::move(slot);
      if (!call || call->is_done()) continue;
      const bool is_untaken = hung_up && !channel_.writer().may_have_taken(*call->position);
      const char* fate = is_untaken ? "; the request was never sent" : "; the request may have run";
      const bool is_rejected = is_untaken && cause == StatusCode::failed;
      const StatusCode code = is_rejected ? StatusCode::rejected : cause.code();
      finish_unanswered(call, status_of(code, closed_status_.message(), fate),
                        is_untaken ? burst::Delivery::never_sent : burst::Delivery::may_have_run);
    }
  }

  static void run_callback(burst::Callback& callback, const CallPointer& call) noexcept {
    try {
      callback(result_of(call));
    } catch (...) {  // NOLINT(bugprone-empty-catch): the request has ended, and has its status.
    }
    callback.reset();
  }

  /// Starts the thread that waits for the calls that have callbacks and runs those, unless it
  /// exists.
  void start_callback_thread() {
    if (closed_.load() || has_callback_thread_.load()) return;
    const Lock lock(callback_thread_mutex_);
    if (closed_.load() || has_callback_thread_.load()) return;
    callback_thread_ = start_thread("the thread for callbacks",
                                    [self = shared_from_this()] { self->deliver_callbacks(); });
    has_callback_thread_.store(true);
  }

  void deliver_callbacks() noexcept {
    while (callback_thread_needed_.await([this] {
      return callbacks_.load() > 0 || closed_.load();
    }) && callbacks_.load() > 0) {
      const TimePoint now = Clock::now();
      const auto has_finished = [this] { return has_finished_.load(); };
      const TimePoint poll_end = later(now, options_.poll_window);
      while (!wait_for_results(has_finished, poll_end, Clock::now() + check_interval))
        check_server(Clock::now());
      while (const CallPointer call = next_finished()) run_callback(call->callback, call);
    }
  }

  CallPointer next_finished() noexcept {
    const Lock lock(mutex_);
    if (finished_.empty()) return nullptr;
    CallPointer call = std::move(finished_.front());
    finished_.erase(finished_.begin());
    has_finished_.store(!finished_.empty());
    callbacks_.fetch_sub(1);
    return call;
  }

  const burst::ClientOptions options_;
  const std::shared_ptr<ControlSocket> control_;
  const std::shared_ptr<const Catalog> catalog_ = control_->catalog();
  Channel channel_;
  Recycler<Call> calls_;

  Mutex mutex_;  ///< Guards the channel's rings and the members below.
  std::vector<CallPointer> in_flight_;
  std::vector<CallPointer> finished_;  ///< Those whose callbacks have yet to run.
  std::uint64_t serial_ = 0;
  Status closed_status_;  ///< What new calls are told, once the connection is over.
  WireWriter out_;
  ResultPacket answer_;
  // How many callbacks have yet to run, and whether one can now. These are only hints: the locks
  // order the data, and `callback_thread_needed_` prevents a lost wake-up.
  std::atomic<std::size_t> callbacks_{0};
  std::atomic<bool> has_finished_{false};

  std::atomic<bool> is_closing_{false};
  std::atomic<bool> closed_{false};
  std::atomic<bool> has_callback_thread_{false};
  EventCount callback_thread_needed_;
  Mutex callback_thread_mutex_;
  std::thread callback_thread_;
};

}  // namespace weft::detail::ipc
