// The contract between GEMM microkernels and the product core, compute/product/, which calls them.
//
// A microkernel computes a rectangle of C = A B. It goes through it in *register tiles* of `mr`
// rows by `nr` columns, whose sums stay in registers while it runs along the *depth*, K. It reads
// B, and sometimes A, in *panels*: `nr` columns or `mr` rows, *packed* in the order in which its
// loop needs them.
//
// A microkernel owns its tile size and its packing formats, and handles its own edges. It never
// allocates or schedules, and touches no memory outside its operands. Its types are erased here, so
// that one core serves them all. Strides count elements, unless their name says bytes.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <string_view>

#include "weft/core/activation.hpp"
#include "weft/core/arithmetic.hpp"
#include "weft/kernels/gemm/prefetch.hpp"
#include "weft/platform/isa.hpp"

namespace weft::detail {

struct Conversion;

/// A matrix in the caller's memory.
struct Strided {
  const void* data = nullptr;
  Index row_stride = 0;
  Index column_stride = 1;
  Index element_bytes = 4;

  /// The part of it that starts at that row and column.
  [[nodiscard]] Strided from(Index row, Index column) const noexcept {
    const Index offset = (row * row_stride + column * column_stride) * element_bytes;
    return {static_cast<const std::byte*>(data) + offset, row_stride, column_stride, element_bytes};
  }

  /// For C, which is made from an address that is not const.
  [[nodiscard]] void* writable() const noexcept { return const_cast<void*>(data); }
};

/// A packed operand is a sequence of panels, each of `width` rows of A or columns of B.
struct PanelFormat {
  Index width = 1;
  Index element_bytes = 4;
  Index depth_multiple = 1;  ///< The depth is padded to a multiple of this.
  Index extra_bytes = 0;     ///< Per panel, for such things as sums.
  /// Whether a panel of B is simply its rows, one after another. Some of its rows can then be
  /// packed without the others, and be read back.
  bool is_plain = false;
  /// Not 0 for weights that are quantized in blocks. Each `depth_multiple` rows of a column then
  /// are codes of this many bits and `group_floats` floats, and `element_bytes` is an estimate.
  Index code_bits = 0;
  Index group_floats = 0;

  [[nodiscard]] constexpr Index row_bytes() const noexcept { return width * element_bytes; }

  [[nodiscard]] constexpr Index group_bytes() const noexcept {
    return width * (depth_multiple * code_bits / 8 + group_floats * Index{sizeof(float)});
  }

  [[nodiscard]] constexpr Index panel_bytes(Index depth) const noexcept {
    if (code_bits != 0) return ceil_div(depth, depth_multiple) * group_bytes() + extra_bytes;
    return round_up(depth, depth_multiple) * row_bytes() + extra_bytes;
  }

  /// For `count` rows of A or columns of B.
  [[nodiscard]] constexpr Index bytes(Index depth, Index count) const noexcept {
    return ceil_div(count, width) * panel_bytes(depth);
  }
};

/// Where a microkernel finds A.
struct LeftOperand {
  const void* data = nullptr;
  Index row_stride = 0;
  Index panel_bytes = 0;               ///< Not 0 if A is packed.
  const void* const* table = nullptr;  ///< Not null if A is indirect.
  Index taps = 1;
  Index tap_stride = 0;
  Index offset = 0;
  Index depth_stride = 1;

  /// Each row is contiguous.
  static LeftOperand in_place(const void* data, Index row_stride) noexcept {
    return {.data = data, .row_stride = row_stride};
  }

  /// Each column is contiguous. Only the f32 kernels read this form, and only beside a B in place
  /// that has contiguous rows and under 256 columns.
  static LeftOperand transposed(const void* data, Index depth_stride) noexcept {
    return {.data = data, .row_stride = 1, .depth_stride = depth_stride};
  }

  /// As `pack_a` left it.
  static LeftOperand packed(const void* data, Index panel_bytes) noexcept {
    return {.data = data, .panel_bytes = panel_bytes};
  }

  /// Row r is `taps` pieces, each as long as the call's depth. Piece t starts `offset` elements
  /// after `table[r * row_stride + t * tap_stride]`. B then has `taps` times the depth in rows.
  static LeftOperand indirect(const void* const* table, Index row_stride, Index taps,
                              Index tap_stride, Index offset = 0) noexcept {
    return {.row_stride = row_stride,
            .table = table,
            .taps = taps,
            .tap_stride = tap_stride,
            .offset = offset};
  }
};

/// Where a microkernel finds B.
struct RightOperand {
  const void* data = nullptr;
  Index panel_bytes = 0;  ///< Not 0 if B is packed.
  Index row_stride = 0;
  Index column_stride = 1;
  const PanelFormat* format = nullptr;  ///< For a kernel that reads several.

