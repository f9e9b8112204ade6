// The operator RoiAlign, which cuts regions out of an image and pools each into a small grid of
// *bins*.
//
// A bin takes evenly spaced *samples*, each of which is interpolated between four pixels. Their
// number usually follows from the size of the region, which is data. So this is an `OpenEndedJob`,
// with a task for each region.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include "weft/lowering/elementwise/term.hpp"
#include "weft/lowering/image/resample.hpp"
#include "weft/lowering/open_ended_job.hpp"

namespace weft::detail {

struct RoiMethod {
  bool takes_maximum;
  bool shifts_half_pixel;
  std::array<Index, 2> bins;  ///< Down and across.
  Index samples;              ///< Along each side of a bin, or 0 for about one for each pixel.
  float scale;
};

/// The samples of one bin along one axis.
template <class T>
class BinSamples {
 public:
  BinSamples(const RoiMethod& method, T from, T to, Index bins, Index bin, Index size) noexcept
      : size_(size) {
    const T shift = method.shifts_half_pixel ? T{0.5} : 0;
    const T start = from * method.scale - shift;
    T length = to * method.scale - shift - start;
    if (!method.shifts_half_pixel) length = std::max<T>(length, 1);
    width_ = length / static_cast<T>(bins);
    start_ = start + static_cast<T>(bin) * width_;
    constexpr T most = 0x1p24;
    const T wanted = method.samples > 0 ? static_cast<T>(method.samples) : std::ceil(width_);
    all = wanted > 0 ? static_cast<Index>(std::min(wanted, most)) : 0;
    // Samples more than a pixel outside the image count as 0, and need no visit. So the work is
    // bounded by the image, however large the region claims to be.
    const auto side = [&](Index sample) {
      const T x = place(sample);
      const int sign = x >= -1 ? static_cast<int>(x > static_cast<T>(size)) : -1;
      return width_ < 0 ? -sign : sign;
    };
    const auto numbers = std::views::iota(Index{0}, all);
    const auto inside = std::ranges::equal_range(numbers, 0, {}, side);
    first = static_cast<Index>(inside.begin() - numbers.begin());
    count = static_cast<Index>(inside.size());
  }

  struct Neighbours {
    std::array<Index, 2> places;
    std::array<T, 2> weights;
  };

  /// For one of the `count` samples that are visited.
  [[nodiscard]] Neighbours neighbours(Index number) const noexcept {
    const T given = place(first + number);
    const T x = given > 0 ? std::min(given, static_cast<T>(size_ - 1)) : 0;
    const Index low = std::min(static_cast<Index>(x), size_ - 1);
    const T fraction = x - static_cast<T>(low);
    return {{low, std::min(low + 1, size_ - 1)}, {1 - fraction, fraction}};
  }

  Index all;
  Index first;
  Index count;

 private:
  [[nodiscard]] T place(Index sample) const noexcept {
    return start_ + (static_cast<T>(sample) + T{0.5}) * width_ / static_cast<T>(all);
  }

  Index size_;
  T start_;
  T width_;
};

template <class T>
struct RoiTask {
  RoiMethod method;
  Shape sizes;  ///< Of the image, which is channels-last, as is the result.
  Shape strides;
  Ref<const T> image;
  Ref<const T> regions;
  Ref<const Index> offsets;  ///< For each region, where its image starts.
  Ref<T> out;
  Ref<Index> progress;  ///< For each region, the bin and the sample that come next.
};

template <class T>
class RoiJob final : public OpenEndedJob {
 public:
  RoiJob(const RoiTask<T>& task, Index regions) : OpenEndedJob(regions), task_(task) {}

 private:
  /// Samples are added in groups of this many, wherever a tile stops, which fixes the rounding.
  static constexpr Index group = 8;
  static constexpr Index channels_per_call = 128;

  bool resume(const Frame& frame, Index region, bool is_first) noexcept override {
    Index& bin = frame[task_.progress][2 * region];
    Index& sample = frame[task_.progress][2 * region + 1];
    if (is_first) bin = sample = 0;
    const auto [rows, columns] = task_.method.bins;
    const T* const box = frame[task_.regions] + 4 * region;
    const Index channels = task_.sizes[1];
    for (Index budget = budget_; bin < rows * columns && budget > 0; --budget) {
      const BinSamples<T> down(task_.method, box[1], box[3], rows, bin / columns, task_.sizes[2]);
      const BinSamples<T> across(task_.method, box[0], box[2], columns, bin % columns,
                                 task_.sizes[3]);
      T* const out = frame[task_.out] + (region * rows * columns + bin) * channels;
      const Index samples = down.count * across.count;
      if (sample == 0) {
        const bool is_whole = samples > 0 && samples == down.all * across.all;
        const bool starts_low = task_.method.takes_maximum && is_whole;
        std::fill_n(out, channels, starts_low ? -std::numeric_limits<T>::infinity() : 0);
      }
      const Index end = std::min(sample + group, samples);
      if (sample < end) {
        add_samples(frame[task_.image] + frame[task_.offsets][region], down, across, sample, end,
                    out);
      }
      sample = end < samples ? end : 0;
      if (sample == 0) ++bin;
    }
    return bin < rows * columns;
  }

