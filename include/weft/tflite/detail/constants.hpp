// Makes a Tensor of a constant's data, which may be sparse, or packed in four bits, or bfloat16.
#pragma once

#include <cstring>
#include <vector>

#include "weft/core/detail/axes.hpp"
#include "weft/core/tensor.hpp"
#include "weft/tflite/detail/contents.hpp"

namespace weft::detail::tflite {

/// Where the stored values of a sparse tensor belong.
///
/// Some axes may be cut into blocks, which adds an axis within the block for each. All these axes
/// are then walked in a stated order, one "level" for each. A dense level has every position. A
/// sparse level lists its positions, for each entry of the level before it, as in the CSR format.
class SparseLayout {
 public:
  SparseLayout(const Table& sparsity, const Shape& shape) {
    const Ints order = sparsity.numbers<std::int32_t>(0);
    const Ints blocked_axes = sparsity.numbers<std::int32_t>(1);
    const std::vector<Table> tables = sparsity.tables(2, "a sparse axis");
    Shape sizes = shape;
    Shape strides = dense_strides(shape, natural_order(shape.rank()));
    require(order.size() == tables.size() && !order.empty() &&
                std::ssize(order) == shape.rank() + std::ssize(blocked_axes) &&
                std::ranges::is_permutation(order, natural_order(std::ssize(order))),
            "its sparsity does not describe the axes of shape ", shape);

    for (const Index axis : blocked_axes) {
      const auto level = std::ranges::find(order, sizes.rank()) - order.begin();
      const Index block = tables[to_size(level)].integer(1);
      require(axis >= 0 && axis < shape.rank() && block > 0 && sizes[axis] % block == 0,
              "its blocks of ", block, " do not divide axis ", axis, " of shape ", shape);
      sizes.push_back(block);
      strides.push_back(strides[axis]);
      sizes[axis] /= block;
      strides[axis] *= block;
    }
    for (std::size_t i = 0; i < order.size(); ++i) {
      levels_.push_back({sizes[order[i]], strides[order[i]], tables[i].choice(0) != 0,
                         index_list(tables[i], 2), index_list(tables[i], 4)});
      require(std::ranges::is_sorted(levels_.back().starts),
              "its sparse segments are not in order");
    }
  }

  /// `stored` has the values in the order of the walk, and `dense` is zero.
  void scatter(std::span<const std::byte> stored, Tensor& dense) const {
    const Index size = size_of(dense.type());
    if (dense.bytes().empty()) return;
    walk(0, 0, 0, [&](Index entry, Index offset) {
      require(entry < std::ssize(stored) / size, "it has fewer values than its sparsity lists");
      std::memcpy(&dense.bytes()[to_size(offset * size)], &stored[to_size(entry * size)],
                  to_size(size));
    });
  }

 private:
  struct Level {
    Index size;
    Index stride;
    bool is_sparse;
    Ints starts;  ///< For each entry of the level before, where its positions begin.
    Ints positions;
  };

  /// A union of lists of three widths. Its tag is at `field`, and its table follows.
  static Ints index_list(const Table& level, int field) {
    const Table list = level.table(field + 1, "sparse indices");
    const int width = level.choice(field);
    return width == 1   ? list.numbers<std::int32_t>(0)
           : width == 2 ? list.numbers<std::uint16_t>(0)
                        : list.numbers<std::uint8_t>(0);
  }

  template <class Visit>
  // NOLINTNEXTLINE(misc-no-recursion): as deep as the tensor has axes.
  void walk(std::size_t depth, Index entry, Index offset, const Visit& visit) const {
    if (depth == levels_.size()) return visit(entry, offset);
    const Level& level = levels_[depth];
    if (!level.is_sparse) {
      for (Index i = 0; i < level.size; ++i)
        walk(depth + 1, entry * level.size + i, offset + i * level.stride, visit);
      return;
    }
    const Index end = item_at(level.starts, entry + 1, "sparse segment");
    for (Index i = level.starts[to_size(entry)]; i < end; ++i) {
      const Index position = item_at(level.positions, i, "sparse index");
      require(position >= 0 && position < level.size, "sparse index ", position,
              " is out of range for size ", level.size);
      walk(depth + 1, i, offset + position * level.stride, visit);
    }
  }

  std::vector<Level> levels_;
};

/// Throws if the data does not fit the tensor's type and shape.
inline Tensor read_constant(const TensorEntry& entry, Source& source) {
  Shape shape = entry.shape;
  if (entry.is(SpecialType::complex64)) shape.push_back(2);
  const Index bytes = size_of(entry.type(), shape);
  const bool is_narrow = entry.is(SpecialType::int4) || entry.is(SpecialType::bfloat16);
  const Index stored_bytes = is_narrow ? ceil_div(bytes, 2) : bytes;
  if (entry.sparsity && is_narrow) fail_unsupported("sparse int4 or bfloat16 is not supported");
  require(entry.sparsity || std::ssize(entry.data) >= stored_bytes, "it is ", entry.type(), " ",
          shape, " and needs ", stored_bytes, " bytes, but its buffer has ", entry.data.size());

  source.charge(bytes);
  Tensor tensor =
      entry.sparsity ? Tensor(entry.type(), shape) : Tensor::uninitialized(entry.type(), shape);
  const std::span<std::byte> out = tensor.bytes();
  if (entry.sparsity) {
    SparseLayout(entry.sparsity, shape).scatter(entry.data, tensor);
  } else if (entry.is(SpecialType::int4)) {
    for (std::size_t i = 0; i < out.size(); ++i) {
      const int code = std::to_integer<int>(entry.data[i / 2] >> (i % 2 * 4)) & 15;
      out[i] = static_cast<std::byte>((code ^ 8) - 8);
    }
  } else if (entry.is(SpecialType::bfloat16)) {
    for (std::size_t i = 0; i < out.size(); ++i)
      out[i] = i % 4 < 2 ? std::byte{} : entry.data[i / 4 * 2 + i % 2];
  } else {
    std::copy_n(entry.data.begin(), out.size(), out.begin());
  }
  if (tensor.type() == DataType::boolean) {
    for (std::byte& value : out) value = std::min(value, std::byte{1});
  }
  return tensor;
}

/// A tensor of that type with the given integers. Throws if one does not fit.
inline Tensor integer_tensor(DataType type, const Shape& shape, const Ints& values) {
  Tensor tensor(type, shape);
  visit_type(type, [&]<class T>(std::type_identity<T>) {
    using Via = std::conditional_t<std::is_integral_v<T>, T, float>;
    for (std::size_t i = 0; T & element : tensor.values<T>()) {
      const Index value = values[i++ % values.size()];
      require(!std::is_integral_v<T> || static_cast<Index>(static_cast<Via>(value)) == value, value,
              " is out of the range of ", type);
      element = static_cast<T>(static_cast<Via>(value));
    }
  });
  return tensor;
}

}  // namespace weft::detail::tflite
