#include "tools/support/inputs.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <fstream>
#include <iostream>
#include <optional>
#include <random>
#include <ranges>
#include <utility>

#include "tools/support/loading.hpp"
#include "tools/support/npy.hpp"
#include "tools/support/test_data.hpp"
#include "tools/support/text.hpp"

namespace tools {
namespace {

using weft::DataType;
using weft::Tensor;

std::string input_names(Declared declared) {
  std::string names;
  for (const auto& input : declared) names += (names.empty() ? "" : ", ") + in_quotes(input.name);
  return names.empty() ? "no inputs" : names;
}

/// Splits `NAME=VALUE` into the input's position and the value. Either may hold `=` too.
std::pair<std::size_t, std::string> split_argument(Declared declared, const std::string& argument) {
  std::size_t equals = argument.rfind('=');
  for (; equals != std::string::npos && equals > 0; equals = argument.rfind('=', equals - 1)) {
    for (std::size_t i = 0; i < declared.size(); ++i) {
      if (declared[i].name == argument.substr(0, equals)) return {i, argument.substr(equals + 1)};
    }
  }
  equals = argument.find('=');
  std::error_code ignored;
  if (equals != std::string::npos && !std::filesystem::exists(argument, ignored)) {
    refuse("there is no input ", in_quotes(argument.substr(0, equals)), "; the model has ",
           input_names(declared));
  }
  if (declared.size() != 1) {
    refuse("say which input ", in_quotes(argument), " is for, with NAME= in front; the model has ",
           input_names(declared));
  }
  return {0, argument};
}

/// The value that the arguments give to each input, if any.
std::vector<std::optional<std::string>> assign_arguments(
    Declared declared, const std::vector<std::string>& arguments) {
  std::vector<std::optional<std::string>> values(declared.size());
  for (const std::string& argument : arguments) {
    auto [position, value] = split_argument(declared, argument);
    if (values[position]) refuse("input ", in_quotes(declared[position].name), " is given twice");
    values[position] = std::move(value);
  }
  return values;
}

Tensor read_tensor_file(const std::filesystem::path& path) {
  if (path.extension() == ".npz") {
    refuse(printable(path.string()), ": this is an archive of arrays; write one with numpy.save");
  }
  constexpr int npy_start = 0x93;  // The first byte of every .npy file.
  const bool is_npy = path.extension() == ".npy" || (std::filesystem::is_regular_file(path) &&
                                                     std::ifstream(path).peek() == npy_start);
  return is_npy ? read_npy(path) : read_pb(path);
}

template <class T>
constexpr bool is_integer = std::is_integral_v<T> && !std::is_same_v<T, bool>;

/// Converts a float to a narrower float, or an integer to another integer type if every value fits.
/// For any other pair of types it returns `source`, and the request then reports the wrong type.
template <class From, class To>
Tensor convert_elements(const Tensor& source, const std::string& name) {
  constexpr bool narrows_float =
      std::is_floating_point_v<From> && !std::is_integral_v<To> && sizeof(To) < sizeof(From);
  if constexpr (narrows_float || (is_integer<From> && is_integer<To>)) {
    Tensor result = Tensor::uninitialized(weft::data_type_of<To>, source.shape());
    To* to = result.values<To>().data();
    bool overflows = false;
    for (const From value : source.values<From>()) {
      if constexpr (narrows_float) {
        *to = To(static_cast<float>(value));
        overflows |= std::isfinite(value) && std::isinf(static_cast<float>(*to));
      } else if (std::in_range<To>(value)) {
        *to = static_cast<To>(value);
      } else {
        refuse("input ", name, " must be ", to_string(result.type()), ", but its ",
               to_string(source.type()), " value ", std::to_string(value), " does not fit");
      }
      ++to;
    }
    std::cerr << "weft: converted input " << name << " from " << to_string(source.type()) << " to "
              << to_string(result.type())
              << (overflows ? "; values beyond its range became infinite\n" : "\n");
    return result;
  } else {
    return source;
  }
}

Tensor convert_for(const weft::ValueInfo& input, const Tensor& tensor) {
  if (input.type.value_or(tensor.type()) == tensor.type()) return tensor;
  return weft::visit_type(tensor.type(), [&]<class From>(std::type_identity<From>) {
    return weft::visit_type(*input.type, [&]<class To>(std::type_identity<To>) {
      return convert_elements<From, To>(tensor, in_quotes(input.name));
    });
  });
}

weft::Shape parse_shape(const std::string& text) {
  weft::Shape shape;
  for (const auto part : std::views::split(text, 'x')) {
    const std::string_view digits(part.begin(), part.end());
    weft::Index size = -1;
    if (std::from_chars(digits.begin(), digits.end(), size).ptr != digits.end() || size < 0) {
      refuse(in_quotes(text), " is no shape; write it like 1x3x224x224");
    }
    shape.push_back(size);
  }
  return shape;
}

}  // namespace

std::vector<Tensor> read_inputs(Declared declared, const std::vector<std::string>& arguments) {
  std::vector<Tensor> inputs;
  for (const auto& file : assign_arguments(declared, arguments)) {
    const weft::ValueInfo& input = declared[inputs.size()];
    if (!file) refuse("input ", in_quotes(input.name), " is missing; add --input NAME=FILE");
    inputs.push_back(convert_for(input, read_tensor_file(*file)));
  }
  return inputs;
}

std::vector<Tensor> read_data_set(Declared declared, const std::filesystem::path& folder) {
  if (!std::filesystem::is_directory(folder))
    refuse(printable(folder.string()), ": no such folder");
  std::vector<Tensor> inputs = read_numbered(folder, "input");
  if (inputs.size() != declared.size()) {
    refuse(printable(folder.string()), ": the model has ", declared.size(),
           " inputs, but there are files for ", inputs.size(), ", from input_0.pb on");
  }
  return inputs;
}

std::vector<weft::Shape> choose_shapes(Declared declared,
                                       const std::vector<std::string>& arguments) {
  std::vector<weft::Shape> shapes;
  for (const auto& text : assign_arguments(declared, arguments)) {
    const weft::ValueInfo& input = declared[shapes.size()];
    if (!text && !input.shape) {
      refuse("input ", in_quotes(input.name), " declares no shape; add --shape NAME=1x3x224x224");
    }
    shapes.push_back(text ? parse_shape(*text) : *input.shape);
    std::ranges::replace(shapes.back(), weft::open_size, 1);
  }
  return shapes;
}

Tensor random_tensor(DataType type, const weft::Shape& shape, float scale) {
  static thread_local std::minstd_rand random;
  std::uniform_real_distribution<float> real(-scale, scale);
  Tensor tensor = Tensor::uninitialized(type, shape);
  weft::visit_type(type, [&]<class T>(std::type_identity<T>) {
    for (T& value : tensor.values<T>()) {
      if constexpr (std::is_same_v<T, bool>) {
        value = real(random) > 0;
      } else if constexpr (std::is_integral_v<T>) {
        value = static_cast<T>(sizeof(T) == 1 ? random() : 1);
      } else {
        value = T(real(random));
      }
    }
  });
  return tensor;
}

std::vector<Tensor> random_inputs(Declared declared, const std::vector<weft::Shape>& shapes) {
  std::vector<Tensor> inputs;
  inputs.reserve(shapes.size());
  for (const weft::Shape& shape : shapes) {
    inputs.push_back(random_tensor(declared[inputs.size()].type.value_or(DataType::f32), shape));
  }
  return inputs;
}

}  // namespace tools
