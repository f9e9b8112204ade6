"""A voice assistant that never stops listening: from a WAV file to a WAV file.

The main thread plays the question into a voice detector in real time, as a microphone would. That
model is urgent. When the speech ends, a second thread runs Whisper, SmolLM2 and Piper at a low
priority on the same cores. If speech begins again meanwhile, that answer is cancelled.

Without a question, the assistant speaks two of its own, of which the second interrupts the first.
"""

import argparse
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

import weft
import weft.onnxruntime

weft.onnxruntime.install()  # Piper asks for ONNX Runtime, and gets Weft.

from piper import PiperVoice  # noqa: E402
from transformers import AutoTokenizer, WhisperProcessor  # noqa: E402

Sound: TypeAlias = NDArray[Any]

RATE = 16_000
FRAME = 512  # The samples that the detector takes at a time, and so its deadline: 32 ms.
OVERLAP = 64  # It also sees so many of the frame before.
FRAMES_OF_SILENCE = 16  # They end a question.
FRAMES_BEFORE_SPEECH = 8  # They are kept, since the detector notices speech a little late.


class Answerer:
    """The heavy models."""

    def __init__(self, models: Path) -> None:
        self.features = WhisperProcessor.from_pretrained(models / "whisper")
        self.encoder = weft.Model(models / "whisper/encoder_model.onnx", priority="low")
        self.transcriber = weft.Generator(
            weft.Decoder(models / "whisper/decoder_model_merged.onnx", capacity=448), priority="low"
        )
        self.words = AutoTokenizer.from_pretrained(models / "language")
        self.chat = weft.Generator(weft.Decoder(models / "language/model.onnx"), priority="low")
        with weft.onnxruntime.priority("low"):
            self.voice = PiperVoice.load(models / "voice/model.onnx")
        self.voice_rate: int = self.voice.config.sample_rate

    def transcribe(self, speech: Sound, stop: weft.Cancellation) -> str:
        spectrogram = self.features(speech, sampling_rate=RATE, return_tensors="np").input_features
        self.transcriber.set_context(*self.encoder.run(spectrogram, cancellation=stop))
        special = self.features.tokenizer.convert_tokens_to_ids
        start = special(["<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>"])
        tokens = self.transcriber.generate(
            start, stop_tokens=special(["<|endoftext|>"]), cancellation=stop
        )
        return str(self.features.decode(list(tokens), skip_special_tokens=True)).strip()

    def reply(self, question: str, stop: weft.Cancellation) -> str:
        prompt = self.words.apply_chat_template(
            [{"role": "user", "content": question}], add_generation_prompt=True
        )
        self.chat.rewind()
        tokens = self.chat.generate(
            prompt, max_tokens=48, stop_tokens=[self.words.eos_token_id], cancellation=stop
        )
        return str(self.words.decode(list(tokens), skip_special_tokens=True))

    def speak(self, text: str, stop: weft.Cancellation) -> Sound:
        sentences = [np.zeros(1, np.float32)]
        for sentence in self.voice.synthesize(text):
            if stop.cancelled:
                raise weft.CancelledError
            sentences.append(sentence.audio_float_array)
        return np.concatenate(sentences)

    def answer(self, speech: Sound, stop: weft.Cancellation) -> Sound | None:
        """None if it was interrupted."""
        try:
            print("Heard:", question := self.transcribe(speech, stop))
            print("Answer:", text := self.reply(question, stop))
            return self.speak(text, stop)
        except weft.CancelledError:
            print("(Interrupted.)")
            return None


def microphone(sound: Sound) -> Iterator[tuple[float, Sound]]:
    """Yields each frame when it is due, with that time. After the sound comes silence for ever."""
    padded = np.pad(sound, (OVERLAP, FRAME))
    start = time.perf_counter()
    for first in range(0, 2**62, FRAME):
        due = start + first / RATE
        time.sleep(max(due - time.perf_counter(), 0))
        yield (
            due,
            padded[first : first + OVERLAP + FRAME]
            if first < len(sound)
            else np.zeros(OVERLAP + FRAME, np.float32),
        )


def converse(sound: Sound, detector: weft.Stream, answerer: Answerer) -> Sound | None:
    """Listens until the sound is over, and returns the answer to its last question."""
    heard: list[Sound] = []
    latencies: list[float] = []
    speech_start: int | None = None
    last_speech = 0
    stop = weft.Cancellation()
    answer: Future[Sound | None] | None = None
    with ThreadPoolExecutor(1) as thinker:
        for number, (due, frame) in enumerate(microphone(sound)):
            is_speech = detector.run(frame[None], RATE)[0].item() > 0.5
            latencies.append(time.perf_counter() - due)
            heard.append(frame[OVERLAP:])
            if is_speech:
                stop.cancel()
                last_speech = number
                speech_start = (
                    max(number - FRAMES_BEFORE_SPEECH, 0) if speech_start is None else speech_start
                )
            elif speech_start is not None and number - last_speech >= FRAMES_OF_SILENCE:
                stop = weft.Cancellation()
                answer = thinker.submit(answerer.answer, np.concatenate(heard[speech_start:]), stop)
                speech_start = None
            elif (
                speech_start is None
                and number * FRAME > len(sound)
                and (answer is None or answer.done())
            ):
                break
    late = sum(latency > FRAME / RATE for latency in latencies)
    print(
        f"The detector ran {len(latencies)} times:",
        f"median {1e3 * statistics.median(latencies):.2f} ms,",
        f"longest {1e3 * max(latencies):.2f} ms, {late} too late.",
    )
    return answer.result() if answer else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--models", type=Path, required=True, help="what fetch_models.py has filled"
    )
    parser.add_argument("question", type=Path, nargs="?")
    parser.add_argument("answer", type=Path, nargs="?", default="answer.wav")
    options = parser.parse_args()

    answerer = Answerer(options.models)
    if options.question:
        channels, rate = soundfile.read(options.question, dtype="float32", always_2d=True)
        sound = channels.mean(axis=1)
    else:
        rate = answerer.voice_rate
        first, second = (
            answerer.speak(text, weft.Cancellation())
            for text in ("Tell me a long story.", "What is the capital of France?")
        )
        sound = np.concatenate([first, np.zeros(rate * 3 // 4, np.float32), second])

    detector = weft.Model(options.models / "detector/model.onnx", priority="high").stream(
        {"stateN": "state"}
    )
    spoken = converse(soxr.resample(sound, rate, RATE), detector, answerer)
    if spoken is None:
        raise SystemExit("There was no speech to answer.")
    soundfile.write(options.answer, spoken, answerer.voice_rate)
    print("Wrote", options.answer)


if __name__ == "__main__":
    main()
