#include <protozero/pbf_writer.hpp>
#include <weft/linked_operators.hpp>
#include <weft/onnx.hpp>

#include "consumer.hpp"

namespace {

std::string field(std::uint32_t tag, const std::string& value) {
  std::string bytes;
  protozero::pbf_writer(bytes).add_string(tag, value);
  return bytes;
}

}  // namespace

weft::Model load_flatten_model() {
  const std::string float_tensor = field(2, field(1, "\x08\x01"));
  const std::string graph = field(1, field(1, "x") + field(2, "y") + field(4, "Flatten")) +
                            field(11, field(1, "x") + float_tensor) + field(12, field(1, "y"));
  const std::string model = field(7, graph) + field(8, "\x10\x11");
  return weft::load_onnx(std::as_bytes(std::span(model)), weft::linked_operators());
}
