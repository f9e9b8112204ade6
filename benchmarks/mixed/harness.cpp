#include "mixed/harness.hpp"

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <future>
#include <thread>

#include "mixed/processes.hpp"
#include "support/timing.hpp"
#include "tools/support/latencies.hpp"
#include "tools/support/text.hpp"

namespace bench {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using weft::Clock;
using weft::Index;
using weft::TimePoint;

/// The axis of a picture's rows, in channels-first order.
constexpr int row_axis = 2;

/// The first rows of a picture of one channel.
weft::TensorView first_rows(const weft::TensorView& picture, Index rows) {
  weft::Shape shape = picture.shape();
  shape[row_axis] = rows;
  return {picture.type(), shape, picture.data()};
}

double own_cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

/// The heavy model and the neighbour, from `start` until `finish`.
class Surroundings {
 public:
  explicit Surroundings(BusyProcess& busy) : busy_(&busy) {}
  Surroundings(const Surroundings&) = delete;
  Surroundings& operator=(const Surroundings&) = delete;
  ~Surroundings() { stop(); }

  void start(Runtime& runtime, const Load& load) {
    if (load.heavy) {
      heavy_ = std::async(std::launch::async, [&] { runtime.run_heavy(*load.heavy, log_); });
      // It ends before its first run only if it fails.
      while (!log_.has_run()) {
        if (heavy_.wait_for(2ms) == std::future_status::ready) heavy_.get();
      }
    }
    if (load.neighbour == Neighbour::busy) busy_->start();
    if (load.neighbour == Neighbour::loading) {
      loader_ = std::async(std::launch::async, [&] {
        runtime.load_and_drop(Subject::of(HeavyModel::resnet50), stops_);
      });
    }
  }

  /// Adds what happened between two times to `samples`.
  void finish(TimePoint from, TimePoint to, Samples& samples) {
    samples.busy_cpu_seconds += stop();
    if (loader_.valid()) loader_.get();
    if (!heavy_.valid()) return;
    heavy_.get();
    samples.heavy_runs += log_.progress_at(to) - log_.progress_at(from);
  }

 private:
  double stop() noexcept {
    stops_ = true;
    log_.stop();
    return busy_->stop();
  }

  BusyProcess* busy_;
  HeavyLog log_;
  std::atomic<bool> stops_{false};
  std::future<void> heavy_;
  std::future<void> loader_;
};

}  // namespace

fs::path shared_model(const char* name) {
  const char* shared = std::getenv("WEFT_SHARED");
  fs::path folder = fs::path(shared != nullptr ? shared : "") / "models" / name;
  if (!fs::exists(folder)) tools::refuse("this benchmark needs $WEFT_SHARED/models/", name);
  return folder;
}

Subject::Subject(fs::path folder, Index shapes)
    : folder_(std::move(folder)),
      shapes_(shapes),
      input_(tools::read_numbered(folder_ / "test_data_set_0", "input").at(0)),
      expected_(tools::read_numbered(folder_ / "test_data_set_0", "output").at(0)),
      tolerance_(tools::read_tolerance(folder_)) {}

const Subject& Subject::urgent() {
  static const Subject subject(shared_model("wake_livekit"));
  return subject;
}

const Subject& Subject::of(HeavyModel model) {
  if (model == HeavyModel::resnet50) {
    static const Subject resnet(fs::path(WEFT_PEERS) / "models/resnet50");
    return resnet;
  }
  static const Subject fixed(shared_model("superres"));
  // More shapes than the cache has places, so each plan is evicted before its shape comes again.
  static const Subject changing(shared_model("superres"), weft::ModelOptions().max_plans * 3 / 2);
  return model == HeavyModel::shapes ? changing : fixed;
}

weft::TensorView Subject::input(Index request) const {
  if (shapes_ == 1) return input_;
  return first_rows(input_, input_.shape()[row_axis] - request % shapes_);
}

void Subject::check(const weft::TensorView& output, Index request) const {
  std::string mismatch;
  if (shapes_ == 1) {
    mismatch = tools::find_mismatch(output, expected_, tolerance_);
  } else {
    // The convolutions of superres see this many rows ahead, so only those notice the crop.
    constexpr Index reach = 5;
    const Index scale = expected_.shape()[row_axis] / input_.shape()[row_axis];
    const Index rows = input(request).shape()[row_axis];
    const Index unaffected = (rows - reach) * scale;
    mismatch = output.shape() != first_rows(expected_, rows * scale).shape()
                   ? "its shape is not that of the request"
                   : tools::find_mismatch(first_rows(output, unaffected),
                                          first_rows(expected_, unaffected), tolerance_);
  }
  if (!mismatch.empty()) tools::refuse(folder_.string(), " gave a wrong result: ", mismatch);
}

bool HeavyLog::note_run() {
  // Read before the clock, so that the last run ends after the time of `stop`.
  const bool is_last = stops_;
  ends_.push_back(Clock::now());
  has_run_ = true;
  return !is_last;
}

double HeavyLog::progress_at(TimePoint time) const {
  const auto next = std::ranges::lower_bound(ends_.begin() + 1, ends_.end() - 1, time);
  return static_cast<double>(next - ends_.begin()) +
         tools::Seconds(time - next[-1]) / tools::Seconds(*next - next[-1]);
}

void measure(Runtime& runtime, const Load& load, int periods, BusyProcess& busy, Samples& samples) {
  wait_until_idle(300ms);  // for the last runtime's threads to stop spinning
  runtime.prepare(load);
  samples.latency.reserve(samples.latency.size() + 2 * static_cast<std::size_t>(periods));
  samples.first_tile.reserve(samples.latency.capacity());

  Surroundings surroundings(busy);
  surroundings.start(runtime, load);
  const double cpu_before = own_cpu_seconds();
  const TimePoint from = Clock::now();
  if (load.urgent) {
    runtime.run_urgent(*load.urgent, periods, samples);
  } else {
    std::this_thread::sleep_for(periods * period);
  }
  const TimePoint to = Clock::now();
  samples.own_cpu_seconds += own_cpu_seconds() - cpu_before;
  samples.seconds += tools::Seconds(to - from).count();
  surroundings.finish(from, to, samples);
  runtime.finish();
}

void release_from_this_thread(int periods, const std::function<void(TimePoint)>& run) {
  TimePoint due = Clock::now();
  for (int i = 0; i < periods; ++i) {
    due += period;
    std::this_thread::sleep_until(due);
    run(due);
  }
}

}  // namespace bench
