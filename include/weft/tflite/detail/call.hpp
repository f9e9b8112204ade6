// What the translation of one TFLite operator is written against.
//
// A tensor of the file can be had in two forms, and in two layouts:
// - `raw` is its elements as they are. `real` is the numbers that they stand for, which differ only
//   if it is quantized. An operator that computes takes reals and gives reals, so a quantized model
//   becomes float operators between DequantizeLinear and QuantizeLinear. The passes that serve ONNX
//   files then put those on the 8-bit kernels.
// - TFLite's images are NHWC, and those of Weft's operators NCHW. A Transpose is only a view, but
//   one between two nodes would keep passes from fusing them. So an image stays `channels_first`
//   until an operator asks for the file's layout.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "weft/core/detail/non_copyable.hpp"
#include "weft/tflite/detail/constants.hpp"
#include "weft/tflite/detail/writer.hpp"

namespace weft::detail::tflite {

enum class Layout : std::uint8_t { file, channels_first };

/// The axes of an NHWC image in the order NCHW.
inline const Ints& channels_first_axes() {
  static const Ints axes = {0, 3, 1, 2};
  return axes;
}

/// What a tensor of the file holds at this point of the translation.
struct Value {
  Wire wire{};
  Layout layout = Layout::file;
  std::string resource{};  ///< For a handle, in place of a wire: the name of its variable.

  [[nodiscard]] bool is_defined() const noexcept { return wire || !resource.empty(); }

  [[nodiscard]] Wire in(Layout wanted) const {
    require(static_cast<bool>(wire), "a tensor is expected, not a resource");
    if (layout == wanted) return wire;
    if (wanted == Layout::file) return transposed(wire, {0, 2, 3, 1});
    // An operand that broadcasts may have fewer axes.
    return transposed(op("Expand", {wire, wire.writer->list({1, 1, 1, 1})}), channels_first_axes());
  }
};

using Values = std::vector<Value>;

/// A value that lasts from one run to the next: a resource variable or a variable tensor.
struct Variable {
  Wire current;
  Wire at_start{};  ///< Absent unless it has an initial value.
  Tensor initial{};
};

/// What the calls of one file share. reader.hpp implements it.
class Translation : public Interface {
 public:
  /// Writes the nodes of a subgraph for these inputs, and returns its outputs.
  virtual Values run_subgraph(Index index, const Values& inputs) = 0;

  /// The constant or the variable that a tensor is before any operator has written to it.
  virtual Value initial_value(const TensorEntry& tensor) = 0;

  /// Makes state of the variables that hold a constant now.
  virtual void start_variables() = 0;

  /// Gives a variable tensor its next value.
  virtual void assign(const TensorEntry& tensor, Wire value) = 0;

  [[nodiscard]] virtual const Contents& contents() const noexcept = 0;
  virtual GraphWriter& writer() noexcept = 0;
  virtual Source& source() noexcept = 0;

  std::map<std::string, Variable> variables;
};

/// Adds a QuantizeLinear or a DequantizeLinear for a tensor whose axes are in the order `axes`.
inline Wire recoded(const char* name, Wire x, const TensorEntry& tensor, const Ints& axes = {}) {
  const auto& [scales, zero_points, axis] = tensor.quantization;
  GraphWriter& writer = *x.writer;
  const Shape shape = scales.size() > 1 ? Shape{std::ssize(scales)} : Shape{};
  const Index moved = axes.empty() ? axis : std::ranges::find(axes, axis) - axes.begin();
  const Wire scale = writer.constant(Tensor(shape, scales));
  // Only the bias of a model with 16-bit activations is so wide.
  if (tensor.type() == DataType::s64) return cast(x, DataType::f32) * scale;
  return op(name, {x, scale, writer.constant(integer_tensor(tensor.type(), shape, zero_points))},
            {{"axis", moved}});
}

inline Wire reals_of(Wire x, const TensorEntry& tensor, const Ints& axes = {}) {
  return tensor.is_quantized() ? recoded("DequantizeLinear", x, tensor, axes) : x;
}

inline Wire codes_of(Wire x, const TensorEntry& tensor, const Ints& axes = {}) {
  return tensor.is_quantized() ? recoded("QuantizeLinear", x, tensor, axes) : x;
}

class Call {
 public:
  /// `values` has an entry for each tensor of the subgraph.
  Call(Translation& whole, const SubgraphEntry& subgraph, const OperatorCall& entry, Values& values)
      : translation(whole),
        writer(whole.writer()),
        options(entry.options),
        custom_options(entry.custom_options),
        subgraph_(subgraph),
        entry_(entry),
        values_(values) {}

  [[nodiscard]] Index inputs() const noexcept { return std::ssize(entry_.inputs); }
  [[nodiscard]] Index outputs() const noexcept { return std::ssize(entry_.outputs); }

  [[nodiscard]] bool has(Index i) const noexcept {
    return i < inputs() && entry_.inputs[to_size(i)] >= 0;
  }

  [[nodiscard]] const TensorEntry& input(Index i) const {
    require(has(i), "input ", i, " is missing");
    return subgraph_.tensors[to_size(entry_.inputs[to_size(i)])];
  }

  [[nodiscard]] const TensorEntry& output(Index i = 0) const {
    require(i < outputs(), "output ", i, " is missing");
    return subgraph_.tensors[to_size(entry_.outputs[to_size(i)])];
  }

