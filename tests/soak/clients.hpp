// The soak's burst clients, each a process of its own.
#pragma once

#include <span>
#include <string>

#include "soak/networks.hpp"

namespace weft::soak {

/// Until the soak is over, keeps one client running, and starts and kills others beside it. The
/// server must have `networks` under their names. Call it in a process that has one thread.
void keep_clients(const std::string& socket, std::span<const Network> networks);

}  // namespace weft::soak
