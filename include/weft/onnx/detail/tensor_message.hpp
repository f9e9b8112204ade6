// Turns a TensorProto or a SparseTensorProto into a Tensor. No memory is taken for a dense tensor
// until its data is known to match its shape.
#pragma once

#include <algorithm>
#include <string_view>

#include "weft/graph/attributes.hpp"
#include "weft/onnx/detail/external_data.hpp"
#include "weft/onnx/detail/reading.hpp"

namespace weft::detail::onnx {

/// The element type with that ONNX number. For one that is not supported, the error gives its name.
inline DataType element_type(Index number) {
  constexpr Index string_number = 8;
  constexpr Index first_lacking = 14;  // The types in the list have consecutive numbers.
  static constexpr std::array lacking = {
      "complex64",  "complex128",     "bfloat16", "float8e4m3fn", "float8e4m3fnuz",
      "float8e5m2", "float8e5m2fnuz", "uint4",    "int4",         "float4e2m1",
      "float8e8m0", "uint2",          "int2"};
  if (number == string_number) fail_unsupported("element type string is not supported");
  if (number >= first_lacking && number < first_lacking + std::ssize(lacking)) {
    fail_unsupported("element type ", lacking[to_size(number - first_lacking)],
                     " is not supported");
  }
  return from_onnx_type_number(number);
}

/// Appends the sizes in `field`. The product must not overflow even if one size is zero, because
/// the others still make up strides.
inline void read_sizes(const Fields& field, Shape& shape) {
  field.for_each_integer([&](Index size) {
    require(size >= 0, "a tensor has the negative size ", size);
    shape.push_back(size);
  });
  Index extent = sizeof(double);
  for (const Index size : shape) extent = checked_product(extent, std::max<Index>(size, 1));
}

/// The element types that only constants may have. They are widened exactly, to float32, uint8 and
/// int8. The values are ONNX's numbers.
enum class NarrowType : std::uint8_t { bfloat16 = 16, uint4 = 21, int4 = 22 };

class TensorMessage {
 public:
  explicit TensorMessage(const Encoded& message) : message_(message) {
    for (Fields field(message); field.next();) {
      switch (field.number<TensorField>()) {
        case TensorField::dims: read_sizes(field, shape_); break;
        case TensorField::data_type: type_number_ = field.integer(); break;
        case TensorField::segment: is_segment_ = true; break;
        case TensorField::name: name_ = field.bytes(); break;
        case TensorField::raw_data: raw_ = field.bytes(); break;
        case TensorField::external_data: external_.add_entry(field.bytes()); break;
        case TensorField::data_location: is_external_ = field.integer() == 1; break;
        default: break;
      }
    }
  }

  [[nodiscard]] std::string_view name() const noexcept { return name_; }

  [[nodiscard]] std::optional<NarrowType> narrow_type() const noexcept {
    for (const NarrowType type : {NarrowType::bfloat16, NarrowType::uint4, NarrowType::int4}) {
      if (type_number_ == static_cast<Index>(type)) return type;
    }
    return std::nullopt;
  }

  /// Like `read`, but it also takes the narrow types.
  Tensor read_constant(Reading& reading) const {
    const std::optional<NarrowType> narrow = narrow_type();
    if (!narrow) return read(reading);
    return narrow == NarrowType::bfloat16 ? read_bfloat16(reading)
                                          : read_nibbles(narrow == NarrowType::int4, reading);
  }

  Tensor read(Reading& reading) const {
    const DataType type = element_type(type_number_);
    Tensor tensor = read_data(type, shape_, reading);
    if (type == DataType::boolean) {
      for (std::byte& value : tensor.bytes()) value = std::byte{value != std::byte{0}};
    }
    return tensor;
  }

 private:
  static TensorField typed_field(DataType type) noexcept {
    switch (type) {
      case DataType::f32: return TensorField::float_data;
      case DataType::f64: return TensorField::double_data;
      case DataType::s64: return TensorField::int64_data;
      case DataType::u32:
      case DataType::u64: return TensorField::uint64_data;
      default: return TensorField::int32_data;
    }
  }

  /// Calls `take(data, bytes)` for each run of elements in the field that is meant for `type`.
  template <class Take>
  void for_each_typed_run(DataType type, Take take) const {
    const std::size_t width = to_size(size_of(type));
    for (Fields field(message_); field.next(typed_field(type));) {
      if (type == DataType::f32 || type == DataType::f64) {
        const auto run = type == DataType::f32 ? field.reals<float>() : field.reals<double>();
        take(run.data(), run.size());
      } else {
        field.for_each_integer([&](Index value) { take(&value, width); });
      }
    }
  }

