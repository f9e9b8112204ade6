// The layers of TFLite: convolutions, products, pools, resizing and normalization.
#pragma once

#include "weft/tflite/detail/call.hpp"

namespace weft::detail::tflite {

inline constexpr Layout image = Layout::channels_first;

/// The padding and the strides, with which the options of all these layers begin. TFLite's SAME
/// puts an odd pixel at the end.
inline Attributes window_attributes(const Table& options) {
  return {{"auto_pad", options.choice(0) == 0 ? "SAME_UPPER" : "VALID"},
          {"strides", Ints{options.integer(2), options.integer(1)}}};
}

/// CONV_2D has weights [outputs, height, width, inputs of a group], and DEPTHWISE_CONV_2D has
/// [1, height, width, outputs].
template <bool is_depthwise>
void convolve(Call& call, const char* node) {
  const int activation = is_depthwise ? 4 : 3;  // The dilations follow that field.
  const Index channels = call.shape(0, 4)[3];
  const Index each = is_depthwise ? 1 : call.shape(1, 4)[3];
  require(each > 0 && channels % each == 0, "weights ", call.input(1).shape, " do not fit ",
          channels, " channels");
  Attributes attributes = window_attributes(call.options);
  attributes.set("group", channels / each);
  attributes.set("dilations", Ints{call.options.integer(activation + 2, 1),
                                   call.options.integer(activation + 1, 1)});
  const Wire weights = call.weights(1, is_depthwise ? Ints{3, 0, 1, 2} : channels_first_axes());
  const Wire sums = op(node, {call.real(0, image), weights, call.real_if_given(2)}, attributes);
  call.give_real(call.activated(sums, activation), image);
}

inline void convolve_volume(Call& call, const char* node) {
  const Table& options = call.options;
  const Wire sums = op(
      node,
      {call.weights(0, {0, 4, 1, 2, 3}), call.weights(1, {4, 3, 0, 1, 2}), call.real_if_given(2)},
      {{"auto_pad", options.choice(0) == 0 ? "SAME_UPPER" : "VALID"},
       {"strides", Ints{options.integer(1), options.integer(3), options.integer(2)}},
       {"dilations", Ints{options.integer(5, 1), options.integer(7, 1), options.integer(6, 1)}}});
  call.give_real(transposed(call.activated(sums, 4), {0, 2, 3, 4, 1}));
}

/// A transposed convolution is the gradient of an ordinary one from its output to its input.
struct TransposedWindow {
  Shape weights;  ///< [outputs, height, width, inputs]
  Ints strides;
  bool pads_to_same;

