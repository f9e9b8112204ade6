// The field numbers of the ONNX messages, as far as Weft reads them.
#pragma once

#include <cstdint>

namespace weft::detail::onnx {

// A field number from a file is cast to these, so each needs all 32 bits.
// NOLINTBEGIN(performance-enum-size)

enum class ModelField : std::uint32_t {
  ir_version = 1,
  producer = 2,
  producer_version = 3,
  domain = 4,
  version = 5,
  doc = 6,
  graph = 7,
  opset_import = 8,
  metadata = 14,
  function = 25,
};

enum class OpsetField : std::uint32_t { domain = 1, version = 2 };

enum class GraphField : std::uint32_t {
  node = 1,
  name = 2,
  initializer = 5,
  input = 11,
  output = 12,
  sparse_initializer = 15,
};

enum class FunctionField : std::uint32_t {
  name = 1,
  input = 4,
  output = 5,
  node = 7,
  opset_import = 9,
  domain = 10,
  default_attribute = 11,
  overload = 13,
};

enum class NodeField : std::uint32_t {
  input = 1,
  output = 2,
  name = 3,
  op_type = 4,
  attribute = 5,
  domain = 7,
  overload = 8,
};

enum class AttributeField : std::uint32_t {
  name = 1,
  real = 2,
  integer = 3,
  string = 4,
  tensor = 5,
  graph = 6,
  reals = 7,
  integers = 8,
  strings = 9,
  type = 20,
  reference = 21,
  sparse_tensor = 22,
};

enum class TensorField : std::uint32_t {
  dims = 1,
  data_type = 2,
  segment = 3,
  float_data = 4,
  int32_data = 5,
  int64_data = 7,
  name = 8,
  raw_data = 9,
  double_data = 10,
  uint64_data = 11,
  external_data = 13,
  data_location = 14,
};

enum class SparseTensorField : std::uint32_t { values = 1, indices = 2, dims = 3 };

enum class EntryField : std::uint32_t { key = 1, value = 2 };

enum class ValueInfoField : std::uint32_t { name = 1, type = 2 };

enum class TypeField : std::uint32_t {
  tensor = 1,
  sequence = 4,
  map = 5,
  sparse = 8,
  optional = 9
};

enum class TensorTypeField : std::uint32_t { element_type = 1, shape = 2 };

enum class ShapeField : std::uint32_t { dimension = 1 };

enum class DimensionField : std::uint32_t { size = 1, name = 2 };

// NOLINTEND(performance-enum-size)

}  // namespace weft::detail::onnx
