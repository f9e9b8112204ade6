#include "tools/support/npy.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <fstream>
#include <string>
#include <system_error>

#include "tools/support/text.hpp"

namespace tools {
namespace {

using weft::DataType;
using weft::Index;

constexpr std::string_view npy_magic = "\x93NUMPY";

constexpr std::array<std::pair<std::string_view, DataType>, 12> npy_types = {{
    {"f2", DataType::f16},
    {"f4", DataType::f32},
    {"f8", DataType::f64},
    {"i1", DataType::s8},
    {"i2", DataType::s16},
    {"i4", DataType::s32},
    {"i8", DataType::s64},
    {"u1", DataType::u8},
    {"u2", DataType::u16},
    {"u4", DataType::u32},
    {"u8", DataType::u64},
    {"b1", DataType::boolean},
}};

struct NpyHeader {
  DataType type = DataType::f32;
  weft::Shape shape;
  bool is_big_endian = false;
  bool is_fortran = false;
};

/// The header is a Python dictionary, given here without blanks. Returns its text from the value of
/// `key` to the end.
std::string_view value_of(std::string_view dictionary, std::string_view key) {
  const std::string label = join('\'', key, "':");
  const std::size_t at = dictionary.find(label);
  if (at == std::string_view::npos) refuse("its header has no ", key);
  return dictionary.substr(at + label.size());
}

weft::Shape parse_tuple(std::string_view text) {
  weft::Shape shape;
  if (!text.starts_with('(')) refuse("its shape is damaged");
  for (text.remove_prefix(1); !text.starts_with(')');) {
    Index size = -1;
    text = {std::from_chars(text.begin(), text.end(), size).ptr, text.end()};
    if (size < 0) refuse("its shape is damaged");
    shape.push_back(size);
    if (text.starts_with('L')) text.remove_prefix(1);  // As Python 2 wrote long integers.
    if (text.starts_with(',')) text.remove_prefix(1);
  }
  return shape;
}

NpyHeader parse_header(std::string dictionary) {
  std::erase(dictionary, ' ');
  std::ranges::replace(dictionary, '"', '\'');

  std::string_view type = value_of(dictionary, "descr");
  if (!type.starts_with('\'')) refuse("it holds records, not plain numbers");
  type = type.substr(1, type.find('\'', 1) - 1);
  const auto code = type.substr(std::min(type.find_first_not_of("<>|="), type.size()));
  const auto* known = std::ranges::find(npy_types, code, [](const auto& t) { return t.first; });
  if (known == npy_types.end()) {
    refuse("its elements are of type ", in_quotes(type), ", not integers, floats or booleans");
  }
  const std::string_view order = value_of(dictionary, "fortran_order");
  if (!order.starts_with("True") && !order.starts_with("False")) {
    refuse("its fortran_order is neither True nor False");
  }
  return {.type = known->second,
          .shape = parse_tuple(value_of(dictionary, "shape")),
          .is_big_endian = type.starts_with('>'),
          .is_fortran = order.starts_with("True")};
}

/// Returns a row-major copy of `stored`, whose elements lie with the first axis running fastest.
weft::Tensor from_fortran_order(const weft::Tensor& stored) {
  const weft::Shape& shape = stored.shape();
  const Index width = size_of(stored.type());
  weft::Tensor tensor = weft::Tensor::uninitialized(stored.type(), shape);
  const std::byte* from = stored.bytes().data();
  std::byte* to = tensor.bytes().data();
  for (Index i = 0, count = shape.elements(); i < count; ++i) {
    Index place = 0;
    Index rest = i;
    for (const Index size : shape) {
      place = place * size + rest % size;
      rest /= size;
    }
    std::copy_n(from + i * width, width, to + place * width);
  }
  return tensor;
}

}  // namespace

weft::Tensor read_npy(std::istream& file, Index left) {
  const auto claim = [&](Index bytes) {
    if (bytes > left) refuse("it is cut off: ", bytes - left, " or more bytes are missing");
    left -= bytes;
  };
  const auto take = [&](Index bytes) {
    claim(bytes);
    std::string text(static_cast<std::size_t>(bytes), '\0');
    file.read(text.data(), std::ssize(text));
    return text;
  };

  const std::string magic = take(std::min(left, Index{std::ssize(npy_magic)}));
  if (magic == "versio" && take(std::min<Index>(left, 17)) == "n https://git-lfs") {
    refuse("this is no NumPy array but a Git LFS pointer; fetch the real file with `git lfs pull`");
  }
  if (magic != npy_magic) refuse("this is no NumPy array; write one with numpy.save");
  const int version = static_cast<unsigned char>(take(2)[0]);
  if (version < 1 || version > 3) refuse("version ", version, " of the .npy format is unknown");
  std::uint32_t header_length = 0;
  std::memcpy(&header_length, take(version == 1 ? 2 : 4).append(2, '\0').data(), 4);
  const NpyHeader header = parse_header(take(header_length));

  claim(size_of(header.type, header.shape));
  weft::Tensor tensor = weft::Tensor::uninitialized(header.type, header.shape);
  const std::span<std::byte> bytes = tensor.bytes();
  if (!file.read(static_cast<char*>(tensor.data()), std::ssize(bytes))) refuse("reading failed");

  const auto width = static_cast<std::size_t>(size_of(header.type));
  for (std::size_t at = 0; header.is_big_endian && at < bytes.size(); at += width) {
    std::ranges::reverse(bytes.subspan(at, width));
  }
  if (header.type == DataType::boolean) {
    for (std::byte& value : bytes) value = std::byte{value != std::byte{0}};
  }
  return header.is_fortran ? from_fortran_order(tensor) : tensor;
}

weft::Tensor read_npy(const std::filesystem::path& path) {
  try {
    std::error_code error;
    if (is_directory(path, error)) refuse("this is a folder; name the file inside it");
    const auto size = static_cast<Index>(std::filesystem::file_size(path, error));
    if (error) refuse(error.message());
    std::ifstream file(path, std::ios::binary);
    if (!file) refuse(std::generic_category().message(errno));
    return read_npy(file, size);
  } catch (const weft::Error& error) {
    throw error.within(printable(path.string()));
  }
}

void write_npy(std::ostream& file, const weft::TensorView& tensor) {
  const auto* type =
      std::ranges::find(npy_types, tensor.type(), [](const auto& t) { return t.second; });
  std::string header = join("{'descr': '", size_of(tensor.type()) == 1 ? '|' : '<', type->first,
                            "', 'fortran_order': False, 'shape': (");
  for (const Index size : tensor.shape()) header += join(size, ", ");
  header += "), }";
  // The data starts at a multiple of 64, after the magic, a version, a length and a line's end.
  header.append(63 - (npy_magic.size() + 4 + header.size()) % 64, ' ') += '\n';

  file << npy_magic << '\1' << '\0' << static_cast<char>(header.size() % 256)
       << static_cast<char>(header.size() / 256) << header;
  file.write(static_cast<const char*>(tensor.data()), std::ssize(tensor.bytes())).flush();
}

void write_npy(const std::filesystem::path& path, const weft::TensorView& tensor) {
  std::ofstream file(path, std::ios::binary);
  write_npy(file, tensor);
  if (!file) refuse(printable(path.string()), ": ", std::generic_category().message(errno));
}

}  // namespace tools
