// The operators of TFLite that choose among a detector's boxes. Their outputs have a fixed size,
// and are zero after the last box that was chosen.
#pragma once

#include <cmath>

#include "weft/tflite/detail/custom_options.hpp"

namespace weft::detail::tflite {

/// `rows` with zeros after it along its first axis, up to the size in the list `size`.
inline Wire filled_up(Wire rows, Wire size) {
  GraphWriter& w = *rows.writer;
  const Wire pads = joined({w.list({0}), size - sizes_of(rows, 0, 1)}, 0);
  return op("Pad", {rows, pads, {}, w.list({0})});
}

/// The inputs are boxes, scores, the most boxes, the overlap and score limits, and in V5 a sigma.
template <bool gives_scores>
void suppress(Call& call, const char* node) {
  if (gives_scores) {
    const Tensor* sigma = call.constant(5);
    if (sigma == nullptr || sigma->bytes().empty() || sigma->values<float>()[0] != 0) {
      fail_unsupported("soft suppression is not supported");
    }
  }
  const Wire most = reshaped(call.indices(2), {1});
  const Wire chosen =
      selected(op(node, {unsqueezed(call.real(0), 0), reshaped(call.real(1), {1, 1, -1}), most,
                         call.raw(3), call.raw(4)}),
               1, 2);
  call.give_raw(cast(filled_up(chosen, most), DataType::s32));
  if (gives_scores)
    call.give_real(filled_up(op("Gather", {call.real(1), chosen}), most), Layout::file, 1);
  call.give_raw(cast(op("Size", {chosen}), DataType::s32), Layout::file, gives_scores ? 2 : 1);
}

/// The corners [anchors, 4] of the boxes of an SSD, from their distances to the anchors.
inline Wire decode_boxes(Call& call, const OptionMap& options) {
  const auto pair = [&](const char* first, const char* second) {
    return call.writer.constant(
        Tensor::of<float>({2}, {options.real(first), options.real(second)}));
  };
  const Wire given = selected(call.real(0), 0, 0);
  const Wire anchors = call.real(2);
  const Wire sizes = sliced(anchors, 1, 2, 4);
  const Wire centres =
      sliced(given, 1, 0, 2) / pair("y_scale", "x_scale") * sizes + sliced(anchors, 1, 0, 2);
  const Wire halves =
      op("Exp", {sliced(given, 1, 2, 4) / pair("h_scale", "w_scale")}) * sizes * 0.5F;
  return joined({centres - halves, centres + halves}, 1);
}

/// The "regular" form suppresses within each class. The usual one suppresses by each box's best
/// score, and then reports the best classes of each box that is left.
inline void postprocess_detections(Call& call, const char* node) {
  const OptionMap options(call);
  GraphWriter& w = call.writer;
  const Index classes = options.integer("num_classes");
  const Index most = options.integer("max_detections");
  const Index per_box = options.integer("max_classes_per_detection");
  require(classes > 0 && most >= 0 && per_box > 0, "its counts must be positive");
  require(call.shape(0, 3)[0] == 1, "it takes one image at a time");

  const Wire boxes = decode_boxes(call, options);
  // The first column may be for the background.
  const Wire scores = sliced(selected(call.real(1), 0, 0), 1, -classes, INT64_MAX);
  // TFLite keeps a score that equals the limit, and ONNX does not.
  const float least = std::nextafter(options.real("nms_score_threshold"), -HUGE_VALF);
  const auto choose = [&](Wire lists, Index each) {
    return op(node, {unsqueezed(boxes, 0), unsqueezed(transposed(lists, {1, 0}), 0), w.list({each}),
                     w.real(options.real("nms_iou_threshold")), w.real(least)});
  };

  Wire anchors;  // For each row of the outputs.
  Wires best;    // Its score and its class.
  Wire count;
  if (options.integer("use_regular_nms", 0) != 0) {
    const Wire chosen = choose(scores, options.integer("detections_per_class", 100));
    const Wire places = sliced(chosen, 1, 1, 3);
    count = op("Min", {sizes_of(chosen, 0, 1), w.list({most})});
    best = w.add("TopK", {op("GatherND", {transposed(scores, {1, 0}), places}), count}, 2);
    const Wire kept = op("Gather", {places, best[1]});
    best[1] = selected(kept, 1, 0);
    anchors = selected(kept, 1, 1);
  } else {
    const Wire chosen = sliced(choose(reduced("ReduceMax", scores, 1, true), most), 1, 2, 3);
    count = sizes_of(chosen, 0, 1);
    best =
        w.add("TopK", {op("GatherND", {scores, chosen}), w.list({std::min(per_box, classes)})}, 2);
    anchors = op("Flatten", {op("Expand", {chosen, op("Shape", {best[0]})})}, {{"axis", Index{0}}});
    anchors = selected(anchors, 0, 0);
    for (Wire& list : best) list = selected(op("Flatten", {list}, {{"axis", Index{0}}}), 0, 0);
  }
  const Wire size = w.list({most * per_box});
  const Wires rows = {op("Gather", {boxes, anchors}), cast(best[1], DataType::f32), best[0]};
  // Converters declare these as float32 whatever their quantization says.
  for (Index i = 0; const Wire list : rows)
    call.give_raw(unsqueezed(filled_up(list, size), 0), Layout::file, i++);
  call.give_raw(cast(count, DataType::f32), Layout::file, 3);
}

inline constexpr Rule detection_rules[] = {
    {"NON_MAX_SUPPRESSION_V4", suppress<false>, 0, "NonMaxSuppression"},
    {"NON_MAX_SUPPRESSION_V5", suppress<true>, 0, "NonMaxSuppression", "No soft suppression."},
    {"TFLite_Detection_PostProcess", postprocess_detections, 0, "NonMaxSuppression"},
};

}  // namespace weft::detail::tflite
