// llama.cpp with its default options, which include a cache in float16.
#include <llama.h>

#include <algorithm>
#include <stdexcept>

#include "generate/talker.hpp"

// Its newer interface for batches is still changing.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace bench {
namespace {

llama_model* load(const TalkerOptions& options) {
  llama_log_set([](ggml_log_level, const char*, void*) {}, nullptr);
  llama_backend_init();
  llama_model* model =
      llama_model_load_from_file(options.model.c_str(), llama_model_default_params());
  if (model == nullptr) throw std::runtime_error("llama.cpp cannot load " + options.model.string());
  return model;
}

llama_context* open_context(llama_model* model, const TalkerOptions& options) {
  llama_context_params parameters = llama_context_default_params();
  parameters.n_ctx = parameters.n_batch = static_cast<std::uint32_t>(options.capacity);
  parameters.n_threads = parameters.n_threads_batch = static_cast<std::int32_t>(options.threads);
  return llama_init_from_model(model, parameters);
}

class LlamaTalker final : public Talker {
 public:
  explicit LlamaTalker(const TalkerOptions& options)
      : model_(load(options), llama_model_free),
        context_(open_context(model_.get(), options), llama_free) {}

  void restart(const weft::TensorView* /*encoded*/) override { rewind(0); }

  Token feed(std::span<const Token> tokens, bool keeps) override {
    std::vector<llama_token> narrow(tokens.begin(), tokens.end());
    const auto count = static_cast<std::int32_t>(narrow.size());
    if (llama_decode(context_.get(), llama_batch_get_one(narrow.data(), count)) != 0) {
      throw std::runtime_error("llama.cpp cannot decode");
    }
    const float* logits = llama_get_logits_ith(context_.get(), -1);
    const Token next =
        std::max_element(logits,
                         logits + llama_vocab_n_tokens(llama_model_get_vocab(model_.get()))) -
        logits;
    rewind(length_ + (keeps ? count : 0));
    return next;
  }

 private:
  void rewind(llama_pos length) {
    llama_memory_seq_rm(llama_get_memory(context_.get()), 0, length_ = length, -1);
  }

  std::unique_ptr<llama_model, void (*)(llama_model*)> model_;
  std::unique_ptr<llama_context, void (*)(llama_context*)> context_;
  llama_pos length_ = 0;
};

}  // namespace

std::unique_ptr<Talker> make_llama_talker(const TalkerOptions& options) {
  return std::make_unique<LlamaTalker>(options);
}

}  // namespace bench
