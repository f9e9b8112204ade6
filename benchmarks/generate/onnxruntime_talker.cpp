// ONNX Runtime with every optimization on. Each step's `present` outputs become the next one's past
// without a copy. A model from its own builder extends one buffer in place, as it does under
// onnxruntime-genai.
#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <numeric>
#include <string>

#include "generate/talker.hpp"

namespace bench {
namespace {

constexpr std::string_view past_prefix = "past_key_values.";

Ort::Session open_decoder(const TalkerOptions& options) {
  setenv("ORT_DISABLE_TELEMETRY", "1", 1);
  static const Ort::Env environment(ORT_LOGGING_LEVEL_ERROR);
  Ort::SessionOptions settings;
  settings.SetIntraOpNumThreads(static_cast<int>(options.threads));
  settings.SetGraphOptimizationLevel(ORT_ENABLE_ALL);
  return {environment, options.model.c_str(), settings};
}

class OnnxRuntimeTalker final : public Talker {
 public:
  explicit OnnxRuntimeTalker(const TalkerOptions& options)
      : session_(open_decoder(options)),
        capacity_(options.capacity),
        shares_buffers_(
            std::filesystem::exists(options.model.parent_path() / "genai_config.json")) {
    forget();
  }

  void restart(const weft::TensorView* encoded) override {
    if (encoded != nullptr) encoded_ = weft::Tensor(*encoded);
    length_ = 0;
    if (!shares_buffers_) forget();
  }

  Token feed(std::span<const Token> tokens, bool keeps) override {
    const std::int64_t count = std::ssize(tokens);
    std::map<std::string, std::vector<std::int64_t>> integers = {
        {"input_ids", {tokens.begin(), tokens.end()}},
        {"position_ids", std::vector<std::int64_t>(tokens.size())},
        {"attention_mask",
         std::vector<std::int64_t>(static_cast<std::size_t>(length_ + count), 1)}};
    std::iota(integers["position_ids"].begin(), integers["position_ids"].end(), length_);
    bool has_past = length_ > 0;

    Ort::IoBinding binding(session_);
    std::vector<std::string> renewed;
    binding.BindOutput("logits", memory_);
    for (const std::string& name : names_) {
      if (const auto list = integers.find(name); list != integers.end()) {
        binding.BindInput(name.c_str(), view(list->second.data(), {1, std::ssize(list->second)}));
      } else if (name == "use_cache_branch") {
        binding.BindInput(name.c_str(), view(&has_past, {1}));
      } else if (!name.starts_with(past_prefix)) {
        binding.BindInput(name.c_str(), view(encoded_.values<float>().data(), encoded_.shape()));
      } else {
        binding.BindInput(name.c_str(), pasts_.at(name));
        const std::string present = "present." + name.substr(past_prefix.size());
        if (shares_buffers_) {
          binding.BindOutput(present.c_str(), pasts_.at(name));
        } else if (!has_past || name.find(".encoder.") == std::string::npos) {
          binding.BindOutput(present.c_str(), memory_);
          renewed.push_back(name);
        }
      }
    }
    session_.Run(Ort::RunOptions(), binding);

    std::vector<Ort::Value> outputs = binding.GetOutputValues();
    for (std::size_t i = 0; keeps && i < renewed.size(); ++i)
      pasts_.at(renewed[i]) = std::move(outputs[i + 1]);
    if (keeps) length_ += count;
    const std::vector<std::int64_t> shape = outputs[0].GetTensorTypeAndShapeInfo().GetShape();
    const float* logits = outputs[0].GetTensorData<float>() + (shape[1] - 1) * shape[2];
    return std::max_element(logits, logits + shape[2]) - logits;
  }

 private:
  template <class T>
  Ort::Value view(T* data, const weft::Shape& shape) const {
    return Ort::Value::CreateTensor<T>(memory_, data, static_cast<std::size_t>(shape.elements()),
                                       shape.begin(), static_cast<std::size_t>(shape.rank()));
  }

  void forget() {
    constexpr std::int64_t head_depth = 64;  // The builder leaves it open.
    for (std::size_t i = 0; i < names_.size(); ++i) {
      if (!names_[i].starts_with(past_prefix)) continue;
      const Ort::TypeInfo type = session_.GetInputTypeInfo(i);
      const weft::Shape shape{1, type.GetTensorTypeAndShapeInfo().GetShape()[1],
                              shares_buffers_ ? capacity_ : 0, head_depth};
      Ort::Value past =
          Ort::Value::CreateTensor<float>(Ort::AllocatorWithDefaultOptions(), shape.begin(), 4);
      std::fill_n(past.GetTensorMutableData<float>(), shape.elements(), 0.0F);
      pasts_.insert_or_assign(names_[i], std::move(past));
    }
  }

  Ort::Session session_;
  Ort::MemoryInfo memory_ = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  std::vector<std::string> names_ = session_.GetInputNames();
  std::map<std::string, Ort::Value> pasts_;
  weft::Tensor encoded_;
  std::int64_t capacity_;
  std::int64_t length_ = 0;
  bool shares_buffers_;
};

}  // namespace

std::unique_ptr<Talker> make_onnxruntime_talker(const TalkerOptions& options) {
  return std::make_unique<OnnxRuntimeTalker>(options);
}

}  // namespace bench
