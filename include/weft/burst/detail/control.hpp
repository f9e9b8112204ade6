// The messages on the Unix socket, which set a connection up and carry its descriptors.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <string>

#include "weft/burst/detail/packets.hpp"
#include "weft/platform/detail/local_socket.hpp"

namespace weft::detail::ipc {

struct ControlMessage {
  enum class Kind : std::uint8_t {
    catalog,     ///< From the server, first, with the catalog's memory.
    channel,     ///< From the server, second, with the channel's memory.
    share,       ///< From the client, with a pool's memory.
    shared,      ///< The answer. A text says why the pool was refused.
    release,     ///< From the client, for a pool that no request needs any more.
    disconnect,  ///< From the server, last. The text says why.
  };

  Kind kind = Kind::disconnect;
  PoolName pool{};
  std::string text{};
  Descriptor attachment{};
  bool lost_attachment = false;

  /// Throws if there is none.
  Descriptor take_attachment() {
    if (lost_attachment)
      fail(ErrorKind::system,
           "cannot receive a descriptor: too many open files, or a security policy forbids it");
    require(static_cast<bool>(attachment), "a message's descriptor did not arrive");
    return std::move(attachment);
  }
};

using ControlBuffer = std::array<std::byte, 2 * max_message_bytes>;

/// Returns false if the peer has gone or has stopped reading. It allocates nothing, because the
/// message may be that memory has run out.
inline bool send_control(int socket, ControlMessage::Kind kind, PoolName pool = {},
                         const Descriptor& attachment = {}, std::string_view text = {}) noexcept {
  text = text.substr(0, max_message_bytes);
  ControlBuffer buffer{};
  std::byte* end = put_fields(buffer.data(), protocol_magic, protocol_version, kind, pool.slot,
                              pool.generation, static_cast<std::uint32_t>(text.size()));
  end = std::ranges::copy(std::as_bytes(std::span(text)), end).out;
  return send_message(socket, {buffer.data(), end}, attachment);
}

/// Returns nothing if no message is waiting, and a `disconnect` with no text if the peer has gone.
/// Throws if the message is malformed or of another version.
inline std::optional<ControlMessage> receive_control(int socket) {
  ControlBuffer buffer{};
  std::optional<ReceivedMessage> received = receive_message(socket, buffer);
  if (!received) return std::nullopt;
  if (received->bytes.empty()) return ControlMessage{};
  WireReader in(received->bytes);
  in.get_version();
  require(!received->is_cut, "a message on the socket has more than ", buffer.size(), " bytes");
  ControlMessage message{in.get_up_to(ControlMessage::Kind::disconnect, "kind of message"),
                         {in.get<std::uint16_t>(), in.get<std::uint32_t>()},
                         std::string(in.get_text()),
                         std::move(received->attachment),
                         received->lost_attachment};
  in.finish();
  return message;
}

}  // namespace weft::detail::ipc
