// What is known of a tensor apart from its data.
#pragma once

#include <optional>
#include <string>

#include "weft/core/data_type.hpp"
#include "weft/core/shape.hpp"

namespace weft {

/// A tensor without its data.
struct TensorType {
  DataType type = DataType::f32;
  Shape shape{};
};

/// Such as `float32 [1,3]`.
inline std::string to_string(const TensorType& tensor) {
  return std::string(to_string(tensor.type)) + ' ' + to_string(tensor.shape);
}

/// What a graph declares about one of its inputs or outputs.
struct ValueInfo {
  std::string name;
  std::optional<DataType> type{};  ///< The inputs of a model have one.
  std::optional<Shape> shape{};    ///< Absent if even the rank is open. May hold `open_size`.
};

}  // namespace weft
