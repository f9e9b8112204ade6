// Keeps track of the constants whose element types Weft does not compute in.
//
// Such a constant is no reason to refuse a model unless a node uses it in a way that would go
// wrong. One of a narrow type has been widened, and may go wherever only its values matter. One of
// any other type, such as a string or a float8, may only lie unused.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "weft/graph/graph.hpp"
#include "weft/onnx/detail/tensor_message.hpp"

namespace weft::detail::onnx {

class OddConstants {
 public:
  /// Returns the constant's value, or nothing if its type is not supported.
  std::optional<Tensor> read(const std::string& name, const TensorMessage& message,
                             Reading& reading) {
    try {
      Tensor value = message.read_constant(reading);
      if (const auto type = message.narrow_type()) narrow_.emplace(name, *type);
      return value;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::unsupported) throw;
      reading.count_bytes(2 * Index{sizeof(Tensor)});
      unreadable_.emplace(name, error.what());
      return std::nullopt;
    }
  }

  [[nodiscard]] bool is_unreadable(const std::string& name) const {
    return unreadable_.contains(name);
  }

  /// Throws an `unsupported` error if the value cannot be an output.
  void check_output(const std::string& name) const {
    refuse_if_unreadable(name);
    const auto found = narrow_.find(name);
    if (found != narrow_.end()) refuse(found->second);
  }

  /// Throws an `unsupported` error if the node cannot take one of its inputs. Tells a node that can
  /// take either that its bytes were 4-bit integers.
  void check_reader(Node& node) const {
    for (std::size_t position = 0; position < node.inputs.size(); ++position) {
      const std::string& name = node.inputs[position];
      refuse_if_unreadable(name);
      const auto found = narrow_.find(name);
      if (found == narrow_.end()) continue;
      if (found->second == NarrowType::bfloat16) {
        if (node.op == "CastLike" && position == 1) refuse(found->second);
      } else if (node.op == "com.microsoft.GatherBlockQuantized") {
        node.attributes.set("weft.widened_4_bits", Index{1});
      } else if (node.op != "DequantizeLinear" && node.op != "Cast") {
        refuse(found->second);
      }
    }
  }

 private:
  void refuse_if_unreadable(const std::string& name) const {
    const auto found = unreadable_.find(name);
    if (found != unreadable_.end()) fail_unsupported(found->second, ", which a weight has");
  }

  [[noreturn]] static void refuse(NarrowType type) {
    fail_unsupported(type == NarrowType::bfloat16
                         ? "element type bfloat16 is not supported for results"
                         : "4-bit integers are supported only as weights that are dequantized");
  }

  std::unordered_map<std::string, NarrowType> narrow_;
  std::unordered_map<std::string, std::string> unreadable_;  ///< The cause, by name.
};

}  // namespace weft::detail::onnx
