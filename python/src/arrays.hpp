// Carries tensors between NumPy and Weft.
#pragma once

#include <nanobind/ndarray.h>
#include <nanobind/stl/string_view.h>

#include <bit>
#include <vector>

#include "interpreter.hpp"
#include "weft/graph/io.hpp"
#include "weft/runtime/outputs.hpp"

namespace binding {

/// The element type of a buffer, if it is one of Weft's in this machine's byte order.
inline std::optional<weft::DataType> type_of(const Py_buffer& buffer) noexcept {
  using enum weft::DataType;
  const std::string_view format = buffer.format != nullptr ? buffer.format : "B";
  if (format.size() != 1 || buffer.itemsize > 8) return std::nullopt;
  const auto by_size = [&](std::array<weft::DataType, 4> types) {
    return types[static_cast<std::size_t>(
        std::countr_zero(static_cast<unsigned>(buffer.itemsize)))];
  };
  if (std::string_view("efd").find(format[0]) != std::string_view::npos)
    return by_size({f16, f16, f32, f64});
  if (std::string_view("bhilq").find(format[0]) != std::string_view::npos)
    return by_size({s8, s16, s32, s64});
  if (std::string_view("BHILQ").find(format[0]) != std::string_view::npos)
    return by_size({u8, u16, u32, u64});
  return format[0] == '?' ? std::optional(boolean) : std::nullopt;
}

/// The inputs of one request. It holds their buffers, so that no array is freed or resized while it
/// lives. Destroy it with the interpreter's lock.
class HeldInputs {
 public:
  /// `feed` is a dict by name, or a sequence in the order of `declared`.
  HeldInputs(nb::handle feed, std::span<const weft::ValueInfo> declared) {
    const std::size_t count = nb::len(feed);
    buffers_.reserve(count);
    inputs_.reserve(count);
    if (!PyDict_Check(feed.ptr())) {
      for (std::size_t i = 0; i < count; ++i)
        add({}, i < declared.size() ? &declared[i] : nullptr, nb::object(feed[i]));
      return;
    }
    for (const auto [key, value] : nb::borrow<nb::dict>(feed)) {
      if (!PyUnicode_Check(key.ptr())) throw nb::type_error("the name of an input must be a str");
      const auto name = nb::cast<std::string_view>(key);
      const auto found = std::ranges::find(declared, name, &weft::ValueInfo::name);
      add(name, found != declared.end() ? &*found : nullptr, nb::borrow(value));
    }
  }

  /// The names in it last only as long as the feed does.
  [[nodiscard]] const std::vector<weft::Input>& list() const noexcept { return inputs_; }
  [[nodiscard]] weft::Index bytes() const noexcept { return bytes_; }

 private:
  struct Buffer {
    Buffer() = default;
    Buffer(Buffer&& other) noexcept : view(std::exchange(other.view, {})) {}
    Buffer& operator=(Buffer&&) = delete;
    ~Buffer() { PyBuffer_Release(&view); }

    /// Returns false unless the object's memory can be read as it lies.
    bool take(nb::handle object, std::optional<weft::DataType> wanted) {
      PyBuffer_Release(&view);
      if (PyObject_GetBuffer(object.ptr(), &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) != 0) {
        PyErr_Clear();
        return false;
      }
      const std::optional<weft::DataType> type = type_of(view);
      return type && type == wanted.value_or(*type) &&
             std::bit_cast<std::uintptr_t>(view.buf) % static_cast<std::size_t>(view.itemsize) == 0;
    }

    Py_buffer view{};
  };

  /// `declared` is null for an input that the model lacks, which the request then reports.
  void add(std::string_view name, const weft::ValueInfo* declared, const nb::object& value) {
    const std::optional<weft::DataType> type = declared != nullptr ? declared->type : std::nullopt;
    Buffer& buffer = buffers_.emplace_back();
    if (!buffer.take(value, type)) {
      const nb::object convert = nb::module_::import_("weft._arrays").attr("convert");
      const nb::object converted =
          convert(value, text_of(to_string(type.value_or(weft::DataType::f32))),
                  text_of(declared != nullptr ? declared->name : name));
      if (!buffer.take(converted, type))
        throw nb::type_error("an input cannot be read as an array");
    }
    weft::Shape shape;
    for (int axis = 0; axis < buffer.view.ndim; ++axis) shape.push_back(buffer.view.shape[axis]);
    inputs_.emplace_back(name, weft::TensorView(type_of(buffer.view).value_or(weft::DataType::u8),
                                                shape, buffer.view.buf));
    bytes_ += buffer.view.len;
  }

  std::vector<Buffer> buffers_;
  std::vector<weft::Input> inputs_;
  weft::Index bytes_ = 0;
};

template <class Owner>
nb::capsule capsule_of(Owner owner) {
  return {new Owner(std::move(owner)),
          [](void* held) noexcept { delete static_cast<Owner*>(held); }};
}

/// An array on the tensor's memory, which `owner` keeps alive.
inline nb::object array_on(const weft::TensorView& tensor, nb::handle owner) {
  using Code = nb::dlpack::dtype_code;
  const std::string_view name = to_string(tensor.type());
  const Code code = name[0] == 'f'   ? Code::Float
                    : name[0] == 'i' ? Code::Int
                    : name[0] == 'u' ? Code::UInt
                                     : Code::Bool;
  std::array<std::size_t, weft::Shape::max_rank> sizes{};
  std::copy(tensor.shape().begin(), tensor.shape().end(), sizes.begin());
  static double nothing = 0;  // An empty array needs an address too.
  void* const data = tensor.shape().elements() > 0 ? const_cast<void*>(tensor.data()) : &nothing;
  const nb::dlpack::dtype type{static_cast<std::uint8_t>(code),
                               static_cast<std::uint8_t>(8 * size_of(tensor.type())), 1};
  return nb::ndarray<nb::numpy>(data, static_cast<std::size_t>(tensor.shape().rank()), sizes.data(),
                                owner, nullptr, type)
      .cast(nb::rv_policy::reference);
}

inline nb::object copy_of(const weft::TensorView& tensor) {
  const weft::Tensor copy(tensor);
  return array_on(copy, capsule_of(copy));
}

/// The outputs that `names` lists, or all of them if it is None or empty.
///
/// An array on an output's own memory keeps its whole request alive, which takes some kilobytes. So
/// small outputs are copied, and with `copies_all` every one is.
inline nb::list arrays_of(const weft::Outputs& outputs, nb::handle names, bool copies_all) {
  constexpr std::size_t most_copied_bytes = 1024;
  nb::list arrays;
  nb::object owner;
  const auto add = [&](const weft::TensorView& output) {
    if (copies_all || output.bytes().size() <= most_copied_bytes)
      return arrays.append(copy_of(output));
    if (!owner) owner = capsule_of(outputs);
    arrays.append(array_on(output, owner));
  };
  if (!names.is_none() && nb::len(names) > 0) {
    for (const nb::handle name : names) add(outputs[nb::cast<std::string_view>(name)]);
  } else {
    for (const weft::TensorView& output : outputs) add(output);
  }
  return arrays;
}

}  // namespace binding
