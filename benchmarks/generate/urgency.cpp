// A wake word every 10 ms beside a language model that reads prompts and answers them.
#include <cstdlib>
#include <iostream>
#include <thread>

#include "generate/parts.hpp"
#include "generate/talker.hpp"
#include "models/engine.hpp"
#include "support/timing.hpp"
#include "tools/support/decoding.hpp"
#include "tools/support/mixed_load.hpp"
#include "tools/support/runner.hpp"
#include "weft/generate/generator.hpp"

namespace bench {
namespace {

constexpr unsigned cores = 2;
constexpr weft::Index round_tokens = 1024;

/// The p99 in microseconds of ONNX Runtime's wake word on this thread, while llama.cpp has the
/// cores.
double p99_beside_llama(const Task& wake, const tools::MixOptions& mix) {
  const auto listener = make_onnxruntime(wake);
  const auto talker = make_llama_talker({folder_of("gguf") / "model.gguf", cores, round_tokens});
  const std::jthread background([&](const std::stop_token& stop) {
    const std::vector<Token> prompt = some_tokens(round_tokens / 8);
    while (!stop.stop_requested()) {
      talker->restart(nullptr);
      Token token = talker->feed(prompt, true);
      for (weft::Index length = std::ssize(prompt); length < round_tokens && !stop.stop_requested();
           ++length)
        token = talker->feed({&token, 1}, true);
    }
  });
  const auto every = std::chrono::ceil<weft::Duration>(mix.every);
  std::vector<double> latencies;
  for (weft::TimePoint due = weft::Clock::now() + every,
                       end = due + std::chrono::ceil<weft::Duration>(mix.duration);
       due < end; due += every) {
    std::this_thread::sleep_until(due);
    listener->run();
    latencies.push_back(tools::Microseconds(weft::Clock::now() - due).count());
  }
  return percentile(latencies, 0.99);
}

/// From the call of `cancel` to the end of the request, in microseconds.
std::vector<double> cancellation_times(const weft::Decoder& decoder, int count) {
  const auto executor = tools::make_executor({.workers = cores});
  weft::Generator generator(*executor, decoder);
  std::vector<double> times;
  for (int i = 0; i < count; ++i) {
    generator.rewind(0);
    const weft::GenerationRequest request =
        generator.submit(some_tokens(i % 2 == 0 ? 1 : 128), {.max_tokens = 512});
    std::this_thread::sleep_for(std::chrono::microseconds(3000 + 137 * i));
    const weft::TimePoint asked = weft::Clock::now();
    request.cancel();
    times.push_back(tools::Microseconds(request.wait().ended - asked).count());
  }
  return times;
}

}  // namespace

void compare_urgency(const Options& options, Report& report) {
  const weft::Decoder decoder =
      tools::load_decoder(folder_of("int4") / "model.onnx", {.capacity = round_tokens});
  report.add({"cancellation, p99",
              cores,
              "us",
              Better::lower,
              percentile(cancellation_times(decoder, options.quick ? 20 : 200), 0.99),
              {},
              {{"target", 200}}});

  const char* shared = std::getenv("WEFT_SHARED");
  const auto file =
      std::filesystem::path(shared != nullptr ? shared : "") / "models/wake_livekit/model.onnx";
  if (!std::filesystem::exists(file)) {
    std::cout << "wake word: left out, since it is not in $WEFT_SHARED\n";
    return;
  }
  const tools::Workload wake = tools::load_workload(file);
  const tools::MixOptions mix{.duration = std::chrono::seconds(options.quick ? 2 : 10),
                              .caller_thread = true,
                              .executor = {.workers = cores}};
  Row row{"wake word beside generation, p99", cores, "us", Better::lower,
          tools::run_beside_decoder(wake, decoder, mix).high.p99_us};
  row.reference["weft_alone"] = tools::run_mixed_load(wake, nullptr, mix).high.p99_us;
  row.peers["onnxruntime_beside_llama"] = p99_beside_llama({file, wake.inputs, 1, false}, mix);
  report.add(row);
}

}  // namespace bench
