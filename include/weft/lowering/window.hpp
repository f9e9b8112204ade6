// What the operators with a sliding window share: they view their images as volumes, and they turn
// the same ONNX attributes into a `Window`. compute/window/window.hpp explains both terms.
#pragma once

#include <algorithm>
#include <string>

#include "weft/compute/window/window.hpp"
#include "weft/graph/attributes.hpp"
#include "weft/plan/layout.hpp"

namespace weft::detail {

/// The order in memory, outermost axis first, of a volume whose channels are contiguous.
inline const Shape& channels_last() {
  static const Shape order = {0, 2, 3, 4, 1};
  return order;
}

/// Returns a view of `image` with three spatial axes. Throws unless `image` has one to three.
inline Operand as_volume(Operand image) {
  require(image.rank() >= 3,
          "a batch axis, a channel axis and a spatial axis are needed, but the shape is ",
          image.shape());
  if (image.rank() > 5) fail_unsupported("more than three spatial axes are not supported");
  while (image.rank() < 5) image = image.unsqueezed(2);
  return image;
}

/// Undoes `as_volume`.
inline Operand with_rank(Operand volume, Index rank) {
  while (volume.rank() > rank) volume = volume.selected(2, 0);
  return volume;
}

/// The attributes that Conv, ConvTranspose and the pools share.
class WindowAttributes {
 public:
  enum class Padding : std::uint8_t { given, same_upper, same_lower };

  explicit WindowAttributes(const Attributes& attributes)
      : kernel(list(attributes, "kernel_shape", 1)),
        strides_(list(attributes, "strides", 1)),
        dilations_(list(attributes, "dilations", 1)),
        pads_(list(attributes, "pads", 0)),
        rounds_up_(attributes.flag("ceil_mode")) {
    const auto mode = attributes.get<std::string>("auto_pad", "NOTSET");
    if (mode == "SAME_UPPER") {
      padding = Padding::same_upper;
    } else if (mode == "SAME_LOWER") {
      padding = Padding::same_lower;
    } else if (mode == "VALID") {
      pads_.clear();
    } else {
      require(mode == "NOTSET" || mode.empty(), "auto_pad is ", quote(mode),
              ", not NOTSET, VALID, SAME_UPPER or SAME_LOWER");
    }
    if (kernel.size() > 3) fail_unsupported("more than three spatial axes are not supported");
  }

  /// Checks the attributes against a kernel of those sizes, and returns a window whose input and
  /// output sizes are not set yet.
  [[nodiscard]] Window of_kernel(const Shape& sizes) const {
    const auto rank = to_size(sizes.rank());
    require(kernel.empty() || Shape(kernel) == sizes, "kernel_shape does not match the weights' ",
            sizes);
    const auto entry = [&](const Ints& values, const char* name, std::size_t count, std::size_t i,
                           Index fallback) {
      require(values.empty() || values.size() == count, name, " has ", values.size(),
              " entries, but needs ", count);
      return values.empty() ? fallback : values[i];
    };
    Window window{};
    Index taps = 1;
    for (std::size_t i = 0; i < rank; ++i) {
      const Index size = sizes[static_cast<Index>(i)];
      taps = checked_product(taps, size);
      require(taps > 0 && taps <= largest, "the kernel ", sizes, " is empty or too large");
      window[3 - rank + i] = {.kernel = size,
                              .stride = entry(strides_, "strides", rank, i, 1),
                              .dilation = entry(dilations_, "dilations", rank, i, 1),
                              .pad = entry(pads_, "pads", 2 * rank, i, 0),
                              .pad_end = entry(pads_, "pads", 2 * rank, rank + i, 0)};
      require(window[3 - rank + i].extent() <= largest, "the dilated kernel ", sizes,
              " spans more than ", largest, " positions");
    }
    return window;
  }

  /// The window of a convolution or a pool with a kernel of those sizes over `image`. A pool's
  /// window may overhang a short input by less than its stride, as in ONNX Runtime, and with more
  /// than that the output is empty.
  [[nodiscard]] Window over(const Shape& image, const Shape& sizes, bool is_pool = false) const {
    require(image.rank() == sizes.rank() + 2, "the kernel ", sizes, " needs an input of rank ",
            sizes.rank() + 2, ", but it is ", image);
    Window window = of_kernel(sizes);
    for (Index i = 0; i < sizes.rank(); ++i) {
      WindowAxis& axis = window[to_size(3 - sizes.rank() + i)];
      axis.input = image[2 + i];
      if (padding != Padding::given) {
        const Index reach = (ceil_div(axis.input, axis.stride) - 1) * axis.stride + axis.extent();
        split_padding(axis, std::max<Index>(reach - axis.input, 0));
      }
      const Index room = checked_sum(axis.input, axis.pad + axis.pad_end) - axis.extent();
      require(room >= 0 || (is_pool && room > -2 * axis.stride), "the kernel ", sizes,
              " does not fit into the input ", image);
      axis.output = (rounds_up_ && room > 0 ? ceil_div(room, axis.stride) : room / axis.stride) + 1;
      // Rounding up never adds a window that starts in the padding at the end.
      if (rounds_up_ && axis.output > 0 && axis.position(axis.output - 1, 0) >= axis.input)
        --axis.output;
    }
    return window;
  }

  /// Divides `total` between the two ends, as `auto_pad` says. It decides which end gets an odd
  /// pixel.
  void split_padding(WindowAxis& axis, Index total) const noexcept {
    axis.pad = padding == Padding::same_upper ? total / 2 : total - total / 2;
    axis.pad_end = total - axis.pad;
  }

  /// Reads a list of integers, and throws unless each is from `least` to `largest`.
  static Ints list(const Attributes& attributes, const char* name, Index least) {
    Ints values = attributes.get<Ints>(name, {});
    for (const Index value : values) {
      require(value >= least && value <= largest, name, " holds ", value, ", outside ", least,
              " to ", largest);
    }
    return values;
  }

  Ints kernel;
  Padding padding = Padding::given;

 private:
  /// The bound on each attribute. Its product with any size or stride of an operand fits an Index.
  static constexpr Index largest = Index{1} << 24;

  Ints strides_;
  Ints dilations_;
  Ints pads_;
  bool rounds_up_;
};

}  // namespace weft::detail
