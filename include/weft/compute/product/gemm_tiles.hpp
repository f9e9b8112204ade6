// Applies the product core to a GemmProblem. This is what its two jobs, SteppedGemm and RingGemm,
// have in common: they differ only in who packs B and in how tiles are handed out.
//
// A problem's multis, which each have their own B, are the grid's matrices. Its batches share a B,
// so the grid sees their rows as those of one tall matrix, each batch padded to whole row blocks.
#pragma once

#include <algorithm>

#include "weft/compute/product/gemm_problem.hpp"
#include "weft/compute/product/grid.hpp"
#include "weft/sched/job.hpp"

namespace weft::detail {

class GemmTiles {
 public:
  /// `problem` outlives it.
  GemmTiles(const GemmProblem& problem, Index workers)
      : problem_(&problem),
        kernel_(problem.kernel),
        batch_rows_(problem.c.batches > 1 ? round_up(problem.c.rows, kernel_->mr())
                                          : problem.c.rows),
        grid_(make_grid(workers)) {
    const ProductBlock most = grid_.largest_block();
    // B comes first in the scratch, where a worker may keep it from one tile to the next.
    const Index packed_columns = source() == GemmSource::per_worker ? most.columns
                                 : source() == GemmSource::in_place ? 1
                                                                    : 0;
    a_offset_ = round_up(kernel_->b.bytes(most.k.depth, packed_columns), cache_line);
    staging_offset_ =
        a_offset_ + round_up(packed_rows_bytes(*kernel_, problem.a.matrix(), most), cache_line);
    const bool stages = !problem.c.has_contiguous_rows() || !problem.residual.has_contiguous_rows();
    scratch_bytes_ = staging_offset_ + (stages ? staging_bytes(most.rows, most.columns) : 0);
  }

  [[nodiscard]] const GemmKernel& kernel() const noexcept { return *kernel_; }
  [[nodiscard]] const ProductGrid& grid() const noexcept { return grid_; }
  [[nodiscard]] GemmSource source() const noexcept { return grid_.blocking().source; }

  [[nodiscard]] bool needs_partial_sums() const noexcept {
    return !problem_->sums_in_c() && grid_.blocking().depth.count() > 1;
  }

  [[nodiscard]] GemmInfo info() const {
    const Index items_per_tile = ceil_div(grid_.work().items, choose_tiling(grid_.work()).tiles);
    const Index rows = ceil_div(items_per_tile, grid_.items_per_row_block()) * kernel_->mr();
    return {kernel_->name,
            kernel_->isa,
            kernel_->mr(),
            kernel_->nr(),
            std::max(std::min(rows, round_up(problem_->c.rows, kernel_->mr())), kernel_->mr()),
            grid_.blocking().strip_columns,
            std::max<Index>(grid_.blocking().depth.largest(), 1),
            source()};
  }

  [[nodiscard]] std::byte* take_scratch(Worker& worker) const noexcept {
    return worker.scratch().take(scratch_bytes_);
  }

  /// Packs the columns of `block`, of a B that is not packed yet, into `panels`.
  void pack_b(const ProductBlock& block, std::byte* panels) const noexcept {
    kernel_->pack_b(problem_->b.matrix(block.matrix).from(block.k.first, block.column),
                    block.k.depth, block.columns, panels);
  }

  /// `panels` is what `pack_b` has made of the whole strip that `block` lies in.
  void multiply_strip_panels(const ProductBlock& block, const std::byte* panels, std::byte* scratch,
                             void* sums, const Upcoming& upcoming) const noexcept {
    const Index skipped = block.column % grid_.blocking().strip_columns;
    multiply(block,
             RightOperand::packed(panels + kernel_->b.bytes(block.k.depth, skipped), kernel_->b,
                                  block.k.depth),
             scratch, sums, upcoming);
  }

  void multiply_packed(const ProductBlock& block, std::byte* scratch, void* sums) const noexcept {
    const PackedWeights& weights = *problem_->packed;
    const std::byte* memory =
        static_cast<const std::byte*>(problem_->b.data) + block.matrix * weights.bytes();
    multiply(block, weights.panels(memory, block.k, block.column), scratch, sums,
             grid_.upcoming(weights, memory, block));
  }

