// Which CPU a thread is on, which it may be on, and moving it.
#pragma once

#include <sched.h>

#include <algorithm>
#include <array>

namespace weft::detail {

/// A set of CPUs, as the kernel's affinity calls take it.
class CpuSet {
 public:
  /// The most CPUs that Linux supports.
  static constexpr unsigned capacity = 8192;

  /// Those that the calling thread may run on.
  static CpuSet of_this_thread() noexcept {
    CpuSet set;
    sched_getaffinity(0, sizeof(set.mask_), set.mask_.data());
    return set;
  }

  void insert(unsigned cpu) noexcept { CPU_SET_S(cpu, sizeof(mask_), mask_.data()); }

  [[nodiscard]] bool contains(unsigned cpu) const noexcept {
    return CPU_ISSET_S(cpu, sizeof(mask_), mask_.data());
  }

  /// Makes it the calling thread's affinity. The thread is on one of the CPUs when this returns.
  // NOLINTNEXTLINE(modernize-use-nodiscard): some callers can do nothing about a refusal.
  bool apply() const noexcept { return sched_setaffinity(0, sizeof(mask_), mask_.data()) == 0; }

 private:
  std::array<cpu_set_t, capacity / CPU_SETSIZE> mask_{};
};

/// The kernel may have moved the thread by the time that this returns.
inline unsigned current_cpu() noexcept {
  return static_cast<unsigned>(std::max(sched_getcpu(), 0));
}

/// Moves the calling thread to `cpu` if its affinity allows that, and leaves the affinity as it
/// was. The thread stays there until the kernel has a reason to move it.
[[gnu::noinline]] inline void move_to_cpu(unsigned cpu) noexcept {
  const CpuSet allowed = CpuSet::of_this_thread();
  if (!allowed.contains(cpu)) return;
  CpuSet only;
  only.insert(cpu);
  only.apply();
  allowed.apply();
}

}  // namespace weft::detail
