#include "shortage/shortage.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include <filesystem>
#include <limits>

#include "shortage/replacements.hpp"
#include "support/catch.hpp"
#include "weft/platform/detail/descriptor.hpp"

namespace weft::test {
namespace {

constexpr Index plenty = 1'000'000;

Ration& ration_of(Scarce what) {
  return what == Scarce::one_thread ? thread_ration : memory_ration;
}

/// The shortage lasts as long as this does.
class Rationing {
 public:
  Rationing(Scarce what, Index granted) : ration_(&ration_of(what)) {
    getrlimit(RLIMIT_NOFILE, &files_);
    ration_->denials = 0;
    if (granted == plenty) return;
    if (what == Scarce::descriptors) {
      const int lowest_free = detail::Descriptor(open("/", O_PATH | O_CLOEXEC)).get();
      const rlimit few{static_cast<rlim_t>(lowest_free + granted), files_.rlim_max};
      if (setrlimit(RLIMIT_NOFILE, &few) != 0) detail::fail_invalid("cannot limit the descriptors");
      return;
    }
    const long first = ration_->uses + static_cast<long>(granted);
    ration_->first_denied = first;
    ration_->last_denied = what == Scarce::memory ? std::numeric_limits<long>::max() : first;
  }

  Rationing(const Rationing&) = delete;
  Rationing& operator=(const Rationing&) = delete;

  ~Rationing() {
    ration_->last_denied = -1;
    setrlimit(RLIMIT_NOFILE, &files_);
  }

 private:
  Ration* ration_;
  rlimit files_{};
};

Index open_descriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

}  // namespace

bool Shortage::refuses(const std::function<void()>& action) {
  bool threw = true;
  try {
    const Rationing rationing(what_, granted_);
    action();
    threw = false;
  } catch (const std::bad_alloc&) {
    if (what_ != Scarce::one_allocation && what_ != Scarce::memory) throw;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::system) throw;
  }
  has_struck_ = what_ == Scarce::descriptors ? threw : ration_of(what_).denials > 0;
  CHECK((has_struck_ || !threw));
  return threw;
}

Index at_each_step(Scarce what, const std::function<void(Shortage&)>& trial) {
  // This makes whatever lives as long as the process.
  Shortage none(what, plenty);
  trial(none);
  for (Index granted = 0;; ++granted) {
    CAPTURE(static_cast<int>(what), granted);
    REQUIRE(granted < 10'000);
    const Index descriptors = open_descriptors();
    const long blocks = live_blocks;
    Shortage shortage(what, granted);
    trial(shortage);
    const long leaked = live_blocks - blocks;
    REQUIRE(leaked <= 0);
    REQUIRE(open_descriptors() == descriptors);
    if (!shortage.has_struck()) return granted;
  }
}

}  // namespace weft::test
