// Finds the speech in a recording, frame by frame, while a detector keeps the same cores busy. It
// takes the paths of silero_vad.onnx from snakers4/silero-vad, of a mono WAV file at 16 kHz, and of
// the 320x240 model from Linzaer/Ultra-Light-Fast-Generic-Face-Detector-1MB.
#include <algorithm>
#include <array>
#include <atomic>
#include <iostream>
#include <sndfile.hh>
#include <stdexcept>

#include "weft/executor.hpp"
#include "weft/linked_operators.hpp"
#include "weft/onnx.hpp"

namespace {

constexpr int sample_rate = 16000;
constexpr int context = 64;  // A frame begins with the end of the one before.
constexpr int hop = 512;

void print_speech(weft::Stream& vad, SndfileHandle& sound) {
  const auto rate = weft::Tensor::scalar<std::int64_t>(sample_rate);
  std::array<float, context + hop> frame{};
  bool speaks = false;
  for (double seconds = 0; sound.read(&frame[context], hop) == hop;
       seconds += double{hop} / sample_rate) {
    const auto result = vad.run({weft::TensorView({1, context + hop}, frame), rate});
    if (!result.ok()) throw std::runtime_error(std::string(result.status.message()));
    const float likelihood = result.outputs["output"].values<float>()[0];
    if (speaks ? likelihood < 0.35F : likelihood > 0.5F) {
      speaks = !speaks;
      std::cout << (speaks ? "speech from " : "silence from ") << seconds << " s\n";
    }
    std::copy(frame.end() - context, frame.end(), frame.begin());
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) throw std::runtime_error("usage: voice_activity VAD.onnx SOUND.wav DETECTOR.onnx");
  SndfileHandle sound(argv[2]);
  if (sound.error() != 0) throw std::runtime_error(std::string(argv[2]) + ": " + sound.strError());
  if (sound.channels() != 1 || sound.samplerate() != sample_rate) {
    throw std::runtime_error("the recording must be mono at 16 kHz");
  }
  const weft::Model voice = weft::load_onnx(argv[1], weft::linked_operators());
  const weft::Model detector = weft::load_onnx(argv[3], weft::linked_operators());

  std::atomic<int> pictures{0};
  weft::Executor<> executor;
  const weft::Tensor picture(weft::DataType::f32, {1, 3, 240, 320});
  std::stop_source stop;
  // A period that is shorter than a run makes it run back to back.
  const auto camera =
      weft::submit(executor, detector, {picture},
                   {.priority = weft::Priority::low,
                    .period = std::chrono::milliseconds(1),
                    .stop = stop.get_token()},
                   [&](const weft::InferenceResult& result) { pictures += result.ok() ? 1 : 0; });

  weft::Stream vad(
      executor, voice,
      {.feedback = {{.output = "stateN", .input = "state"}}, .priority = weft::Priority::high});
  print_speech(vad, sound);

  stop.request_stop();
  camera.wait();
  std::cout << "meanwhile the detector saw " << pictures << " pictures\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