  Tensor read_bfloat16(Reading& reading) const {
    const Tensor stored = read_data(DataType::u16, shape_, reading);
    reading.count_bytes(size_of(DataType::u16, shape_));
    Tensor wide = Tensor::uninitialized(DataType::f32, shape_);
    std::ranges::transform(
        stored.values<std::uint16_t>(), wide.values<float>().begin(),
        [](std::uint16_t bits) { return static_cast<float>(BFloat16::from_bits(bits)); });
    return wide;
  }

  /// A byte holds two elements, the first of them in its low bits.
  Tensor read_nibbles(bool is_signed, Reading& reading) const {
    const Index count = shape_.elements();
    const Tensor stored = read_data(DataType::u8, {ceil_div(count, 2)}, reading);
    reading.count_bytes(count / 2);
    Tensor wide = Tensor::uninitialized(is_signed ? DataType::s8 : DataType::u8, shape_);
    const std::uint8_t* const pairs = stored.values<std::uint8_t>().data();
    const int sign = is_signed ? 8 : 0;
    for (Index i = 0; std::byte & element : wide.bytes()) {
      element = static_cast<std::byte>((((pairs[i / 2] >> (i % 2 * 4)) & 15) ^ sign) - sign);
      ++i;
    }
    return wide;
  }

  /// The data as it is stored, which must fill a tensor of that type and shape.
  Tensor read_data(DataType type, const Shape& shape, Reading& reading) const {
    if (is_segment_) fail_unsupported("a tensor in segments is not supported");
    reading.count_bytes(Index{sizeof(Tensor)} + cache_line);
    if (is_external_) return external_.read(type, shape, reading);

    std::size_t present = raw_.size();
    if (raw_.empty()) for_each_typed_run(type, [&](const void*, std::size_t n) { present += n; });
    const Index needed = size_of(type, shape);
    require(static_cast<Index>(present) == needed, type, " ", shape, " takes ", needed,
            " bytes, but the data has ", present);

    reading.count_bytes(needed);
    Tensor tensor = Tensor::uninitialized(type, shape);
    if (raw_.empty()) {
      std::byte* to = tensor.bytes().data();
      for_each_typed_run(type, [&](const void* run, std::size_t bytes) {
        to = std::copy_n(static_cast<const std::byte*>(run), bytes, to);
      });
    } else {
      reading.source().copy(raw_, tensor.bytes());
    }
    return tensor;
  }

  Encoded message_;
  std::string_view name_;
  Index type_number_ = 0;
  Shape shape_;
  std::string_view raw_;
  ExternalData external_;
  bool is_external_ = false;
  bool is_segment_ = false;
};

class SparseTensorMessage {
 public:
  explicit SparseTensorMessage(const Encoded& message) {
    for (Fields field(message); field.next();) {
      switch (field.number<SparseTensorField>()) {
        case SparseTensorField::values: values_.append(field.bytes()); break;
        case SparseTensorField::indices: indices_.append(field.bytes()); break;
        case SparseTensorField::dims: read_sizes(field, shape_); break;
      }
    }
  }

  [[nodiscard]] std::string_view name() const { return TensorMessage(values_).name(); }

  /// The dense form.
  Tensor read(Reading& reading) const {
    const Tensor values = TensorMessage(values_).read(reading);
    const Tensor indices = TensorMessage(indices_).read(reading);
    const Index count = values.shape().elements();
    // A value has either one flat index or one index for each axis.
    const bool is_flat = indices.shape() == Shape{count};
    require(is_flat || indices.shape() == Shape{count, shape_.rank()}, "indices ", indices.shape(),
            " do not fit ", count, " values in a sparse tensor ", shape_);
    const Shape sizes = is_flat ? Shape{shape_.elements()} : shape_;

    reading.count_bytes(size_of(values.type(), shape_));
    Tensor dense(values.type(), shape_);
    const Index width = size_of(values.type());
    const Index* index = indices.values<Index>().data();
    for (Index i = 0; i < count; ++i) {
      Index place = 0;
      for (const Index size : sizes) {
        require(*index >= 0 && *index < size, "sparse index ", *index, " lies outside ", shape_);
        place = (place * size) + *index++;
      }
      std::copy_n(values.bytes().data() + (i * width), width,
                  dense.bytes().data() + (place * width));
    }
    return dense;
  }

 private:
  Encoded values_;
  Encoded indices_;
  Shape shape_;
};

}  // namespace weft::detail::onnx
