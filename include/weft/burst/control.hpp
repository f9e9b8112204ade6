// The messages on the Unix socket, which set a connection up and carry its descriptors.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "weft/burst/packets.hpp"
#include "weft/platform/local_socket.hpp"

namespace weft::detail::ipc {

struct ControlMessage {
  enum class Kind : std::uint8_t {
    catalog,   ///< From the server, first, with the catalog's memory.
    channel,   ///< From the server, second, with the channel's memory.
    share,     ///< From the client, with a pool's memory.
    shared,    ///< The answer. A text says why the pool was refused.
    release,   ///< From the client, for a pool that no request needs any more.
    farewell,  ///< From the server, last. The text says why.
  };

  Kind kind = Kind::farewell;
  PoolName pool{};
  std::string text{};
  Descriptor attachment{};
};

/// False if the peer has gone or has stopped reading.
inline bool send_control(int socket, ControlMessage::Kind kind, PoolName pool = {},
                         const Descriptor& attachment = {}, std::string_view text = {}) noexcept {
  try {
    WireWriter out;
    out.put_version();
    out.put(kind, pool.slot, pool.generation);
    out.put_text(text.substr(0, max_message_bytes));
    return send_message(socket, out.bytes(), attachment);
  } catch (const std::bad_alloc&) {
    return false;
  }
}

/// Nothing if no message is waiting, and a farewell with no text if the peer has gone. Throws if
/// the message is malformed or of another version.
inline std::optional<ControlMessage> receive_control(int socket) {
  std::array<std::byte, 2 * max_message_bytes> buffer{};
  std::optional<ReceivedMessage> received = receive_message(socket, buffer);
  if (!received) return std::nullopt;
  if (received->bytes.empty()) return ControlMessage{};
  WireReader in(received->bytes);
  in.get_version();
  ControlMessage message{in.get_up_to(ControlMessage::Kind::farewell, "kind of message"),
                         {in.get<std::uint16_t>(), in.get<std::uint32_t>()},
                         std::string(in.get_text()),
                         std::move(received->attachment)};
  in.finish();
  return message;
}

}  // namespace weft::detail::ipc
