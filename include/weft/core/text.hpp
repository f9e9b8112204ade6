// Joins strings, numbers and anything with a `to_string` into a message.
#pragma once

#include <array>
#include <charconv>
#include <string>
#include <string_view>
#include <type_traits>

namespace weft::detail {

// These two are out of line, since each file would otherwise compile them into every message.
[[gnu::noinline]] inline void append_string(std::string& text, std::string_view part) {
  text += part;
}

template <class T>
[[gnu::noinline]] void append_number(std::string& text, T number) {
  std::array<char, 32> digits{};
  const char* end = std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr;
  append_string(text, {digits.data(), static_cast<std::size_t>(end - digits.data())});
}

template <class T>
void append_text(std::string& text, const T& part) {
  if constexpr (std::is_convertible_v<const T&, std::string_view>) {
    append_string(text, part);
  } else if constexpr (std::is_arithmetic_v<T>) {
    append_number(text, part);
  } else {
    append_string(text, to_string(part));
  }
}

template <class... Parts>
std::string cat(const Parts&... parts) {
  std::string text;
  (append_text(text, parts), ...);
  return text;
}

/// The bytes of the UTF-8 character that `text` starts with, or 0 if it starts with none.
constexpr std::size_t utf8_length(std::string_view text) noexcept {
  const auto byte = [&](std::size_t i) {
    return static_cast<unsigned char>(i < text.size() ? text[i] : '\xff');
  };
  const unsigned first = byte(0);
  if (first < 0x80) return 1;
  if (first < 0xc2 || first > 0xf4) return 0;
  // The second byte rules out overlong forms, surrogates and all beyond U+10FFFF.
  const unsigned least = first == 0xe0 ? 0xa0 : first == 0xf0 ? 0x90 : 0x80;
  const unsigned most = first == 0xed ? 0x9f : first == 0xf4 ? 0x8f : 0xbf;
  if (byte(1) < least || byte(1) > most) return 0;
  const std::size_t length = first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
  for (std::size_t i = 2; i < length; ++i) {
    if (byte(i) >> 6 != 2) return 0;
  }
  return length;
}

}  // namespace weft::detail

namespace weft {

/// `name` as plain text for a terminal or a log: the bytes of control characters, and those that
/// are not UTF-8, are spelled out like `\x1b`. Errors show names this way already.
inline std::string printable(std::string_view name) {
  constexpr std::string_view hex = "0123456789abcdef";
  std::string text;
  while (!name.empty()) {
    const auto byte = static_cast<unsigned char>(name[0]);
    std::size_t length = detail::utf8_length(name);
    // U+0080 to U+009F are controls too. Their second byte is then left over, and spelled out next.
    const bool is_c1 = length == 2 && byte == 0xc2 && static_cast<unsigned char>(name[1]) < 0xa0;
    if (length == 0 || byte < 0x20 || byte == 0x7f || is_c1) {
      const std::array escape = {'\\', 'x', hex[byte / 16], hex[byte % 16]};
      detail::append_string(text, {escape.data(), escape.size()});
      length = 1;
    } else {
      detail::append_string(text, {name.data(), length});
    }
    name.remove_prefix(length);
  }
  return text;
}

namespace detail {

/// A name from a file or a user, as a message shows it.
inline std::string quote(std::string_view name) { return cat("\"", printable(name), "\""); }

}  // namespace detail
}  // namespace weft
