// What a Generator promises of its calls, however they end.
#include <boost/asio/use_future.hpp>

#include "generate/decoders.hpp"
#include "support/catch.hpp"
#include "support/counting_allocator.hpp"
#include "support/looks.hpp"
#include "tools/support/decoding.hpp"
#include "tools/support/runner.hpp"
#include "weft/generate/async.hpp"

namespace weft::test {
namespace {

using Catch::Matchers::Contains;
using Tokens = std::vector<Token>;

struct Chat {
  static constexpr Index capacity = 40;

  [[nodiscard]] Tokens answer(Index count, const Sampling& sampling = {}) const {
    return Generator(*executor, decoder)
        .generate(prompt, {.max_tokens = count, .sampling = sampling})
        .tokens;
  }

  std::shared_ptr<ExecutorBase> executor = tools::make_executor({.workers = 2});
  Decoder decoder = tools::make_decoder(DecoderSketch().graph(), {.capacity = capacity});
  Generator generator{*executor, decoder};
  Tokens prompt = some_prompt(7);
};

TEST_CASE_METHOD(Chat, "a call ends at its count, at a stop token or when its callback says so") {
  const Tokens all = answer(6);
  const Tensor logits = DecoderSketch().expected_logits(prompt);
  CHECK(all.at(0) ==
        std::ranges::max_element(logits.values<float>()) - logits.values<float>().begin());

  GenerationResult result = generator.generate(prompt, {.max_tokens = 9, .stop_tokens = {all[0]}});
  CHECK((result.finish == FinishReason::stop_token && result.tokens == Tokens{all[0]}));
  result = generator.generate(
      {}, {.max_tokens = 9, .on_token = [seen = 0](Token) mutable { return ++seen < 2; }});
  CHECK((result.finish == FinishReason::callback && result.tokens == Tokens{all[1], all[2]}));
  result = generator.generate({}, {.max_tokens = 3});
  CHECK((result.finish == FinishReason::max_tokens &&
         result.tokens == Tokens{all[3], all[4], all[5]}));
  CHECK(generator.length() == 13);
}

TEST_CASE_METHOD(Chat, "a wrong call names its cause and changes nothing") {
  REQUIRE_THAT(std::string(generator.generate({}).status.message()),
               Contains("the prompt is empty"));
  REQUIRE(generator.generate(prompt, {.max_tokens = 0}).ok());
  const auto refusal = [&](const Tokens& tokens, const GenerateOptions& options = {}) {
    return std::string(generator.generate(tokens, options).status.message());
  };
  CHECK_THAT(refusal({1, 70}), Contains("token 70 is outside the vocabulary of 70"));
  CHECK_THAT(refusal({-1}), Contains("token -1"));
  CHECK_THAT(refusal(some_prompt(34)), Contains("the cache is full: it holds 7 of 40"));
  CHECK_THAT(refusal({1}, {.sampling = {.top_p = 0}}), Contains("top_p"));
  CHECK_THAT(refusal({1}, {.timeout = Duration(1)}), Contains("timed out"));
  CHECK_THROWS_WITH(generator.rewind(8), Contains("there are 7"));

  const GenerationResult full = generator.generate({}, {.max_tokens = 99});
  CHECK_THAT(std::string(full.status.message()), Contains("the cache is full"));
  CHECK(full.tokens == answer(capacity - 7));
  generator.rewind(7);
  CHECK(generator.generate({}, {.max_tokens = 4}).tokens == answer(4));
}

TEST_CASE_METHOD(
    Chat, "a call that is cancelled at any tile leaves a conversation that goes on rightly") {
  const ForcedSlowdown short_tiles(32);
  const bool in_place = GENERATE(true, false);
  decoder = tools::make_decoder(DecoderSketch().graph(),
                                {.capacity = capacity, .cache_in_place = in_place});
  const Tokens expected = answer(3);
  const auto conversation = std::make_shared<detail::Conversation>(detail::state_of(decoder), 1);
  Scratch scratch;
  Index cancellations = 0;
  for (Progress progress{}; progress != Progress::finished;) {
    conversation->rewind(0);
    detail::Generation first(conversation, prompt, {.max_tokens = 2});
    LookCounter impatient(scratch, ++cancellations);
    first.begin(1);
    while ((progress = first.advance(impatient)) == Progress::starved) {
    }
    first.end(progress == Progress::finished ? StatusCode::ok : StatusCode::cancelled);

    const Index chosen = std::ssize(first.result({}).tokens);
    REQUIRE(conversation->length == (chosen > 0 ? 7 + chosen : 0));
    detail::Generation rest(conversation, chosen > 0 ? Tokens() : prompt,
                            {.max_tokens = 3 - chosen});
    count_looks(rest);
    REQUIRE(Tokens(conversation->tokens().begin() + 7, conversation->tokens().end()) == expected);
  }
  CHECK(cancellations > 20);
}

TEST_CASE_METHOD(Chat, "calls run in their order, by callback and through Asio") {
  const Tokens all = answer(5);
  Tokens reported;
  Status nested;
  const GenerationRequest first =
      generator.submit(prompt, {.max_tokens = 2}, [&](const GenerationResult& result) {
        reported = result.tokens;
        nested = generator.generate({}).status;
      });
  auto second = async_generate(generator, {}, {.max_tokens = 3}, boost::asio::use_future);
  CHECK(second.get().tokens == Tokens(all.begin() + 2, all.end()));
  CHECK((first.wait().tokens == reported && reported == Tokens(all.begin(), all.begin() + 2)));
  CHECK(nested == StatusCode::invalid);

  const auto rewind_meanwhile = [&](Token) {
    generator.rewind(0);
    return true;
  };
  CHECK_THAT(std::string(generator.generate({}, {.on_token = rewind_meanwhile}).status.message()),
             Contains("the generator is busy"));
}

TEST_CASE_METHOD(Chat, "a token allocates nothing") {
  std::vector<long> counts;
  counts.reserve(capacity);
  const auto note = [&](Token) {
    counts.push_back(allocation_count);
    return true;
  };
  REQUIRE(generator
              .generate(some_prompt(1), {.max_tokens = capacity - 1,
                                         .sampling = {.temperature = 1, .top_p = 0.9F},
                                         .on_token = note})
              .ok());
  CHECK(counts.back() == counts[2]);
}

TEST_CASE_METHOD(Chat, "a seed repeats what is sampled") {
  CHECK(answer(20, {.temperature = 2, .seed = 5}) == answer(20, {.temperature = 2, .seed = 5}));
  CHECK(answer(20, {.temperature = 2, .seed = 5}) != answer(20, {.temperature = 2, .seed = 6}));
  CHECK(answer(20, {.temperature = 2}) != answer(20, {.temperature = 2}));
}

TEST_CASE("the sampler chooses each token as often as its probability says") {
  constexpr std::uint64_t draws = 256;
  const ForcedSlowdown short_pieces(32);
  std::vector<float> logits(700, std::nanf(""));
  const std::array<std::size_t, 4> places = {699, 3, 350, 0};
  for (float share = 8; const std::size_t place : places) logits[place] = std::log(share /= 2);

  const auto [sampling, shares] = GENERATE(table<Sampling, std::array<double, 4>>(
      {{{}, {1, 0, 0, 0}},
       {{.temperature = 1}, {8, 4, 2, 1}},
       {{.temperature = 0.5F}, {64, 16, 4, 1}},
       {{.temperature = 1, .top_k = 3}, {4, 2, 1, 0}},
       {{.temperature = 1, .top_p = 0.6F}, {2, 1, 0, 0}},
       {{.temperature = 1, .top_k = 2, .top_p = 0.6F}, {1, 0, 0, 0}},
       {{.temperature = 1, .top_k = 99, .top_p = 0.99F}, {8, 4, 2, 1}}}));
  detail::Sampler sampler(std::ssize(logits));
  std::vector<double> counts(logits.size());
  for (std::uint64_t i = 0; i < draws; ++i) {
    sampler.start(logits, sampling, i << 56U);
    std::optional<Token> token;
    while (!token) token = sampler.advance();
    ++counts[static_cast<std::size_t>(*token)];
  }
  for (std::size_t i = 0; i < places.size(); ++i) {
    CHECK(counts[places[i]] ==
          Approx(draws * shares[i] / (shares[0] + shares[1] + shares[2] + shares[3])).margin(1));
  }
}

}  // namespace
}  // namespace weft::test
