// How a server is set up.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "weft/burst/detail/catalog.hpp"
#include "weft/runtime/model.hpp"

namespace weft::burst {

/// A model, and the name by which clients ask for it.
struct NamedModel {
  std::string name;
  weft::Model model;
};

struct ServerOptions {
  /// For each client.
  Limits limits{};
  /// Clients connected at once. One more is refused.
  Index max_clients = 64;
  /// A group, by name or number, whose members are admitted beside this process's own user.
  std::string group{};
  /// Makes the first SIGTERM or SIGINT drain the server, and the second cancel what is left.
  bool handle_signals = false;
  /// Is told, on the server's thread, of each client that connects, leaves, is refused or is
  /// dropped. It must not throw or call the server.
  std::function<void(std::string_view line)> log{};
};

}  // namespace weft::burst
