// What is the same for every runtime: the models' data, the clock that releases the urgent model,
// and the order of events in one measurement.
#pragma once

#include <atomic>
#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "mixed/matrix.hpp"
#include "tools/support/test_data.hpp"
#include "weft/platform/clock.hpp"

namespace bench {

class BurstClient;
class BusyProcess;

inline constexpr unsigned cores = 2;
inline constexpr std::chrono::milliseconds period{10};

/// A model of one input, with the data of its folder in the ONNX test layout.
class Subject {
 public:
  static const Subject& urgent();
  static const Subject& of(HeavyModel model);

  [[nodiscard]] std::filesystem::path file() const { return folder_ / "model.onnx"; }

  /// The input of the request with that number.
  [[nodiscard]] weft::TensorView input(weft::Index request = 0) const;

  /// Throws unless `output` is right for that request.
  void check(const weft::TensorView& output, weft::Index request = 0) const;

 private:
  /// With several `shapes`, requests take turns at pictures that lack 0, 1, 2... of the last rows.
  explicit Subject(std::filesystem::path folder, weft::Index shapes = 1);

  std::filesystem::path folder_;
  weft::Index shapes_;
  weft::Tensor input_;
  weft::Tensor expected_;
  tools::Tolerance tolerance_;
};

/// Grows with each round.
struct Samples {
  std::vector<double> latency;     ///< In µs, from due to the end.
  std::vector<double> first_tile;  ///< In µs, from due to the start, where the runtime tells it.
  double seconds = 0;
  double heavy_runs = 0;
  double own_cpu_seconds = 0;   ///< Of this process.
  double busy_cpu_seconds = 0;  ///< Of the busy process.
};

inline double microseconds(weft::Duration span) {
  return std::chrono::duration<double, std::micro>(span).count();
}

/// The times at which the heavy model's runs end, and the signal for them to stop.
class HeavyLog {
 public:
  /// Call it after each run, from one thread at a time. Says whether to start another.
  bool note_run();

  /// The number of the next request, for the thread that calls `note_run`.
  [[nodiscard]] weft::Index runs() const noexcept { return std::ssize(ends_); }

  [[nodiscard]] bool has_run() const noexcept { return has_run_; }
  void stop() noexcept { stops_ = true; }

  /// How many runs were done at a time between the first one's end and `stop`. The run that was
  /// under way counts in part, so that a short measurement has no rounding error.
  [[nodiscard]] double progress_at(weft::TimePoint time) const;

 private:
  std::vector<weft::TimePoint> ends_;
  std::atomic<bool> has_run_{false};
  std::atomic<bool> stops_{false};
};

/// Weft, or a peer in one set-up. Its functions throw if a request fails or an output is wrong.
class Runtime {
 public:
  Runtime() = default;
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  virtual ~Runtime() = default;

  /// Loads and warms what `load` needs, before anything is timed.
  virtual void prepare(const Load& load) = 0;

  /// Runs the urgent model once in each of so many periods.
  virtual void run_urgent(UrgentCall call, int periods, Samples& samples) = 0;

  /// On a thread of its own: runs the heavy model back to back for as long as `log` says.
  virtual void run_heavy(const Heavy& heavy, HeavyLog& log) = 0;

  /// On a thread of its own: loads a model and drops it, until `stop` is set.
  virtual void load_and_drop(const Subject& subject, const std::atomic<bool>& stop) = 0;

  /// After a measurement.
  virtual void finish() {}
};

std::unique_ptr<Runtime> make_weft(BurstClient& client);

enum class PeerSetup : std::uint8_t {
  defaults,
  sched_idle,  ///< The urgent session has one thread, and all background work is under SCHED_IDLE.
};

inline const char* name_of(PeerSetup setup) {
  return setup == PeerSetup::defaults ? "defaults" : "SCHED_IDLE";
}

std::unique_ptr<Runtime> make_onnxruntime(PeerSetup setup);

/// The load that stands for `cell` in ONNX Runtime. Several cells have the same one.
Load onnxruntime_form(Load cell);

/// Runs `load` for so many periods, and adds to `samples`.
void measure(Runtime& runtime, const Load& load, int periods, BusyProcess& busy, Samples& samples);

/// Sleeps until each release and calls `run(due)`. Late releases run too, and count as late.
void release_from_this_thread(int periods, const std::function<void(weft::TimePoint)>& run);

/// The folder of a model in $WEFT_SHARED. Throws if it is absent.
std::filesystem::path shared_model(const char* name);

}  // namespace bench
