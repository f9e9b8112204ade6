#include "soak/sequences.hpp"

#include <thread>

#include "generate/decoders.hpp"
#include "tools/support/decoding.hpp"
#include "tools/support/loading.hpp"
#include "tools/support/text.hpp"
#include "weft/generate/generator.hpp"
#include "weft/runtime/stream.hpp"

namespace weft::soak {
namespace {

/// Waits for the request that `start(callback)` submits, which is sometimes cancelled on its way.
/// Throws unless it ends once, and as it may.
template <class Start>
auto see_through(Dice& dice, Start start) {
  const auto ends = std::make_shared<std::atomic<int>>();
  const auto request = start([ends](const auto&) {
    if (++*ends > 1) report_fault("a request ended twice");
  });
  const bool is_cancelled = dice.one_in(4);
  if (is_cancelled) {
    std::this_thread::sleep_for(std::chrono::microseconds(dice.between(0, 300)));
    request.cancel();
  }
  auto result = request.wait();
  if (*ends == 0) tools::refuse("a request was done, but its callback had not run");
  if (!result.ok() && !(is_cancelled && result.status == StatusCode::cancelled)) {
    tools::refuse("a step of a sequence ended with ", result.status);
  }
  return result;
}

/// However a conversation is cut short and rewound, it must come to the same tokens.
void converse(ExecutorBase& executor, Dice& dice, Count& progress) {
  constexpr Index length = 24;
  const test::DecoderSketch sketch{.block = dice.one_in(2) ? 32 : 0};
  const Decoder decoder = tools::make_decoder(sketch.graph(), {.capacity = 2 * length});
  const std::vector<Token> prompt = test::some_prompt(dice.between(1, 9));
  Generator generator(executor, decoder, {.priority = Priority::low});
  const std::vector<Token> expected = generator.generate(prompt, {.max_tokens = length}).tokens;
  for (int call = 0; call < 20; ++call, ++progress) {
    // The first new token stays, so that the prompt is not computed again in other chunks.
    const Index kept =
        dice.between(1, std::min(generator.length() - std::ssize(prompt), length - 1));
    generator.rewind(std::ssize(prompt) + kept);
    const GenerationResult result = see_through(dice, [&](auto callback) {
      return generator.submit({}, {.max_tokens = length - kept}, std::move(callback));
    });
    if (!std::equal(result.tokens.begin(), result.tokens.end(), expected.begin() + kept)) {
      tools::refuse("a conversation went another way after rewinding");
    }
  }
}

/// The model keeps a running total, to which only the steps that end ok may add.
void count_up(ExecutorBase& executor, Dice& dice, Count& progress) {
  Stream stream(executor, tools::load_model(WEFT_COUNTER_MODEL), {.priority = Priority::high});
  const Tensor three = Tensor::of<std::int8_t>({1}, {4});
  float total = 100;
  for (int step = 0; step < 50; ++step, ++progress) {
    const InferenceResult result = see_through(
        dice, [&](auto callback) { return stream.submit({three}, {}, std::move(callback)); });
    if (!result.ok()) continue;
    total += 3;
    if (result.outputs[0].values<float>()[0] != total) tools::refuse("a stream lost its count");
  }
}

}  // namespace

void drive_sequences(ExecutorBase& executor, Dice dice, Count& progress) {
  while (!tally().is_over) {
    converse(executor, dice, progress);
    count_up(executor, dice, progress);
    ++tally().sequences;
  }
}

}  // namespace weft::soak
