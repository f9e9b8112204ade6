// One tile of a product: it brings its operands into the forms that the microkernel takes.
#pragma once

#include <algorithm>

#include "weft/compute/gemm/blocking.hpp"
#include "weft/compute/gemm/copy_grid.hpp"
#include "weft/sched/job.hpp"

namespace weft::detail {

class GemmTile {
 public:
  /// Of the scratch, the start is for B, which a worker may keep from tile to tile.
  static constexpr Index b_bytes = Index{1} << 19;
  static constexpr Index sum_bytes = 4;

  /// `stripe` and `band` count the blocks of columns and, through all batches, of rows. `sums`
  /// has room for the tile's partial sums, if K has several blocks and C cannot hold them.
  GemmTile(const GemmProblem& problem, const GemmInfo& blocks, Index multi, Index stripe,
           Index band, std::byte* scratch, std::byte* sums = nullptr) noexcept
      : problem_(problem),
        kernel_(*problem.kernel),
        scratch_(scratch),
        sums_(sums),
        multi_(multi),
        column_(stripe * blocks.block_columns),
        columns_(std::min(blocks.block_columns, problem.c.columns - column_)) {
    const Index bands = ceil_div(problem.c.rows, blocks.block_rows);
    batch_ = band / bands;
    row_ = band % bands * blocks.block_rows;
    rows_ = std::min(blocks.block_rows, problem.c.rows - row_);
  }

  [[nodiscard]] Index column() const noexcept { return column_; }

  /// Packs the tile's columns from `first` on, for `depth` rows of B from `k`, into the scratch.
  void pack_b(Index k, Index depth, Index first = 0) const noexcept {
    const AnyMatrix& b = problem_.b;
    kernel_.pack_b({b.at(multi_, 0, k, column_ + first), b.row_stride, b.column_stride}, depth,
                   columns_ - first, scratch_);
  }

  /// Adds that part of K. `panels` begin at the tile's first column.
  void multiply_packed(Index k, Index depth, const std::byte* panels,
                       const Upcoming& upcoming) const noexcept {
    multiply(k, depth, 0, columns_,
             RightOperand::packed(panels, std::max<Index>(kernel_.b.panel_bytes(depth), 1)),
             upcoming);
  }

  void multiply_in_place(Index k, Index depth) const noexcept {
    const AnyMatrix& b = problem_.b;
    if (!b.has_contiguous_rows()) {
      return multiply(k, depth, 0, columns_,
                      RightOperand::by_columns(b.at(multi_, 0, k, column_), b.column_stride));
    }
    const Index whole = columns_ - columns_ % kernel_.in_place_columns;
    // Rows that lie far apart are taken a few at a time, as streams that the prefetcher can follow.
    const bool is_far = problem_.c.rows > 1 &&
                        depth * b.row_stride * b.element_bytes > cache_sizes().l1 &&
                        !streams_b_from_l2(problem_);
    const Index step = is_far && problem_.c.has_contiguous_rows() ? 64 : std::max<Index>(depth, 1);
    for (Index done = 0; done == 0 || done < depth; done += step) {
      const Index part = std::min(step, depth - done);
      multiply(k + done, part, 0, whole,
               RightOperand::in_place(b.at(multi_, 0, k + done, column_), b.row_stride));
      if (whole == columns_) continue;
      pack_b(k + done, part, whole);
      multiply(k + done, part, whole, columns_ - whole,
               RightOperand::packed(scratch_, kernel_.b.panel_bytes(step)));
    }
  }

 private:
  // The parts of the scratch after B's. Blocking keeps each within `part_bytes`.
  enum class Part : std::uint8_t { a, c, residual };
  static constexpr Index part_bytes = (Scratch::capacity - b_bytes) / 3;

  /// A piece of C or of the residual, with contiguous rows.
  struct Rows {
    std::byte* data;
    Index stride;
  };

  [[nodiscard]] std::byte* memory(Part part) const noexcept {
    return scratch_ + b_bytes + static_cast<Index>(part) * part_bytes;
  }

  [[nodiscard]] LeftOperand left(Index k, Index depth) const noexcept {
    const AnyMatrix& a = problem_.a;
    const std::byte* first = a.at(multi_, batch_, row_, k);
    const bool packs = kernel_.pack_a_from_columns == 0 ||
                       (columns_ >= kernel_.pack_a_from_columns && rows_ >= kernel_.mr());
    if (a.has_contiguous_rows() && !packs) return LeftOperand::in_place(first, a.row_stride);
    kernel_.pack_a({first, a.row_stride, a.column_stride}, rows_, depth, memory(Part::a));
    return LeftOperand::packed(memory(Part::a), std::max<Index>(kernel_.a.panel_bytes(depth), 1));
  }

