// The weights and the step of an 8-bit depthwise convolution.
#pragma once

#include "weft/compute/window/byte_depthwise.hpp"
#include "weft/lowering/linear/separable.hpp"
#include "weft/lowering/quantized/product.hpp"

namespace weft::detail {

class ByteDepthwise {
 public:
  /// `weights` is [channels, depth, height, width], and `zero` is absent, a scalar or [channels].
  ByteDepthwise(Planner& planner, const Operand& weights, const Operand& zero)
      : kernel_(&best_byte_depthwise(fits_int8(weights, zero))) {
    const Shape& shape = weights.shape();
    const Index channels = shape[0];
    const DepthwiseFormat format = kernel_->format(shape[1] * shape[2], shape[3]);
    const Operand wide = widen_bytes(
        planner,
        reshape(planner, weights, {channels, format.rows * format.width}).transposed({1, 0}), zero);
    const Index blocks = ceil_div(channels, block_size);
    packed_ = planner.allocate(DataType::u8, {blocks, format.block_bytes()});
    const auto from = planner.read<std::int32_t>(wide);
    const auto to = planner.write<std::byte>(packed_);
    planner.add_step("pack int8", {.items = blocks, .scalars = 8 * block_size * format.slots()},
                     [=](const Tile& tile) {
                       for (Index block = tile.begin; block < tile.end; ++block) {
                         const Index first = block * block_size;
                         format.pack(tile[from] + first, channels,
                                     std::min(block_size, channels - first),
                                     tile[to] + block * format.block_bytes());
                       }
                     });
  }

  /// The input is a volume with contiguous channels. The activation is none or a clamp.
  [[nodiscard]] DepthwiseStep step(const Window& window, const Operand& input,
                                   const SumRecipe& recipe) const {
    const auto bind = [=, kernel = kernel_,
                       packed = packed_](Planner& planner) -> DepthwiseStep::Loop {
      return
          [kernel, sums = SumRefs(planner, recipe), x = planner.read<void>(input),
           w = planner.read<std::byte>(packed)](const Tile& tile, const WindowLayout& layout,
                                                const OutputBand& band, void* out, void* scratch) {
            byte_depthwise_band(*kernel,
                                {layout, band, static_cast<const std::uint8_t*>(tile[x]),
                                 static_cast<std::byte*>(out), scratch},
                                {sums.left_coding(tile), tile[w], sums(tile)});
          };
    };
    return {"depthwise int8",
            window,
            input,
            recipe.final_type(),
            {.table = recipe.table},
            byte_depthwise_bands,
            byte_depthwise_scratch_bytes,
            bind};
  }

 private:
  /// Whether the weights less their zero points are sure to be int8.
  static bool fits_int8(const Operand& weights, const Operand& zero) {
    if (weights.type() == DataType::s8) return !zero;
    return zero && zero.rank() == 0 && zero.is_constant() && zero.ints().front() == 128;
  }

  const ByteDepthwiseKernel* kernel_;
  Operand packed_;
};

}  // namespace weft::detail
