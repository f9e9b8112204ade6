// Unix sockets that keep message boundaries: connecting, passing a descriptor with a message, and
// asking who the peer is and whether it is still there. No call raises SIGPIPE, and only
// `await_event` blocks.
#pragma once

#include <poll.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "weft/core/detail/non_copyable.hpp"
#include "weft/platform/clock.hpp"
#include "weft/platform/detail/descriptor.hpp"

namespace weft::detail {

inline Descriptor make_local_socket() {
  Descriptor made(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!made) fail_errno("cannot make a socket");
  return made;
}

/// None, with the reason in `errno`, if no connection is waiting.
inline Descriptor accept_local(int listener) noexcept {
  return Descriptor(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
}

class LocalAddress {
 public:
  explicit LocalAddress(const std::string& path) {
    require(!path.empty() && path.size() < sizeof address_.sun_path &&
                path.find('\0') == std::string::npos,
            "a socket's path must have from 1 to ", sizeof address_.sun_path - 1,
            " bytes and no null, but it is ", quote(path));
    address_.sun_family = AF_UNIX;
    path.copy(address_.sun_path, path.size());
  }

  // Both leave the reason for a false in `errno`.
  [[nodiscard]] bool bind(const Descriptor& socket) const noexcept {
    return ::bind(socket.get(), generic(), sizeof address_) == 0;
  }
  [[nodiscard]] bool connect(const Descriptor& socket) const noexcept {
    return ::connect(socket.get(), generic(), sizeof address_) == 0;
  }

 private:
  [[nodiscard]] const sockaddr* generic() const noexcept {
    return reinterpret_cast<const sockaddr*>(&address_);
  }

  sockaddr_un address_{};
};

/// A `msghdr` for one buffer and one descriptor.
struct Envelope : NonCopyable {
  Envelope(const std::byte* data, std::size_t size) noexcept
      : part{const_cast<std::byte*>(data), size} {
    header.msg_iov = &part;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }

  iovec part;
  msghdr header{};
  alignas(cmsghdr) std::array<std::byte, CMSG_SPACE(sizeof(int))> control{};
};

/// False if the peer has gone or has stopped reading.
inline bool send_message(int socket, std::span<const std::byte> bytes,
                         const Descriptor& attachment = {}) noexcept {
  Envelope envelope(bytes.data(), bytes.size());
  if (const int number = attachment.get(); attachment) {
    cmsghdr* const rights = CMSG_FIRSTHDR(&envelope.header);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(sizeof number);
    std::memcpy(CMSG_DATA(rights), &number, sizeof number);
  } else {
    envelope.header.msg_controllen = 0;
  }
  return sendmsg(socket, &envelope.header, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
}

struct ReceivedMessage {
  std::span<const std::byte> bytes;  ///< Empty once the peer has gone.
  Descriptor attachment{};
  bool is_cut = false;           ///< The rest did not fit the buffer, and is lost.
  bool lost_attachment = false;  ///< The kernel could not give this process the descriptor.
};

/// Nothing if no message is waiting. Descriptors beyond the first are closed.
inline std::optional<ReceivedMessage> receive_message(int socket,
                                                      std::span<std::byte> buffer) noexcept {
  Envelope envelope(buffer.data(), buffer.size());
  const auto receive = [&] {
    return recvmsg(socket, &envelope.header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  };
  ssize_t size = receive();
  // A peer that closed with unread messages is reported once, ahead of its own last ones.
  if (size < 0 && errno == ECONNRESET) size = receive();
  if (size < 0) return errno == EAGAIN ? std::nullopt : std::optional(ReceivedMessage{});

  ReceivedMessage message{buffer.first(static_cast<std::size_t>(size))};
  message.is_cut = (envelope.header.msg_flags & MSG_TRUNC) != 0;
  message.lost_attachment = (envelope.header.msg_flags & MSG_CTRUNC) != 0;
  const cmsghdr* const rights = CMSG_FIRSTHDR(&envelope.header);
  if (rights == nullptr || rights->cmsg_level != SOL_SOCKET || rights->cmsg_type != SCM_RIGHTS)
    return message;
  for (std::size_t at = 0; CMSG_LEN(at + sizeof(int)) <= rights->cmsg_len; at += sizeof(int)) {
    int number = -1;
    std::memcpy(&number, CMSG_DATA(rights) + at, sizeof number);
    Descriptor received(number);
    if (at == 0) message.attachment = std::move(received);
    message.lost_attachment = false;
  }
  return message;
}

enum class SocketEvent : std::uint16_t { message = POLLIN, hang_up = POLLRDHUP };

/// Whether `event` has happened by `until`. A hang-up also counts as a message.
inline bool await_event(int socket, SocketEvent event, TimePoint until = {}) noexcept {
  using std::chrono::milliseconds;
  pollfd watched{socket, static_cast<short>(event), 0};
  for (;;) {
    const TimePoint now = Clock::now();
    // `poll` takes an int of milliseconds, so a long wait is made in pieces.
    const Duration left = std::min<Duration>(std::max(until, now) - now, std::chrono::hours(1));
    const int ready =
        poll(&watched, 1, static_cast<int>(std::chrono::ceil<milliseconds>(left).count()));
    if (ready > 0 || now >= until) return ready > 0;
  }
}

/// This end reads the end of the stream next. The peer sees no hang-up.
inline void stop_receiving(int socket) noexcept { shutdown(socket, SHUT_RD); }

/// The peer reads the end of the stream next, even if a forked child holds this socket too.
inline void stop_sending(int socket) noexcept { shutdown(socket, SHUT_WR); }

/// As the kernel recorded them when the peer connected.
struct PeerCredentials {
  int process = 0;
  uid_t user = 0;
  std::vector<gid_t> groups;  ///< With the primary one.

  [[nodiscard]] bool is_own_user() const noexcept { return user == geteuid(); }
};

inline PeerCredentials peer_credentials(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) {
    fail_errno("cannot tell who has connected");
  }
  size = 0;
  getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, nullptr, &size);  // fails, and gives the size
  std::vector<gid_t> groups(size / sizeof(gid_t));
  if (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups.data(), &size) != 0) groups.clear();
  groups.push_back(peer.gid);
  return {peer.pid, peer.uid, std::move(groups)};
}

}  // namespace weft::detail