  /// The shape that the file gives for an input. Throws unless it has that many axes.
  [[nodiscard]] const Shape& shape(Index i, Index rank) const {
    const Shape& sizes = input(i).shape;
    require(sizes.rank() == rank, "input ", i, " needs ", rank, " axes, but its shape is ", sizes);
    return sizes;
  }

  [[gnu::noinline]] Value value(Index i) {
    const TensorEntry& tensor = input(i);
    Value& known = values_[to_size(entry_.inputs[to_size(i)])];
    if (tensor.is_variable || !known.is_defined()) known = translation.initial_value(tensor);
    return known;
  }

  /// The layout for an operator that works in either: channels first if one of its inputs is so.
  Layout layout_of_inputs(Index count) {
    Layout layout = Layout::file;
    for (Index i = 0; i < count; ++i) {
      if (input(i).shape.rank() > 4) return Layout::file;
      layout = std::max(layout, value(i).layout);
    }
    return layout;
  }

  [[gnu::noinline]] Wire raw(Index i, Layout layout = Layout::file) { return value(i).in(layout); }

  [[gnu::noinline]] Wire real(Index i, Layout layout = Layout::file) {
    if (layout == Layout::file) return reals_of(raw(i), input(i));
    // The axis of several scales is counted before any are added for broadcasting.
    if (input(i).quantization.scales.size() > 1)
      return Value{reals_of(raw(i), input(i))}.in(layout);
    return reals_of(raw(i, layout), input(i));
  }

  /// The reals with their axes in another order.
  [[gnu::noinline]] Wire weights(Index i, const Ints& axes) {
    return reals_of(transposed(raw(i), axes), input(i), axes);
  }

  Wire real_if_given(Index i) { return has(i) ? real(i) : Wire(); }

  /// As int64, which is the type of indices and sizes in the graph.
  Wire indices(Index i) { return cast(raw(i), DataType::s64); }

  /// Null unless the input is a constant in the file.
  const Tensor* constant(Index i) { return writer.value_of(value(i).wire); }

  /// The elements of an input that has to be a constant.
  [[gnu::noinline]] Ints ints(Index i) {
    const Tensor* tensor = constant(i);
    if (tensor == nullptr) fail_unsupported("input ", i, " is supported only as a constant");
    translation.source().charge(2 * std::ssize(tensor->bytes()));
    if (tensor->type() == DataType::s64) {
      return {tensor->values<Index>().begin(), tensor->values<Index>().end()};
    }
    const std::span<const std::int32_t> narrow = tensor->values<std::int32_t>();
    return {narrow.begin(), narrow.end()};
  }

  Index integer(Index i) {
    const Ints all = ints(i);
    require(all.size() == 1, "input ", i, " must be one number, but has ", all.size());
    return all.front();
  }

  [[gnu::noinline]] void define(Index i, Value result) {
    const TensorEntry& tensor = output(i);
    if (tensor.is_variable) translation.assign(tensor, result.in(Layout::file));
    values_[to_size(entry_.outputs[to_size(i)])] = std::move(result);
  }

  [[gnu::noinline]] void give_raw(Wire result, Layout layout = Layout::file, Index i = 0) {
    define(i, {result, layout});
  }

  [[gnu::noinline]] void give_real(Wire result, Layout layout = Layout::file, Index i = 0) {
    give_raw(codes_of(result, output(i), layout == Layout::file ? Ints() : channels_first_axes()),
             layout, i);
  }

  /// For an operator that moves elements: those of input `i`, in the quantization of the output.
  [[gnu::noinline]] Wire moved(Index i, Layout layout = Layout::file) {
    const bool differs = input(i).is_quantized() && output().is_quantized() &&
                         input(i).quantization != output().quantization;
    return differs ? codes_of(real(i, layout), output()) : raw(i, layout);
  }

  /// Applies the fused activation that the options have in that field.
  [[gnu::noinline]] Wire activated(Wire x, int field) {
    const auto clip = [&](float low, float high) {
      const bool is_real = output().is_quantized() || is_floating(output().type());
      if (is_real) return clamped(x, low, high);
      return op("Clip", {x, cast(writer.real(low), output().type()),
                         cast(writer.real(high), output().type())});
    };
    switch (const int function = options.choice(field)) {
      case 0: return x;
      case 1: return op("Relu", {x});
      case 2: return clip(-1, 1);
      case 3: return clip(0, 6);
      case 4: return op("Tanh", {x});
      default: fail_unsupported("fused activation ", function, " is not supported");
    }
  }

  Translation& translation;
  GraphWriter& writer;
  Table options;
  std::span<const std::byte> custom_options;

 private:
  const SubgraphEntry& subgraph_;
  const OperatorCall& entry_;
  Values& values_;
};

/// A row of the table of operators. Each family's file ends with its own rows.
struct Rule {
  std::string_view name;
  /// The second argument is `node`.
  void (*translate)(Call&, const char*);
  int options_type = 0;   ///< The tag of its options. Options with another tag count as absent.
  const char* node = "";  ///< For a function that serves several operators: which node it adds.
  const char* note = "";  ///< Limits that users should know, for the manual.
};

}  // namespace weft::detail::tflite
