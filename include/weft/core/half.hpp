// The two 16-bit floating-point formats, as storage types that convert to and from float.
#pragma once

#include <bit>
#include <cstdint>

namespace weft {

/// IEEE 754 binary16. Conversion from float rounds to nearest, ties to even.
class Float16 {
 public:
  Float16() = default;

  constexpr explicit Float16(float value) noexcept : bits_(narrow(value)) {}

  constexpr explicit operator float() const noexcept {
    const std::uint32_t sign = (bits_ & 0x8000U) << 16;
    const std::uint32_t magnitude = bits_ & 0x7fffU;
    if (magnitude >= 0x7c00) return std::bit_cast<float>(sign | 0x7f800000U | (magnitude << 13));
    if (magnitude >= 0x0400) return std::bit_cast<float>(sign | ((magnitude << 13) + rebias));
    const float subnormal = static_cast<float>(magnitude) * 0x1p-24F;
    return sign != 0 ? -subnormal : subnormal;
  }

  static constexpr Float16 from_bits(std::uint16_t bits) noexcept {
    return std::bit_cast<Float16>(bits);
  }
  [[nodiscard]] constexpr std::uint16_t bits() const noexcept { return bits_; }

 private:
  static constexpr std::uint32_t rebias = (127U - 15U) << 23;

  static constexpr std::uint16_t narrow(float value) noexcept {
    const auto word = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t magnitude = word & 0x7fffffffU;
    std::uint32_t half = 0;
    if (magnitude > 0x7f800000U) {
      half = 0x7e00;
    } else if (magnitude >= std::bit_cast<std::uint32_t>(65520.0F)) {
      half = 0x7c00;
    } else if (magnitude >= std::bit_cast<std::uint32_t>(0x1p-14F)) {
      half = (magnitude - rebias + 0xfffU + ((magnitude >> 13) & 1U)) >> 13;
    } else {
      // Beside 0.5, a float's last bit weighs 2^-24, so the addition rounds to a subnormal half.
      half = std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) & 0x7ffU;
    }
    return static_cast<std::uint16_t>(((word >> 16) & 0x8000U) | half);
  }

  std::uint16_t bits_;
};

/// The upper half of a float. Conversion from float rounds to nearest, ties to even.
class BFloat16 {
 public:
  BFloat16() = default;

  constexpr explicit BFloat16(float value) noexcept : bits_(narrow(value)) {}

  constexpr explicit operator float() const noexcept {
    return std::bit_cast<float>(std::uint32_t{bits_} << 16);
  }

  static constexpr BFloat16 from_bits(std::uint16_t bits) noexcept {
    return std::bit_cast<BFloat16>(bits);
  }
  [[nodiscard]] constexpr std::uint16_t bits() const noexcept { return bits_; }

 private:
  static constexpr std::uint16_t narrow(float value) noexcept {
    const auto word = std::bit_cast<std::uint32_t>(value);
    const bool is_nan = (word & 0x7fffffffU) > 0x7f800000U;
    const std::uint32_t rounded = is_nan ? word | 0x400000U : word + 0x7fffU + ((word >> 16) & 1U);
    return static_cast<std::uint16_t>(rounded >> 16);
  }

  std::uint16_t bits_;
};

}  // namespace weft
