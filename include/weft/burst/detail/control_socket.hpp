// The client's end of the Unix socket to the server. No request passes through it. It has three
// uses:
//
// - In the handshake, the server sends its catalog of models and the memory of the channel.
// - The client shares and releases pools. It gives each a slot number, by which requests name it.
// - The socket's closing is how the client learns that the server has gone.
#pragma once

#include <bit>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "weft/burst/detail/catalog.hpp"
#include "weft/burst/detail/control.hpp"
#include "weft/burst/pool.hpp"
#include "weft/core/status.hpp"
#include "weft/platform/detail/fork.hpp"

namespace weft::detail::ipc {

/// Thread-safe.
class ControlSocket final : public PoolHolder, public std::enable_shared_from_this<ControlSocket> {
 public:
  /// Connects, and receives the catalog and the channel.
  ControlSocket(const std::string& path, Duration timeout) : timeout_(timeout) {
    if (!LocalAddress(path).connect(socket_)) fail_errno("cannot connect");
    const TimePoint until = later(Clock::now(), timeout);
    const SharedMapping catalog(expect(Kind::catalog, until).take_attachment());
    catalog_ = std::make_shared<const Catalog>(decode_catalog(catalog.bytes()));
    channel_ = expect(Kind::channel, until).take_attachment();
    slots_.resize(to_size(catalog_->limits.pools));
  }

  [[nodiscard]] const std::shared_ptr<const Catalog>& catalog() const noexcept { return catalog_; }
  Descriptor take_channel() noexcept { return std::move(channel_); }
  [[nodiscard]] bool in_forked_child() const noexcept { return fork_.in_child(); }

  /// Sends a pool, unless the server has it already, and waits for the answer.
  void share(const std::shared_ptr<PoolMemory>& pool) {
    const Lock receiving(receiving_);
    resend_releases();
    const std::optional<PoolName> name = claim_slot(pool);
    if (!name) return;
    try {
      pool->add_holder(weak_from_this(), *name);
      const TimePoint until = later(Clock::now(), timeout_);
      // If this fails, the wait below finds out why.
      send_control(socket_.get(), Kind::share, *name, pool->file());
      ControlMessage answer;
      // Answers to calls that timed out may come first.
      while (answer.pool != *name) answer = expect(Kind::shared, until);
      if (!answer.text.empty()) fail(ErrorKind::limit, "the pool was refused: ", answer.text);
    } catch (...) {
      release(*name);
      throw;
    }
    const Lock lock(slots_mutex_);
    slots_[name->slot].bytes = pool->bytes();
  }

  /// Tells the server to unmap a pool. It never blocks: if the socket is full, the next `share`
  /// sends the message.
  void release(PoolName name) noexcept override {
    if (in_forked_child()) return;
    {
      const Lock lock(slots_mutex_);
      Slot& slot = slots_[name.slot];
      if (!slot.is_taken || slot.generation != name.generation) return;
      slot.bytes = {};
    }
    // The slot stays taken meanwhile, so the server hears of its next pool only after this message.
    const bool sent = send_control(socket_.get(), Kind::release, name);
    const Lock lock(slots_mutex_);
    if (slots_[name.slot].generation != name.generation) return;  // another thread has resent it
    slots_[name.slot] = {.generation = name.generation, .is_taken = !sent, .owes_release = !sent};
  }

  /// Fills in the pool and the offset of `bytes`, and returns that pool. Null if there is none.
  std::shared_ptr<PoolMemory> locate(Bytes bytes, TensorRecord& record) noexcept {
    const Lock lock(slots_mutex_);
    for (const Slot& slot : slots_) {
      const std::uintptr_t offset = std::bit_cast<std::uintptr_t>(bytes.data()) -
                                    std::bit_cast<std::uintptr_t>(slot.bytes.data());
      if (offset >= slot.bytes.size() || bytes.size() > slot.bytes.size() - offset) continue;
      record.pool = {static_cast<std::uint16_t>(&slot - slots_.data()), slot.generation};
      record.offset = static_cast<Index>(offset);
      return slot.pool.lock();
    }
    return nullptr;
  }

  /// Whether the server has closed its end by `until`. It then no longer touches shared memory.
  [[nodiscard]] bool has_hung_up(TimePoint until = {}) const noexcept {
    return await_event(socket_.get(), SocketEvent::hang_up, until);
  }

  void hang_up() noexcept { stop_sending(socket_.get()); }

  /// Why the server has hung up.
  Status disconnect_status() noexcept {
    const Lock receiving(receiving_);
    try {
      // Skips late answers to `share`. It throws when it comes to the server's last message.
      for (;;) expect(Kind::shared, {});
    } catch (const std::exception& error) {
      return {StatusCode::failed, error.what()};
    }
  }

 private:
  using Kind = ControlMessage::Kind;

  struct Slot {
    Bytes bytes{};  ///< Empty unless requests may name it.
    std::weak_ptr<PoolMemory> pool{};
    std::uint32_t generation = 0;
    bool is_taken = false;
    bool owes_release = false;  ///< The socket was full, so the server still has the pool.
  };

  void resend_releases() noexcept {
    for (std::size_t number = 0; number < slots_.size(); ++number) {
      PoolName name{static_cast<std::uint16_t>(number)};
      {
        const Lock lock(slots_mutex_);
        if (!slots_[number].owes_release) continue;
        name.generation = slots_[number].generation;
      }
      release(name);
    }
  }

  /// Takes a free slot for `pool`. Returns nothing if the pool has one already.
  std::optional<PoolName> claim_slot(const std::shared_ptr<PoolMemory>& pool) {
    const Lock lock(slots_mutex_);
    const auto holds_it = [&](const Slot& slot) {
      return slot.bytes.data() == pool->bytes().data();
    };
    if (std::ranges::any_of(slots_, holds_it)) return std::nullopt;
    const auto slot = std::ranges::find(slots_, false, &Slot::is_taken);
    if (slot == slots_.end()) {
      if (std::ranges::any_of(slots_, &Slot::owes_release)) {
        fail(ErrorKind::system, "the server does not answer");
      }
      fail(ErrorKind::limit, "the server allows a client ", slots_.size(), " pools at once");
    }
    // Generation 0 is left out, as the name of no pool.
    *slot = {{}, pool, std::max(slot->generation + 1, 1U), true};
    return PoolName{static_cast<std::uint16_t>(slot - slots_.begin()), slot->generation};
  }

  /// Waits for the next message, which must be of that kind. Throws if the server disconnects
  /// instead, or is silent until `until`.
  ControlMessage expect(Kind kind, TimePoint until) {
    while (disconnect_reason_.empty()) {
      if (!await_event(socket_.get(), SocketEvent::message, until)) {
        fail(ErrorKind::system, "the server does not answer");
      }
      std::optional<ControlMessage> message = receive_control(socket_.get());
      if (!message) continue;
      if (message->kind == kind) return std::move(*message);
      require(message->kind == Kind::disconnect, "the server sent a message out of turn");
      disconnect_reason_ = message->text.empty()
                               ? "the server has gone"
                               : "the server ended the connection: " + message->text;
    }
    fail(ErrorKind::system, disconnect_reason_);
  }

  ForkDetector fork_;
  Descriptor socket_ = make_local_socket();
  Duration timeout_;
  std::shared_ptr<const Catalog> catalog_;
  Descriptor channel_;

  Mutex receiving_;
  std::string disconnect_reason_;

  Mutex slots_mutex_;
  std::vector<Slot> slots_;
};

}  // namespace weft::detail::ipc
