// Objects that come back, also after their recycler has gone.
#include "weft/sync/detail/recycler.hpp"

#include <optional>

#include "support/catch.hpp"

namespace weft::detail {
namespace {

struct Reusable {
  explicit Reusable(std::shared_ptr<int> counter) : recycled(std::move(counter)) {}
  void recycle() const { ++*recycled; }
  std::shared_ptr<int> recycled;
};

TEST_CASE("a recycler hands an object out again, and may die before it") {
  const auto recycled = std::make_shared<int>(0);
  std::optional<Recycler<Reusable>> recycler(std::in_place);
  const Reusable* const first = recycler->acquire(recycled).get();
  CHECK(*recycled == 1);

  auto held = recycler->acquire(recycled);
  CHECK(held.get() == first);
  CHECK(recycler->acquire(recycled).get() != first);
  CHECK(recycled.use_count() == 3);

  recycler.reset();
  CHECK(recycled.use_count() == 2);
  held.reset();
  CHECK(*recycled == 3);
  CHECK(recycled.use_count() == 1);
}

}  // namespace
}  // namespace weft::detail
