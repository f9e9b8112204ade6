#include "soak/tally.hpp"

#include <sys/mman.h>

#include <cstdio>

#include "weft/platform/detail/descriptor.hpp"

namespace weft::soak {

Tally& tally() {
  static_assert(Count::is_always_lock_free);
  static Tally* const shared = [] {
    void* memory =
        mmap(nullptr, sizeof(Tally), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) detail::fail_errno("mmap");
    return new (memory) Tally{};
  }();
  return *shared;
}

void report_fault(const std::string& cause) {
  std::fprintf(stderr, "FAILED: %s\n", cause.c_str());
  tally().has_failed = true;
}

}  // namespace weft::soak
