// The operators of TFLite that move elements, tell shapes or make tensors of them. They work on the
// codes of a quantized tensor as they are.
#pragma once

#include "weft/tflite/detail/call.hpp"

namespace weft::detail::tflite {

/// The number that an axis of the file has in that layout.
inline Index axis_in(Layout layout, Index axis) {
  if (layout == Layout::file || axis < -4 || axis >= 4) return axis;
  return std::ranges::find(channels_first_axes(), (axis + 4) % 4) - channels_first_axes().begin();
}

/// The code that stands for 0 in the output.
inline Wire zero_of_output(Call& call) {
  const TensorEntry& tensor = call.output();
  const Index zero = tensor.is_quantized() ? tensor.quantization.zero_points.front() : 0;
  return call.writer.constant(integer_tensor(tensor.type(), {}, {zero}));
}

/// For operators whose second input is a list that the node takes as it is.
inline void with_list(Call& call, const char* node) {
  call.give_raw(op(node, {call.moved(0), reshaped(call.indices(1), {-1})}));
}

/// The new shape is an input, or in older files an option.
inline void reshape(Call& call, const char* node) {
  Wire sizes;
  if (call.has(1) && call.input(1).shape.rank() == 1) {
    sizes = call.indices(1);
  } else {
    const Ints listed = call.options.numbers<std::int32_t>(0);
    sizes = call.writer.list(listed == Ints{0} ? Ints() : listed);
  }
  if (call.input(0).is(SpecialType::complex64)) sizes = joined({sizes, call.writer.list({2})}, 0);
  call.give_raw(op(node, {call.raw(0), sizes}, {{"allowzero", 1}}));
}

inline void squeeze(Call& call, const char* node) {
  Ints axes = call.options.numbers<std::int32_t>(0);
  for (Index& axis : axes) axis += axis < 0 ? call.input(0).shape.rank() : 0;
  call.give_raw(op(node, {call.raw(0), axes.empty() ? Wire() : call.writer.list(axes)}));
}

inline void transpose(Call& call, const char* /*node*/) {
  call.give_raw(transposed(call.raw(0), call.ints(1)));
}

inline void concatenate(Call& call, const char* /*node*/) {
  const Layout layout = call.layout_of_inputs(call.inputs());
  const bool activates = call.options.choice(1) != 0;
  Wires parts;
  for (Index i = 0; i < call.inputs(); ++i)
    parts.push_back(activates ? call.real(i, layout) : call.moved(i, layout));
  const Wire whole = joined(parts, axis_in(layout, call.options.integer(0)));
  activates ? call.give_real(call.activated(whole, 1), layout) : call.give_raw(whole, layout);
}

inline void pack(Call& call, const char* /*node*/) {
  const Index axis = call.options.integer(1);
  Wires parts;
  for (Index i = 0; i < call.inputs(); ++i) parts.push_back(unsqueezed(call.moved(i), axis));
  call.give_raw(joined(parts, axis));
}

inline void unpack(Call& call, const char* /*node*/) {
  const Wire x = call.raw(0);
  for (Index i = 0; i < call.outputs(); ++i)
    call.give_raw(selected(x, call.options.integer(1), i), Layout::file, i);
}

/// SPLIT has the axis and the tensor. SPLIT_V has the tensor, the sizes and the axis.
template <bool has_sizes>
void split(Call& call, const char* node) {
  const Index data = has_sizes ? 0 : 1;
  const Layout layout = call.value(data).layout;
  const Index axis = axis_in(layout, call.integer(has_sizes ? 2 : 0));
  const Wire x = call.raw(data, layout);
  GraphWriter& w = call.writer;
  Attributes attributes{{"axis", axis}};
  Wire sizes;
  if (has_sizes) {  // One size may be -1, which takes the rest.
    sizes = call.indices(1);
    const Wire length = op("Gather", {op("Shape", {x}), w.integer(axis)});
    const Wire rest = length - op("ReduceSum", {sizes}) - w.integer(1);
    sizes = op("Where", {op("Less", {sizes, w.integer(0)}), rest, sizes});
  } else {
    attributes.set("num_outputs", call.outputs());
  }
  for (Index i = 0; const Wire part : w.add(node, {x, sizes}, call.outputs(), attributes))
    call.give_raw(part, layout, i++);
}

/// A size of -1 reaches to the end.
inline void slice(Call& call, const char* node) {
  const Wire x = call.raw(0);
  const Wire first = call.indices(1);
  const Wire sizes = call.indices(2);
  const Wire is_open = op("Less", {sizes, call.writer.integer(0)});
  call.give_raw(op(node, {x, first, op("Where", {is_open, op("Shape", {x}), first + sizes})}));
}

inline void slice_with_masks(Call& call, const char* node) {
  const Table& options = call.options;
  const Wire first = call.indices(1);
  const Wire end = options.flag(5) ? first + call.indices(2) : call.indices(2);
  call.give_raw(op(node, {call.raw(0), first, end, call.indices(3)},
                   {{"begin_mask", options.integer(0)},
                    {"end_mask", options.integer(1)},
                    {"ellipsis_mask", options.integer(2)},
                    {"new_axis_mask", options.integer(3)},
                    {"shrink_axis_mask", options.integer(4)}}));
}

inline void reverse(Call& call, const char* /*node*/) {
  Wire x = call.raw(0);
  for (const Index axis : call.ints(1)) x = sliced(x, axis, -1, INT64_MIN, -1);
  call.give_raw(x);
}

/// From TFLite's [axes, 2] to ONNX's list of all starts and then all ends.
inline Wire pads_of(Wire pairs) { return reshaped(transposed(pairs, {1, 0}), {-1}); }

inline void pad(Call& call, const char* node) {
  // As an image it can become the padding of a convolution that follows.
  const Layout layout = call.input(0).shape.rank() == 4 ? Layout::channels_first : Layout::file;
  Wire pairs = call.indices(1);
  if (layout != Layout::file)
    pairs = op("Gather", {pairs, call.writer.list(channels_first_axes())});
  const Wire value = call.has(2) ? reshaped(call.raw(2), {}) : zero_of_output(call);
  call.give_raw(op(node, {call.raw(0, layout), pads_of(pairs), value}), layout);
}

/// The symmetric mode repeats the pixel at the edge, and Pad has no such mode.
inline void mirror(Call& call, const char* node) {
  Wire x = call.raw(0);
  if (call.options.choice(0) == 0) {
    return call.give_raw(op(node, {x, pads_of(call.indices(1))}, {{"mode", "reflect"}}));
  }
  const Ints pads = call.ints(1);
  for (Index axis = 0; axis < std::ssize(pads) / 2; ++axis) {
    const Index before = pads[to_size(2 * axis)];
    const Index after = pads[to_size(2 * axis + 1)];
    require(before >= 0 && after >= 0, "its paddings are negative");
    const Wire backwards = sliced(x, axis, -1, INT64_MIN, -1);
    const Wire front = sliced(backwards, axis, -before, before > 0 ? INT64_MAX : 0);
    x = joined({front, x, sliced(backwards, axis, 0, after)}, axis);
  }
  call.give_raw(x);
}

inline void shuffle_blocks(Call& call, const char* node) {
  call.give_raw(
      op(node, {call.raw(0, Layout::channels_first)}, {{"blocksize", call.options.integer(0)}}),
      Layout::channels_first);
}

/// SPACE_TO_BATCH_ND pads, and then moves the position within each block in front of the batch.
/// BATCH_TO_SPACE_ND undoes that. Converters write a dilated convolution between the two.
template <bool to_batch>
void exchange_with_batch(Call& call, const char* /*node*/) {
  GraphWriter& w = call.writer;
  const Ints blocks = call.ints(1);
  const Index count = std::ssize(blocks);
  static_cast<void>(call.shape(0, count + 2));
  Ints spatial;
  for (Index i = 1; i <= count; ++i) spatial.push_back(i);
  const Wire pads = pads_of(call.indices(2));

  Wire x = call.raw(0);
  if (to_batch) x = op("Pad", {x, pads, zero_of_output(call), w.list(spatial)});
  const Wire sizes = sizes_of(x, 1, count + 1);
  const Wire channels = sizes_of(x, count + 1, count + 2);
  const Wire rest = w.list({-1});
  const Wire block_sizes = w.list(blocks);

  // The axes [blocks..., batch, sizes..., channels] in the order [batch, size, block, ...,
  // channels].
  Shape order{count};
  for (Index i = 0; i < count; ++i) {
    order.push_back(count + 1 + i);
    order.push_back(i);
  }
  order.push_back(2 * count + 1);
  if (to_batch) {
    const Wire outer = sizes / block_sizes;
    const Wire pairs =
        reshaped(joined({unsqueezed(outer, 1), unsqueezed(block_sizes, 1)}, 1), {-1});
    const Shape back = inverse(order);
    x = transposed(op("Reshape", {x, joined({rest, pairs, channels}, 0)}),
                   {back.begin(), back.end()});
    return call.give_raw(op("Reshape", {x, joined({rest, outer, channels}, 0)}));
  }
  x = op("Reshape", {x, joined({block_sizes, rest, sizes, channels}, 0)});
  x = op("Reshape", {transposed(x, {order.begin(), order.end()}),
                     joined({rest, sizes * block_sizes, channels}, 0)});
  call.give_raw(op("Pad", {x, op("Neg", {pads}), {}, w.list(spatial)}));
}

inline void gather(Call& call, const char* node) {
  const auto from_front = [&](Index axis, Index i) {
    return axis < 0 ? axis + call.input(i).shape.rank() : axis;
  };
  const Index axis = from_front(call.options.integer(0), 0);
  const Index batch_axes = from_front(call.options.integer(1), 1);
  if (batch_axes == 0) return call.give_raw(op(node, {call.raw(0), call.raw(1)}, {{"axis", axis}}));
  if (axis != batch_axes) fail_unsupported("batch_dims is supported only if it equals the axis");
  call.give_raw(
      op("GatherND", {call.raw(0), unsqueezed(call.indices(1), -1)}, {{"batch_dims", batch_axes}}));
}

inline void gather_by_tuples(Call& call, const char* node) {
  call.give_raw(op(node, {call.raw(0), call.indices(1)}));
}

/// A quantized table stays so, and only the rows that are looked up become floats.
inline void look_up_rows(Call& call, const char* node) {
  const Wire rows = op(node, {call.raw(1), call.raw(0)});
  const TensorEntry& table = call.input(1);
  if (!is_floating(call.output().type()) || !table.is_quantized()) return call.give_raw(rows);
  const auto& [scales, zero_points, axis] = table.quantization;
  if (scales.size() == 1 || axis != 0) return call.give_raw(reals_of(rows, table));
  GraphWriter& w = call.writer;
  const Shape count{std::ssize(scales)};
  const auto of_rows = [&](Tensor all) {
    return op(node, {w.constant(std::move(all)), call.raw(0)});
  };
  call.give_raw(op("DequantizeLinear",
                   {rows, of_rows(Tensor(count, scales)),
                    of_rows(integer_tensor(table.type(), count, zero_points))},
                   {{"axis", Index{0}}}));
}

/// The inputs are the indices, the updates and the shape. Updates with the same index add up.
inline void scatter(Call& call, const char* node) {
  const Wire zeros = op("Expand", {zero_of_output(call), call.indices(2)});
  call.give_raw(op(node, {zeros, call.indices(0), call.raw(1)}, {{"reduction", "add"}}));
}

/// A negative index turns nothing on, where that of ONNX would count from the back.
inline void one_hot(Call& call, const char* node) {
  const Wire given = call.indices(0);
  const Wire depth = reshaped(call.indices(1), {});
  const Wire indices = op("Where", {op("Less", {given, call.writer.integer(0)}), depth, given});
  const Wire values = joined({reshaped(call.raw(3), {1}), reshaped(call.raw(2), {1})}, 0);
  call.give_raw(op(node, {indices, depth, values}, {{"axis", call.options.integer(0)}}));
}

/// It is a constant if both inputs are, so that it can be the initial value of a variable.
inline void fill(Call& call, const char* node) {
  const Tensor* value = call.constant(1);
  if (value == nullptr || call.constant(0) == nullptr || value->shape().elements() != 1) {
    return call.give_raw(op(node, {call.raw(1), call.indices(0)}));
  }
  const Shape shape(call.ints(0));
  call.translation.source().charge(size_of(value->type(), shape));
  Tensor filled = Tensor::uninitialized(value->type(), shape);
  const std::span<const std::byte> element = value->bytes();
  for (std::size_t i = 0; std::byte & byte : filled.bytes()) byte = element[i++ % element.size()];
  call.give_raw(call.writer.constant(filled));
}

inline void zeros_like(Call& call, const char* node) {
  call.give_raw(op(node, {zero_of_output(call), op("Shape", {call.raw(0)})}));
}

inline void range(Call& call, const char* node) {
  call.give_raw(
      op(node, {reshaped(call.raw(0), {}), reshaped(call.raw(1), {}), reshaped(call.raw(2), {})}));
}

template <bool tells_rank>
void tell_shape(Call& call, const char* /*node*/) {
  const Wire sizes = op("Shape", {call.raw(0)});
  call.give_raw(cast(tells_rank ? op("Size", {sizes}) : sizes, call.output().type()));
}

inline void broadcast_shapes(Call& call, const char* node) {
  const Wire both = op(node, {op(node, {call.writer.real(0), call.indices(0)}), call.indices(1)});
  call.give_raw(cast(op("Shape", {both}), call.output().type()));
}

inline void list_true(Call& call, const char* node) {
  call.give_raw(cast(transposed(op(node, {call.raw(0)}), {1, 0}), call.output().type()));
}

inline constexpr Rule movement_rules[] = {
    {"BATCH_TO_SPACE_ND", exchange_with_batch<false>},
    {"BROADCAST_ARGS", broadcast_shapes, 0, "Expand"},
    {"BROADCAST_TO", with_list, 0, "Expand"},
    {"CONCATENATION", concatenate, 10},
    {"DEPTH_TO_SPACE", shuffle_blocks, 94, "DepthToSpace"},
    {"EMBEDDING_LOOKUP", look_up_rows, 0, "Gather"},
    {"EXPAND_DIMS", with_list, 0, "Unsqueeze"},
    {"FILL", fill, 0, "Expand"},
    {"GATHER", gather, 23, "Gather", "batch_dims is 0 or equals the axis."},
    {"GATHER_ND", gather_by_tuples, 0, "GatherND"},
    {"MIRROR_PAD", mirror, 77, "Pad"},
    {"ONE_HOT", one_hot, 61, "OneHot"},
    {"PACK", pack, 59},
    {"PAD", pad, 0, "Pad"},
    {"PADV2", pad, 0, "Pad"},
    {"RANGE", range, 0, "Range"},
    {"RANK", tell_shape<true>},
    {"RESHAPE", reshape, 17, "Reshape"},
    {"REVERSE_V2", reverse},
    {"SCATTER_ND", scatter, 0, "ScatterND"},
    {"SHAPE", tell_shape<false>},
    {"SLICE", slice, 0, "Slice"},
    {"SPACE_TO_BATCH_ND", exchange_with_batch<true>},
    {"SPACE_TO_DEPTH", shuffle_blocks, 19, "SpaceToDepth"},
    {"SPLIT", split<false>, 0, "Split"},
    {"SPLIT_V", split<true>, 0, "Split"},
    {"SQUEEZE", squeeze, 30, "Squeeze"},
    {"STRIDED_SLICE", slice_with_masks, 32, "weft.StridedSlice"},
    {"TILE", with_list, 0, "Tile"},
    {"TRANSPOSE", transpose},
    {"UNPACK", unpack, 64},
    {"WHERE", list_true, 0, "NonZero"},
    {"ZEROS_LIKE", zeros_like, 0, "Expand"},
};

}  // namespace weft::detail::tflite