  /// The attributes of ConvTranspose for a result of the NHWC shape `output`.
  [[nodiscard]] Attributes attributes_for(const Shape& output) const {
    require(output.rank() == 4, "the output's shape ", output, " is not that of an image");
    check_extent(output);
    Ints pads(4);
    Ints extra(2);
    for (std::size_t i = 0; i < 2; ++i) {
      const Index size = output[1 + static_cast<Index>(i)];
      const Index kernel = weights[1 + static_cast<Index>(i)];
      require(strides[i] > 0, "its stride is ", strides[i]);
      const Index steps = (size - (pads_to_same ? 1 : kernel)) / strides[i];
      const Index surplus = steps * strides[i] + kernel - size;
      pads[i] = std::max<Index>(surplus, 0) / 2;
      pads[2 + i] = std::max<Index>(surplus, 0) - pads[i];
      extra[i] = std::max<Index>(-surplus, 0);
    }
    return {{"strides", strides}, {"pads", pads}, {"output_padding", extra}};
  }
};

/// The inputs are the output's shape, the weights, the image and the bias.
inline void convolve_transposed(Call& call, const char* node) {
  const TransposedWindow window{call.shape(1, 4),
                                {call.options.integer(2), call.options.integer(1)},
                                call.options.choice(0) == 0};
  const Wires inputs = {call.real(2, image), call.weights(1, {3, 0, 1, 2}), call.real_if_given(3)};
  if (call.constant(0) != nullptr) {
    const Wire sums = op(node, inputs, window.attributes_for(Shape(call.ints(0))));
    return call.give_real(call.activated(sums, 3), image);
  }

  // A shape that the graph computes is cut out of the largest result that it can ask for.
  const Ints extra = {window.strides[0] - 1, window.strides[1] - 1};
  const Wire sums = op(node, inputs, {{"strides", window.strides}, {"output_padding", extra}});
  const Wire all = codes_of(call.activated(sums, 3), call.output());
  GraphWriter& w = call.writer;
  const Wire sizes = sliced(call.indices(0), 0, 1, 3);
  const Wire surplus = op("Max", {sizes_of(all, 2, 4) - w.list(extra) - sizes, w.integer(0)});
  const Wire first = surplus / w.integer(2);
  call.give_raw(op("Slice", {all, first, first + sizes, w.list({2, 3})}), image);
}

/// Float activations times symmetric integer weights [outputs, inputs]. The weights stay packed, as
/// those of MatMulNBits, and the activations are quantized for each row as in LiteRT.
inline Wire multiply_by_codes(Call& call, Wire x, const Tensor& codes) {
  const bool is_narrow = call.input(1).is(SpecialType::int4);
  const Index outputs = codes.shape()[0];
  const Index depth = codes.shape()[1];
  // Each block has a scale of its own, so long ones are fastest, but the last one is filled up.
  Index block = 128;
  while (block > 32 && 8 * (round_up(depth, block) - depth) > depth) block /= 2;
  const Index blocks = ceil_div(depth, block);
  const Shape shape{outputs, blocks, is_narrow ? block / 2 : block};
  call.translation.source().charge(shape.elements() + 4 * outputs * blocks);

  Tensor packed(DataType::u8, shape);
  Tensor scales(DataType::f32, {outputs, blocks});
  const Floats& given = call.input(1).quantization.scales;
  for (Index row = 0; row < outputs; ++row) {
    const std::int8_t* from = codes.values<std::int8_t>().data() + row * depth;
    std::uint8_t* to = packed.values<std::uint8_t>().data() + row * blocks * shape[2];
    for (Index k = 0; k < depth; ++k) {
      const int code = is_narrow ? (from[k] + 8) << (k % 2 * 4) : from[k] + 128;
      to[is_narrow ? k / 2 : k] |= static_cast<std::uint8_t>(code);
    }
    std::fill_n(scales.values<float>().data() + row * blocks, blocks,
                given[to_size(row) % given.size()]);
  }
  GraphWriter& w = call.writer;
  return op("com.microsoft.MatMulNBits",
            {x, w.constant(packed), w.constant(scales), {}, {}, call.real_if_given(2)},
            {{"K", depth},
             {"N", outputs},
             {"bits", Index{is_narrow ? 4 : 8}},
             {"block_size", block},
             {"accuracy_level", 4}});
}

inline void fully_connect(Call& call, const char* node) {
  if (call.options.choice(1) != 0) fail_unsupported("shuffled weights are not supported");
  const Index depth = call.shape(1, 2)[1];
  const Shape& sizes = call.input(0).open_shape;
  const bool has_rows = call.options.flag(2) || (sizes.rank() == 2 && sizes[1] == depth);
  const Wire x =
      reals_of(has_rows ? call.raw(0) : reshaped(call.raw(0), {-1, depth}), call.input(0));

  const Tensor* codes = call.constant(1);
  const TensorQuantization& coding = call.input(1).quantization;
  const auto is_zero = [](Index value) { return value == 0; };
  if (call.input(0).type() == DataType::f32 && call.input(1).is_quantized() && codes != nullptr &&
      codes->type() == DataType::s8 && codes->shape() == call.input(1).shape && depth > 0 &&
      coding.axis == 0 && std::ranges::all_of(coding.zero_points, is_zero)) {
    return call.give_real(call.activated(multiply_by_codes(call, x, *codes), 0));
  }
  const Wire sums = op(node, {x, call.weights(1, {1, 0})});
  call.give_real(call.activated(call.has(2) ? sums + call.real(2) : sums, 0));
}

inline void multiply_batches(Call& call, const char* node) {
  const auto matrices = [&](int i) {
    const Index rank = call.input(i).shape.rank();
    if (!call.options.flag(i) || rank < 2) return call.real(i);
    const Shape order = order_with_last(rank, rank - 2);
    return call.weights(i, {order.begin(), order.end()});
  };
  call.give_real(op(node, {matrices(0), matrices(1)}));
}

template <bool is_norm>
void pool(Call& call, const char* node) {
  Attributes attributes = window_attributes(call.options);
  attributes.set("kernel_shape", Ints{call.options.integer(4), call.options.integer(3)});
  const Wire x = call.real(0, image);
  const Wire pooled = op(node, {is_norm ? x * x : x}, attributes);
  call.give_real(call.activated(is_norm ? op("Sqrt", {pooled}) : pooled, 5), image);
}

template <bool is_nearest>
void resize(Call& call, const char* node) {
  const bool aligns_corners = call.options.flag(is_nearest ? 0 : 2);
  const bool has_half_pixels = call.options.flag(is_nearest ? 1 : 3);
  if (aligns_corners && has_half_pixels) {
    fail_unsupported("align_corners together with half_pixel_centers is not supported");
  }
  const char* const centred = is_nearest ? "tf_half_pixel_for_nn" : "half_pixel";
  const char* const otherwise = has_half_pixels ? centred : "asymmetric";
  const Wire sizes = reshaped(call.indices(1), {2});
  call.give_real(
      op(node, {call.real(0, image), {}, {}, sizes},
         {{"mode", is_nearest ? "nearest" : "linear"},
          {"axes", Ints{2, 3}},
          {"coordinate_transformation_mode", aligns_corners ? "align_corners" : otherwise},
          {"nearest_mode", aligns_corners ? "round_prefer_ceil" : "floor"}}),
      image);
}

/// Only SOFTMAX has options, and they hold a factor for its input.
inline void softmax(Call& call, const char* node) {
  const float beta = call.options ? call.options.number<float>(0) : 1;
  call.give_real(op(node, {beta == 1 ? call.real(0) : call.real(0) * beta}));
}

inline void normalize_length(Call& call, const char* /*node*/) {
  constexpr float shortest = 1e-6F;
  const Wire x = call.real(0);
  const Wire length = op("Max", {reduced("ReduceL2", x, -1, true), call.writer.real(shortest)});
  call.give_real(call.activated(x / length, 0));
}

/// Unlike that of ONNX, its factor is not divided by the size of the window.
inline void normalize_response(Call& call, const char* node) {
  const Index size = 2 * call.options.integer(0) + 1;
  call.give_real(op(node, {call.real(0, image)},
                    {{"size", size},
                     {"bias", call.options.number<float>(1)},
                     {"alpha", call.options.number<float>(2) * static_cast<float>(size)},
                     {"beta", call.options.number<float>(3)}}),
                 image);
}

/// The transform along the last axis is one-sided. That along the one before is usually of
/// length 1.
inline void transform_reals(Call& call, const char* node) {
  const Ints lengths = call.ints(1);
  require(lengths.size() == 2, "fft_length has ", lengths.size(), " entries, but needs 2");
  GraphWriter& w = call.writer;
  const Wire rows = op(node, {unsqueezed(call.real(0), -1), w.integer(lengths[1]), w.integer(-2)},
                       {{"onesided", 1}});
  call.give_raw(lengths[0] == 1 ? sliced(rows, -3, 0, 1)
                                : op(node, {rows, w.integer(lengths[0]), w.integer(-3)}));
}

template <Index part>
void complex_part(Call& call, const char* /*node*/) {
  call.give_raw(selected(call.raw(0), -1, part));
}

inline void complex_length(Call& call, const char* /*node*/) {
  const Wire real = selected(call.raw(0), -1, 0);
  const Wire imaginary = selected(call.raw(0), -1, 1);
  call.give_raw(op("Sqrt", {real * real + imaginary * imaginary}));
}

inline constexpr Rule layer_rules[] = {
    {"AVERAGE_POOL_2D", pool<false>, 5, "AveragePool"},
    {"BATCH_MATMUL", multiply_batches, 101, "MatMul"},
    {"COMPLEX_ABS", complex_length},
    {"CONV_2D", convolve<false>, 1, "Conv"},
    {"CONV_3D", convolve_volume, 106, "Conv"},
    {"DEPTHWISE_CONV_2D", convolve<true>, 2, "Conv"},
    {"FULLY_CONNECTED", fully_connect, 8, "MatMul", "No shuffled weights."},
    {"IMAG", complex_part<1>},
    {"L2_NORMALIZATION", normalize_length, 12},
    {"L2_POOL_2D", pool<true>, 5, "AveragePool"},
    {"LOCAL_RESPONSE_NORMALIZATION", normalize_response, 13, "LRN"},
    {"LOG_SOFTMAX", softmax, 0, "LogSoftmax"},
    {"MAX_POOL_2D", pool<false>, 5, "MaxPool"},
    {"REAL", complex_part<0>},
    {"RESIZE_BILINEAR", resize<false>, 15, "Resize"},
    {"RESIZE_NEAREST_NEIGHBOR", resize<true>, 74, "Resize",
     "Not both align_corners and half_pixel_centers."},
    {"RFFT2D", transform_reals, 0, "DFT",
     "Its result may go only to RESHAPE, SQUEEZE, REAL, IMAG and COMPLEX_ABS."},
    {"SOFTMAX", softmax, 9, "Softmax"},
    {"TRANSPOSE_CONV", convolve_transposed, 49, "ConvTranspose"},
};

}  // namespace weft::detail::tflite
