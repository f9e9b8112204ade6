// Writes ONNX messages for tests. A message is the concatenation of its fields, so each function
// returns a string and `+` joins them. The numbers are onnx.proto's, kept apart from the reader's.
#pragma once

#include <cstdint>
#include <protozero/pbf_writer.hpp>
#include <span>
#include <string>
#include <vector>

namespace weft::test::proto {

using Bytes = std::string;
using Sizes = std::vector<std::int64_t>;
using Names = std::vector<std::string>;

inline constexpr int float32 = 1;
inline constexpr int int64 = 7;

inline Bytes number(std::uint32_t tag, std::int64_t value) {
  Bytes bytes;
  protozero::pbf_writer(bytes).add_int64(tag, value);
  return bytes;
}

inline Bytes real(std::uint32_t tag, float value) {
  Bytes bytes;
  protozero::pbf_writer(bytes).add_float(tag, value);
  return bytes;
}

inline Bytes field(std::uint32_t tag, const Bytes& value) {
  Bytes bytes;
  protozero::pbf_writer(bytes).add_string(tag, value);
  return bytes;
}

inline Bytes fields(std::uint32_t tag, const std::vector<Bytes>& values) {
  Bytes bytes;
  for (const Bytes& value : values) bytes += field(tag, value);
  return bytes;
}

inline Bytes packed(std::uint32_t tag, const Sizes& values) {
  Bytes bytes;
  protozero::pbf_writer(bytes).add_packed_int64(tag, values.begin(), values.end());
  return bytes;
}

template <class T>
Bytes raw(const std::vector<T>& values) {
  const auto* first = static_cast<const char*>(static_cast<const void*>(values.data()));
  return {first, first + values.size() * sizeof(T)};
}

/// A TensorProto. `data` is its remaining fields.
inline Bytes tensor(const std::string& name, int type, const Sizes& dims, const Bytes& data) {
  return packed(1, dims) + number(2, type) + field(8, name) + data;
}

inline Bytes floats(const std::string& name, const std::vector<float>& values) {
  return tensor(name, float32, {std::ssize(values)}, field(9, raw(values)));
}

/// The data fields of a tensor that lies in another file.
inline Bytes external(const std::string& location, const std::string& offset = "0") {
  const auto entry = [](const char* key, const std::string& value) {
    return field(13, field(1, key) + field(2, value));
  };
  return entry("location", location) + entry("offset", offset) + number(14, 1);
}

/// A ValueInfoProto.
inline Bytes value(const std::string& name, int type = float32, const Sizes& dims = {2}) {
  Bytes shape;
  for (const std::int64_t size : dims) shape += field(1, number(1, size));
  return field(1, name) + field(2, field(1, number(1, type) + field(2, shape)));
}

/// Fields of a NodeProto.
inline Bytes attribute(const std::string& name, int type, const Bytes& contents) {
  return field(5, field(1, name) + number(20, type) + contents);
}
inline Bytes subgraph(const std::string& name, const Bytes& graph) {
  return attribute(name, 5, field(6, graph));
}
inline Bytes domain(const std::string& name) { return field(7, name); }

/// A NodeProto.
inline Bytes node_message(const std::string& op, const Names& inputs, const Names& outputs,
                          const Bytes& more = {}) {
  return fields(1, inputs) + fields(2, outputs) + field(4, op) + more;
}

/// Fields of a GraphProto.
inline Bytes node(const std::string& op, const Names& inputs, const Names& outputs,
                  const Bytes& more = {}) {
  return field(1, node_message(op, inputs, outputs, more));
}
inline Bytes initializer(const Bytes& tensor) { return field(5, tensor); }
inline Bytes input(const Bytes& value) { return field(11, value); }
inline Bytes output(const Bytes& value) { return field(12, value); }

/// Fields of a ModelProto.
inline Bytes opset(const std::string& domain, std::int64_t version) {
  return field(8, field(1, domain) + number(2, version));
}
inline Bytes function(const std::string& name, const Names& inputs, const Names& outputs,
                      const std::vector<Bytes>& nodes, const Bytes& more = {}) {
  return field(25, field(1, name) + field(10, "local") + fields(4, inputs) + fields(5, outputs) +
                       fields(7, nodes) + more);
}

inline Bytes model(const Bytes& graph, std::int64_t version = 17) {
  return number(1, 8) + field(7, graph) + opset("", version);
}

inline std::span<const std::byte> as_span(const Bytes& bytes) {
  return std::as_bytes(std::span(bytes));
}

}  // namespace weft::test::proto
