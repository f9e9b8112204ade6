// MediaPipe's custom operators, written with ordinary ones.
//
// Three of them let a model look again at a part of its picture. The first finds the upright box
// around some landmarks, as a 4×4 matrix from positions in the box to positions in the picture. The
// second cuts that box out, and the third maps landmarks that were found in it back.
#pragma once

#include "weft/tflite/detail/custom_options.hpp"
#include "weft/tflite/detail/layers.hpp"

namespace weft::detail::tflite {

/// The inputs are the image, the weights and the bias. A padding of 1 means SAME.
inline void convolve_transposed_with_bias(Call& call, const char* node) {
  const Ints options = custom_integers(call, 3);
  const TransposedWindow window{call.shape(1, 4), {options[2], options[1]}, options[0] == 1};
  call.give_real(op(node, {call.real(0, image), call.weights(1, {3, 0, 1, 2}), call.real(2)},
                    window.attributes_for(call.output().shape)),
                 image);
}

/// The side of the square window of the two pools, which must also be their stride.
inline Index square_window(const Call& call) {
  constexpr Index widest = 8;
  const Ints options = custom_integers(call, 6);  // padding, 2 strides, 2 sizes, activation
  const Index side = options[1];
  if (side < 1 || side > widest || options != Ints{options[0], side, side, side, side, 0}) {
    fail_unsupported("only square windows of up to 8 that do not overlap are supported");
  }
  return side;
}

/// The second output numbers the positions within a window by rows. It is a float, with 0.1 added.
inline void pool_with_positions(Call& call, const char* node) {
  const Index side = square_window(call);
  const Wire x = call.real(0, image);
  const Wire best =
      op(node, {x}, {{"kernel_shape", Ints{side, side}}, {"strides", Ints{side, side}}});
  Wire position;
  for (Index tap = side * side - 1; tap >= 0; --tap) {
    const Wire number = call.writer.real(static_cast<float>(tap) + 0.1F);
    const Wire values =
        sliced(sliced(x, 2, tap / side, INT64_MAX, side), 3, tap % side, INT64_MAX, side);
    position = op("Where", {op("Equal", {values, best}), number, position ? position : number});
  }
  call.give_real(best, image);
  call.give_real(position, image, 1);
}

inline void unpool(Call& call, const char* node) {
  const Index side = square_window(call);
  const Wire x = call.real(0, image);
  const Wire position = op("Floor", {call.real(1, image)});
  Wires taps;
  for (Index tap = 0; tap < side * side; ++tap) {
    const Wire is_here = op("Equal", {position, call.writer.real(static_cast<float>(tap))});
    taps.push_back(op("Where", {is_here, x, call.writer.real(0)}));
  }
  call.give_real(op(node, {joined(taps, 1)}, {{"blocksize", side}}), image);
}

/// The width and the height of an image, as floats.
inline Wire extent_of(Wire x) {
  return cast(joined({sizes_of(x, 3, 4), sizes_of(x, 2, 3)}, 0), DataType::f32);
}

/// Interpolates `x` at `points`, [batch, height, width, 2], which are x and y in pixels.
inline Wire sampled(Wire x, Wire points) {
  return op("GridSample", {x, (points * 2 + 1) / extent_of(x) + -1});
}

inline void resample(Call& call, const char* /*node*/) {
  call.give_real(sampled(call.real(0, image), call.real(1)), image);
}

/// Applies a matrix to `points`, whose last axis is x and y.
inline Wire transformed(Wire points, Wire matrix) {
  const Wire columns = transposed(sliced(reshaped(matrix, {4, 4}), 0, 0, 2), {1, 0});
  return op("MatMul", {points, sliced(columns, 0, 0, 2)}) + selected(columns, 0, 3);
}

inline void box_of_landmarks(Call& call, const char* /*node*/) {
  const OptionMap options(call);
  GraphWriter& w = call.writer;
  const auto pair = [&](const char* first, const char* second) {
    return w.constant(Tensor::of<float>({2}, {options.real(first), options.real(second)}));
  };
  const Wire points = sliced(reshaped(call.real(0), {-1, 3}), 1, 0, 2);
  const auto point = [&](const char* key) {
    return op("Gather", {points, w.integer(options.integer(key))});
  };

  // The columns of `turn` are the box's own axes.
  const Wire across = point("right_rotation_idx") - point("left_rotation_idx");
  const Wire angle = op("weft.Atan2", {sliced(across, 0, 1, 2), sliced(across, 0, 0, 1)}) +
                     -options.real("target_rotation_radians", 0);
  const Wire cosine = op("Cos", {angle});
  const Wire sine = op("Sin", {angle});
  const Wire turn = reshaped(joined({cosine, op("Neg", {sine}), sine, cosine}, 0), {2, 2});

  const Wire upright =
      op("MatMul", {op("Gather", {points, w.list(options.integers("subset_idxs"))}), turn});
  const Wire low = reduced("ReduceMin", upright, 0, false);
  const Wire high = reduced("ReduceMax", upright, 0, false);
  const Wire size = (high - low) * pair("scale_x", "scale_y");
  const Wire corner = op("MatMul", {turn, unsqueezed((low + high - size) * 0.5F, 1)});
  const Wire top = joined({turn * (size / pair("output_width", "output_height")),
                           w.constant(Tensor(DataType::f32, {2, 1})), corner},
                          1);
  const Wire bottom = w.constant(Tensor::of<float>({2, 4}, {0, 0, 1, 0, 0, 0, 0, 1}));
  call.give_raw(unsqueezed(joined({top, bottom}, 0), 0));
}

/// The matrix maps the centres of pixels. A point outside the picture's outermost centres gives 0.
inline void cut_out_box(Call& call, const char* /*node*/) {
  const OptionMap options(call);
  GraphWriter& w = call.writer;
  const Shape shape{1, options.integer("output_height"), options.integer("output_width"), 2};
  call.translation.source().charge(size_of(DataType::f32, shape));
  Tensor centres = Tensor::uninitialized(DataType::f32, shape);
  for (Index i = 0; float& value : centres.values<float>()) {
    const Index position = i % 2 == 0 ? i / 2 % shape[2] : i / 2 / shape[2];
    value = static_cast<float>(position) + 0.5F;
    ++i;
  }
  const Wire x = call.real(0, image);
  const Wire points = transformed(w.constant(centres), call.real(1)) + -0.5F;
  const Wire margin =
      reduced("ReduceMin", op("Min", {points, extent_of(x) + -1 - points}), 3, false);
  const Wire is_inside = op("GreaterOrEqual", {margin, w.real(0)});
  call.give_real(sampled(x, points) * cast(is_inside, DataType::f32), image);
}

/// A third coordinate stays as it is.
inline void map_landmarks(Call& call, const char* /*node*/) {
  const Wire points = call.real(0);
  const Wire moved = transformed(sliced(points, -1, 0, 2), call.real(1));
  call.give_real(joined({moved, sliced(points, -1, 2, INT64_MAX)}, -1));
}

inline constexpr const char* pool_note = "Square windows that tile the image exactly.";

inline constexpr Rule mediapipe_rules[] = {
    {"Convolution2DTransposeBias", convolve_transposed_with_bias, 0, "ConvTranspose"},
    {"Landmarks2TransformMatrix", box_of_landmarks, 0, "", "Version 2."},
    {"MaxPoolingWithArgmax2D", pool_with_positions, 0, "MaxPool", pool_note},
    {"MaxUnpooling2D", unpool, 0, "DepthToSpace", pool_note},
    {"Resampler", resample},
    {"TransformLandmarks", map_landmarks, 0, "", "Version 2."},
    {"TransformTensorBilinear", cut_out_box, 0, "", "Version 2."},
};

}  // namespace weft::detail::tflite