  /// A kernel reads whole vectors of B in place, so the columns after the last of them are packed.
  void multiply_in_place(ProductBlock block, std::byte* scratch) const noexcept {
    const Strided b = problem_->b.matrix(block.matrix);
    const Index rest = b.column_stride == 1 ? block.columns % kernel_->in_place_columns : 0;
    block.columns -= rest;
    multiply(block, matrix_in_place(b, block), scratch, nullptr, {});
    if (rest == 0) return;
    block.column += std::exchange(block.columns, rest);
    pack_b(block, scratch);
    multiply(block, RightOperand::packed(scratch, kernel_->b, block.k.depth), scratch, nullptr, {});
  }

  /// A block's share of the part of an unpacked B that its worker is likely to pack next.
  [[nodiscard]] Upcoming upcoming_unpacked(const ProductBlock& block) const noexcept {
    const bool is_last_strip = (block.strip + 1) * grid_.items_per_strip() == grid_.work().items;
    if (is_last_strip && block.k.is_last) return {};
    const ProductBlock next =
        is_last_strip
            ? grid_.whole_strip(0, grid_.blocking().depth.containing(block.k.first + block.k.depth))
            : grid_.whole_strip(block.strip + 1, block.k);
    const Strided b = problem_->b.matrix(next.matrix).from(next.k.first, next.column);
    if (b.column_stride != 1 && b.row_stride != 1) return {};
    const Index size = b.element_bytes;
    const Upcoming all = b.column_stride == 1
                             ? Upcoming{address_number(b.data), next.columns * size, next.k.depth,
                                        b.row_stride * size}
                             : Upcoming{address_number(b.data), next.k.depth * size, next.columns,
                                        b.column_stride * size};
    return all.share(block.row, block.rows, next.rows);
  }

 private:
  [[nodiscard]] ProductGrid make_grid(Index workers) const {
    const AnyMatrix& a = problem_->a;
    const AnyMatrix& c = problem_->c;
    const ProductShape shape{c.multis, c.batches * batch_rows_, c.columns,
                             !c.has_contiguous_rows()};
    BlockCosts costs{.flops_per_output = activation_flops(problem_->output.activation)};
    // Packing a row of A that is not contiguous moves its elements one by one.
    if (!a.has_contiguous_rows())
      costs.scalars_per_row = std::min(a.columns, deepest_block(*kernel_, c.columns));
    if (problem_->packed != nullptr) {
      return {*kernel_, shape, packed_blocking(*problem_->packed, shape), costs};
    }
    const UnpackedMatrix b{a.columns, problem_->b.matrix()};
    const GemmSource source = choose_source(*kernel_, c.batches * c.rows, c.columns, b,
                                            a.has_contiguous_rows(), problem_->sums_in_c());
    return {*kernel_, shape, unpacked_blocking(*kernel_, shape, b, source, workers), costs};
  }

  /// Splits `block` where one batch ends and the next begins.
  void multiply(const ProductBlock& block, const RightOperand& b, std::byte* scratch, void* sums,
                const Upcoming& upcoming) const noexcept {
    ProductOutput output = problem_->output;
    output.partial_sums = sums;
    output.staging = scratch + staging_offset_;
    ProductBlock part = block;
    for (Index done = 0; done < block.rows; done += batch_rows_ - part.row) {
      const Index batch = (block.row + done) / batch_rows_;
      part.row = block.row + done - batch * batch_rows_;
      part.rows = std::min(block.rows - done, problem_->c.rows - part.row);
      part.sums_offset = block.sums_offset + done * block.sums_stride;
      output.c = problem_->c.matrix(block.matrix, batch);
      output.residual = problem_->residual.matrix(block.matrix, batch);
      const Strided a = problem_->a.matrix(block.matrix, batch);
      multiply_block(*kernel_, part, matrix_rows(*kernel_, a, part, scratch + a_offset_), b, output,
                     upcoming);
    }
  }

  const GemmProblem* problem_;
  const GemmKernel* kernel_;
  Index batch_rows_;  ///< From the first row of one batch to that of the next, in the grid.
  ProductGrid grid_;
  // The parts of a worker's scratch, in bytes.
  Index a_offset_;
  Index staging_offset_;
  Index scratch_bytes_;
};

}  // namespace weft::detail