  /// As `pack_b` left it, from the start of any panel.
  static RightOperand packed(const void* data, Index panel_bytes) noexcept {
    return {.data = data, .panel_bytes = panel_bytes};
  }

  /// The same for panels of that format and depth. A `panel_bytes` of 0 would mean that B is
  /// not packed, so empty panels get 1.
  static RightOperand packed(const void* data, const PanelFormat& format, Index depth) noexcept {
    return {.data = data,
            .panel_bytes = std::max<Index>(format.panel_bytes(depth), 1),
            .format = &format};
  }

  /// Each row is contiguous, and the call's columns are a multiple of `in_place_columns`.
  static RightOperand in_place(const void* data, Index row_stride) noexcept {
    return {.data = data, .row_stride = row_stride};
  }

  /// Each column is contiguous, and A is in place. These are dot products, which add in
  /// another order and so round differently.
  static RightOperand by_columns(const void* data, Index column_stride) noexcept {
    return {.data = data, .row_stride = 1, .column_stride = column_stride};
  }
};

/// C = activation(alpha A B + bias + beta C + residual). Pointers are to the call's first row and
/// column, and to elements of the type of the sums. With a beta of 0, C is not read.
struct Epilogue {
  float alpha = 1;
  float beta = 0;
  const void* bias = nullptr;  ///< One per column.
  const void* residual = nullptr;
  Index residual_stride = 0;
  Activation activation = {};
  const Conversion* conversion = nullptr;  ///< For 8-bit and 16-bit operands.

  /// Whether C is just A B, but for the conversion.
  [[nodiscard]] bool is_plain() const noexcept {
    return alpha == 1 && beta == 0 && bias == nullptr && residual == nullptr &&
           activation.kind == ActivationKind::none;
  }
};

/// A product of any size, 0 included. It is fastest when `depth` rows of B stay in the L2 cache.
/// An element's value does not depend on the rows and columns that are computed with it.
struct GemmCall {
  Index rows = 0;
  Index columns = 0;
  Index depth = 0;
  LeftOperand a = {};
  RightOperand b = {};
  void* c = nullptr;
  Index c_stride = 0;
  Epilogue epilogue = {};
  Upcoming upcoming = {};  ///< What later calls will read, for a kernel that prefetches.
  /// Whether a kernel may prefetch the `mr` rows of A after those that it multiplies. Past the end
  /// of A there may be no page, and each prefetch of a missing page walks the page tables again.
  bool prefetches_a = false;
};

/// What the product core must know to feed a microkernel.
struct GemmKernelTraits {
  std::string_view name;
  Isa isa = Isa::portable;
  PanelFormat a = {};
  PanelFormat b = {};
  /// Multiply-adds per cycle on a typical core, to size tiles by.
  Index speed = 1;
  /// Packing A pays from this many columns on. 0 if A must always be packed.
  Index pack_a_from_columns = 0;
  /// 0 if B must always be packed.
  Index in_place_columns = 0;
  /// Strips of B are at least this wide, to spread the cost of reading or copying A.
  Index least_block_columns = 128;
  /// Up to this many rows, B is best read `by_columns` if they are contiguous. 0 if it cannot be.
  Index dot_rows = 0;
};

/// `pack_a(a, rows, depth, out)` and `pack_b(b, depth, columns, out)` write whole panels.
template <class K>
concept Microkernel = requires(const Strided& matrix, Index size, void* out, const GemmCall& call) {
  { K::traits } -> std::convertible_to<GemmKernelTraits>;
  { K::pack_a(matrix, size, size, out) } noexcept;
  { K::pack_b(matrix, size, size, out) } noexcept;
  { K::multiply(call) } noexcept;
};

/// A microkernel as a value.
struct GemmKernel : GemmKernelTraits {
  void (*pack_a)(const Strided& a, Index rows, Index depth, void* out) noexcept;
  void (*pack_b)(const Strided& b, Index depth, Index columns, void* out) noexcept;
  void (*multiply)(const GemmCall& call) noexcept;

  [[nodiscard]] constexpr Index mr() const noexcept { return a.width; }
  [[nodiscard]] constexpr Index nr() const noexcept { return b.width; }
};

template <Microkernel K>
inline constexpr GemmKernel gemm_kernel_of = {K::traits, K::pack_a, K::pack_b, K::multiply};

/// Each pair of operand types specializes this with `Sum`, the type that it accumulates in, and
/// `all`, an array of pointers to its kernels from the fastest to the portable one.
template <class A, class B>
struct GemmKernels;

/// The fastest kernel that `is_available` under `cap`.
template <class A, class B = A>
const GemmKernel& best_gemm_kernel(std::optional<Isa> cap = std::nullopt) {
  for (const GemmKernel* kernel : GemmKernels<A, B>::all) {
    if (is_available(kernel->isa, cap)) return *kernel;
  }
  return *GemmKernels<A, B>::all.back();
}

}  // namespace weft::detail
