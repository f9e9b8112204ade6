// The public names for generating tokens, as a user spells them.
#include <boost/asio/use_future.hpp>
#include <weft/executor.hpp>
#include <weft/generate.hpp>
#include <weft/generate/async.hpp>
#include <weft/graph.hpp>
#include <weft/linked_operators.hpp>

#include "generate/decoders.hpp"
#include "support/catch.hpp"

TEST_CASE("the interface of generation") {
  const weft::DecoderOptions options{.capacity = 16,
                                     .max_chunk = 4,
                                     .cache_in_place = true,
                                     .model = {.arithmetic = weft::Arithmetic::f32}};
  const weft::Graph graph = weft::test::DecoderSketch().graph();
  REQUIRE(weft::is_decoder(graph));
  const weft::Decoder decoder = weft::compile_decoder(graph, weft::linked_operators(), options);
  CHECK((decoder.has_cache_in_place() && decoder.why_cache_is_copied().empty()));
  CHECK((decoder.cache_bytes() > 0 && decoder.constant_bytes() > 0 && decoder.capacity() == 16));
  CHECK(decoder.context_inputs().empty());

  weft::Executor<> executor({.workers = 1});
  weft::Generator generator(
      executor, decoder, weft::GeneratorOptions{.priority = weft::Priority::low, .max_waiting = 2});
  generator.set_context({});
  const std::vector<weft::Token> prompt = {1, 2};
  const weft::GenerateOptions two{
      .max_tokens = 2,
      .stop_tokens = {},
      .sampling = weft::Sampling{.temperature = 1, .top_k = 5, .top_p = 0.9F, .seed = 1},
      .on_token = [](weft::Token) { return true; }};
  const weft::GenerationResult result = generator.generate(prompt, two);
  using enum weft::FinishReason;
  CHECK((result.finish == max_tokens && result.finish != unfinished &&
         result.finish != stop_token && result.finish != callback));

  generator.rewind(0);
  const weft::GenerationRequest request = generator.submit(prompt, two, weft::GenerationCallback());
  CHECK(request.wait().tokens == result.tokens);
  CHECK(weft::async_generate(generator, prompt, {.max_tokens = 0}, boost::asio::use_future)
            .get()
            .ok());
  CHECK((generator.length() == 6 && std::ssize(generator.logits()) == decoder.vocabulary_size()));
  STATIC_REQUIRE(weft::Arithmetic::f16 != weft::Arithmetic::bf16);
}
