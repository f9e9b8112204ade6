// What the fuzzers of readers and decoders hold them to, beyond the sanitizers' checks.
#pragma once

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <string_view>

#include "weft/core/tensor.hpp"

namespace weft::test {

inline void insist(bool holds, const char* claim) {
  if (holds) return;
  std::fprintf(stderr, "It does not hold that %s.\n", claim);
  std::abort();
}

/// What `read` returns, or nothing if it throws an Error. Any other exception ends the program.
template <class Read>
auto unless_refused(Read read) -> std::optional<decltype(read())> {
  try {
    return read();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    insist(!message.empty() && printable(message) == message, "an error is a line of plain text");
    return std::nullopt;
  }
}

inline bool is_same_tensor(const TensorView& a, const TensorView& b) {
  return a.type() == b.type() && a.shape() == b.shape() && std::ranges::equal(a.bytes(), b.bytes());
}

inline void insist_on_sound_shape(DataType type, const Shape& shape) {
  Index stride = size_of(type);
  for (const Index size : shape) {
    insist(size >= 0 && !__builtin_mul_overflow(stride, std::max<Index>(size, 1), &stride),
           "a tensor's strides do not overflow, even if it is empty");
  }
}

inline void insist_on_sound_tensor(const TensorView& tensor) {
  insist_on_sound_shape(tensor.type(), tensor.shape());
  if (tensor.type() != DataType::boolean) return;
  for (const std::byte value : tensor.bytes()) insist(value <= std::byte{1}, "a bool is 0 or 1");
}

}  // namespace weft::test
