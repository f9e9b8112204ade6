// The limits that a server sets, and tells its clients.
#pragma once

#include "weft/core/arithmetic.hpp"

namespace weft::burst {

/// What a server allows each of its clients.
struct Limits {
  /// Requests in flight, at most 16384. One more is `rejected`.
  Index requests = 64;
  /// Pools shared at once, at most 256.
  Index pools = 64;
  /// The size of those pools together.
  Index mapped_bytes = Index{1} << 30;
  /// The server's memory for the client's running requests, each as in `PlanInfo::workspace_bytes`.
  /// A request that would exceed it ends as `out_of_memory`.
  Index workspace_bytes = Index{1} << 30;
};

}  // namespace weft::burst
