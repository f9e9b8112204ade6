// ONNX Runtime with a session and a thread for each model, in every set-up that may protect the
// urgent one.
#include <future>
#include <stop_token>

#include "mixed/setup.hpp"
#include "models/engine.hpp"
#include "weft/platform/thread.hpp"

namespace bench {
namespace {

struct Tuning {
  unsigned urgent_threads = cores;
  unsigned heavy_threads = cores;
  bool heavy_spins = true;
  /// The heavy session's pool inherits these from the thread that makes it.
  weft::ThreadOptions heavy{};
};

std::unique_ptr<Engine> open(const std::filesystem::path& folder, unsigned threads, bool spins) {
  return make_onnxruntime({folder / "model.onnx", read_inputs(folder), threads, spins});
}

void run_heavy(const Tuning& tuning, const Load& load, Samples& samples, std::promise<void> started,
               const std::stop_token& stop) {
  weft::detail::configure_thread(tuning.heavy, {}, 0);
  const auto engine = open(load.heavy, tuning.heavy_threads, tuning.heavy_spins);
  engine->run();
  started.set_value();
  for (weft::TimePoint last = weft::Clock::now();;) {
    engine->run();
    if (stop.stop_requested()) break;
    const weft::TimePoint now = weft::Clock::now();
    samples.heavy_run.push_back(microseconds(now - std::exchange(last, now)));
  }
  check_first_output(engine->output(0), load.heavy);
}

void measure(const Tuning& tuning, const Load& load, Samples& samples) {
  const auto urgent =
      load.urgent.empty() ? nullptr : open(load.urgent, tuning.urgent_threads, true);
  std::stop_source stop;
  std::future<void> heavy;
  if (!load.heavy.empty()) {
    std::promise<void> started;
    const std::future<void> ready = started.get_future();
    heavy = std::async(std::launch::async, run_heavy, tuning, load, std::ref(samples),
                       std::move(started), stop.get_token());
    ready.wait();
  }
  if (urgent) {
    release_from_this_thread(load.periods, [&](weft::TimePoint due) {
      urgent->run();
      samples.latency.push_back(microseconds(weft::Clock::now() - due));
    });
  } else {
    std::this_thread::sleep_for(load.periods * period);
  }
  stop.request_stop();
  if (heavy.valid()) heavy.get();
  if (urgent) check_first_output(urgent->output(0), load.urgent);
}

Setup setup(const char* name, const Tuning& tuning) {
  return {name, std::bind_front(measure, tuning)};
}

}  // namespace

std::vector<Setup> onnxruntime_setups() {
  return {
      setup("defaults", {}),
      setup("no spinning", {.urgent_threads = 1, .heavy_spins = false}),
      setup("one thread each", {.urgent_threads = 1, .heavy_threads = 1}),
      setup("nice 19", {.urgent_threads = 1, .heavy = {.nice = 19}}),
      setup("SCHED_IDLE",
            {.urgent_threads = 1, .heavy = {.scheduling_class = weft::SchedulingClass::idle}}),
  };
}

}  // namespace bench
