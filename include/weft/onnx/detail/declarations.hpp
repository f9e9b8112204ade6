// Reads what a file declares apart from its nodes and weights: the types of inputs and outputs, and
// what the model says of itself.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "weft/graph/graph.hpp"
#include "weft/onnx/detail/opsets.hpp"
#include "weft/onnx/detail/tensor_message.hpp"

namespace weft::detail::onnx {

struct Declaration {
  ValueInfo info;
  Strings axis_names{};  ///< One for each axis, which is empty unless the file names its size.
};

/// A dimension with a name, with nothing or with a negative size is open.
inline void read_declared_shape(std::string_view message, Declaration& value) {
  Shape& shape = value.info.shape ? *value.info.shape : value.info.shape.emplace();
  for (Fields dimension(message); dimension.next(ShapeField::dimension);) {
    shape.push_back(open_size);
    std::string& name = value.axis_names.emplace_back();
    for (Fields field(dimension.bytes()); field.next();) {
      if (field.number<DimensionField>() == DimensionField::size) {
        shape.back() = std::max(field.integer(), open_size);
        name.clear();
      } else if (field.number<DimensionField>() == DimensionField::name) {
        shape.back() = open_size;
        name = field.bytes();
      }
    }
  }
}

inline void read_tensor_type(std::string_view message, Declaration& value) {
  for (Fields field(message); field.next();) {
    switch (field.number<TensorTypeField>()) {
      case TensorTypeField::element_type:
        if (field.integer() != 0) value.info.type = element_type(field.integer());
        break;
      case TensorTypeField::shape: read_declared_shape(field.bytes(), value); break;
    }
  }
}

inline void read_type(const Encoded& message, Declaration& value) {
  for (Fields field(message); field.next();) {
    switch (field.number<TypeField>()) {
      case TypeField::tensor: read_tensor_type(field.bytes(), value); break;
      case TypeField::sequence: fail_unsupported("sequences are not supported");
      case TypeField::map: fail_unsupported("maps are not supported");
      case TypeField::sparse: fail_unsupported("sparse tensors are not supported");
      case TypeField::optional: fail_unsupported("optional values are not supported");
    }
  }
}

/// Reads a ValueInfoProto. `role` is "input" or "output", for messages.
inline Declaration read_declaration(std::string_view message, const char* role, Reading& reading) {
  reading.count_bytes(Index{sizeof(ValueInfo) + Shape::max_rank * sizeof(std::string)} +
                      std::ssize(message));
  Declaration value{{std::string(bytes_of(message, ValueInfoField::name))}};
  reading.within(
      cat(role, "s"), [&] { return cat(role, " ", quote(value.info.name)); },
      [&] { read_type(message_of(message, ValueInfoField::type), value); });
  return value;
}

/// Fills in all of `description` that the ModelProto's own fields say.
inline void describe_model(std::string_view message, const Opsets& opsets, Reading& reading,
                           ModelDescription& description) {
  constexpr Index bytes_per_entry = 128;  // of a map
  for (Fields field(message); field.next();) {
    const auto text = [&] {
      reading.count_bytes(bytes_per_entry + std::ssize(field.bytes()));
      return field.bytes();
    };
    switch (field.number<ModelField>()) {
      case ModelField::ir_version: description.format_version = field.integer(); break;
      case ModelField::producer: description.producer = text(); break;
      case ModelField::producer_version: description.producer_version = text(); break;
      case ModelField::domain: description.domain = text(); break;
      case ModelField::version: description.version = field.integer(); break;
      case ModelField::doc: description.doc = text(); break;
      case ModelField::metadata:
        description.metadata[std::string(bytes_of(text(), EntryField::key))] =
            bytes_of(field.bytes(), EntryField::value);
        break;
      default: break;
    }
  }
  for (const auto& [domain, version] : opsets.versions()) {
    reading.count_bytes(bytes_per_entry + std::ssize(domain));
    description.opsets[std::string(domain.empty() ? "ai.onnx" : domain)] = version;
  }
}

}  // namespace weft::detail::onnx
