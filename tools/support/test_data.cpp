#include "tools/support/test_data.hpp"

#include <algorithm>
#include <cmath>

#include "tools/support/json.hpp"
#include "tools/support/loading.hpp"
#include "tools/support/text.hpp"

namespace tools {
namespace {

namespace fs = std::filesystem;

std::vector<double> to_doubles(const weft::TensorView& tensor) {
  std::vector<double> numbers;
  weft::visit_type(tensor.type(), [&]<class T>(std::type_identity<T>) {
    using Plain = std::conditional_t<std::is_same_v<T, weft::Float16>, float, T>;
    for (const T value : tensor.values<T>()) {
      numbers.push_back(static_cast<double>(static_cast<Plain>(value)));
    }
  });
  return numbers;
}

bool is_same_number(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

std::string compare_elements(const std::vector<double>& got, const std::vector<double>& expected,
                             const Tolerance& tolerance) {
  std::size_t wrong = 0;
  std::size_t first = 0;
  for (std::size_t i = 0; i < got.size(); ++i) {
    const double allowed = tolerance.atol + tolerance.rtol * std::abs(expected[i]);
    const bool is_near = std::isfinite(expected[i]) && std::abs(got[i] - expected[i]) <= allowed;
    if (!is_near && !is_same_number(got[i], expected[i]) && wrong++ == 0) first = i;
  }
  if (wrong == 0) return {};
  return join(wrong, " of ", got.size(), " elements differ; element ", first, " is ", got[first],
              ", not ", expected[first]);
}

std::string compare_power(const std::vector<double>& got, const std::vector<double>& expected,
                          double least_db) {
  double signal = 0;
  double noise = 0;
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (std::isfinite(expected[i])) signal += expected[i] * expected[i];
    if (!is_same_number(got[i], expected[i])) noise += std::pow(got[i] - expected[i], 2);
  }
  const double db = 10 * std::log10(signal / noise);
  if (noise == 0 || db >= least_db) return {};
  return join("its signal-to-noise ratio is ", fixed(db, 1), " dB, under ", least_db, " dB");
}

std::vector<fs::path> list_data_sets(const fs::path& folder) {
  std::vector<fs::path> sets;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const bool is_set = entry.path().filename().string().starts_with("test_data_set_");
    if (is_set && entry.is_directory()) sets.push_back(entry.path());
  }
  if (sets.empty()) refuse(printable(folder.string()), ": there is no test_data_set_0 in it");
  std::ranges::sort(sets);
  return sets;
}

/// Whether another seed changes that output. It does not if the inputs turn the noise off.
bool depends_on_seed(const weft::Model& model, const Runner& runner,
                     const std::vector<weft::Tensor>& inputs, const weft::TensorView& output,
                     std::size_t position) {
  if (!model.description().is_random) return false;
  weft::Workspace other(model);
  other.set_seed(1);
  return !find_mismatch(runner.run(other, inputs)[position], output, {0, 0}).empty();
}

}  // namespace

Tolerance read_tolerance(const fs::path& folder) {
  Tolerance tolerance;
  if (!fs::exists(folder / "data.json")) return tolerance;
  for (const auto& [name, number] :
       read_json_numbers(folder / "data.json", {"rtol", "atol", "min_snr_db"})) {
    if (name == "rtol") tolerance.rtol = number;
    if (name == "atol") tolerance.atol = number;
    if (name == "min_snr_db") tolerance.min_snr_db = number;
  }
  return tolerance;
}

std::vector<weft::Tensor> read_numbered(const fs::path& data_set, std::string_view role) {
  std::vector<weft::Tensor> tensors;
  while (true) {
    const fs::path file = data_set / join(role, '_', tensors.size(), ".pb");
    if (!fs::exists(file)) return tensors;
    tensors.push_back(read_pb(file));
  }
}

std::string find_mismatch(const weft::TensorView& got, const weft::TensorView& expected,
                          const Tolerance& tolerance) {
  if (got.type() != expected.type() || got.shape() != expected.shape()) {
    return join("it is ", describe(got), ", not ", describe(expected));
  }
  return tolerance.min_snr_db
             ? compare_power(to_doubles(got), to_doubles(expected), *tolerance.min_snr_db)
             : compare_elements(to_doubles(got), to_doubles(expected), tolerance);
}

std::string check_folder(const fs::path& folder, const Runner& runner,
                         const weft::ModelOptions& options) {
  if (!fs::is_directory(folder)) {
    refuse(printable(folder.string()),
           fs::exists(folder) ? ": this is a file; name the model's folder" : ": no such folder");
  }
  const weft::Model model = load_model(find_model(folder), options);
  const Tolerance tolerance = read_tolerance(folder);
  weft::Workspace workspace(model);
  for (const fs::path& data_set : list_data_sets(folder)) {
    const std::vector<weft::Tensor> inputs = read_numbered(data_set, "input");
    const std::vector<weft::Tensor> expected = read_numbered(data_set, "output");
    if (expected.size() != model.outputs().size()) {
      refuse(printable(data_set.string()), ": the model has ", model.outputs().size(),
             " outputs, but there are files for ", expected.size(), ", from output_0.pb on");
    }
    const weft::Outputs& outputs = runner.run(workspace, inputs);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      const std::string mismatch = find_mismatch(outputs[i], expected[i], tolerance);
      if (mismatch.empty()) continue;
      const bool has_form =
          outputs[i].type() == expected[i].type() && outputs[i].shape() == expected[i].shape();
      if (has_form && depends_on_seed(model, runner, inputs, outputs[i], i)) {
        throw weft::Error(weft::ErrorKind::unsupported,
                          "the model draws random numbers, so its values cannot be compared");
      }
      return join(printable(data_set.filename().string()), ", output ",
                  in_quotes(model.outputs()[i].name), ": ", mismatch);
    }
  }
  return {};
}

fs::path find_model(const fs::path& folder) {
  std::vector<fs::path> models;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const fs::path extension = entry.path().extension();
    if (extension == ".onnx" || extension == ".tflite") models.push_back(entry.path());
  }
  if (models.size() == 1) return models.front();
  const bool has_only_tflite =
      fs::exists(folder / "model.tflite") && !fs::exists(folder / "model.onnx");
  return folder / (has_only_tflite ? "model.tflite" : "model.onnx");
}

}  // namespace tools
