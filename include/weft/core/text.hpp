// Joins strings, numbers and anything with a `to_string` into a message.
#pragma once

#include <array>
#include <charconv>
#include <string>
#include <string_view>
#include <type_traits>

namespace weft::detail {

template <class T>
void append_text(std::string& text, const T& part) {
  if constexpr (std::is_convertible_v<const T&, std::string_view>) {
    text += std::string_view(part);
  } else if constexpr (std::is_arithmetic_v<T>) {
    std::array<char, 32> digits{};
    text.append(digits.data(),
                std::to_chars(digits.data(), digits.data() + digits.size(), part).ptr);
  } else {
    text += to_string(part);
  }
}

template <class... Parts>
std::string cat(const Parts&... parts) {
  std::string text;
  (append_text(text, parts), ...);
  return text;
}

/// Puts a name from a file or a user in quotes, with control characters spelled out, so that it
/// stays plain text in a terminal or a log.
inline std::string quote(std::string_view name) {
  constexpr std::string_view hex = "0123456789abcdef";
  std::string text = "\"";
  for (const char letter : name) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte < 0x20 || byte == 0x7f) {
      text += {'\\', 'x', hex[byte / 16], hex[byte % 16]};
    } else {
      text += letter;
    }
  }
  return text + '"';
}

}  // namespace weft::detail
