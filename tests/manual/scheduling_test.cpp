// The snippet of the page about scheduling.
#include <weft/executor.hpp>

#include "support/catch.hpp"

TEST_CASE("the manual's loop") {
  weft::Executor<> executor;
  std::vector<int> values = {1, 2, 3};
  int* const data = values.data();

  const weft::Result result =
      weft::parallel_for(executor, values.size(), [&](weft::Index i) { data[i] *= 2; },
                         {.priority = weft::Priority::low});

  CHECK((result.ok() && values == std::vector{2, 4, 6}));
}
