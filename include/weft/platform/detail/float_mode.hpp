// The thread's floating-point mode. A job sets it on entry, so that its results do not depend on
// which thread ran a tile.
#pragma once

#include <cstdint>

namespace weft::detail {

// Each target names its control register, the bits that flush denormals and those that round.
#if defined(__x86_64__) || defined(__i386__)

using FloatMode = std::uint32_t;
inline constexpr FloatMode float_flush_bits = 0x8040;  // MXCSR.FTZ and DAZ
inline constexpr FloatMode float_rounding_bits = 0x6000;

inline FloatMode read_float_mode() noexcept {
  FloatMode mode = 0;
  asm volatile("stmxcsr %0" : "=m"(mode));
  return mode;
}

inline void write_float_mode(FloatMode mode) noexcept {
  asm volatile("ldmxcsr %0" : : "m"(mode) : "memory");
}

#elif defined(__aarch64__)

using FloatMode = std::uint64_t;
inline constexpr FloatMode float_flush_bits = 1U << 24;  // FPCR.FZ
inline constexpr FloatMode float_rounding_bits = 3U << 22;

inline FloatMode read_float_mode() noexcept {
  FloatMode mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}

inline void write_float_mode(FloatMode mode) noexcept {
  asm volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}

#elif defined(__arm__) && defined(__ARM_FP)

using FloatMode = std::uint32_t;
inline constexpr FloatMode float_flush_bits = 1U << 24;  // FPSCR.FZ; NEON always flushes
inline constexpr FloatMode float_rounding_bits = 3U << 22;

inline FloatMode read_float_mode() noexcept {
  FloatMode mode = 0;
  asm volatile("vmrs %0, fpscr" : "=r"(mode));
  return mode;
}

inline void write_float_mode(FloatMode mode) noexcept {
  asm volatile("vmsr fpscr, %0" : : "r"(mode) : "memory");
}

#else

using FloatMode = std::uint32_t;
inline constexpr FloatMode float_flush_bits = 0;
inline constexpr FloatMode float_rounding_bits = 0;

inline FloatMode read_float_mode() noexcept { return 0; }
inline void write_float_mode(FloatMode /*mode*/) noexcept {}

#endif

/// While it lives, the thread rounds and flushes as in `mode`. Its own mode then returns.
class FloatModeGuard {
 public:
  explicit FloatModeGuard(FloatMode mode) noexcept
      : before_(read_float_mode()), changed_(((before_ ^ mode) & controls) != 0) {
    if (changed_) write_float_mode((before_ & ~controls) | (mode & controls));
  }

  FloatModeGuard(const FloatModeGuard&) = delete;
  FloatModeGuard& operator=(const FloatModeGuard&) = delete;

  ~FloatModeGuard() {
    if (changed_) write_float_mode(before_);
  }

 private:
  static constexpr FloatMode controls = float_flush_bits | float_rounding_bits;

  FloatMode before_;
  bool changed_;
};

/// Rounds to nearest, and flushes denormals exactly if `flush` is set.
class FlushDenormals : public FloatModeGuard {
 public:
  explicit FlushDenormals(bool flush) noexcept : FloatModeGuard(flush ? float_flush_bits : 0) {}
};

}  // namespace weft::detail
