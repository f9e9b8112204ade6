// What the attributes of Conv and ConvTranspose say, whatever the element type.
//
// Either node is computed as a list of ordinary convolutions, its *parts*. For Conv that is just
// one, and for ConvTranspose phases.hpp works them out. An operator prepares the weights of each
// part with `split`, and then gives `apply` a function that convolves with one of them.
#pragma once

#include <optional>

#include "weft/lowering/linear/phases.hpp"

namespace weft::detail {

inline constexpr const char* convolution_attributes =
    "auto_pad dilations group kernel_shape pads strides";

/// Weights of that type and shape, as a Convolver or a ByteConvolver for each part.
template <class Part>
struct ConvWeights {
  DataType type;
  Shape shape;
  std::vector<Part> parts{};
};

class ConvForm {
 public:
  ConvForm(const Attributes& attributes, bool is_transposed)
      : attributes_(attributes), groups_(attributes.get<Index>("group", 1)) {
    require(groups_ > 0, "group is ", groups_, ", but must be positive");
    if (is_transposed) phases_.emplace(attributes, groups_);
  }

  [[nodiscard]] Index groups() const noexcept { return groups_; }
  [[nodiscard]] bool is_transposed() const noexcept { return phases_.has_value(); }

  /// The number of output channels, for weights of that shape.
  [[nodiscard]] Index outputs(const Shape& weights) const {
    return phases_ ? checked_product(weights[1], groups_) : weights[0];
  }

  /// The strides and dilations, without an image.
  [[nodiscard]] Window kernel(const Shape& weights) const {
    return attributes_.of_kernel(weights.slice(2, weights.rank()));
  }

  std::vector<Phases::Part> split(Planner& planner, const Operand& weights) const {
    require(weights.rank() >= 3 && weights.shape()[0] % groups_ == 0, "weights ", weights.shape(),
            " do not divide into ", groups_, " groups of kernels");
    require(weights.shape().slice(2, weights.rank()).elements() > 0, "the kernel of weights ",
            weights.shape(), " is empty");
    const Operand volume = as_volume(weights);
    Shape shape = volume.shape();
    shape[0] /= groups_;
    shape.insert(0, groups_);
    const Operand grouped = reshape(planner, volume, shape);
    if (!phases_) return {{grouped, 1}};
    return Phases::split(planner, grouped, kernel(weights.shape()));
  }

  /// A bias, a scale or a zero point for the outputs of a part that bundles so many phases. One
  /// that is absent or a scalar stays so.
  Operand repeated(Planner& planner, const Operand& values, Index phases) const {
    if (!values || values.rank() == 0 || phases == 1) return values;
    const Index each = values.elements() / groups_;
    const Operand all =
        reshape(planner, values, {groups_, 1, each}).broadcast_to({groups_, phases, each});
    return dense(planner, all).restrided({all.elements()}, {1});
  }

  void check_input(const Operand& image, const Shape& weights) const {
    const Index inputs = phases_ ? weights[0] : checked_product(weights[1], groups_);
    require(image.rank() == weights.rank() && image.shape()[1] == inputs, "weights ", weights,
            " expect ", inputs, " input channels and rank ", weights.rank(), ", but the input is ",
            image.shape());
  }

  /// The whole result, of that type. `image` has passed `check_input`.
  Operand apply(Planner& planner, const Operand& image, const Shape& weights, DataType type,
                const Phases::Convolve& convolve) const {
    if (phases_)
      return with_rank(phases_->join(planner, image, weights, type, convolve), weights.rank());
    const Window window = attributes_.over(image.shape(), weights.slice(2, weights.rank()));
    return with_rank(convolve(0, 1, window, as_volume(image)), weights.rank());
  }

 private:
  WindowAttributes attributes_;
  Index groups_;
  std::optional<Phases> phases_;  ///< If it is transposed.
};

}  // namespace weft::detail
