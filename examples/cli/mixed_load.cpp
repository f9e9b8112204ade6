#include "cli/mixed_load.hpp"

#include <algorithm>
#include <optional>
#include <thread>

#include "cli/inputs.hpp"
#include "cli/loading.hpp"
#include "cli/runner.hpp"
#include "cli/text.hpp"

namespace cli {
namespace {

using weft::Clock;
using weft::Duration;
using weft::TimePoint;

void expect_success(const Workload& workload, const weft::Status& status) {
  if (!status.ok()) refuse(printable(workload.name), ": ", status.message());
}

/// The heavy model, from its construction until `stop`.
class Background {
 public:
  Background(weft::ExecutorBase& executor, const Workload& workload, bool compare_outputs)
      : workload_(&workload), workspace_(workload.model) {
    expect_success(workload, executor.run(workspace_.job(workload.inputs)).status);
    for (std::size_t i = 0; compare_outputs && i < workspace_.outputs().size(); ++i) {
      undisturbed_.emplace_back(workspace_.outputs()[i]);
    }
    started_ = Clock::now();
    // With a period that has always passed, each run follows the last at once.
    request_ = executor.submit(
        {std::shared_ptr<void>(), &workspace_.job(workload.inputs)},
        {.priority = weft::Priority::low, .period = Duration(1), .name = workload.name},
        [this](const weft::Result& result) { count(result); });
  }

  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;

  ~Background() {
    request_.cancel();
    request_.wait();
  }

  void stop(MixResult& result) {
    request_.cancel();
    const weft::Status status = request_.wait().status;
    if (status != weft::StatusCode::cancelled) expect_success(*workload_, status);
    result.low_runs = runs_;
    result.low_runs_differing = differing_;
    if (runs_ > 0) {
      result.low_runs_per_s = static_cast<double>(runs_) / Seconds(ended_ - started_).count();
    }
  }

 private:
  void count(const weft::Result& result) {
    if (!result.ok()) return;
    ++runs_;
    ended_ = result.ended;
    for (std::size_t i = 0; i < undisturbed_.size(); ++i) {
      const auto got = workspace_.outputs()[i].bytes();
      const auto expected = undisturbed_[i].bytes();
      if (got.size() != expected.size() ||
          std::memcmp(got.data(), expected.data(), got.size()) != 0) {
        ++differing_;
        return;
      }
    }
  }

  const Workload* workload_;
  weft::Workspace workspace_;
  std::vector<weft::Tensor> undisturbed_;
  weft::Index runs_ = 0;
  weft::Index differing_ = 0;
  TimePoint started_;
  TimePoint ended_;
  weft::Request request_;
};

/// The urgent model.
class Foreground {
 public:
  Foreground(weft::ExecutorBase& executor, const Workload& workload, const MixOptions& options)
      : executor_(&executor),
        workload_(&workload),
        workspace_(workload.model),
        period_(std::chrono::ceil<Duration>(options.every)),
        releases_(
            std::max<weft::Index>(std::chrono::ceil<Duration>(options.duration) / period_, 1)) {
    expect_success(workload, executor.run(job()).status);
    constexpr weft::Index most_reserved = 1'000'000;
    latencies_.reserve(static_cast<std::size_t>(std::min(releases_, most_reserved)));
  }

  void run_by_timed_release() {
    std::stop_source stop;
    const weft::Request request = executor_->submit({std::shared_ptr<void>(), &job()},
                                                    {.priority = weft::Priority::high,
                                                     .release = Clock::now() + period_,
                                                     .period = period_,
                                                     .stop = stop.get_token(),
                                                     .name = workload_->name},
                                                    [&](const weft::Result& result) {
                                                      if (!result.ok() || is_over()) return;
                                                      count(result.latency(), result.skipped);
                                                      if (is_over()) stop.request_stop();
                                                    });
    const weft::Status status = request.wait().status;
    if (!is_over()) expect_success(*workload_, status);
  }

  void run_from_this_thread() {
    const weft::RequestOptions options{.priority = weft::Priority::high, .name = workload_->name};
    for (TimePoint due = Clock::now() + period_; !is_over(); due += period_) {
      // As with timed release, the latest release that has passed runs and any before it do not.
      const weft::Index skipped = std::max<weft::Index>((Clock::now() - due) / period_, 0);
      due += skipped * period_;
      std::this_thread::sleep_until(due);
      expect_success(*workload_, executor_->run(job(), options).status);
      count(Clock::now() - due, skipped);
    }
  }

  void report(MixResult& result) const {
    result.high = Latencies::of(latencies_);
    result.missed = missed_;
  }

 private:
  weft::Job& job() { return workspace_.job(workload_->inputs); }

  [[nodiscard]] bool is_over() const { return released_ >= releases_; }

  void count(Duration latency, weft::Index skipped) {
    latencies_.emplace_back(latency);
    released_ += skipped + 1;
    missed_ += skipped + (latency > period_ ? 1 : 0);
  }

  weft::ExecutorBase* executor_;
  const Workload* workload_;
  weft::Workspace workspace_;
  Duration period_;
  weft::Index releases_;
  weft::Index released_ = 0;
  weft::Index missed_ = 0;
  std::vector<Microseconds> latencies_;
};

}  // namespace

Workload load_workload(const std::filesystem::path& path) {
  const weft::Model model = load_model(path);
  const std::filesystem::path folder = std::filesystem::absolute(path).parent_path();
  const std::filesystem::path data_set = folder / "test_data_set_0";
  return {(path.stem() == "model" ? folder.filename() : path.stem()).string(), model,
          std::filesystem::is_directory(data_set)
              ? read_data_set(model.inputs(), data_set)
              : random_inputs(model.inputs(), choose_shapes(model.inputs(), {}))};
}

MixResult run_mixed_load(const Workload& high, const Workload* low, const MixOptions& options) {
  const auto executor = make_executor(options.executor);
  Foreground foreground(*executor, high, options);
  std::optional<Background> background;
  if (low != nullptr) background.emplace(*executor, *low, options.compare_outputs);

  if (options.caller_thread) {
    foreground.run_from_this_thread();
  } else {
    foreground.run_by_timed_release();
  }

  MixResult result;
  if (background) background->stop(result);
  foreground.report(result);
  if (options.executor.trace_capacity > 0) result.trace = trace_of(*executor);
  return result;
}

}  // namespace cli
