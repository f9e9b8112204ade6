// Runs one warm inference on one thread, between the two system calls that counter.cpp looks for.
//
//     arm_runner weft|onnxruntime FOLDER SLOWDOWN
//
// SLOWDOWN is how much slower than the reference core Weft is to take the core for, since it would
// otherwise size its tiles for the emulator.
#include <unistd.h>

#include <string>

#include "models/engine.hpp"
#include "tools/support/exit_status.hpp"
#include "tools/support/test_data.hpp"
#include "tools/support/text.hpp"
#include "weft/kernels/core_speed.hpp"

int main(int argc, char** argv) {
  try {
    if (argc != 4) tools::refuse("usage: arm_runner weft|onnxruntime FOLDER SLOWDOWN");
    const bool is_weft = argv[1] == std::string("weft");
    const std::filesystem::path folder = argv[2];
    weft::detail::forced_slowdown = std::stof(argv[3]);
    const bench::Task task{tools::find_model(folder),
                           tools::read_numbered(folder / "test_data_set_0", "input")};
    const auto engine = is_weft ? bench::make_weft(task) : bench::make_onnxruntime(task);
    getppid();
    engine->run();
    getppid();

    const std::vector<weft::Tensor> expected =
        tools::read_numbered(folder / "test_data_set_0", "output");
    for (std::size_t i = 0; is_weft && i < expected.size(); ++i) {
      const std::string wrong =
          tools::find_mismatch(engine->output(i), expected[i], tools::read_tolerance(folder));
      if (!wrong.empty()) tools::refuse("output ", i, ": ", wrong);
    }
    return tools::exit_done;
  } catch (const std::exception&) {
    return tools::report_error();
  }
}
