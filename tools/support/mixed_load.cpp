#include "tools/support/mixed_load.hpp"

#include <algorithm>
#include <cstring>
#include <future>
#include <memory>
#include <stop_token>
#include <thread>

#include "tools/support/inputs.hpp"
#include "tools/support/loading.hpp"
#include "tools/support/runner.hpp"
#include "tools/support/text.hpp"
#include "weft/generate/generator.hpp"
#include "weft/runtime/submit.hpp"

namespace tools {
namespace {

using weft::Clock;
using weft::Duration;
using weft::TimePoint;

void expect_success(const Workload& workload, const weft::Status& status) {
  if (!status.ok()) refuse(printable(workload.name), ": ", status.message());
}

/// Runs the heavy model back to back, from construction until `stop`.
class Background {
 public:
  Background(weft::ExecutorBase& executor, const Workload& workload, const MixOptions& options)
      : workload_(&workload) {
    {
      // This warm-up run is not counted. Its result goes out of scope here, so that the counted
      // runs reuse its workspace.
      const weft::InferenceResult first = weft::run(executor, workload.model, workload.inputs);
      expect_success(workload, first.status);
      for (std::size_t i = 0; options.compare_outputs && i < first.outputs.size(); ++i) {
        undisturbed_.emplace_back(first.outputs[i]);
      }
    }
    weft::RequestOptions low{
        .priority = weft::Priority::low, .stop = stop_.get_token(), .name = workload.name};
    started_ = Clock::now();
    if (options.low_thread) {
      thread_ = std::async(std::launch::async, [this, &executor, low] {
        while (count(weft::run(executor, workload_->model, workload_->inputs, low))) {
        }
      });
    } else {
      // So short a period is always over when a run ends, and the next run follows at once.
      low.period = Duration(1);
      request_ = weft::submit(executor, workload.model, workload.inputs, low,
                              [this](const weft::InferenceResult& result) { count(result); });
    }
  }

  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;

  ~Background() {
    stop_.request_stop();
    if (request_) request_.wait();
  }

  void stop(MixResult& result) {
    stop_.request_stop();
    if (request_) request_.wait();
    if (thread_.valid()) thread_.get();
    if (last_status_ != weft::StatusCode::cancelled) expect_success(*workload_, last_status_);
    result.low_runs = runs_;
    result.low_runs_differing = differing_;
    if (runs_ > 0) {
      result.low_runs_per_s = static_cast<double>(runs_) / Seconds(ended_ - started_).count();
    }
  }

 private:
  /// Returns whether there is to be another run.
  bool count(const weft::InferenceResult& result) {
    last_status_ = result.status;
    if (!result.ok()) return false;
    ++runs_;
    ended_ = result.ended;
    if (!is_undisturbed(result.outputs)) ++differing_;
    return !stop_.stop_requested();
  }

  [[nodiscard]] bool is_undisturbed(const weft::Outputs& outputs) const {
    for (std::size_t i = 0; i < undisturbed_.size(); ++i) {
      const auto got = outputs[i].bytes();
      const auto expected = undisturbed_[i].bytes();
      if (got.size() != expected.size() ||
          std::memcmp(got.data(), expected.data(), got.size()) != 0) {
        return false;
      }
    }
    return true;
  }

  const Workload* workload_;
  std::vector<weft::Tensor> undisturbed_;
  weft::Index runs_ = 0;
  weft::Index differing_ = 0;
  weft::Status last_status_;
  TimePoint started_;
  TimePoint ended_;
  std::stop_source stop_;
  weft::Request request_;
  std::future<void> thread_;  ///< Last, since destroying it waits for the thread.
};

/// Lets a decoder fill its cache again and again, from construction until `stop`.
class Talker {
 public:
  Talker(weft::ExecutorBase& executor, const weft::Decoder& decoder)
      : thread_(std::async(std::launch::async,
                           [this, &executor, decoder] { return talk(executor, decoder); })) {}

  Talker(const Talker&) = delete;
  Talker& operator=(const Talker&) = delete;
  ~Talker() { stop_.request_stop(); }

  void stop(MixResult& result) {
    stop_.request_stop();
    result.low_runs = thread_.get();
    result.low_runs_per_s =
        static_cast<double>(result.low_runs) / Seconds(Clock::now() - started_).count();
  }

