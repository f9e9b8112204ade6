// Reads and checks folders in the ONNX test layout: model.onnx or model.tflite,
// test_data_set_N/input_K.pb and output_K.pb, and perhaps a data.json with the tolerance.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/support/runner.hpp"
#include "weft/runtime/options.hpp"

namespace tools {

struct Tolerance {
  /// Each element must have |got - expected| <= atol + rtol * |expected|.
  double rtol = 1e-3;
  double atol = 1e-7;
  /// If set, it replaces that rule: the whole tensor must reach this signal-to-noise ratio.
  std::optional<double> min_snr_db{};
};

/// The folder's only model, as in the ONNX model zoo, or else model.onnx or model.tflite.
std::filesystem::path find_model(const std::filesystem::path& folder);

/// What the folder's data.json says, or else the default.
Tolerance read_tolerance(const std::filesystem::path& folder);

/// Reads `role`_0.pb, `role`_1.pb and so on, up to the first that is missing.
std::vector<weft::Tensor> read_numbered(const std::filesystem::path& data_set,
                                        std::string_view role);

/// How `got` differs from `expected`. Empty if they agree.
std::string find_mismatch(const weft::TensorView& got, const weft::TensorView& expected,
                          const Tolerance& tolerance);

/// Runs every data set of the folder, and says how the first wrong output is wrong. Empty if all
/// are right. Throws an Error if a file cannot be used or a request fails.
std::string check_folder(const std::filesystem::path& folder, const Runner& runner,
                         const weft::ModelOptions& options = {});

}  // namespace tools
