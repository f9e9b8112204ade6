// How a caller hands tensors to a request, and how they are matched with the model's.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/core/detail/access.hpp"
#include "weft/core/tensor.hpp"
#include "weft/graph/value_info.hpp"

namespace weft {
namespace detail {

struct GivenInput {
  std::string_view name{};  ///< Read during the call only.
  TensorView view{};
  Tensor owner{};
};

struct GivenBuffer {
  bool is_given = false;
  std::span<std::byte> bytes{};
  std::optional<DataType> type{};
  Tensor owner{};
  std::string_view name{};  ///< Read during the call only.
};

}  // namespace detail

/// One input, by position or by name. A request shares a Tensor's memory and so keeps it alive; the
/// memory behind a TensorView must last until the request ends. Neither may change before then.
class Input {
 public:
  // NOLINTBEGIN(google-explicit-constructor): so that a list of tensors is a list of inputs.
  Input(const TensorView& data) : state_{.view = data} {}
  Input(const Tensor& data) : state_{.view = data, .owner = data} {}
  // NOLINTEND(google-explicit-constructor)
  Input(std::string_view name, const TensorView& data) : state_{name, data} {}
  Input(std::string_view name, const Tensor& data) : state_{name, data, data} {}

 private:
  friend struct detail::Access;
  detail::GivenInput state_;
};

/// The caller's memory for one output, by position or by name. A request keeps a Tensor alive;
/// other memory must last until the request ends. It must be aligned for the element type, and
/// overlap no input or other output. An output that has none goes to memory of the runtime's.
class OutputBuffer {
 public:
  /// Skips a position.
  OutputBuffer() = default;

  // NOLINTBEGIN(google-explicit-constructor): so that a list of containers is a list of buffers.
  /// Untyped memory.
  OutputBuffer(std::span<std::byte> memory) : state_{true, memory} {}

  OutputBuffer(Tensor& tensor) : state_{true, tensor.bytes(), tensor.type(), tensor} {}

  /// A vector, array or span of the output's element type.
  template <class Range,
            class T = std::remove_pointer_t<decltype(std::data(std::declval<Range&>()))>>
    requires Element<T> && (!std::is_const_v<T>) && std::constructible_from<std::span<T>, Range>
  OutputBuffer(Range&& values)
      : state_{true, std::as_writable_bytes(std::span<T>(std::forward<Range>(values))),
               data_type_of<T>} {}
  // NOLINTEND(google-explicit-constructor)

  OutputBuffer(std::string_view name, OutputBuffer buffer) : OutputBuffer(std::move(buffer)) {
    state_.name = name;
  }

 private:
  friend struct detail::Access;
  detail::GivenBuffer state_;
};

namespace detail {

/// A function argument that takes a braced list, or a vector or span of anything that converts to
/// T. It only refers to the caller's list, so passing one allocates nothing.
template <class T>
class ListOf {
 public:
  ListOf() = default;

  // NOLINTBEGIN(google-explicit-constructor)
  ListOf(const std::initializer_list<T>& items) : ListOf(items.begin(), items.size()) {}

  template <class Range>
    requires std::convertible_to<decltype(*std::data(std::declval<Range&>())), T>
  ListOf(Range&& items) : ListOf(std::data(items), std::size(items)) {}
  // NOLINTEND(google-explicit-constructor)

  [[nodiscard]] std::size_t size() const noexcept { return size_; }

 private:
  /// Not a member, since the members of Inputs and OutputBuffers are public interface.
  friend T item_of(const ListOf& list, std::size_t position) {
    return list.get_(list.items_, position);
  }

  template <class Item>
  ListOf(Item* items, std::size_t count)
      : items_(items), size_(count), get_([](const void* all, std::size_t position) -> T {
          return static_cast<Item*>(const_cast<void*>(all))[position];
        }) {}

  const void* items_ = nullptr;
  std::size_t size_ = 0;
  T (*get_)(const void*, std::size_t) = nullptr;
};

/// What the caller gave at that position.
template <class T>
auto given_at(const ListOf<T>& list, std::size_t position) {
  T item = item_of(list, position);
  return std::move(state_of(item));
}

/// For messages: the `name` of each of `values`.
std::string list_names(const auto& values) {
  std::string text;
  for (const auto& value : values) text += (text.empty() ? "" : ", ") + quote(value.name);
  return text.empty() ? "none" : text;
}

/// The position of the input or output with that name, or `position` if the name is empty.
inline std::size_t find_value(const std::vector<ValueInfo>& values, std::string_view name,
                              std::size_t position, const char* kind) {
  if (name.empty()) {
    if (position < values.size()) return position;
    fail_invalid("there is no ", kind, " at position ", position, "; the model has ",
                 list_names(values));
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i].name == name) return i;
  }
  fail_invalid("there is no ", kind, " ", quote(name), "; the model has ", list_names(values));
}

inline bool fits(const Shape& declared, const Shape& actual) noexcept {
  return std::equal(declared.begin(), declared.end(), actual.begin(), actual.end(),
                    [](Index wanted, Index size) { return wanted < 0 || wanted == size; });
}

/// Throws unless a tensor of that type and shape is what the model declares.
inline void check_input(const ValueInfo& declared, DataType type, const Shape& shape) {
  if (declared.type && declared.type != type) {
    fail_invalid("input ", quote(declared.name), " must be ", *declared.type, ", but it is ", type);
  }
  if (!declared.shape || fits(*declared.shape, shape)) return;
  Shape channels_first = shape;
  if (shape.rank() > 2) {
    channels_first.erase(shape.rank() - 1);
    channels_first.insert(1, shape.back());
  }
  fail_invalid("input ", quote(declared.name), " must have shape ", *declared.shape,
               ", but it has ", shape,
               fits(*declared.shape, channels_first)
                   ? "; it looks channels-last, and the model wants channels first"
                   : "");
}

inline bool overlap(std::span<const std::byte> a, std::span<const std::byte> b) noexcept {
  const auto first_a = std::bit_cast<std::uintptr_t>(a.data());
  const auto first_b = std::bit_cast<std::uintptr_t>(b.data());
  return !a.empty() && !b.empty() && first_a < first_b + b.size() && first_b < first_a + a.size();
}

inline bool is_aligned(const void* data, DataType type) noexcept {
  return (std::bit_cast<std::uintptr_t>(data) & (to_size(size_of(type)) - 1)) == 0;
}

}  // namespace detail

/// `{frame}`, `{{"audio", audio}, {"state", state}}`, or a vector of Tensors, TensorViews or
/// Inputs.
using Inputs = detail::ListOf<Input>;

/// `{scores}`, `{{"boxes", boxes}}`, or a vector of Tensors or OutputBuffers.
using OutputBuffers = detail::ListOf<OutputBuffer>;

}  // namespace weft
