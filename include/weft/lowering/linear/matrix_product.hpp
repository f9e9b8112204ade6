// Lowers a batched, broadcasting matrix product.
#pragma once

#include <optional>

#include "weft/lowering/linear/gemm_step.hpp"
#include "weft/lowering/linear/pack.hpp"

namespace weft::detail {

/// B of a product: [batch..., K, N].
struct RightMatrix {
  explicit RightMatrix(const Operand& matrix)
      : type(matrix.type()), shape(matrix.shape()), data(matrix) {}

  /// Packs it, if it is float32, and lets go of the original.
  void pack(Planner& planner) {
    if (type != DataType::f32 || is_packed) return;
    data = pack_panels(planner, data.unsqueezed(shape.rank() - 2));
    is_packed = true;
  }

  DataType type;
  Shape shape;
  Operand data;
  bool is_packed = false;
};

/// activation(alpha A B + bias + residual), for float32 only.
struct ProductEpilogue {
  float alpha = 1;
  Operand bias{};      ///< [N].
  Operand residual{};  ///< Of the result's shape.
  Activation activation{};
};

/// The shape of A B, where both have at least two axes. Throws if they do not fit.
inline Shape product_shape(const Shape& a, const Shape& b) {
  require(a.back() == b[b.rank() - 2], "cannot multiply ", a, " by ", b, ": ", a.back(),
          " columns meet ", b[b.rank() - 2], " rows");
  Shape shape = broadcast_shape(a.slice(0, a.rank() - 2), b.slice(0, b.rank() - 2));
  shape.push_back(a[a.rank() - 2]);
  shape.push_back(b.back());
  return shape;
}

/// The strides of an operand's leading axes, broadcast to `batch`, given how many axes follow them.
inline Shape batch_strides(const Operand& operand, Index trailing, const Shape& batch) {
  if (!operand) return Shape::filled(batch.rank(), 0);
  const Index rank = operand.rank() - trailing;
  return operand.restrided(operand.shape().slice(0, rank), operand.strides().slice(0, rank))
      .broadcast_to(batch)
      .strides();
}

/// The rows of `a`, `c` and the residual are contiguous, and so are those of `b` unless it is
/// packed.
inline void add_f32_product(Planner& planner, const Operand& a, const RightMatrix& b,
                            const Operand& c, const ProductEpilogue& tail) {
  const GemmKernel* kernel = &f32_kernel();
  const Shape batch = c.shape().slice(0, c.rank() - 2);
  const LoopNest<4> batches(batch, {batch_strides(c, 2, batch), batch_strides(a, 2, batch),
                                    batch_strides(b.data, b.is_packed ? 4 : 2, batch),
                                    batch_strides(tail.residual, 2, batch)});
  const auto row_stride = [](const Operand& x) { return x ? x.strides()[x.rank() - 2] : 0; };
  const Index a_stride = row_stride(a);
  const Index b_stride = row_stride(b.data);
  const Index c_stride = row_stride(c);
  const Index rows = c.shape()[c.rank() - 2];
  const Index depth = a.shape().back();
  const Index piece = even_piece(depth, deepest_round(*kernel, rows));
  const Index rounds = std::max<Index>(ceil_div(depth, piece), 1);
  const ProductGrid grid(*kernel, batches.elements(), rows, c.shape().back(), piece,
                         {.flops_per_output = activation_flops(tail.activation),
                          .bytes_per_row = a_stride > piece ? bytes_per_jump(span_bytes(a)) : 0});
  const Index panel_bytes = b.is_packed ? kernel->b.panel_bytes(std::max<Index>(depth, 1)) : 0;
  const bool is_streamed =
      panel_bytes * ceil_div(c.shape().back(), kernel->nr()) > cache_sizes().l2;
  const Epilogue fixed{.alpha = tail.alpha,
                       .residual_stride = row_stride(tail.residual),
                       .activation = tail.activation};

  const auto left = planner.read<float>(a);
  const auto right = planner.read<float>(b.data);
  const auto bias = planner.read<float>(tail.bias);
  const auto residual = planner.read<float>(tail.residual);
  const auto out = planner.write<float>(c);
  planner.add_step("gemm f32", grid.work(rounds), [=](const Tile& tile) {
    const Index k = tile.round * piece;
    grid.for_each_block(tile, INT32_MAX, [&](const ProductGrid::Block& block) {
      const auto [c_at, a_at, b_at, residual_at] = batches.offsets(block.batch);
      Epilogue epilogue = fixed;
      if (tile[bias] != nullptr) epilogue.bias = tile[bias] + block.column;
      if (tile[residual] != nullptr) {
        epilogue.residual =
            tile[residual] + residual_at + block.row * fixed.residual_stride + block.column;
      }
      const float* weights = tile[right] + b_at + k * b_stride;
      kernel->multiply(
          {.rows = block.rows,
           .columns = block.columns,
           .depth = std::min(piece, depth - k),
           .a = LeftOperand::in_place(tile[left] + a_at + block.row * a_stride + k, a_stride),
           .b = panel_bytes != 0 ? RightOperand::packed(weights + block.column * depth, panel_bytes)
                                 : RightOperand::in_place(weights + block.column, b_stride),
           .c = tile[out] + c_at + block.row * c_stride + block.column,
           .c_stride = c_stride,
           .epilogue = epilogue_of_round(epilogue, tile.round, rounds),
           .upcoming = is_streamed ? grid.upcoming(block, weights, kernel->nr(), panel_bytes,
                                                   std::min(piece, depth - k))
                                   : Upcoming{}});
    });
  });
}

/// For the types without a microkernel. Integers wrap, so signed ones go by their unsigned twins.
template <class T>
void add_scalar_product(Planner& planner, const Operand& a, const Operand& b, const Operand& c) {
  const Index depth = a.shape().back();
  const Index a_step = a.strides().back();
  const Index b_step = b.strides()[b.rank() - 2];
  const auto over_result = [&](const Operand& x, Index axis) {
    Shape shape = x.shape();
    shape[axis] = 1;
    return x.restrided(shape, x.strides()).broadcast_to(c.shape()).strides();
  };
  const LoopNest<2> nest(c.shape(), {over_result(a, a.rank() - 1), over_result(b, b.rank() - 2)},
                         natural_order(c.rank()));
  const Work term{.scalars = 4,
                  .bytes = bytes_per_jump(std::abs(a_step) > 1 ? span_bytes(a) : 0) +
                           bytes_per_jump(std::abs(b_step) > 1 ? span_bytes(b) : 0)};
  const Index piece = even_piece(depth, count_in_item(term));
  const auto left = planner.read<void>(a);
  const auto right = planner.read<void>(b);
  const auto out = planner.write<void>(c);
  const Work work{.items = c.elements(),
                  .rounds = std::max<Index>(ceil_div(depth, piece), 1),
                  .scalars = term.scalars * piece + 20,
                  .bytes = term.bytes * piece};
  planner.add_step("gemm scalar", work, [=](const Tile& tile) {
    for (Index i = tile.begin; i < tile.end; ++i) {
      const auto [a_at, b_at] = nest.offsets(i);
      const T* x = static_cast<const T*>(tile[left]) + a_at;
      const T* y = static_cast<const T*>(tile[right]) + b_at;
      T& result = static_cast<T*>(tile[out])[i];
      T sum = tile.round > 0 ? result : T{};
      for (Index k = tile.round * piece; k < std::min(depth, (tile.round + 1) * piece); ++k) {
        sum += x[k * a_step] * y[k * b_step];
      }
      result = sum;
    }
  });
}

/// Whether the microkernel does as well on B where it lies as on a packed copy.
inline bool is_read_in_place(const RightMatrix& b, Index rows) {
  const GemmKernel& kernel = f32_kernel();
  const Index rank = b.shape.rank();
  const Index span = b.shape[rank - 2] * std::abs(b.data.strides()[rank - 2]) * size_of(b.type);
  return b.data.strides().back() == 1 && b.shape.back() % kernel.in_place_columns == 0 &&
         (span <= cache_sizes().l1 || rows <= 2 * kernel.mr());
}

/// Whether the product is better left to a GEMM job than tiled here.
inline bool suits_gemm_job(const Operand& a, const RightMatrix& b, const Operand& residual) {
  if (b.is_packed || a.rank() != 2 || b.shape.rank() != 2) return false;
  for (const Operand* matrix : {&a, &b.data, &residual}) {
    if (std::ranges::any_of(matrix->strides(), [](Index stride) { return stride < 0; }))
      return false;
  }
  const bool folds = a.is_constant() && b.data.is_constant();
  const Operand& largest = b.shape.back() == 1 ? a : b.data;
  return !folds && largest.elements() * size_of(b.type) > cache_sizes().l1;
}

inline Operand add_gemm_job(Planner& planner, const Operand& a, const Operand& b,
                            const ProductEpilogue& tail) {
  Operand c = planner.allocate(DataType::f32, product_shape(a.shape(), b.shape()));
  const GemmStep::Task task{{a, planner.read<float>(a)},
                            {b, planner.read<float>(b)},
                            {c, planner.write<float>(c)},
                            {tail.residual, planner.read<float>(tail.residual)},
                            planner.read<float>(tail.bias),
                            tail.alpha,
                            tail.activation};
  const Work work{.flops = checked_product(c.elements(), 2 * a.shape().back()),
                  .bytes = 4 * (a.elements() + b.elements() + c.elements())};
  add_runner(planner, "gemm job f32", work, [task] { return std::make_unique<GemmStep>(task); });
  return c;
}

/// A B, for [batch..., M, K] and [batch..., K, N] whose batch axes broadcast.
inline Operand matrix_product(Planner& planner, Operand a, RightMatrix b,
                              ProductEpilogue tail = {}) {
  require(a.type() == b.type, "cannot multiply ", a.type(), " by ", b.type);
  const Shape shape = product_shape(a.shape(), b.shape);
  if (a.type() != DataType::f32) {
    Operand c = planner.allocate(a.type(), shape);
    switch (a.type()) {
      case DataType::f64: add_scalar_product<double>(planner, a, b.data, c); return c;
      case DataType::s32:
      case DataType::u32: add_scalar_product<std::uint32_t>(planner, a, b.data, c); return c;
      case DataType::s64:
      case DataType::u64: add_scalar_product<std::uint64_t>(planner, a, b.data, c); return c;
      default: fail_invalid("cannot multiply matrices of ", a.type());
    }
  }

  tail.bias = dense(planner, tail.bias);
  if (suits_gemm_job(a, b, tail.residual)) return add_gemm_job(planner, a, b.data, tail);
  a = with_unit_stride(planner, a, a.rank() - 1);
  if (b.shape.rank() > 2 || a.rank() == 2 || a.elements() == 0 || shape.back() == 0) {
    if (!b.is_packed && !is_read_in_place(b, a.shape()[a.rank() - 2])) b.pack(planner);
    tail.residual = with_unit_stride(planner, tail.residual, shape.rank() - 1);
    Operand c = planner.allocate(DataType::f32, shape);
    add_f32_product(planner, a, b, c, tail);
    return c;
  }

  // With one B for all, the rows of the whole batch make one matrix, in the order that they have.
  Shape order = memory_order(a.shape().slice(0, a.rank() - 1), a.strides().slice(0, a.rank() - 1));
  order.push_back(a.rank() - 1);
  const Index rows = a.elements() / a.shape().back();
  const auto as_matrix = [&](const Operand& x) {
    return x ? reshape(planner, x.transposed(order), {rows, x.shape().back()}) : x;
  };
  tail.residual = as_matrix(tail.residual);
  const Operand flat = matrix_product(planner, as_matrix(a), std::move(b), tail);
  return reshape(planner, flat, permuted(shape, order)).transposed(inverse(order));
}

}  // namespace weft::detail
