// The sparse array whose copies share their contents, beside a map that is copied whole.
#include "weft/plan/detail/persistent_array.hpp"

#include <map>
#include <random>
#include <vector>

#include "support/catch.hpp"

namespace weft::detail {
namespace {

TEST_CASE("changing a copy of a persistent array leaves all the others as they were") {
  struct Version {
    PersistentArray<int> array;
    std::map<std::size_t, int> expected;
  };
  std::minstd_rand random(1);
  std::vector<Version> versions(1);
  for (int value = 0; value < 400; ++value) {
    Version version =
        versions[versions.size() - 1 - random() % std::min<std::size_t>(versions.size(), 3)];
    const std::size_t index = random() % (std::size_t{4} << random() % 16);
    if (value % 3 == 2) {
      version.array.erase(index);
      version.expected.erase(index);
      CHECK(version.array.find(index) == nullptr);
    } else {
      version.array.set(index, value);
      version.expected[index] = value;
    }
    versions.push_back(std::move(version));
  }
  for (const Version& version : versions) {
    std::vector<int> found;
    std::vector<int> expected;
    for (const auto& [index, value] : version.expected) {
      const int* entry = version.array.find(index);
      found.push_back(entry != nullptr ? *entry : -1);
      expected.push_back(value);
    }
    std::vector<int> walked;
    version.array.for_each([&](int value) { walked.push_back(value); });
    CHECK(found == expected);
    CHECK(walked == expected);
  }
}

}  // namespace
}  // namespace weft::detail
