// The CPUs that a process may use, from made-up kernel files, and the floating-point mode.
#include <cfenv>
#include <limits>

#include "support/catch.hpp"
#include "support/fake_root.hpp"
#include "weft/platform/detail/caches.hpp"
#include "weft/platform/detail/cpu_allowance.hpp"
#include "weft/platform/detail/float_mode.hpp"

namespace weft::detail {
namespace {

using test::FakeRoot;
using test::Files;

TEST_CASE("the number of workers honours the cgroup quota") {
  const auto workers = [](const std::string& groups, const Files& limits) {
    Files files{{"proc/self/cgroup", groups},
                {"proc/self/mountinfo",
                 "1 0 0:1 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n"
                 "2 1 0:2 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu,cpuacct"}};
    for (const auto& [name, text] : limits) files["sys/fs/cgroup/" + name] = text;
    return usable_cpu_count({0, 1, 2, 3, 4, 5, 6, 7}, FakeRoot(files).path);
  };
  CHECK(workers("0::/", {{"cpu.max", "200000 100000"}}) == 2);
  CHECK(workers("0::/", {{"cpu.max", "max 100000"}}) == 8);
  CHECK(workers("0::/", {{"cpu.max", "5000 100000"}}) == 1);
  CHECK(workers("0::/", {{"cpu.max", "6400000 100000"}}) == 8);
  CHECK(workers("0::/a/b", {{"a/cpu.max", "250000 100000"}, {"a/b/cpu.max", "max 100000"}}) == 2);
  CHECK(workers("0::/", {{"cpu.max", "150000 100000"}}) == 1);
  CHECK(workers("5:cpuset:/x\n4:cpu,cpuacct:/box", {{"cpu/box/cpu.cfs_quota_us", "400000"},
                                                    {"cpu/box/cpu.cfs_period_us", "100000"}}) == 4);
  CHECK(workers("1:cpu:/", {{"cpu/cpu.cfs_quota_us", "-1"}, {"cpu/cpu.cfs_period_us", "1000"}}) ==
        8);
  CHECK(workers("", {}) == 8);
}

TEST_CASE("a cgroup is found wherever its hierarchy, or a part of it, is mounted") {
  const auto quota = [](const std::string& group, const std::string& mount,
                        const std::string& folder) {
    std::string mounts;
    for (int i = 0; i < 500; ++i) mounts += "1 0 0:1 / /mnt rw - tmpfs cgroup rw,cpu\n";
    return cpu_quota(FakeRoot({{"proc/self/cgroup", "3:cpu,cpuacct:" + group},
                               {"proc/self/mountinfo", mounts + "2 1 0:2 " + mount},
                               {folder + "/cpu.cfs_quota_us", "1500"},
                               {folder + "/cpu.cfs_period_us", "1000"}})
                         .path)
        .cpus;
  };
  const std::string type = " rw - cgroup none rw,cpu,cpuacct";
  CHECK(quota("/app", "/ /dev/cpuctl" + type, "dev/cpuctl/app") == 1.5);
  CHECK(quota("/docker/7", "/docker/7 /c" + type, "c") == 1.5);
  CHECK(quota("/docker/7/app", "/docker/7 /c" + type, "c/app") == 1.5);
  CHECK(quota(R"(/a\x2db/app)", R"(/a\134x2db /my\040c)" + type, "my c/app") == 1.5);
  CHECK(quota("/docker/71", "/docker/7 /c" + type, "c") == CpuQuota{}.cpus);
  CHECK(quota("/", "/ /c rw - cgroup none rw,cpuset", "c") == CpuQuota{}.cpus);
}

TEST_CASE("cache sizes are those of a big core, and its share of a shared L2") {
  const auto l2 = [](const char* threads, const char* sharers) {
    Files files;
    for (const int cpu : {0, 1}) {
      const auto add = [&](const char* name, const std::string& text) {
        files[cat("sys/devices/system/cpu/cpu", cpu, "/", name)] = text;
      };
      add("cpu_capacity", cpu == 0 ? "400" : "1024");
      add("cache/index0/level", "1");
      add("cache/index0/size", "64K");
      add("cache/index0/shared_cpu_map", threads);
      add("cache/index2/level", "2");
      add("cache/index2/size", cpu == 0 ? "128K" : "1024K");
      add("cache/index2/shared_cpu_map", sharers);
    }
    return read_cache_sizes({0, 1}, FakeRoot(files).path).l2 >> 10;
  };
  CHECK(l2("2", "2") == 1024);
  CHECK(l2("2", "f") == 256);
  CHECK(l2("2,00000002", "2,00000002") == 1024);
}

TEST_CASE("big cores are all but the slowest kind") {
  using Cpus = std::vector<unsigned>;
  const auto big = [](const char* measure, const std::vector<int>& speeds) {
    Files files;
    for (const int speed : speeds) {
      files[cat("sys/devices/system/cpu/cpu", files.size(), "/", measure)] = cat(speed);
    }
    return big_cores({0, 1, 2, 3}, FakeRoot(files).path);
  };
  CHECK(big("cpu_capacity", {400, 400, 870, 1024}) == Cpus{2, 3});
  CHECK(big("cpufreq/cpuinfo_max_freq", {4700, 4800, 3300, 3300}) == Cpus{0, 1});
  CHECK(big("cpufreq/cpuinfo_max_freq", {4700, 4800, 4700, 4700}) == Cpus{0, 1, 2, 3});
  CHECK(big("cpu_capacity", {}) == Cpus{0, 1, 2, 3});
}

TEST_CASE("the floating-point mode is set for a scope and then restored") {
  const auto flushes = [] {
    const volatile float least_normal = std::numeric_limits<float>::min();
    const volatile float half = least_normal / 2;
    return half == 0;
  };
  std::fesetround(FE_UPWARD);
  const FloatMode upward = read_float_mode() & float_rounding_bits;
  {
    const FlushDenormals outer(true);
    CHECK(flushes());
    CHECK((read_float_mode() & float_rounding_bits) == 0);
    {
      const FlushDenormals inner(false);
      CHECK_FALSE(flushes());
    }
    CHECK(flushes());
  }
  CHECK_FALSE(flushes());
  CHECK((upward != 0 && (read_float_mode() & float_rounding_bits) == upward));
  std::fesetround(FE_TONEAREST);
}

}  // namespace
}  // namespace weft::detail
