// One way to run an urgent model every 10 ms beside a heavy one that runs back to back.
#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "cli/test_data.hpp"
#include "cli/text.hpp"
#include "weft/platform/clock.hpp"

namespace bench {

inline constexpr unsigned cores = 2;
inline constexpr std::chrono::milliseconds period{10};

/// A model's folder in the ONNX test layout. An empty path leaves that model out.
struct Load {
  std::filesystem::path urgent;
  std::filesystem::path heavy;
  int periods = 0;
};

/// Grows with each round. Times are in µs.
struct Samples {
  std::vector<double> latency;     ///< From due to the end.
  std::vector<double> first_tile;  ///< From due to the start, where the runtime tells it.
  std::vector<double> heavy_run;   ///< From the end of one heavy run to the end of the next.
};

struct Setup {
  std::string name;
  std::function<void(const Load&, Samples&)> measure;
};

std::vector<Setup> weft_setups();

/// The first has the default options.
std::vector<Setup> onnxruntime_setups();

inline double microseconds(weft::Duration span) {
  return std::chrono::duration<double, std::micro>(span).count();
}

/// Sleeps until each release and calls `run(due)`. Late releases run too, and count as late.
inline void release_from_this_thread(int periods, const std::function<void(weft::TimePoint)>& run) {
  weft::TimePoint due = weft::Clock::now();
  for (int i = 0; i < periods; ++i) {
    due += period;
    std::this_thread::sleep_until(due);
    run(due);
  }
}

inline std::vector<weft::Tensor> read_inputs(const std::filesystem::path& folder) {
  return cli::read_numbered(folder / "test_data_set_0", "input");
}

inline void check_first_output(const weft::TensorView& output,
                               const std::filesystem::path& folder) {
  const std::string mismatch =
      cli::find_mismatch(output, cli::read_numbered(folder / "test_data_set_0", "output").at(0),
                         cli::read_tolerance(folder));
  if (!mismatch.empty()) cli::refuse(folder.string(), " gave a wrong result: ", mismatch);
}

}  // namespace bench
