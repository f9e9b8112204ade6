// Generating tokens with a language model, or with the decoder of a speech model:
//
//     const auto decoder = weft::compile_decoder(weft::read_onnx("model.onnx"), operators);
//     weft::Generator chat(executor, decoder, {.priority = weft::Priority::low});
//     const auto answer = chat.generate(prompt, {.max_tokens = 100});
//
// docs/generation.md is the manual. Only the file that makes a Decoder needs this header, which is
// slow to compile. The others can include weft/generate/generator.hpp.
#pragma once

#include "weft/generate/compile.hpp"
#include "weft/generate/generator.hpp"
