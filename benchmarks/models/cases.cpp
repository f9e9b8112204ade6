#include "cases.hpp"

#include <algorithm>
#include <cstdlib>
#include <iostream>

#include "tools/support/test_data.hpp"

namespace bench {
namespace {

namespace fs = std::filesystem;

/// The folders of the groups' models, and then any others that have been put beside the larger
/// ones.
std::vector<fs::path> find_models(const Options& options) {
  const fs::path larger = fs::path(WEFT_PEERS) / "models";
  const char* shared = std::getenv("WEFT_SHARED");
  const fs::path root = shared != nullptr ? shared : "";
  std::vector<fs::path> folders;
  for (const Group& group : model_groups()) {
    for (const std::string& name : group.models) {
      fs::path folder = larger / name;
      for (const char* part : {"models", "edge", "tflite"}) {
        if (!fs::exists(folder)) folder = root / part / name;
      }
      if (fs::exists(folder)) {
        folders.push_back(folder);
      } else if (options.wants_case(name)) {
        std::cout << name << ": left out, since it is not in $WEFT_SHARED\n";
      }
    }
  }
  for (const fs::directory_entry& entry : fs::directory_iterator(larger)) {
    const bool is_new = std::ranges::find(folders, entry.path()) == folders.end();
    if (is_new && entry.is_directory()) folders.push_back(entry.path());
  }
  return folders;
}

/// A tensor of that shape, filled with the elements of `sample` over and over.
weft::Tensor repeated(const weft::Tensor& sample, const weft::Shape& shape) {
  weft::Tensor tensor(sample.type(), shape);
  const std::span<const std::byte> from = sample.bytes();
  for (std::span<std::byte> rest = tensor.bytes(); !rest.empty();) {
    const std::size_t count = std::min(from.size(), rest.size());
    std::copy_n(from.data(), count, rest.data());
    rest = rest.subspan(count);
  }
  return tensor;
}

}  // namespace

const std::vector<Group>& model_groups() {
  static const std::vector<Group> all = {
      {"tiny, under 1 ms",
       {"go1_policy", "mnist", "mnist_int8", "silero_vad", "wake_livekit", "heed_kws_int8", "gtcrn",
        "dtln_1_dynamic"}},
      {"float, edge",
       {"yolox_nano", "deeplab_v3", "ppocr_det", "road_segmentation", "plcmos", "deimv2_atto",
        "openseeface_detect", "swift_f0"}},
      {"float, others",
       {"ultraface", "fastestdet", "mobilenetv2", "squeezenet_fp16", "superres", "resnet18",
        "resnet50", "minilm_16", "minilm_128", "vit"}},
      {"quantized",
       {"fastestdet_qdq", "superres_qdq", "yolox_nano_qdq", "deeplab_v3_qdq", "ppocr_det_qdq",
        "mobilenetv2_qdq", "mobilenetv3_large_100_qdq", "smart_turn_int8", "ppocr_cls_qlinear"},
       true},
      {"TFLite",
       {"dtln_model_quant_1", "face_detection_short_range", "hand_landmark_lite", "hey_jarvis",
        "movenet_int8", "selfie_segmentation", "tiny_anomaly", "tiny_keywords", "tiny_person",
        "tiny_resnet"}},
  };
  return all;
}

Task Case::task(unsigned threads) const {
  Task task{tools::find_model(folder), tools::read_numbered(folder / "test_data_set_0", "input"),
            threads};
  for (weft::Tensor& input : task.inputs) {
    if (!base.empty()) input = repeated(input, grown_shape);
  }
  return task;
}

std::vector<Case> choose_cases(const Options& options) {
  const bool is_whole = options.filters.empty();
  // A filter that selects a model selects its latency alone.
  const auto wants_extra = [&](const std::string& extra, const std::string& model) {
    return is_whole ? !options.quick : options.wants_case(extra) && !options.wants_case(model);
  };

  std::vector<Case> cases;
  for (const fs::path& folder : find_models(options)) {
    constexpr std::uintmax_t too_large_for_quick = 200U << 20;
    const std::string name = folder.filename().string();
    if (is_whole && name.starts_with("matmul_")) continue;  // They are no whole models.
    const bool is_large = fs::file_size(tools::find_model(folder)) > too_large_for_quick;
    cases.push_back({name, folder,
                     is_whole ? !(options.quick && is_large) : options.wants_case(name),
                     wants_extra("load " + name, name) && fs::exists(folder / "model.onnx")});
  }

  const std::vector<std::tuple<std::string, std::string, weft::Shape>> grown = {
      {"x10 pixels superres", "superres", {1, 1, 448, 1120}},
      {"x10 batch resnet18", "resnet18", {10, 3, 224, 224}},
      {"x10 tokens minilm_16", "minilm_16", {1, 160}},
  };
  for (const auto& [name, model, shape] : grown) {
    const auto base = std::ranges::find(cases, model, &Case::name);
    if (base == cases.end() || !wants_extra(name, model)) continue;
    base->wants_latency = base->wants_footprint = true;
    cases.push_back({name, base->folder, true, true, model, shape});
  }
  return cases;
}

}  // namespace bench
