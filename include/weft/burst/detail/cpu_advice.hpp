// Lets a server advise its client to leave a core that another program keeps busy.
//
// A thread that wakes on such a core waits for milliseconds, and only the server's workers know
// which cores are theirs (see sched/detail/contention.hpp). So the client reports its CPU, and the
// server answers with a better one. Neither trusts the other: a wrong value can at worst move the
// client between CPUs that it is allowed anyway. A peer that does not take part leaves zeros.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "weft/platform/detail/cpu_set.hpp"

namespace weft::detail::ipc {

/// Lives in shared memory. Each word is a CPU's number plus one, or zero for none. They are written
/// only when they change, so that their cache line stays shared.
class CpuAdvice {
 public:
  /// For the client, when it sends a request.
  void report_cpu() noexcept { update(client_, current_cpu() + 1); }

  /// For the server, before it answers. `better_cpu(cpu)` gives a CPU or nothing.
  template <class BetterCpu>
  void advise(BetterCpu better_cpu) noexcept {
    const std::uint32_t client = client_.load(std::memory_order_relaxed);
    const std::optional<unsigned> better = client != 0 ? better_cpu(client - 1) : std::nullopt;
    update(advice_, better ? *better + 1 : 0);
  }

  /// For the client, when it has its answer.
  void follow_advice() const noexcept {
    const std::uint32_t advice = advice_.load(std::memory_order_relaxed);
    if (advice != 0 && current_cpu() + 1 == client_.load(std::memory_order_relaxed)) {
      move_to_cpu(advice - 1);
    }
  }

 private:
  static void update(std::atomic<std::uint32_t>& word, std::uint32_t value) noexcept {
    if (word.load(std::memory_order_relaxed) != value) word.store(value, std::memory_order_relaxed);
  }

  std::atomic<std::uint32_t> client_;
  std::atomic<std::uint32_t> advice_;
};

}  // namespace weft::detail::ipc
