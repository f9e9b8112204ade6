// Tensors as users see them: dense and row-major, viewed or owned.
#pragma once

#include <cstring>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <ranges>
#include <span>
#include <utility>

#include "weft/core/data_type.hpp"
#include "weft/core/detail/aligned_buffer.hpp"
#include "weft/core/shape.hpp"

namespace weft {
namespace detail {

template <class Range>
concept ElementRange =
    Element<std::remove_pointer_t<decltype(std::data(std::declval<const Range&>()))>>;

}  // namespace detail

/// The bytes that a dense tensor takes. Throws if a size is negative or the product overflows.
inline Index size_of(DataType type, const Shape& shape) {
  if (const Index count = shape.elements(); count > 0) {
    return detail::checked_product(count, size_of(type));
  }
  // The sizes beside a zero must not overflow either: they make strides.
  Index extent = size_of(type);
  for (const Index size : shape) extent = detail::checked_product(extent, std::max<Index>(size, 1));
  return 0;
}

/// A read-only view of dense, row-major memory that it does not own, aligned for its element type.
class TensorView {
 public:
  TensorView() = default;

  TensorView(DataType type, const Shape& shape, const void* data)
      : data_(data), shape_(shape), type_(type) {}

  /// Views a vector, array or span. Throws unless it holds exactly the elements of `shape`.
  template <detail::ElementRange Range>
  TensorView(const Shape& shape, const Range& values)
      : TensorView(data_type_of<std::remove_pointer_t<decltype(std::data(values))>>, shape,
                   std::data(values)) {
    detail::require(std::ssize(values) == shape.elements(), "shape ", shape, " needs ",
                    shape.elements(), " elements, but there are ", std::size(values));
  }

  /// A temporary vector would be gone before the view. `Tensor(shape, values)` copies it.
  template <detail::ElementRange Range>
    requires(!std::ranges::borrowed_range<Range>)
  TensorView(const Shape& shape, const Range&& values) = delete;

  [[nodiscard]] DataType type() const noexcept { return type_; }
  [[nodiscard]] const Shape& shape() const noexcept { return shape_; }
  [[nodiscard]] const void* data() const noexcept { return data_; }

  [[nodiscard]] std::span<const std::byte> bytes() const {
    return {static_cast<const std::byte*>(data_), detail::to_size(size_of(type_, shape_))};
  }

  /// Throws unless T is the element type.
  template <Element T>
  [[nodiscard]] std::span<const T> values() const {
    detail::require(type_ == data_type_of<T>, "the tensor holds ", type_, ", not ",
                    data_type_of<T>);
    return {static_cast<const T*>(data_), detail::to_size(shape_.elements())};
  }

 private:
  const void* data_ = nullptr;
  Shape shape_{0};
  DataType type_ = DataType::f32;
};

/// A dense, row-major tensor that owns its memory. Copies share that memory, as with
/// `std::shared_ptr`; `Tensor(tensor.view())` makes a separate one.
class Tensor {
 public:
  Tensor() = default;

  /// Filled with zeros.
  Tensor(DataType type, const Shape& shape) : Tensor(uninitialized(type, shape)) {
    std::memset(data(), 0, bytes().size());
  }

  /// A copy of `source`.
  explicit Tensor(const TensorView& source) : Tensor(uninitialized(source.type(), source.shape())) {
    std::copy_n(source.bytes().data(), bytes().size(), bytes().data());
  }

  /// A copy of a vector, array or span. Throws unless it holds exactly the elements of `shape`.
  template <detail::ElementRange Range>
  Tensor(const Shape& shape, const Range& values) : Tensor(TensorView(shape, values)) {}

  static Tensor uninitialized(DataType type, const Shape& shape) {
    const auto buffer = std::make_shared<detail::AlignedBuffer>(size_of(type, shape));
    return adopt(type, shape, {buffer, buffer->data()});
  }

  /// Shares memory from elsewhere, which must hold `size_of(type, shape)` bytes and be aligned for
  /// the element type.
  static Tensor adopt(DataType type, const Shape& shape, std::shared_ptr<void> memory) {
    Tensor tensor;
    tensor.view_ = {type, shape, memory.get()};
    tensor.memory_ = std::move(memory);
    return tensor;
  }

  /// For example `Tensor::of<float>({2, 2}, {1, 0, 0, 1})`.
  template <Element T>
  static Tensor of(const Shape& shape, std::initializer_list<T> values) {
    return Tensor(shape, values);
  }

  template <Element T>
  static Tensor scalar(T value) {
    return of<T>({}, {value});
  }

  /// The same memory under another shape. Throws unless the element counts agree.
  [[nodiscard]] Tensor reshaped(const Shape& new_shape) const {
    detail::require(new_shape.elements() == shape().elements(), "cannot reshape ", shape(), " to ",
                    new_shape);
    return adopt(type(), new_shape, memory_);
  }

  [[nodiscard]] DataType type() const noexcept { return view_.type(); }
  [[nodiscard]] const Shape& shape() const noexcept { return view_.shape(); }
  [[nodiscard]] const TensorView& view() const noexcept { return view_; }

  // NOLINTNEXTLINE(google-explicit-constructor): as a string converts to a string_view.
  operator TensorView() const noexcept { return view_; }

  [[nodiscard]] const void* data() const noexcept { return view_.data(); }
  void* data() noexcept { return memory_.get(); }

  [[nodiscard]] std::span<const std::byte> bytes() const { return view_.bytes(); }
  std::span<std::byte> bytes() { return {static_cast<std::byte*>(data()), view_.bytes().size()}; }

  /// Throws unless T is the element type.
  template <Element T>
  [[nodiscard]] std::span<const T> values() const {
    return view_.values<T>();
  }
  template <Element T>
  std::span<T> values() {
    return {static_cast<T*>(data()), view_.values<T>().size()};
  }

 private:
  std::shared_ptr<void> memory_;
  TensorView view_;
};

}  // namespace weft
