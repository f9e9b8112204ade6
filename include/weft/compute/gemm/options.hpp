// The typed side of GEMM: its options, packed B, and their way into an untyped problem.
#pragma once

#include <algorithm>
#include <limits>
#include <memory>
#include <optional>
#include <span>

#include "weft/compute/gemm/detail/validation.hpp"
#include "weft/compute/product/blocking.hpp"
#include "weft/core/detail/access.hpp"

namespace weft {

/// What products of A and B are summed in: float, or for 8-bit operands `std::int32_t`, except that
/// two unsigned ones give `std::uint32_t`.
template <class A, class B = A>
using GemmSum = typename detail::GemmKernels<A, B>::Sum;

/// The element types that multiply. A and B are both float, Float16 or BFloat16, or any two 8-bit
/// integers. C is not const. It is their GemmSum or float, or an 8-bit integer or Float16 if A is.
template <class A, class B, class C>
concept GemmTypes =
    requires { typename GemmSum<A, B>; } &&
    (std::is_same_v<C, GemmSum<A, B>> || std::is_same_v<C, float> ||
     (sizeof(A) == 1 && sizeof(C) == 1 && std::is_integral_v<C> && !std::is_same_v<C, bool>) ||
     (std::is_same_v<A, Float16> && std::is_same_v<C, Float16>));

/// How Float16 operands are summed. Other types ignore it.
enum class GemmPrecision : std::uint8_t {
  full,  ///< In float.
  /// In Float16 where the CPU has such arithmetic, for twice the speed. Sums then keep 11 bits,
  /// and overflow beyond 65504.
  half,
};

namespace detail {

struct Float16Sums;

template <class A, class B>
const GemmKernel& choose_kernel(std::optional<Isa> cap, GemmPrecision precision) {
  using Reduced = std::conditional_t<std::is_same_v<B, Float16>, Float16Sums, B>;
  return precision == GemmPrecision::half ? best_gemm_kernel<A, Reduced>(cap)
                                          : best_gemm_kernel<A, B>(cap);
}

/// What a PackedMatrix holds: one packed B for each multi.
struct PackedStack {
  PackedStack(const GemmKernel& kernel, AnyMatrix b)
      : weights(kernel, checked_blocks(kernel, b), b.columns),
        multis(b.multis),
        memory(checked_product(multis, weights.bytes())) {
    if (b.rows == 0) b.data = this;  // Nothing is read, but a null address must not be offset.
    for (Index multi = 0; multi < multis && b.columns > 0; ++multi) {
      weights.pack(b.matrix(multi), 0, b.rows, 0, b.columns,
                   memory.data() + multi * weights.bytes());
    }
  }

  static DepthBlocks checked_blocks(const GemmKernel& kernel, const AnyMatrix& b) {
    checked_extent(b, "B");
    require(b.batches == 1, "B has ", b.batches, " batches, but batches share one B");
    return {{b.rows}, deepest_block(kernel, b.columns)};
  }

  PackedWeights weights;
  Index multis;
  AlignedBuffer memory;
};

}  // namespace detail

/// For 8-bit operands, with sum = (A - a_zero_point) (B - b_zero_point) + bias + residual:
///
///   a 32-bit integer C is sum + beta C, where beta is 0 or 1;
///   a float C is activation(sum * scale);
///   an 8-bit C is that, rounded to even, plus c_zero_point, and saturated.
struct GemmQuantization {
  std::int32_t a_zero_point = 0;
  std::int32_t b_zero_point = 0;
  std::span<const std::int32_t> b_zero_points{};  ///< One per column, in place of `b_zero_point`.
  float scale = 1;
  std::span<const float> scales{};  ///< One per column, in place of `scale`.
  std::int32_t c_zero_point = 0;
};

/// C = activation(alpha A B + beta C + bias + residual). With a beta of 0, C is not read. All the
/// memory that it names must last until the product has ended.
template <class Sum>
struct GemmOptions {
  float alpha = 1;
  float beta = 0;
  std::span<const Sum> bias{};       ///< Empty, or one per column, for all batches and multis.
  MatrixView<const Sum> residual{};  ///< Absent, or of C's sizes.
  Activation activation{};
  GemmQuantization quantization{};
  /// Caps the instruction set. A PackedMatrix has made that choice already.
  std::optional<Isa> isa{};
  GemmPrecision precision = GemmPrecision::full;  ///< A PackedMatrix has its own.
  /// Treats denormal numbers as zero. They can cost a hundred cycles each.
  bool flush_denormals = false;
};

/// They hold for every product with that PackedMatrix, in place of those in GemmOptions.
struct PackOptions {
  std::optional<Isa> isa{};  ///< Caps the instruction set.
  GemmPrecision precision = GemmPrecision::full;
};

/// B in the form that the microkernel reads, for products with an A of that type. It is a copy, so
/// the original may be freed. It is immutable, and copies of it share their memory.
template <class B, class A = B>
class PackedMatrix {
 public:
  explicit PackedMatrix(const MatrixView<const B>& b, const PackOptions& options = {})
      : state_(std::make_shared<const detail::PackedStack>(
            detail::choose_kernel<A, B>(options.isa, options.precision), detail::AnyMatrix(b))) {}

