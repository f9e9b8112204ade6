// `weft report`: checks and measures Weft on this machine, with no files, for a bug report.
#include <sys/utsname.h>

#include <iostream>

#include "tools/support/exit_status.hpp"
#include "tools/support/inputs.hpp"
#include "tools/support/json.hpp"
#include "tools/support/kernel_checks.hpp"
#include "tools/support/loading.hpp"
#include "tools/support/machine.hpp"
#include "tools/support/networks.hpp"
#include "tools/support/peak.hpp"
#include "tools/support/text.hpp"
#include "tools/weft/commands/commands.hpp"
#include "weft/graph.hpp"
#include "weft/linked_operators.hpp"
#include "weft/platform/isa.hpp"
#include "weft/version.hpp"

namespace tools {
namespace {

/// The findings in both forms.
class Report {
 public:
  void add_text(const char* pointer, const char* title, const std::string& text) {
    values_.emplace_back(pointer, text);
    add_row(title, text);
  }

  void add_figure(const std::string& pointer, const std::string& title, double value,
                  const char* unit) {
    values_.emplace_back(pointer, value);
    add_row(title, join(fixed(value, 1), " ", unit));
  }

  void warn(const std::string& sentence) { warnings_.push_back(sentence); }

  void print(bool as_json) const {
    JsonValues all = values_;
    all.emplace_back("/warnings", warnings_);
    if (as_json) return print_json(all);
    std::cout << "### Weft report\n\n| What | Result |\n|---|---|\n" << rows_ << '\n';
    for (const std::string& warning : warnings_) std::cout << "- **Warning:** " << warning << '\n';
  }

 private:
  /// The system's own words stay text, whatever signs they hold.
  void add_row(const std::string& title, const std::string& text) {
    rows_ += "| " + title + " | ";
    for (const char letter : text) {
      if (std::string_view("\\|*_`<[&").find(letter) != std::string_view::npos) rows_ += '\\';
      rows_ += letter;
    }
    rows_ += " |\n";
  }