 private:
  /// Returns the number of tokens. Each round starts with a prompt, so that both kinds of work
  /// count.
  weft::Index talk(weft::ExecutorBase& executor, const weft::Decoder& decoder) const {
    weft::Generator generator(executor, decoder, {.priority = weft::Priority::low});
    const std::vector<weft::Token> prompt(static_cast<std::size_t>(decoder.capacity() / 8 + 1),
                                          decoder.vocabulary_size() / 2);
    for (weft::Index tokens = 0;; generator.rewind(0)) {
      const weft::GenerationResult result =
          generator.generate(prompt, {.max_tokens = decoder.capacity() - std::ssize(prompt),
                                      .stop = stop_.get_token(),
                                      .name = "generation"});
      tokens += std::ssize(result.tokens);
      if (result.status == weft::StatusCode::cancelled) return tokens;
      if (!result.ok()) refuse(result.status.message());
    }
  }

  std::stop_source stop_;
  TimePoint started_ = Clock::now();
  std::future<weft::Index> thread_;  ///< Last, since destroying it waits for the thread.
};

/// Runs the urgent model at each release, and records its latencies.
class Foreground {
 public:
  Foreground(weft::ExecutorBase& executor, const Workload& workload, const MixOptions& options)
      : executor_(&executor),
        workload_(&workload),
        period_(std::chrono::ceil<Duration>(options.every)),
        releases_(
            std::max<weft::Index>(std::chrono::ceil<Duration>(options.duration) / period_, 1)) {
    expect_success(workload, weft::run(executor, workload.model, workload.inputs).status);
    // Reserving keeps allocation out of the measurement. The limit bounds the memory that a very
    // long run takes in advance.
    constexpr weft::Index most_reserved = 1'000'000;
    latencies_.reserve(static_cast<std::size_t>(std::min(releases_, most_reserved)));
  }

  void run_by_timed_release() {
    // On the heap, since g++ 12 at -Og wrongly finds one on the stack uninitialized.
    const auto stop = std::make_unique<std::stop_source>();
    const weft::Request request = weft::submit(*executor_, workload_->model, workload_->inputs,
                                               {.priority = weft::Priority::high,
                                                .release = Clock::now() + period_,
                                                .period = period_,
                                                .stop = stop->get_token(),
                                                .name = workload_->name},
                                               [&](const weft::Result& result) {
                                                 if (!result.ok() || is_over()) return;
                                                 count(result.latency(), result.skipped);
                                                 if (is_over()) stop->request_stop();
                                               });
    const weft::Status status = request.wait().status;
    if (!is_over()) expect_success(*workload_, status);
  }

  void run_from_this_thread() {
    const weft::RequestOptions options{.priority = weft::Priority::high, .name = workload_->name};
    for (TimePoint due = Clock::now() + period_; !is_over(); due += period_) {
      // If several releases have passed, only the latest one runs, as with timed release.
      const weft::Index skipped = std::max<weft::Index>((Clock::now() - due) / period_, 0);
      due += skipped * period_;
      std::this_thread::sleep_until(due);
      expect_success(*workload_,
                     weft::run(*executor_, workload_->model, workload_->inputs, options).status);
      count(Clock::now() - due, skipped);
    }
  }

  void report(MixResult& result) const {
    result.high = Latencies::of(latencies_);
    result.missed = missed_;
  }

 private:
  [[nodiscard]] bool is_over() const { return released_ >= releases_; }

  void count(Duration latency, weft::Index skipped) {
    latencies_.emplace_back(latency);
    released_ += skipped + 1;
    missed_ += skipped + (latency > period_ ? 1 : 0);
  }

  weft::ExecutorBase* executor_;
  const Workload* workload_;
  Duration period_;
  weft::Index releases_;
  weft::Index released_ = 0;
  weft::Index missed_ = 0;
  std::vector<Microseconds> latencies_;
};

/// `start(executor)` returns a pointer to the heavy work, which may be null.
MixResult run_beside(const Workload& high, const MixOptions& options, const auto& start) {
  const auto executor = make_executor(options.executor);
  Foreground foreground(*executor, high, options);
  const auto background = start(*executor);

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

MixResult run_beside_decoder(const Workload& high, const weft::Decoder& low,
                             const MixOptions& options) {
  return run_beside(high, options, [&](weft::ExecutorBase& executor) {
    return std::make_unique<Talker>(executor, low);
  });
}

MixResult run_mixed_load(const Workload& high, const Workload* low, const MixOptions& options) {
  return run_beside(high, options, [&](weft::ExecutorBase& executor) {
    return low != nullptr ? std::make_unique<Background>(executor, *low, options) : nullptr;
  });
}

}  // namespace tools
