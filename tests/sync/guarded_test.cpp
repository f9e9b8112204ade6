// A lock that a forked child can take, whoever held it at the fork.
#include "weft/sync/detail/guarded.hpp"

#include <latch>
#include <thread>

#include "support/catch.hpp"
#include "support/child_process.hpp"

namespace weft::detail {
namespace {

using Seen = std::pair<std::int64_t, std::int64_t>;

/// What a child finds in `guarded` before and after adding 1.
Seen seen_by_child(Guarded<std::int64_t>& guarded) {
  const test::ChildProcess child([&](const test::Line& parent) {
    parent.say((*guarded.lock())++);
    parent.say(*guarded.lock());
  });
  return {child.hear().value_or(-1), child.hear().value_or(-1)};
}

TEST_CASE("a child keeps a guarded value that nobody held, and starts afresh otherwise") {
  Guarded<std::int64_t> guarded;
  *guarded.lock() = 7;
  CHECK(seen_by_child(guarded) == Seen(7, 8));

  std::latch is_held(1);
  std::latch has_forked(1);
  const std::jthread holder([&] {
    const auto access = guarded.lock();
    is_held.count_down();
    has_forked.wait();
  });
  is_held.wait();
  CHECK(seen_by_child(guarded) == Seen(0, 1));
  has_forked.count_down();
  CHECK(*guarded.lock() == 7);
}

}  // namespace
}  // namespace weft::detail
