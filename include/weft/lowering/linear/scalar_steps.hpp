// Products and convolutions of the element types that have no microkernel: float64, and integers of
// 32 and 64 bits. Models hardly use them, so they are plain loops, one output at a time.
#pragma once

#include "weft/lowering/product/steps.hpp"

namespace weft::detail {

/// An item is one element of C, and a round is a piece of its sum.
template <class T>
void add_scalar_product(Planner& planner, const Operand& a, const Operand& b, const Operand& c) {
  const Index depth = a.shape().back();
  const Index a_step = a.strides().back();
  const Index b_step = b.strides()[b.rank() - 2];
  const ProductBatches batches(c.shape());
  Shape b_strides = batches.strides_of(b, 2);
  b_strides.back() = b.strides().back();
  const LoopNest<2> nest(c.shape(), {batches.strides_of(a), b_strides}, natural_order(c.rank()));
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

/// Integers wrap, so signed ones are multiplied as unsigned ones, whose overflow is defined.
inline Operand scalar_product(Planner& planner, const Operand& a, const Operand& b,
                              const Shape& shape) {
  Operand c = planner.allocate(a.type(), shape);
  switch (a.type()) {
    case DataType::f64: add_scalar_product<double>(planner, a, b, c); return c;
    case DataType::s32:
    case DataType::u32: add_scalar_product<std::uint32_t>(planner, a, b, c); return c;
    case DataType::s64:
    case DataType::u64: add_scalar_product<std::uint64_t>(planner, a, b, c); return c;
    default: fail_invalid("cannot multiply matrices of ", a.type());
  }
}

/// `weights` is [outputs, channels of a group, taps], dense, and the output
/// is channels-last without gaps. There is neither residual nor activation.
inline void add_conv_f64(Planner& planner, const Window& window, const Operand& input,
                         const Operand& weights, const Operand& biases, const Operand& output) {
  const Index outputs = output.shape()[1];
  const Index depth = weights.shape()[1];
  const Index group_outputs = depth == 0 ? outputs : outputs / (input.shape()[1] / depth);
  const Index taps = window.taps();
  const PixelTable table(window, input.strides(), sizeof(double));
  const auto x = planner.read<double>(input);
  const auto w = planner.read<double>(weights);
  const auto bias = planner.read<double>(biases);
  const auto y = planner.write<double>(output);
  // A round is a piece of the sum over all taps and channels. Each tap has to find its pixel.
  const Index terms = taps * depth;
  const Work term{.scalars = 4 + 50 / std::max<Index>(depth, 1), .bytes = 16};
  const Index piece = even_piece(terms, count_in_item(term));
  const Work work{.items = output.elements(),
                  .rounds = std::max<Index>(ceil_div(terms, piece), 1),
                  .scalars = piece * term.scalars + 50,
                  .bytes = piece * term.bytes};
  planner.add_step("conv scalar", work, [=](const Tile& tile) {
    const Index first = tile.round * piece;
    const Index end = std::min(terms, first + piece);
    for (Index i = tile.begin; i < tile.end; ++i) {
      const Index channel = i % outputs;
      double sum = tile[bias] != nullptr ? tile[bias][channel] : 0;
      if (tile.round > 0) sum = tile[y][i];
      for (Index tap = first / std::max<Index>(depth, 1); tap * depth < end; ++tap) {
        const void* entry = nullptr;
        table.fill(&entry, tile[x] + channel / group_outputs * depth, nullptr, tap, 1, i / outputs,
                   1);
        const Index last = entry != nullptr ? std::min(depth, end - tap * depth) : 0;
        for (Index c = std::max<Index>(first - tap * depth, 0); c < last; ++c) {
          sum += static_cast<const double*>(entry)[c] * tile[w][(channel * depth + c) * taps + tap];
        }
      }
      tile[y][i] = sum;
    }
  });
}

}  // namespace weft::detail
