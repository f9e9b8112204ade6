// The snippet of docs/generation.md.
#include <weft/executor.hpp>
#include <weft/generate.hpp>

#include "generate/decoders.hpp"
#include "support/catch.hpp"

TEST_CASE("the manual generates an answer") {
  weft::Executor<> executor;
  weft::Graph graph = weft::test::DecoderSketch().graph();
  const std::vector<weft::Token> prompt = {1, 2, 3};
  const weft::Token end_of_turn = 2;
  const std::stop_source user_speaks;

  const weft::Decoder decoder =
      weft::compile_decoder(std::move(graph), weft::linked_operators(), {.capacity = 512});
  weft::Generator chat(executor, decoder, {.priority = weft::Priority::low});

  const weft::GenerationResult answer =
      chat.generate(prompt, {.max_tokens = 100,
                             .stop_tokens = {end_of_turn},
                             .sampling = {.temperature = 0.7F, .top_p = 0.9F},
                             .stop = user_speaks.get_token()});

  REQUIRE(answer.ok());
  CHECK((answer.tokens.size() == 100 || answer.tokens.back() == end_of_turn));
}
