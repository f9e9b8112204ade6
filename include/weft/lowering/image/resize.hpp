// The operators Resize and Upsample.
//
// Every filter is separable, so the axes are resampled one after another (resample.hpp), and
// sampling.hpp says where each looks in its input. Two cases need no table: an axis whose elements
// are simply repeated is a strided copy, and the positions that a crop puts outside the input are a
// frame of constants.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>
#include <vector>

#include "weft/lowering/elementwise/cast.hpp"
#include "weft/lowering/image/resample.hpp"
#include "weft/lowering/shape/arguments.hpp"

namespace weft::detail {

/// Unlike a cast, it rounds to the nearest integer, ties to even. It saturates, and NaN becomes the
/// lowest.
template <class To>
struct RoundTo {
  template <class From>
  To operator()(From value) const noexcept {
    constexpr To lowest = std::numeric_limits<To>::min();
    constexpr To highest = std::numeric_limits<To>::max();
    if (value >= static_cast<From>(highest)) return highest;
    return value > static_cast<From>(lowest) ? static_cast<To>(std::rint(value)) : lowest;
  }
};

/// `x` as the floating-point type in which `type` is interpolated.
inline Operand as_real(Planner& planner, const Operand& x, DataType type) {
  return cast(planner, x,
              size_of(type) <= 2 || type == DataType::f32 ? DataType::f32 : DataType::f64);
}

/// The way back from `as_real`.
inline Operand from_real(Planner& planner, const Operand& x, DataType type) {
  return visit_type(type, [&]<class T>(std::type_identity<T>) {
    if constexpr (std::is_integral_v<T>) {
      using Real = std::conditional_t<sizeof(T) <= 2, float, double>;
      return Term({"round", scalar_map<RoundTo<T>, Real>, type, false, 3}, {Term(planner, x)})
          .operand();
    }
    return cast(planner, x, type);
  });
}

class ResizeOp {
 public:
  ResizeOp(const Setup& setup, bool is_upsample)
      : is_old_(is_upsample || setup.opset() < 11),
        old_scales_(setup.attributes().get<Floats>("scales", {})),
        axes_(setup.attributes().get<Ints>("axes", {})),
        aspect_(static_cast<Aspect>(choice_of(setup, "keep_aspect_ratio_policy",
                                              {"stretch", "not_larger", "not_smaller"}))),
        outside_(setup.attributes().get<float>("extrapolation_value", 0)) {
    const int filter = choice_of(setup, "mode", {"nearest", "linear", "cubic", "bilinear"});
    method_.filter = filter == 3 ? Filter::linear : static_cast<Filter>(filter);
    method_.cubic_a = setup.attributes().get<float>("cubic_coeff_a", -0.75F);
    for (const char* name :
         {"coordinate_transformation_mode", "nearest_mode", "exclude_outside", "antialias"}) {
      require(!is_old_ || !setup.attributes().contains(name), "it has no attribute ", quote(name),
              " before opset 11");
    }
    if (is_old_) return;
    method_.mapping = static_cast<Mapping>(
        choice_of(setup, "coordinate_transformation_mode",
                  {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                   "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"}));
    method_.rounding = static_cast<ResizeMethod::Rounding>(choice_of(
        setup, "nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}));
    method_.excludes_outside = setup.attributes().flag("exclude_outside");
    method_.antialiases = setup.attributes().flag("antialias");
  }

  Lowered plan(Planner& planner, const Operands& in) const {
    const std::vector<AxisSampling> axes = sample(in);
    Shape shape;
    for (const AxisSampling& axis : axes) shape.push_back(axis.to);
    const DataType type = in[0].type();
    if (shape.elements() == 0) return planner.allocate(type, shape);
    require(in[0].elements() > 0, "the empty shape ", in[0].shape(), " cannot become ", shape);

    std::vector<ResamplePass> passes;
    Shape corner = Shape::filled(shape.rank(), 0);
    Shape times = Shape::filled(shape.rank(), 1);
    for (const Index axis : order_to_grow(in[0])) {
      const AxisSampling& sampling = axes[to_size(axis)];
      if (sampling.is_identity()) continue;
      if (only_repeats(sampling)) {
        times[axis] = sampling.to / sampling.from;
        continue;
      }
      const ResamplePass pass = inside_input(sampling, axis);
      corner[axis] = pass.first;
      passes.push_back(pass);
    }
    const Operand inside =
        repeated(planner, resample(planner, in[0], passes), times, Repetition::element);
    if (inside.shape() == shape) return inside;
    const Operand real = as_real(planner, Operand(Tensor::scalar(outside_)), type);
    return framed(planner, inside, from_real(planner, real, type), corner, shape);
  }

  /// One for each axis of the input.
  [[nodiscard]] std::vector<AxisSampling> sample(const Operands& in) const {
    std::vector<AxisSampling> all;
    for (const Index size : in[0].shape())
      all.push_back({method_, size, size, static_cast<double>(size)});
    const Shape axes =
        axes_.empty() ? natural_order(in[0].rank()) : distinct_axes(axes_, in[0].rank());
    const auto numbers = [&](Index position, const char* name) {
      return in[position] ? short_list(in[position], name).doubles() : std::vector<double>();
    };
    std::vector<double> scales = numbers(is_old_ ? 1 : 2, "scales");
    if (scales.empty()) scales.assign(old_scales_.begin(), old_scales_.end());
    const Shape sizes = in[3] ? shape_from(in[3], "sizes") : Shape();
    require(scales.empty() != (sizes.rank() == 0), "exactly one of scales and sizes must be given");
    const Index given = std::ssize(scales) + sizes.rank();
    require(given == axes.rank(), "there are ", given, " scales or sizes for ", axes.rank(),
            " axes");
    if (scales.empty()) {
      fit_sizes(all, axes, sizes);
    } else {
      for (Index i = 0; i < given; ++i) scale(all[to_size(axes[i])], scales[to_size(i)]);
    }
    if (method_.mapping != Mapping::tf_crop_and_resize) return all;
    const std::vector<double> roi = numbers(1, "roi");
    require(std::ssize(roi) == 2 * given, "roi has ", roi.size(), " entries, but needs ",
            2 * given);
    for (const double edge : roi) require(std::abs(edge) < 1e18, "roi holds ", edge);
    for (Index i = 0; i < given; ++i) {
      all[to_size(axes[i])].roi_start = roi[to_size(i)];
      all[to_size(axes[i])].roi_end = roi[to_size(i + given)];
    }
    return all;
  }

 private:
  using Filter = ResizeMethod::Filter;
  using Mapping = ResizeMethod::Mapping;
  enum class Aspect : std::uint8_t { stretch, not_larger, not_smaller };

  static Index whole_size(double length) {
    require(length < 0x1p53, "size ", length, " is too large");
    return static_cast<Index>(length);
  }

  static void scale(AxisSampling& axis, double factor) {
    require(factor > 0, "scale ", factor, " is not positive");
    axis.length *= factor;
    // In float32, as the shape inference of ONNX has it: 10 times 0.7 is 7.
    axis.to = whole_size(axis.length < 0x1p24 ? static_cast<float>(axis.length) : axis.length);
    if (static_cast<float>(axis.length) == static_cast<float>(axis.to)) {
      axis.length = static_cast<double>(axis.to);
    }
  }

  void fit_sizes(std::vector<AxisSampling>& all, const Shape& axes, const Shape& sizes) const {
    double common = 0;
    for (Index i = 0; i < axes.rank(); ++i) {
      AxisSampling& axis = all[to_size(axes[i])];
      axis.length = static_cast<double>(sizes[i]);
      axis.to = whole_size(axis.length);
      const bool is_limit =
          aspect_ == Aspect::not_larger ? axis.scale() < common : axis.scale() > common;
      if (i == 0 || is_limit) common = axis.scale();
    }
    if (aspect_ == Aspect::stretch) return;
    for (const Index i : axes) {
      AxisSampling& axis = all[to_size(i)];
      axis.length = common * static_cast<double>(axis.from);
      axis.to = whole_size(axis.length + 0.5);
    }
  }

  /// Whether each input simply appears a whole number of times.
  static bool only_repeats(const AxisSampling& axis) noexcept {
    // If the scaled length is an integer, the coordinate is linear in the position, and ties are
    // exact. It is then enough to check two inputs at each end, the outer of which may be clamped.
    // Any other length rounds its coordinates, so every input is checked, unless there are too
    // many.
    constexpr Index most_examined = 1024;
    constexpr Index most_exact = Index{1} << 26;
    const bool is_linear = axis.length == static_cast<double>(axis.to) && axis.to < most_exact;
    if (axis.filter != Filter::nearest || axis.mapping == Mapping::tf_crop_and_resize ||
        axis.to % axis.from != 0 || (!is_linear && axis.from > most_examined)) {
      return false;
    }
    const Index times = axis.to / axis.from;
    for (Index i = 0; i < axis.from; ++i) {
      if (is_linear && i == 2) i = std::max(i, axis.from - 2);
      if (axis.nearest(i * times) != i || axis.nearest((i + 1) * times - 1) != i) return false;
    }
    return true;
  }

  /// Leaves out the positions that a crop puts outside the input. They are at the two ends.
  static ResamplePass inside_input(const AxisSampling& sampling, Index axis) noexcept {
    if (sampling.mapping != Mapping::tf_crop_and_resize) return {sampling, axis, 0, sampling.to};
    const bool rises = sampling.roi_end >= sampling.roi_start;
    // A position's side is -1 before the input, 0 inside it and 1 after it, in the direction of the
    // crop.
    const auto side = [&](Index position) {
      const double x = sampling.coordinate(position);
      const int sign = x < 0 ? -1 : static_cast<int>(x > static_cast<double>(sampling.from - 1));
      return rises ? sign : -sign;
    };
    const auto positions = std::views::iota(Index{0}, sampling.to);
    const auto [first, last] = std::ranges::equal_range(positions, 0, {}, side);
    return {sampling, axis, static_cast<Index>(first - positions.begin()),
            static_cast<Index>(last - first)};
  }

  /// `passes` are outermost first. Inner axes cost the most per element, so they get the data while
  /// it is smallest: after outer axes have shrunk, and before they grow.
  Operand resample(Planner& planner, Operand data, const std::vector<ResamplePass>& passes) const {
    const DataType type = data.type();
    const bool interpolates = method_.filter != Filter::nearest && !passes.empty();
    if (interpolates) data = as_real(planner, data, type);
    for (std::size_t turn = 0; turn < 2 * passes.size(); ++turn) {
      const bool is_inward = turn < passes.size();
      const ResamplePass& pass = passes[is_inward ? turn : 2 * passes.size() - 1 - turn];
      if (is_inward != (pass.count < pass.sampling.from)) continue;
      data = !interpolates                  ? resample_nearest(planner, data, pass)
             : data.type() == DataType::f32 ? interpolate<float>(planner, data, pass)
                                            : interpolate<double>(planner, data, pass);
    }
    return interpolates ? from_real(planner, data, type) : data;
  }

  bool is_old_;        ///< Its second input is the scales.
  Floats old_scales_;  ///< Of Upsample before opset 9.
  Ints axes_;
  Aspect aspect_;
  float outside_;
  ResizeMethod method_;
};

}  // namespace weft::detail