  [[nodiscard]] Index rows() const noexcept { return state_->weights.blocks().depth(); }
  [[nodiscard]] Index columns() const noexcept { return state_->weights.columns(); }

  /// The memory that it takes.
  [[nodiscard]] Index packed_bytes() const noexcept { return state_->memory.size(); }

 private:
  friend struct detail::Access;
  std::shared_ptr<const detail::PackedStack> state_;
};

template <class B>
PackedMatrix(MatrixView<B>, PackOptions = {}) -> PackedMatrix<std::remove_const_t<B>>;

namespace detail {

/// The largest distance of a value of T from any of those zero points.
template <class T>
Index largest_offset(std::span<const std::int32_t> zeros, const char* name) {
  constexpr Index lowest = std::is_signed_v<T> ? -128 : 0;
  Index largest = 1;
  for (const Index zero : zeros) {
    require(zero >= lowest && zero <= lowest + 255, name, " ", zero, " does not fit ",
            data_type_of<T>);
    largest = std::max({largest, zero - lowest, lowest + 255 - zero});
  }
  return largest;
}

template <class A, class B, class C>
Conversion checked_conversion(const GemmOptions<GemmSum<A, B>>& options, Index depth,
                              Index columns) {
  using Sum = GemmSum<A, B>;
  const GemmQuantization& q = options.quantization;
  constexpr bool is_raw = std::is_same_v<C, Sum>;
  require(options.alpha == 1 && (options.beta == 0 || (is_raw && options.beta == 1)),
          "for 8-bit operands alpha is 1, and beta is 0, or 1 for a 32-bit integer C");
  require(!is_raw ||
              (options.activation.kind == ActivationKind::none && q.scale == 1 && q.scales.empty()),
          "a 32-bit integer C takes neither scale nor activation");
  require((q.scales.empty() || std::ssize(q.scales) == columns) &&
              (q.b_zero_points.empty() || std::ssize(q.b_zero_points) == columns),
          "scales and b_zero_points need one entry for each of the ", columns, " columns");
  if constexpr (sizeof(C) == 1) largest_offset<C>({&q.c_zero_point, 1}, "c_zero_point");
  const Index term =
      largest_offset<A>({&q.a_zero_point, 1}, "a_zero_point") *
      largest_offset<B>(q.b_zero_points.empty() ? std::span(&q.b_zero_point, 1) : q.b_zero_points,
                        "b_zero_point");
  const bool has_zeros = q.a_zero_point != 0 || q.b_zero_point != 0 || !q.b_zero_points.empty();
  const Index most = is_raw && !has_zeros ? Index{std::numeric_limits<Sum>::max()} : INT32_MAX;
  require(depth <= most / term, "a K of ", depth, " can overflow the 32-bit sums; the most is ",
          most / term);
  return {.output = data_type_of<C>,
          .a_zero = q.a_zero_point,
          .b_zero = q.b_zero_points.empty() ? q.b_zero_point : 0,
          .b_zeros = q.b_zero_points.empty() ? nullptr : q.b_zero_points.data(),
          .scale = q.scales.empty() ? q.scale : 1,
          .scales = q.scales.empty() ? nullptr : q.scales.data(),
          .c_zero = q.c_zero_point};
}

inline bool is_neutral(const GemmQuantization& q) noexcept {
  return (q.a_zero_point | q.b_zero_point | q.c_zero_point) == 0 && q.scale == 1 &&
         q.b_zero_points.empty() && q.scales.empty();
}

/// All of a problem but its B.
template <class A, class B, class C>
GemmProblem typed_problem(const MatrixView<const A>& a, const MatrixView<C>& c,
                          const GemmOptions<GemmSum<A, B>>& options) {
  require(options.bias.empty() || std::ssize(options.bias) == c.columns, "the bias has ",
          options.bias.size(), " entries, but C has ", c.columns, " columns");
  GemmProblem problem{.a = AnyMatrix(a),
                      .c = AnyMatrix(c),
                      .residual = AnyMatrix(options.residual),
                      .output = {.alpha = options.alpha,
                                 .beta = options.beta,
                                 .bias = options.bias.empty() ? nullptr : options.bias.data(),
                                 .activation = options.activation},
                      .sum_type = data_type_of<GemmSum<A, B>>};
  if constexpr (sizeof(A) == 1) {
    problem.output.conversion = checked_conversion<A, B, C>(options, a.columns, c.columns);
  } else {
    require(is_neutral(options.quantization), "quantization is for 8-bit operands only");
    if constexpr (sizeof(A) == 2) problem.output.conversion = {.output = data_type_of<C>};
  }
  return problem;
}

}  // namespace detail
}  // namespace weft
