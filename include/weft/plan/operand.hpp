// A tensor as an operator sees it while a plan is made: a type, a shape, and strides into memory
// that may not exist yet.
//
// The shape is always the model's own; the layout is in the strides. So transposes, slices,
// broadcasts and most reshapes are views that cost nothing, a convolution's output is simply an
// NCHW tensor whose channels have stride 1, and data moves only when an operator asks the Planner
// for a layout that its input does not have.
#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "weft/core/detail/access.hpp"
#include "weft/core/detail/axes.hpp"
#include "weft/core/detail/checks.hpp"
#include "weft/core/tensor.hpp"
#include "weft/kernels/copy/loop_nest.hpp"
#include "weft/plan/read_once.hpp"

namespace weft {
namespace detail {

/// The most elements that planning reads from a broadcast or from a request. Reading them is not
/// cut into tiles, so this bounds how long it keeps urgent work waiting.
inline constexpr Index most_planned_elements = Index{1} << 16;

/// The memory behind an operand and all its views.
struct Storage {
  DataType type = DataType::f32;
  Index elements = 0;
  Index slot = -1;                   ///< Where a running request finds its address.
  std::optional<Tensor> constant{};  ///< The contents instead, if they are known while planning.
  bool is_joint = false;             ///< Several nodes fill it. See lowering/joint.hpp.
};

struct SequenceLayout;

}  // namespace detail

class Operand;

namespace detail {
inline Storage& storage_of(const Operand& operand) noexcept;
}  // namespace detail

/// For example `float32 [1,3,224,224]`.
inline std::string to_string(const Operand& operand);

class Operand {
 public:
  /// An optional input that was left out.
  Operand() = default;

  /// A constant, sharing the tensor's memory.
  explicit Operand(const Tensor& value)
      : Operand(std::make_shared<detail::Storage>(
                    detail::Storage{value.type(), value.shape().elements(), -1, value}),
                value.shape(), detail::natural_order(value.shape().rank())) {}

  /// False if it was left out. Nothing else may be asked of it then.
  explicit operator bool() const noexcept { return storage_ != nullptr; }

  [[nodiscard]] DataType type() const noexcept { return storage_->type; }
  [[nodiscard]] const Shape& shape() const noexcept { return shape_; }
  [[nodiscard]] Index rank() const noexcept { return shape_.rank(); }
  [[nodiscard]] Index elements() const { return shape_.elements(); }

  /// In elements. A stride may be zero or negative, and means nothing on an axis of size 1.
  [[nodiscard]] const Shape& strides() const noexcept { return strides_; }

  /// The axes from the outermost in memory to the innermost.
  [[nodiscard]] Shape order() const { return detail::memory_order(shape_, strides_); }

  /// Whether it is row-major without gaps.
  [[nodiscard]] bool is_dense() const { return is_dense(detail::natural_order(rank())); }

  /// Whether its axes lie in memory in `axes`, outermost first, without gaps.
  [[nodiscard]] bool is_dense(const Shape& axes) const {
    const Shape expected = detail::dense_strides(shape_, axes);
    for (Index axis = 0; axis < rank(); ++axis) {
      if (shape_[axis] > 1 && strides_[axis] != expected[axis]) return elements() == 0;
    }
    return true;
  }

  /// Operators compute float16 in float32. True if the model thinks of this operand as float16.
  [[nodiscard]] bool stands_for_f16() const noexcept { return stands_for_f16_; }
  [[nodiscard]] Operand standing_for_f16(bool yes) const {
    Operand view = *this;
    view.stands_for_f16_ = yes && type() == DataType::f32;
    return view;
  }

  /// @name Views. They share the memory, and the caller has checked their arguments.
  /// @{

  /// Axis i of the result is axis `axes[i]` of this.
  [[nodiscard]] Operand transposed(const Shape& axes) const {
    return restrided(detail::permuted(shape_, axes), detail::permuted(strides_, axes));
  }

  /// `count` positions along `axis`, from `first`, `step` apart.
  [[nodiscard]] Operand sliced(Index axis, Index first, Index count, Index step = 1) const {
    WEFT_ASSERT(axis >= 0 && axis < rank() && count >= 0);
    Operand view = *this;
    view.shape_[axis] = count;
    if (count > 0) view.offset_ += first * strides_[axis];
    if (count > 1) view.strides_[axis] *= step;
    return view;
  }

  /// One position along `axis`, without that axis.
  [[nodiscard]] Operand selected(Index axis, Index position) const {
    Operand view = sliced(axis, position, 1);
    view.shape_.erase(axis);
    view.strides_.erase(axis);
    return view;
  }

  /// With a new axis of size 1 at `axis`.
  [[nodiscard]] Operand unsqueezed(Index axis) const {
    Operand view = *this;
    view.shape_.insert(axis, 1);
    view.strides_.insert(axis, 0);
    return view;
  }

