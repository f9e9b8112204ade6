// `weft generate`: greedy decoding after a prompt of token ids.
#include <iostream>

#include "tools/support/decoding.hpp"
#include "tools/support/exit_status.hpp"
#include "tools/support/json.hpp"
#include "tools/support/latencies.hpp"
#include "tools/support/runner.hpp"
#include "tools/support/text.hpp"
#include "tools/weft/commands/commands.hpp"
#include "weft/generate/generator.hpp"

namespace tools {

int GenerateCommand::execute() const {
  const weft::Decoder decoder = load_decoder(
      model,
      {.capacity = std::ssize(tokens) + count, .cache_in_place = !copy_cache, .model = options});
  const auto executor = make_executor({.workers = threads});
  weft::Generator generator(*executor, decoder);

  // The time of the first token is that of the prompt.
  std::vector<Microseconds> times;
  times.reserve(static_cast<std::size_t>(count));
  weft::TimePoint last = weft::Clock::now();
  const auto note_time = [&](weft::Token /*token*/) {
    const weft::TimePoint now = weft::Clock::now();
    times.emplace_back(now - std::exchange(last, now));
    return true;
  };
  const weft::GenerationResult result =
      generator.generate(tokens, {.max_tokens = count, .on_token = note_time});
  if (!result.ok()) refuse(printable(model), ": ", result.status.message());

  const double prompt_us = (times.empty() ? Microseconds(result.run_time()) : times[0]).count();
  const double token_us =
      times.size() > 1 ? Latencies::of({times.begin() + 1, times.end()}).p50_us : 0;
  if (json) {
    print_json({{"/tokens", result.tokens},
                {"/prompt_ms", prompt_us / 1000},
                {"/token_ms", token_us / 1000}});
    return exit_done;
  }
  for (const char* separator = ""; const weft::Token token : result.tokens)
    std::cout << std::exchange(separator, ",") << token;
  std::cout << "\nprompt  " << time_span(prompt_us) << " for " << tokens.size() << " tokens\n";
  if (times.size() > 1) std::cout << "token   " << time_span(token_us) << " (median)\n";
  return exit_done;
}

}  // namespace tools
