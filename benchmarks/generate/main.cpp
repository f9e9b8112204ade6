// SmolLM2-135M on Weft, ONNX Runtime and llama.cpp: a token after a cache of several lengths, and a
// prompt. parts.hpp has the rest.
#include <thread>

#include "generate/parts.hpp"
#include "generate/talker.hpp"
#include "support/timing.hpp"
#include "tools/support/text.hpp"

namespace bench {

std::filesystem::path folder_of(const char* name) {
  return std::filesystem::path(WEFT_PEERS) / "generative" / name;
}

std::vector<Token> some_tokens(weft::Index count) {
  std::vector<Token> tokens(static_cast<std::size_t>(count));
  for (Token i = 0; Token & token : tokens) token = 100 + i++ * 7919 % 20000;
  return tokens;
}

namespace {

using Talkers = std::map<std::string, std::unique_ptr<Talker>>;

/// How fast that many threads read memory that no cache holds, in bytes a second.
double memory_bandwidth(unsigned threads) {
  constexpr std::size_t bytes_each = 256U << 20;
  constexpr std::size_t streams = 4;  // One alone does not keep the memory busy.
  const std::vector<char> ones(bytes_each * threads, 1);
  const auto read = [](const volatile char* first) {
    for (const volatile char* line = first; line < first + bytes_each / streams; line += 64) {
      for (std::size_t i = 0; i < streams; ++i) [[maybe_unused]]
        const char byte = line[i * (bytes_each / streams)];
    }
  };
  const auto scan = [&] {
    std::vector<std::jthread> readers;
    readers.reserve(threads);
    for (unsigned i = 0; i < threads; ++i) readers.emplace_back(read, &ones[i * bytes_each]);
  };
  return static_cast<double>(ones.size()) /
         median_seconds({{"scan", scan}}, {.threads = threads}).at("scan");
}

/// Times one call of `feed` on each runtime. The row has milliseconds.
Row time_feeding(std::string name, const Talkers& talkers, std::span<const Token> tokens,
                 unsigned threads, const Options& options) {
  std::vector<Contender> contenders;
  for (const auto& [runtime, talker] : talkers)
    contenders.push_back({runtime, [tokens, &each = *talker] { each.feed(tokens, false); }});
  Row row{std::move(name), threads, "ms", Better::lower};
  const TimingOptions timing{
      .rounds = options.quick ? 1 : 3, .turn = std::chrono::milliseconds(100), .threads = threads};
  for (const auto& [runtime, seconds] : median_seconds(contenders, timing))
    (runtime == "weft" ? row.weft : row.peers[runtime]) = 1000 * seconds;
  return row;
}

void check_greedy_tokens(const Talkers& talkers) {
  constexpr int count = 32;
  std::map<std::string, std::vector<Token>> chosen;
  for (const auto& [runtime, talker] : talkers) {
    std::vector<Token>& tokens =
        chosen[runtime] = {talker->feed(std::vector<Token>{1, 9690, 198, 2683, 359}, true)};
    while (std::ssize(tokens) < count) tokens.push_back(talker->feed({&tokens.back(), 1}, true));
    talker->restart(nullptr);
  }
  if (chosen.contains("onnxruntime") && chosen["weft"] != chosen["onnxruntime"])
    tools::refuse("f32: the greedy tokens differ from ONNX Runtime's");
}

void compare_language_model(const std::string& form, unsigned threads, double bandwidth,
                            const Options& options, Report& report) {
  const TalkerOptions settings{folder_of(form.c_str()) / "model.onnx", threads};
  const bool has_4_bits = form.ends_with('4');
  Talkers talkers;
  talkers["weft"] = make_weft_talker(settings);
  if (options.wants_peer("onnxruntime")) talkers["onnxruntime"] = make_onnxruntime_talker(settings);
  if (has_4_bits && options.wants_peer("llama"))
    talkers["llama"] = make_llama_talker({folder_of("gguf") / "model.gguf", threads});
  if (form == "f32") check_greedy_tokens(talkers);
  if (has_4_bits)
    report.add(time_feeding(form + " prompt of 128", talkers, some_tokens(128), threads, options));

  weft::Index length = 0;
  for (const weft::Index wanted : {64, 512, 2048}) {
    if (wanted > 64 && (options.quick || form != "int4")) break;
    for (const auto& [runtime, talker] : talkers) talker->feed(some_tokens(wanted - length), true);
    length = wanted;
    Row row = time_feeding(tools::join(form, " token after ", length), talkers, some_tokens(1),
                           threads, options);
    // The other forms also hold a table of embeddings, of which a step reads only one row.
    const weft::Index unread = form == "q4" ? 49152 * 576 * 4 : form == "int8" ? 49152 * 576 : 0;
    row.reference["bandwidth_bound"] =
        1000 * static_cast<double>(talkers["weft"]->bytes_per_step(length) - unread) / bandwidth;
    report.add(row);
  }
}

void compare_generation(const Options& options) {
  Report report(options);
  for (const unsigned threads : options.threads) {
    if (options.quick && threads != options.threads.back()) continue;
    const double bandwidth = memory_bandwidth(threads);
    for (const std::string form : {"int4", "q4", "int8", "f32"}) {
      if (options.wants_case(form))
        compare_language_model(form, threads, bandwidth, options, report);
    }
    if (options.wants_case("whisper")) compare_whisper(threads, options, report);
    if (options.wants_case("piper")) compare_piper(threads, options, report);
  }
  if (options.wants_case("wake")) compare_urgency(options, report);
  const auto is_4_bit_token = [](const Row& row) {
    return row.name.find("4 token") != std::string::npos;
  };
  report.summarize("4-bit tokens, against the better peer", is_4_bit_token);
  report.summarize("4-bit tokens, against onnxruntime", is_4_bit_token, "onnxruntime");
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_main(argc, argv,
                         "Speech and language models beside ONNX Runtime and llama.cpp. --filter "
                         "takes int4, q4, int8, f32, whisper, piper or wake.",
                         bench::compare_generation);
}
