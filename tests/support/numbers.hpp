// Tensors of any type as lists of doubles, for references that compute in double precision.
#pragma once

#include <functional>
#include <vector>

#include "support/elements.hpp"

namespace weft::test {

using Numbers = std::vector<double>;

inline Numbers numbers_of(const Tensor& tensor) {
  Numbers numbers;
  visit_type(tensor.type(), [&]<class T>(std::type_identity<T>) {
    using Wide = std::conditional_t<std::is_same_v<T, Float16>, float, T>;
    for (const T x : tensor.values<T>())
      numbers.push_back(static_cast<double>(static_cast<Wide>(x)));
  });
  return numbers;
}

/// Converts `numbers` to `type`. An integer that does not fit wraps around.
inline Tensor tensor_of(DataType type, const Shape& shape, const Numbers& numbers) {
  Tensor tensor(type, shape);
  visit_type(type, [&]<class T>(std::type_identity<T>) {
    using Float = std::conditional_t<std::is_same_v<T, Float16>, float, double>;
    using Wide = std::conditional_t<std::is_integral_v<T>, std::int64_t, Float>;
    for (std::size_t i = 0; T & x : tensor.values<T>()) {
      x = static_cast<T>(static_cast<Wide>(numbers.at(i++)));
    }
  });
  return tensor;
}

/// The elements of `tensor`, repeated to `shape` as in NumPy.
inline Numbers broadcast_numbers(const Tensor& tensor, const Shape& shape) {
  return numbers_of(rearranged(tensor, shape, [&](const Shape& position) {
    Shape at = position.slice(shape.rank() - tensor.shape().rank(), shape.rank());
    for (Index axis = 0; axis < at.rank(); ++axis) at[axis] %= tensor.shape()[axis];
    return at;
  }));
}

/// Groups a tensor's elements into lines, for reference reductions. A line holds all the elements
/// whose positions differ only along `axes`.
struct TestLines {
  TestLines(const Shape& shape, const Ints& axes) : collapsed(shape) {
    for (const Index axis : axes) collapsed[axis] = 1;
    members.resize(detail::to_size(collapsed.elements()));
    std::size_t element = 0;
    for_each_position(shape, [&](Shape position) {
      for (const Index axis : axes) position[axis] = 0;
      members[detail::to_size(element_number(collapsed, position))].push_back(element++);
    });
  }

  /// Applies `function` to each line, and returns one number for each.
  [[nodiscard]] Numbers reduced(const Numbers& all,
                                const std::function<double(const Numbers&)>& function) const {
    Numbers results;
    for (const auto& line : members) results.push_back(function(picked(all, line)));
    return results;
  }

  /// Returns `all` after `change` has modified each line in place.
  [[nodiscard]] Numbers changed(Numbers all, const std::function<void(Numbers&)>& change) const {
    for (const auto& line : members) {
      Numbers values = picked(all, line);
      change(values);
      for (std::size_t i = 0; i < line.size(); ++i) all[line[i]] = values[i];
    }
    return all;
  }

  Shape collapsed;
  std::vector<std::vector<std::size_t>> members;

 private:
  static Numbers picked(const Numbers& all, const std::vector<std::size_t>& line) {
    Numbers values(line.size());
    for (std::size_t i = 0; i < line.size(); ++i) values[i] = all[line[i]];
    return values;
  }
};

inline constexpr std::array number_types = {
    DataType::f32, DataType::f16, DataType::f64, DataType::s8,  DataType::u8, DataType::s16,
    DataType::u16, DataType::s32, DataType::u32, DataType::s64, DataType::u64};

/// The tolerance for results that are rounded to `type` once.
inline double tolerance_of(DataType type) {
  return type == DataType::f16   ? 2e-3
         : type == DataType::f32 ? 1e-5
         : type == DataType::f64 ? 1e-7
                                 : 0;
}

/// Empty if the node is refused with `cause` in the message, and otherwise what happened.
inline std::string unless_refused(const NodeCase& node, std::string_view cause) {
  const std::string message = refusal(node);
  if (message.find(cause) != std::string::npos) return {};
  return detail::cat(node.op, " should be refused with: ", cause, "; but: ", message);
}

}  // namespace weft::test