  /// Repeated to `target` as in NumPy. Throws if it does not broadcast to that.
  [[nodiscard]] Operand broadcast_to(const Shape& target) const {
    detail::require(detail::broadcast_shape(shape_, target) == target, "shape ", shape_,
                    " does not broadcast to ", target);
    detail::check_extent(target);
    Shape steps = Shape::filled(target.rank(), 0);
    for (Index axis = 0; axis < rank(); ++axis) {
      if (shape_[axis] != 1) steps[target.rank() - rank() + axis] = strides_[axis];
    }
    return restrided(target, steps);
  }

  /// The same elements in row-major order under another shape, if strides can express that;
  /// `weft::reshape` copies where they cannot. Throws unless the element counts agree.
  [[nodiscard]] std::optional<Operand> try_reshape(const Shape& target) const {
    detail::require(target.elements() == elements(), "cannot reshape ", shape_, " to ", target);
    Shape steps = Shape::filled(target.rank(), 0);
    if (elements() == 0) return restrided(target, steps);
    Index run = 1;  // elements left in the evenly spaced run that the next axis is cut from
    Index stride = 1;
    for (Index axis = target.rank() - 1, from = rank() - 1; axis >= 0; --axis) {
      for (; run % target[axis] != 0; --from) {
        if (run == 1) stride = strides_[from];
        if (shape_[from] > 1 && strides_[from] != stride * run) return std::nullopt;
        run *= shape_[from];
      }
      steps[axis] = stride;
      stride *= target[axis];
      run /= target[axis];
    }
    return restrided(target, steps);
  }

  /// Any other view whose first element is this one's.
  [[nodiscard]] Operand restrided(const Shape& new_shape, const Shape& new_strides) const {
    Operand view = *this;
    view.shape_ = new_shape;
    view.strides_ = new_strides;
    return view;
  }

  /// @}
  /// @name Values. They are known for constants, and for the operator's `value_inputs`.
  /// @{

  [[nodiscard]] bool is_constant() const noexcept { return storage_->constant.has_value(); }

  /// The contents as a dense tensor, which is a copy unless this views a whole tensor as it is.
  /// Throws if they are not known yet.
  [[nodiscard]] Tensor value() const {
    const std::optional<Tensor>& whole = storage_->constant;
    if (!whole) detail::fail_invalid("a value is needed that is not known yet");
    if (is_whole()) return whole->reshaped(shape_);
    if (elements() > std::max(storage_->elements, detail::most_planned_elements)) {
      detail::fail(ErrorKind::limit, *this, " is too large to be read while planning");
    }
    Tensor result = Tensor::uninitialized(type(), shape_);
    const Index size = size_of(type());
    const auto* source = static_cast<const std::byte*>(whole->data());
    auto* target = static_cast<std::byte*>(result.data());
    if (elements() > 0 && is_dense()) {
      std::copy_n(source + offset_ * size, elements() * size, target);
      return result;
    }
    const detail::LoopNest<1> nest(shape_, {strides_}, detail::natural_order(rank()));
    for (Index i = 0; i < nest.elements(); ++i) {
      std::copy_n(source + (offset_ + nest.offsets(i)[0]) * size, size, target + i * size);
    }
    return result;
  }

  /// The elements in row-major order. Throws unless they are integers or booleans.
  [[nodiscard]] std::vector<Index> ints() const {
    detail::require(!is_floating(type()), "integers are expected, not ", type());
    return converted<Index>();
  }

  [[nodiscard]] std::vector<double> doubles() const { return converted<double>(); }

  /// @}

 private:
  friend class Planner;
  friend struct detail::Access;
  friend detail::Storage& detail::storage_of(const Operand& operand) noexcept;

  Operand(std::shared_ptr<detail::Storage> storage, const Shape& sizes, const Shape& axes)
      : storage_(std::move(storage)), shape_(sizes) {
    detail::check_extent(sizes);
    strides_ = detail::dense_strides(sizes, axes);
  }

  [[nodiscard]] bool is_whole() const {
    return offset_ == 0 && elements() == storage_->elements && is_dense();
  }

  template <class Number>
  [[nodiscard]] std::vector<Number> converted() const {
    const Tensor dense = value();
    std::vector<Number> numbers(detail::to_size(elements()));
    visit_type(type(), [&]<class T>(std::type_identity<T>) {
      using Wide = std::conditional_t<std::is_same_v<T, Float16>, float, T>;
      const auto* values = static_cast<const T*>(dense.data());
      for (Number& number : numbers) {
        if constexpr (std::is_same_v<T, bool>) {
          number = static_cast<Number>(read_once(*values++));
        } else {
          number = static_cast<Number>(static_cast<Wide>(*values++));
        }
      }
    });
    return numbers;
  }

  std::shared_ptr<detail::Storage> storage_;
  Shape shape_;
  Shape strides_;
  Index offset_ = 0;
  bool stands_for_f16_ = false;
  std::shared_ptr<const detail::SequenceLayout> state_;  ///< See plan/detail/sequence.hpp.
};

inline detail::Storage& detail::storage_of(const Operand& operand) noexcept {
  return *operand.storage_;
}

inline std::string to_string(const Operand& operand) {
  return detail::cat(operand.type(), " ", operand.shape());
}

}  // namespace weft