  /// As the specification's own test has it, the maximum is over the weighted pixels of all
  /// samples.
  void add_samples(const T* image, const BinSamples<T>& down, const BinSamples<T>& across,
                   Index first, Index end, T* out) const noexcept {
    std::array<Index, 4 * group> offsets{};
    std::array<T, 4 * group> weights{};
    const bool takes_maximum = task_.method.takes_maximum;
    const T share = takes_maximum ? 1 : 1 / static_cast<T>(down.all * across.all);
    std::size_t taps = 0;
    for (Index sample = first; sample < end; ++sample) {
      const auto y = down.neighbours(sample / across.count);
      const auto x = across.neighbours(sample % across.count);
      for (std::size_t corner = 0; corner < 4; ++corner, ++taps) {
        offsets[taps] =
            y.places[corner / 2] * task_.strides[2] + x.places[corner % 2] * task_.strides[3];
        weights[taps] = y.weights[corner / 2] * x.weights[corner % 2] * share;
      }
    }
    const Index channels = task_.sizes[1];
    for (std::size_t tap = 0; takes_maximum && tap < taps; ++tap) {
      const T* const pixel = image + offsets[tap];
      for (Index c = 0; c < channels; ++c) out[c] = std::max(out[c], weights[tap] * pixel[c]);
    }
    std::array<T, channels_per_call> sums;
    for (Index c = 0; !takes_maximum && c < channels; c += channels_per_call) {
      const Index count = std::min(channels_per_call, channels - c);
      blend_(first == 0 ? out + c : sums.data(), image + c, offsets.data(), weights.data(),
             static_cast<Index>(taps), count);
      for (Index i = 0; first > 0 && i < count; ++i) out[c + i] += sums[to_size(i)];
    }
  }

  [[nodiscard]] Work work_of_group() const noexcept {
    const Index values = 4 * group * task_.sizes[1];
    const bool is_scalar = task_.method.takes_maximum || sizeof(T) > 4;
    return {.scalars = 800 + (is_scalar ? values : values / 16),
            .bytes = values * Index{sizeof(T)}};
  }

  RoiTask<T> task_;
  BlendKernel<T> blend_ = blend_kernel<T>();
  Index budget_ = count_in_tile(work_of_group());
};

template <class T>
void add_roi_align(Planner& planner, const RoiMethod& method, const Operands& in,
                   const Operand& result) {
  const Index count = result.shape()[0];
  const Operand image = with_unit_stride(planner, in[0], 1);
  const Operand regions = dense(planner, in[1]);
  const Operand offsets = locate(planner, in[2].unsqueezed(1), image, 0);
  const Operand progress = planner.allocate(DataType::s64, {count, 2});
  const RoiTask<T> task{method,
                        image.shape(),
                        image.strides(),
                        planner.read<T>(image),
                        planner.read<T>(regions),
                        planner.read<Index>(offsets),
                        planner.write<T>(result),
                        planner.write<Index>(progress)};
  add_runner(planner, "roi align", {.items = result.elements(), .flops = 32, .bytes = 64},
             [=] { return std::unique_ptr<StepRunner>(new RoiJob<T>(task, count)); });
}

inline Lowering roi_align_op(const Setup& setup) {
  const Attributes& attributes = setup.attributes();
  const char* const mapping = "coordinate_transformation_mode";
  const RoiMethod method{
      choice_of(setup, "mode", {"avg", "max"}) == 1,
      (setup.opset() >= 16 || attributes.contains(mapping)) &&
          choice_of(setup, mapping, {"half_pixel", "output_half_pixel"}) == 0,
      {attributes.get<Index>("output_height", 1), attributes.get<Index>("output_width", 1)},
      attributes.get<Index>("sampling_ratio", 0),
      attributes.get<float>("spatial_scale", 1)};
  constexpr Index most_samples = 1024;
  require(method.samples >= 0 && method.samples <= most_samples, "sampling_ratio is ",
          method.samples, ", but must be from 0 to ", most_samples);
  return [=](Planner& planner, const Operands& in) -> Lowered {
    const DataType type = in[0].type();
    require_floats(type);
    require_indices(in[2]);
    require(in[0].rank() == 4, "the input must have 4 axes, but it is ", in[0]);
    require(
        in[2].rank() == 1 && in[1].type() == type && in[1].shape() == Shape{in[2].elements(), 4},
        "rois ", in[1], " and batch_indices ", in[2], " do not fit each other and the input");
    const Shape shape{in[2].elements(), in[0].shape()[1], method.bins[0], method.bins[1]};
    Operand result = planner.allocate(type, shape, order_with_last(4, 1));
    if (result.elements() == 0) return result;
    require(in[0].elements() > 0, "the empty shape ", in[0].shape(), " has no regions");
    require(shape[0] <= StepJob::max_tiles, shape[0], " regions are too many");
    (type == DataType::f32 ? add_roi_align<float> : add_roi_align<double>)(planner, method, in,
                                                                           result);
    return result;
  };
}

}  // namespace weft::detail
