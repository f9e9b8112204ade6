// Whisper tiny on 30 s of sound, and Piper on one sentence.
#include <cmath>
#include <iostream>

#include "generate/parts.hpp"
#include "generate/talker.hpp"
#include "models/engine.hpp"
#include "support/timing.hpp"
#include "tools/support/test_data.hpp"
#include "tools/support/text.hpp"

namespace bench {
namespace {

void add_speech_row(const char* name, const std::vector<Contender>& contenders, unsigned threads,
                    const Options& options, Report& report) {
  const auto seconds =
      median_seconds(contenders, {.rounds = options.quick ? 1 : 3, .threads = threads});
  report.add({name,
              threads,
              "ms",
              Better::lower,
              1000 * seconds.at("weft"),
              {{"onnxruntime", 1000 * seconds.at("onnxruntime")}}});
}

}  // namespace

void compare_whisper(unsigned threads, const Options& options, Report& report) {
  // The sound is made up, since the time does not depend on it. Speech of this length is about so
  // many tokens.
  constexpr int tokens_to_decode = 96;
  const std::vector<Token> transcribe_english = {50258, 50259, 50359, 50363};
  weft::Tensor spectrogram(weft::DataType::f32, {1, 80, 3000});
  for (float phase = 0; float& value : spectrogram.values<float>())
    value = std::sin(phase += 0.37F) / 2;

  const Task task{folder_of("whisper") / "encoder_model.onnx", {spectrogram}, threads};
  const TalkerOptions decoding{folder_of("whisper") / "decoder_model_merged.onnx", threads, 448};
  std::map<std::string, std::vector<Token>> transcripts;
  const auto contender = [&](const std::string& name, std::shared_ptr<Engine> encoder,
                             std::shared_ptr<Talker> decoder) {
    return Contender{name, [&, name, encoder = std::move(encoder), decoder = std::move(decoder)] {
                       encoder->run();
                       const weft::TensorView encoded = encoder->output(0);
                       decoder->restart(&encoded);
                       std::vector<Token>& tokens =
                           transcripts[name] = {decoder->feed(transcribe_english, true)};
                       while (std::ssize(tokens) < tokens_to_decode)
                         tokens.push_back(decoder->feed({&tokens.back(), 1}, true));
                     }};
  };
  add_speech_row(
      "whisper tiny, 30 s",
      {contender("weft", make_weft(task), make_weft_talker(decoding)),
       contender("onnxruntime", make_onnxruntime(task), make_onnxruntime_talker(decoding))},
      threads, options, report);
  if (transcripts["weft"] != transcripts["onnxruntime"])
    std::cout << "whisper: the tokens differ\n";
}

void compare_piper(unsigned threads, const Options& options, Report& report) {
  constexpr weft::Index phonemes = 121;  // With the gaps between them, some 3 s of speech.
  weft::Tensor ids(weft::DataType::s64, {1, phonemes});
  for (Token i = 0; Token & id : ids.values<Token>()) id = ++i % 2 == 0 ? 0 : 14 + i * 7 % 24;
  const weft::Tensor without_noise = weft::Tensor::of<float>({3}, {0, 1, 0});
  const Task task{folder_of("piper") / "model.onnx",
                  {ids, weft::Tensor::of<Token>({1}, {phonemes}), without_noise},
                  threads};
  const auto own = make_weft(task);
  const auto peer = make_onnxruntime(task);
  const std::string wrong =
      tools::find_mismatch(own->output(0), peer->output(0), {.min_snr_db = 60});
  if (!wrong.empty()) tools::refuse("piper: ", wrong);
  add_speech_row("piper sentence",
                 {{"weft", [&] { own->run(); }}, {"onnxruntime", [&] { peer->run(); }}}, threads,
                 options, report);
}

}  // namespace bench
