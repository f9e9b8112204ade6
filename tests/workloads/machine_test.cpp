// The warnings of `weft report`, from made-up kernel files.
#include "tools/support/machine.hpp"

#include "support/catch.hpp"
#include "support/fake_root.hpp"
#include "weft/platform/detail/cpu_allowance.hpp"

namespace weft::test {
namespace {

TEST_CASE("the report warns of a quota, a slow governor and throttling") {
  const auto warnings = [](const Files& files) {
    std::string all;
    for (const std::string& each : tools::machine_warnings({}, FakeRoot(files).path)) all += each;
    return all;
  };
  const std::string cpu = detail::cat("sys/devices/system/cpu/cpu", detail::allowed_cpus()[0], "/");
  CHECK(warnings({{cpu + "cpufreq/scaling_governor", "performance"}}).empty());
  CHECK_THAT(warnings({{cpu + "cpufreq/scaling_governor", "ondemand"}}),
             Catch::Contains("ondemand"));
  CHECK_THAT(warnings({{cpu + "cpufreq/scaling_max_freq", "600000"},
                       {cpu + "cpufreq/cpuinfo_max_freq", "1800000"}}),
             Catch::Contains("600 of its 1800 MHz"));
  CHECK_THAT(warnings({{cpu + "thermal_throttle/core_throttle_count", "3"}}),
             Catch::Contains("heat"));
  CHECK_THAT(warnings({{"proc/self/cgroup", "0::/box/app"},
                       {"proc/self/mountinfo", "1 0 0:1 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw"},
                       {"sys/fs/cgroup/box/cpu.max", "150000 100000"},
                       {"sys/fs/cgroup/box/cpu.stat", "nr_periods 9\nnr_throttled 4"}}),
             Catch::Contains("1.50 CPUs") && Catch::Contains("4 times"));
  CHECK(tools::machine_name(FakeRoot(Files{{"proc/cpuinfo", "model name\t: Z80"}}).path) == "Z80");
}

}  // namespace
}  // namespace weft::test