  /// Copies between a piece of `matrix` and its stand-in in the scratch.
  void transfer(const AnyMatrix& matrix, Index column, Index columns, std::byte* staged,
                bool inward) const noexcept {
    const Index size = matrix.element_bytes;
    std::byte* const outer = matrix.at(multi_, batch_, row_, column);
    const ByteGrid there{outer, matrix.row_stride * size, matrix.column_stride * size};
    const ByteGrid here{staged, columns * size, size};
    copy_grid(inward ? there : here, inward ? here : there, rows_, columns, size);
  }

  [[nodiscard]] Rows rows_of(const AnyMatrix& matrix, Index column, Index columns, Part part,
                             bool is_read) const noexcept {
    if (matrix.has_contiguous_rows())
      return {matrix.at(multi_, batch_, row_, column), matrix.row_stride};
    if (is_read) transfer(matrix, column, columns, memory(part), true);
    return {memory(part), columns};
  }

  /// The first part of K brings in bias and residual, and the last applies the activation.
  void multiply(Index k, Index depth, Index first, Index columns, const RightOperand& b,
                const Upcoming& upcoming = {}) const noexcept {
    const Index column = column_ + first;
    const bool is_last = k + depth == problem_.a.columns;
    GemmCall call{.rows = rows_,
                  .columns = columns,
                  .depth = depth,
                  .a = left(k, depth),
                  .b = b,
                  .epilogue = problem_.epilogue,
                  .upcoming = upcoming};
    Epilogue& epilogue = call.epilogue;
    epilogue.bias = k == 0 && epilogue.bias != nullptr
                        ? static_cast<const std::byte*>(epilogue.bias) + column * sum_bytes
                        : nullptr;
    if (!is_last) epilogue.activation = {};
    if (k == 0 && problem_.residual.data != nullptr) {
      const Rows residual = rows_of(problem_.residual, column, columns, Part::residual, true);
      epilogue.residual = residual.data;
      epilogue.residual_stride = residual.stride;
    }
    Conversion conversion;
    if (problem_.conversion) {
      conversion = problem_.conversion->from_column(column);
      epilogue.conversion = &conversion;
    }

    if (!problem_.sums_in_c() && !is_last) {
      conversion.output = problem_.sum_type;
      epilogue.beta = k == 0 ? 0 : 1;
      call.c = sums_;
      call.c_stride = columns;
      return kernel_.multiply(call);
    }
    if (k > 0 && problem_.sums_in_c()) {
      epilogue.beta = 1;
    } else if (k > 0) {
      epilogue.residual = sums_;
      epilogue.residual_stride = columns;
    }
    const Rows c = rows_of(problem_.c, column, columns, Part::c, epilogue.beta != 0);
    call.c = c.data;
    call.c_stride = c.stride;
    kernel_.multiply(call);
    if (!problem_.c.has_contiguous_rows()) transfer(problem_.c, column, columns, c.data, false);
  }

  const GemmProblem& problem_;
  const GemmKernel& kernel_;
  std::byte* scratch_;
  std::byte* sums_;
  Index multi_;
  Index column_;
  Index columns_;
  Index batch_;
  Index row_;
  Index rows_;
};

/// Where the block of B for that stripe and layer lies, packed or not.
inline Upcoming block_of_b(const GemmProblem& problem, const GemmInfo& blocks, Index multi,
                           Index stripe, Index layer) noexcept {
  const AnyMatrix& b = problem.b;
  const Index k = layer * blocks.block_depth;
  const Index column = stripe * blocks.block_columns;
  const Index depth = std::min(blocks.block_depth, b.rows - k);
  const Index columns = std::min(blocks.block_columns, b.columns - column);
  if (multi >= b.multis || depth <= 0) return {};
  if (problem.packed != nullptr) {
    const PanelFormat& format = problem.kernel->b;
    return {address_number(problem.packed->block(multi, k), format.bytes(depth, column)),
            format.bytes(depth, columns)};
  }
  const std::uintptr_t first = address_number(b.at(multi, 0, k, column));
  const Index size = b.element_bytes;
  if (b.column_stride == 1) return {first, columns * size, depth, b.row_stride * size};
  return b.row_stride == 1 ? Upcoming{first, depth * size, columns, b.column_stride * size}
                           : Upcoming{};
}

/// How many of each kind of block a product has.
struct GemmCounts {
  GemmCounts() = default;
  GemmCounts(const GemmProblem& problem, const GemmInfo& blocks) noexcept
      : stripes(ceil_div(problem.c.columns, blocks.block_columns)),
        bands(problem.c.batches * ceil_div(problem.c.rows, blocks.block_rows)),
        layers(std::max<Index>(ceil_div(problem.a.columns, blocks.block_depth), 1)) {}

  Index stripes = 0;  ///< Of columns.
  Index bands = 0;    ///< Of rows, through all batches.
  Index layers = 0;   ///< Of K.
};

}  // namespace weft::detail