  JsonValues values_;
  std::string rows_;
  std::vector<std::string> warnings_;
};

/// The median time of a call in microseconds, after one call that warms up.
double median_time(Seconds duration, const std::function<void()>& call) {
  call();
  std::vector<Microseconds> samples;
  const auto start = weft::Clock::now();
  for (auto last = start; samples.empty() || last - start < duration;) {
    call();
    const auto now = weft::Clock::now();
    samples.emplace_back(now - std::exchange(last, now));
  }
  return Latencies::of(std::move(samples)).p50_us;
}

double median_time(Seconds duration, const Workload& workload, const Runner& runner) {
  weft::Workspace workspace(workload.model);
  return median_time(duration, [&] { runner.run(workspace, workload.inputs); });
}

/// In GFLOP/s, on this thread.
double peak_rate(Seconds duration) {
  double operations = 0;
  const double time = median_time(duration, [&] { operations = run_peak_loop(); });
  return operations / time / 1e3;
}

/// Of a product of two square matrices, of which the second is constant, in GOP/s.
double product_rate(Seconds duration, weft::DataType left, weft::DataType right,
                    const Runner& runner) {
  constexpr weft::Index size = 512;
  weft::GraphBuilder net(weft::linked_operators());
  const weft::Value a = net.input("a", left, {size, size});
  const weft::Value b = net.constant(random_tensor(right, {size, size}));
  net.output("c", net.add(weft::is_floating(left) ? "MatMul" : "MatMulInteger", {a, b}));
  const Workload product{"", compile_graph(net.graph()), {random_tensor(left, {size, size})}};
  return 2.0 * size * size * size / median_time(duration, product, runner) / 1e3;
}

void describe_machine(Report& report, const Runner& runner) {
  utsname system{};
  uname(&system);
  report.add_text("/version", "Weft",
                  join(WEFT_VERSION_MAJOR, '.', WEFT_VERSION_MINOR, '.', WEFT_VERSION_PATCH));
  report.add_text("/compiler", "Compiler", __VERSION__);
  report.add_text("/machine", "Machine", machine_name());
  report.add_text("/system", "System",
                  join(system.sysname, ' ', system.release, ' ', system.machine));
  report.add_text("/isa", "Kernels", std::string(to_string(weft::best_isa())));
  report.add_text("/threads", "Threads", join(runner.threads()));
}

/// Returns whether all kernels are right.
bool add_kernel_checks(Report& report, const Runner& runner) {
  const std::vector<KernelCheck> checks = check_kernels(runner);
  std::size_t right = 0;
  for (const auto& [name, mismatch] : checks) {
    if (mismatch.empty()) {
      ++right;
    } else {
      report.warn(join("The ", name, " is wrong: ", mismatch));
    }
  }
  report.add_text("/kernel_checks", "Kernel checks", join(right, " of ", checks.size(), " right"));
  return right == checks.size();
}

}  // namespace

int ReportCommand::execute() const {
  using enum weft::DataType;
  const Throttling before = Throttling::so_far();
  const Seconds part(seconds / 12);
  const Runner one(1);
  const Runner all(threads);
  Report report;
  describe_machine(report, all);

  std::optional<ProgressLine> progress(std::in_place, "1/4: checking the kernels");
  const bool is_right = add_kernel_checks(report, all);

  progress->show("2/4: timing matrix products");
  const double peak = peak_rate(part);
  const double rate = product_rate(part, f32, f32, one);
  report.add_figure("/gemm/peak_gflops", "Peak of one core", peak, "GFLOP/s");
  report.add_figure("/gemm/f32_gflops", "f32 GEMM, 1 thread", rate, "GFLOP/s");
  report.add_figure("/gemm/percent_of_peak", "Its share of the peak", 100 * rate / peak, "%");
  report.add_figure("/gemm/f32_gflops_all_threads", "f32 GEMM, all threads",
                    product_rate(part, f32, f32, all), "GFLOP/s");
  report.add_figure("/gemm/int8_gops", "int8 GEMM, 1 thread", product_rate(part, u8, s8, one),
                    "GOP/s");

  progress->show("3/4: timing two networks");
  const Workload urgent = make_keyword_network();
  const Workload heavy = make_image_network();
  report.add_figure("/networks/keyword_us", "Keyword network, 1 thread",
                    median_time(part / 2, urgent, one), "us");
  report.add_figure("/networks/image_ms", "Image network, all threads",
                    median_time(part, heavy, all) / 1e3, "ms");

  progress->show("4/4: timing the keyword network every 10 ms, alone and beside the other");
  const MixOptions mix{.duration = part * 3, .executor = {.workers = threads}};
  const MixResult alone = run_mixed_load(urgent, nullptr, mix);
  const MixResult mixed = run_mixed_load(urgent, &heavy, mix);
  // After the long load, a machine that overheats has slowed down.
  const double later_peak = peak_rate(part / 2);
  progress.reset();
  report.add_figure("/mixed/alone_p99_us", "Urgent p99, alone", alone.high.p99_us, "us");
  report.add_figure("/mixed/p50_us", "Urgent p50, under load", mixed.high.p50_us, "us");
  report.add_figure("/mixed/p99_us", "Urgent p99, under load", mixed.high.p99_us, "us");
  report.add_figure("/mixed/heavy_runs_per_s", "Image network meanwhile", mixed.low_runs_per_s,
                    "runs/s");

  for (const std::string& warning : machine_warnings(before)) report.warn(warning);
  if (later_peak < 0.85 * peak) {
    report.warn(join("The peak fell to ", fixed(later_peak, 1),
                     " GFLOP/s: the CPU is throttled, or other programs are busy."));
  }
  report.print(json);
  return is_right ? exit_done : exit_check_failed;
}

}  // namespace tools
