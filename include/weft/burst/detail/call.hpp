// One request as the client keeps it. `bind` turns the caller's arguments into a request packet,
// and `accept` turns the server's result packet into the caller's result. Calls are recycled, so
// that a steady load allocates nothing.
#pragma once

#include <algorithm>
#include <atomic>
#include <memory>
#include <optional>
#include <stop_token>
#include <utility>
#include <vector>

#include "weft/burst/detail/control_socket.hpp"
#include "weft/burst/options.hpp"
#include "weft/burst/result.hpp"

namespace weft::detail::ipc {

class Call : public OutputSet {
 public:
  /// Finds each argument's position in the model, and its offset in a shared pool. Throws if it
  /// lacks either. Types and shapes are left for the server to check.
  void bind(ControlSocket& control, const Inputs& inputs, const OutputBuffers& buffers) {
    packet.inputs.assign(model->inputs.size(), {});
    packet.outputs.assign(model->outputs.size(), {});
    buffers_.assign(model->outputs.size(), nullptr);
    outputs.reserve(model->outputs.size());  // so that the answer needs no memory
    fits.resize(model->outputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const GivenInput input = given_at(inputs, i);
      const std::size_t at = find_value(model->inputs, input.name, i, "input");
      place(control, input.view, "input ", model->inputs[at].name, packet.inputs[at]);
    }
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      const GivenBuffer buffer = given_at(buffers, i);
      if (!buffer.is_given) continue;
      const std::size_t at = find_value(model->outputs, buffer.name, i, "output");
      const DataType type = buffer.type.value_or(DataType::u8);
      const TensorView flat(type, {std::ssize(buffer.bytes) / size_of(type)}, buffer.bytes.data());
      place(control, flat, "the buffer for output ", model->outputs[at].name, packet.outputs[at]);
      if (!buffer.type) packet.outputs[at].form = TensorRecord::Form::untyped;
      buffers_[at] = buffer.bytes.data();
    }
  }

  /// Records the server's answer. Throws if that does not match the request.
  void accept(const ResultPacket& answer) {
    const bool has_outputs =
        answer.status == StatusCode::ok || answer.status == StatusCode::output_too_small;
    require(answer.outputs.size() == (has_outputs ? buffers_.size() : 0), "it has ",
            answer.outputs.size(), " outputs");
    for (std::size_t i = 0; i < answer.outputs.size(); ++i) {
      const auto& [has_room, type, shape] = answer.outputs[i];
      const std::byte* const data = has_room ? buffers_[i] : nullptr;
      require(data == nullptr ||
                  (size_of(type, shape) <= packet.outputs[i].length && is_aligned(data, type)),
              "output ", i, " cannot be in its buffer");
      outputs.emplace_back(type, shape, data);
      fits[i] = has_room;
    }
    outcome.status = answer.message.empty() ? answer.status : Status(answer.status, answer.message);
    outcome.delivery = answer.status == StatusCode::rejected ? burst::Delivery::never_sent
                                                             : burst::Delivery::answered;
    if (!answer.timing) return;
    outcome.submitted = outcome.due = sent;
    outcome.received = answer.timing->received;
    outcome.started = answer.timing->started;
    outcome.ended = answer.timing->ended;
  }

  /// Pairs with the release in `Connection::finish` or `start`.
  [[nodiscard]] bool is_done() const noexcept { return done.load(std::memory_order_acquire); }

  /// Resets the call for its next use. That may free a pool, so no lock of the connection may be
  /// held.
  void recycle() noexcept {
    on_stop.reset();
    pools_.clear();
    outputs.clear();
    outcome = {};
    done.store(false, std::memory_order_relaxed);
    give_up.store(never, std::memory_order_relaxed);
    is_cancelled = false;
    position.reset();
  }

  RequestPacket packet;
  TimePoint sent;
  std::optional<std::stop_callback<UniqueFunction<>>> on_stop;

  // The connection's lock guards the writing of the rest.
  burst::Result outcome;  ///< Without its outputs, which would own this call.
  burst::Callback callback;
  std::atomic<bool> done{false};
  std::atomic<TimePoint> give_up{never};  ///< When it ends without an answer.
  bool is_cancelled = false;
  std::optional<std::uint64_t> position;  ///< In the request ring, once it has been there.

 private:
  /// Fills in `record` for one tensor, and keeps the tensor's pool alive.
  void place(ControlSocket& control, const TensorView& view, const char* role,
             const std::string& name, TensorRecord& record) {
    if (record.form != TensorRecord::Form::absent)
      fail_invalid(role, quote(name), " is given twice");
    const Bytes bytes = view.bytes();
    record = {TensorRecord::Form::typed, view.type(), {}, 0, std::ssize(bytes), view.shape()};
    if (bytes.empty()) return;
    std::shared_ptr<PoolMemory> pool = control.locate(bytes, record);
    if (!pool) fail_invalid(role, quote(name), " is not in a pool that this client has shared");
    if (std::ranges::find(pools_, pool) == pools_.end()) pools_.push_back(std::move(pool));
  }

  std::vector<std::shared_ptr<PoolMemory>> pools_;
  std::vector<const std::byte*> buffers_;
};

/// The result of a call that is done. Its outputs keep the call alive.
inline burst::Result result_of(const std::shared_ptr<Call>& call) noexcept {
  burst::Result result = call->outcome;
  if (!call->outputs.empty()) result.outputs = burst::Outputs(call);
  return result;
}

}  // namespace weft::detail::ipc
