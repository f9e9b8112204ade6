// Weft with its default options.
#include "generate/talker.hpp"
#include "tools/support/decoding.hpp"
#include "tools/support/runner.hpp"
#include "weft/generate/generator.hpp"

namespace bench {
namespace {

class WeftTalker final : public Talker {
 public:
  explicit WeftTalker(const TalkerOptions& options)
      : executor_(tools::make_executor({.workers = options.threads})),
        decoder_(tools::load_decoder(options.model, {.capacity = options.capacity})),
        generator_(*executor_, decoder_) {}

  void restart(const weft::TensorView* encoded) override {
    encoded != nullptr ? generator_.set_context({*encoded}) : generator_.rewind(0);
  }

  Token feed(std::span<const Token> tokens, bool keeps) override {
    const weft::Index length = generator_.length();
    const weft::GenerationResult result = generator_.generate(tokens);
    tools::throw_if_failed(result.status);
    generator_.rewind(length + (keeps ? std::ssize(tokens) : 0));
    return result.tokens[0];
  }

  [[nodiscard]] weft::Index bytes_per_step(weft::Index length) const override {
    return decoder_.constant_bytes() + decoder_.cache_bytes() / decoder_.capacity() * length;
  }

 private:
  std::shared_ptr<weft::ExecutorBase> executor_;
  weft::Decoder decoder_;
  weft::Generator generator_;
};

}  // namespace

std::unique_ptr<Talker> make_weft_talker(const TalkerOptions& options) {
  return std::make_unique<WeftTalker>(options);
}

}  // namespace bench
