// Reads what a graph declares about one of its inputs or outputs.
#pragma once

#include <string_view>

#include "weft/graph/graph.hpp"
#include "weft/onnx/detail/tensor_message.hpp"

namespace weft::detail::onnx {

/// A dimension with a name, with nothing or with a negative size is open.
inline Shape read_declared_shape(std::string_view message) {
  Shape shape;
  for (Fields dimension(message); dimension.next();) {
    if (dimension.number<ShapeField>() != ShapeField::dimension) continue;
    shape.push_back(open_size);
    for (Fields field(dimension.bytes()); field.next();) {
      if (field.number<DimensionField>() != DimensionField::size) continue;
      shape.back() = std::max(field.integer(), open_size);
    }
  }
  return shape;
}

inline void read_tensor_type(std::string_view message, ValueInfo& info) {
  for (Fields field(message); field.next();) {
    switch (field.number<TensorTypeField>()) {
      case TensorTypeField::element_type:
        if (field.integer() != 0) info.type = element_type(field.integer());
        break;
      case TensorTypeField::shape: info.shape = read_declared_shape(field.bytes()); break;
    }
  }
}

inline void read_type(std::string_view message, ValueInfo& info) {
  for (Fields field(message); field.next();) {
    switch (field.number<TypeField>()) {
      case TypeField::tensor: read_tensor_type(field.bytes(), info); break;
      case TypeField::sequence: fail_unsupported("sequences are not supported");
      case TypeField::map: fail_unsupported("maps are not supported");
      case TypeField::sparse: fail_unsupported("sparse tensors are not supported");
      case TypeField::optional: fail_unsupported("optional values are not supported");
    }
  }
}

/// `role` is "input" or "output", for messages.
inline ValueInfo read_value_info(std::string_view message, const char* role, Reading& reading) {
  reading.count_bytes(Index{sizeof(ValueInfo)} + std::ssize(message));
  ValueInfo info;
  std::string_view type;
  for (Fields field(message); field.next();) {
    switch (field.number<ValueInfoField>()) {
      case ValueInfoField::name: info.name = field.bytes(); break;
      case ValueInfoField::type: type = field.bytes(); break;
    }
  }
  reading.within([&] { return cat(role, " ", quote(info.name)); }, [&] { read_type(type, info); });
  return info;
}

}  // namespace weft::detail::onnx
