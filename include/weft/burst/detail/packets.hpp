// The packets in the two rings. Decoding is a pure function of the bytes: it checks all that can be
// checked without knowing the connection, and allocates only while a reused packet still grows.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "weft/burst/detail/wire.hpp"
#include "weft/core/status.hpp"
#include "weft/core/tensor.hpp"
#include "weft/sched/priority.hpp"

namespace weft::detail::ipc {

/// A slot's generation changes each time that it is used, so an old name never finds a new pool.
struct PoolName {
  std::uint16_t slot = 0;
  std::uint32_t generation = 0;
  friend bool operator==(const PoolName&, const PoolName&) = default;
};

/// An input, or the buffer for an output.
struct TensorRecord {
  enum class Form : std::uint8_t { absent, typed, untyped };

  Form form = Form::absent;
  DataType type = DataType::u8;
  PoolName pool{};  ///< Means nothing if the length is 0.
  Index offset = 0;
  Index length = 0;
  Shape shape{};
};

struct RequestPacket {
  enum class Kind : std::uint8_t { run, cancel };

  Kind kind = Kind::run;
  std::uint64_t id = 0;
  // A cancellation ends here.
  std::uint32_t model = 0;
  Priority priority = Priority::medium;
  bool measure = false;
  TimePoint deadline = never;
  std::vector<TensorRecord> inputs{};
  std::vector<TensorRecord> outputs{};
};

struct OutputRecord {
  bool fits = true;  ///< False if it had a buffer that was too small.
  DataType type = DataType::f32;
  Shape shape{};
};

struct ResultPacket {
  struct Timing {
    TimePoint received;
    TimePoint started;
    TimePoint ended;
  };

  std::uint64_t id = 0;
  StatusCode status = StatusCode::ok;
  std::optional<Timing> timing{};
  std::vector<OutputRecord> outputs{};
  std::string_view message{};  ///< After decoding, a view of the packet's bytes.
};

static_assert(static_cast<int>(StatusCode::failed) == 9 &&
                  static_cast<int>(DataType::boolean) == 11 && Shape::max_rank == 10,
              "these are part of the protocol: a change needs a new version");

/// Longer messages are cut.
inline constexpr std::size_t max_message_bytes = 768;

/// The longest request or result for a model with that many inputs and outputs in all.
constexpr Index max_packet_bytes(Index tensors) noexcept {
  // 42 bytes are the fixed fields of a result with times, and 25 those of a request's tensor
  // without its dimensions. Each is the larger of its kind.
  return 42 + Index{max_message_bytes} + tensors * (25 + 8 * Shape::max_rank);
}

inline void encode_request(const RequestPacket& packet, WireWriter& out) {
  out.clear();
  out.put(packet.kind, packet.id);
  if (packet.kind == RequestPacket::Kind::cancel) return;
  out.put(packet.model, packet.priority, packet.measure);
  out.put_time(packet.deadline);
  for (const auto* records : {&packet.inputs, &packet.outputs}) {
    out.put(static_cast<std::uint32_t>(records->size()));
    for (const TensorRecord& record : *records) {
      out.put(record.form);
      if (record.form == TensorRecord::Form::absent) continue;
      out.put(record.type, record.pool.slot, record.pool.generation, record.offset, record.length);
      out.put_shape(record.shape);
    }
  }
}

inline void decode_tensor(WireReader& in, TensorRecord::Form last_form, TensorRecord& record) {
  record.form = in.get_up_to(last_form, "form of tensor");
  if (record.form == TensorRecord::Form::absent) return;
  record.type = in.get_type();
  record.pool = {in.get<std::uint16_t>(), in.get<std::uint32_t>()};
  record.offset = in.get_at_least(0, "an offset");
  record.length = in.get_at_least(0, "a length");
  record.shape = in.get_shape();
  require(record.length == size_of(record.type, record.shape), record.length, " bytes are not ",
          record.type, " ", record.shape);
}

/// Throws an `invalid` error that names the fault.
inline void decode_request(Bytes bytes, RequestPacket& packet) {
  WireReader in(bytes);
  packet.kind = in.get_up_to(RequestPacket::Kind::cancel, "kind of request");
  packet.id = in.get<std::uint64_t>();
  if (packet.kind == RequestPacket::Kind::run) {
    packet.model = in.get<std::uint32_t>();
    packet.priority = in.get_up_to(Priority::low, "priority");
    packet.measure = in.get_flag();
    packet.deadline = in.get_time();
    packet.inputs.resize(in.get_count());
    for (auto& input : packet.inputs) decode_tensor(in, TensorRecord::Form::typed, input);
    packet.outputs.resize(in.get_count());
    for (auto& output : packet.outputs) decode_tensor(in, TensorRecord::Form::untyped, output);
  }
  in.finish();
}

inline void encode_result(const ResultPacket& packet, WireWriter& out) {
  out.clear();
  out.put(packet.id, packet.status, packet.timing.has_value());
  if (const auto& timing = packet.timing) {
    for (const TimePoint time : {timing->received, timing->started, timing->ended}) {
      out.put_time(time);
    }
  }
  out.put(static_cast<std::uint32_t>(packet.outputs.size()));
  for (const OutputRecord& record : packet.outputs) {
    out.put(record.fits, record.type);
    out.put_shape(record.shape);
  }
  out.put_text(packet.message.substr(0, max_message_bytes));
}

/// Throws an `invalid` error that names the fault.
inline void decode_result(Bytes bytes, ResultPacket& packet) {
  WireReader in(bytes);
  packet.id = in.get<std::uint64_t>();
  packet.status = in.get_up_to(StatusCode::failed, "status");
  packet.timing.reset();
  if (in.get_flag()) packet.timing = {in.get_time(), in.get_time(), in.get_time()};
  constexpr std::size_t least_output_bytes = 3;  // a flag, a type and a rank
  packet.outputs.resize(in.get_count(least_output_bytes));
  for (OutputRecord& record : packet.outputs) {
    record = {in.get_flag(), in.get_type(), in.get_shape()};
    static_cast<void>(size_of(record.type, record.shape));  // throws if it overflows
  }
  packet.message = in.get_text();
  in.finish();
}

}  // namespace weft::detail::ipc
