// Reads ONNX models into graphs, and ONNX tensors (`.pb` files) into tensors.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <utility>

#include "weft/graph/graph.hpp"
#include "weft/onnx/detail/model_reader.hpp"
#include "weft/onnx/options.hpp"

namespace weft {
namespace detail::onnx {

/// Throws one `unsupported` error that lists all that the model lacks, if it lacks anything.
inline Graph complete_graph(ReadModel model) {
  model.unsupported.refuse();
  return std::move(model.graph);
}

inline Tensor read_tensor(MessageSource source, const OnnxOptions& options) {
  Reading reading(std::move(source), options);
  return TensorMessage(reading.source().bytes()).read(reading);
}

}  // namespace detail::onnx

/// Reads a model's file, and its external data. Each weight is copied once, from the file into its
/// tensor. Constant nodes become constants, model-local functions are inlined, and an input that
/// has an initializer is a constant.
///
/// Throws an Error that names the file and the cause. An `unsupported` one lists every element
/// type, sequence and opset that Weft lacks. Operators are checked only when a Model is made.
inline Graph read_onnx(const std::filesystem::path& path, const OnnxOptions& options = {}) {
  using namespace detail::onnx;
  return detail::naming_file(path, [&] {
    return complete_graph(ModelReader(MessageSource(path, Message::model), options).read());
  });
}

/// The same from memory, which the graph does not refer to afterwards.
inline Graph read_onnx(std::span<const std::byte> bytes, const OnnxOptions& options = {}) {
  using namespace detail::onnx;
  return complete_graph(ModelReader(MessageSource(bytes), options).read());
}

/// Reads a file that holds one TensorProto, such as `test_data_set_0/input_0.pb`. Throws an Error
/// that names the file and the cause.
inline Tensor read_onnx_tensor(const std::filesystem::path& path, const OnnxOptions& options = {}) {
  using namespace detail::onnx;
  return detail::naming_file(
      path, [&] { return read_tensor(MessageSource(path, Message::tensor), options); });
}

/// The same from memory.
inline Tensor read_onnx_tensor(std::span<const std::byte> bytes, const OnnxOptions& options = {}) {
  using namespace detail::onnx;
  return read_tensor(MessageSource(bytes), options);
}

}  // namespace weft
