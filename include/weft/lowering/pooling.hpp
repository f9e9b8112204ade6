// The operators MaxPool, AveragePool and LpPool.
//
// float32, and bytes for MaxPool, run on the loops of compute/window/pooling.hpp. float64, and
// MaxPool with its second output of indices, are rare, and take a plain scalar loop.
#pragma once

#include <limits>

#include "weft/compute/window/pooling.hpp"
#include "weft/lowering/elementwise/unary.hpp"
#include "weft/lowering/reduction/reduce.hpp"
#include "weft/lowering/window_step.hpp"
#include "weft/plan/operator.hpp"

namespace weft::detail {

enum class PoolKind : std::uint8_t { maximum, average, sum };

/// The maximum of a window is that of its rows' maxima. If that saves enough comparisons, this
/// leaves `window` with its depth and height alone, and returns the window along the width.
inline std::optional<Window> split_off_width(Window& window) {
  constexpr Index comparisons_per_pass = 6;  // What storing and loading a result costs.
  const Index others = window[0].kernel * window[1].kernel;
  if (window.taps() <=
      window[2].kernel * window[0].stride * window[1].stride + others + comparisons_per_pass)
    return std::nullopt;
  Window width = window;
  for (const std::size_t axis : {0U, 1U})
    width[axis] = {.input = window[axis].input, .output = window[axis].input};
  window[2] = {.input = width[2].output, .output = width[2].output};
  return width;
}

/// Both are float32 volumes with contiguous channels.
inline void add_f32_pool(Planner& planner, const Window& window, PoolKind kind, bool counts_padding,
                         const Operand& input, const Operand& output) {
  const BandGrid grid =
      row_bands(window_layout(WindowParts(window), input, output), {.flops_per_output = 16});
  const WindowKernels* kernels = &best_window_kernels();
  const auto loop = [=](const Tile&, const auto& call) {
    if (kind == PoolKind::maximum) return max_pool_band(*kernels, call);
    if (kind == PoolKind::sum) return sum_pool_band(*kernels, call);
    average_pool_band(*kernels, call, counts_padding);
  };
  constexpr std::array names = {"max pool f32", "average pool f32", "sum pool f32"};
  add_band_step<float>(planner, names[static_cast<std::size_t>(kind)], grid, input, output, loop);
}

class Pool {
 public:
  Pool(Setup& setup, PoolKind kind)
      : attributes_(setup.attributes()),
        kind_(kind),
        counts_padding_(setup.attributes().flag("count_include_pad")),
        wants_indices_(setup.wants_output(1)),
        column_major_(is_one(setup.attributes(), "storage_order")) {
    require(!attributes_.kernel.empty(), "attribute \"kernel_shape\" is missing");
  }

  Lowered plan(Planner& planner, const Operands& in) const { return pool(planner, in[0]); }

  /// The result, and the indices of the maxima if the node wants them.
  std::vector<Operand> pool(Planner& planner, const Operand& x) const {
    Window window = attributes_.over(x.shape(), Shape(attributes_.kernel), true);
    const auto covers = [](const WindowAxis& side) {
      return side.kernel == side.input && side.output == 1 && !side.is_padded();
    };
    if (kind_ == PoolKind::average && x.type() == DataType::f32 &&
        std::ranges::all_of(window, covers)) {
      // The row kernels do several outputs at once, and this has one.
      return {reduce(Reduction::mean, Term(planner, x), AxisSet::range(2, x.rank())).operand(), {}};
    }
    Operand input = with_unit_stride(planner, as_volume(x), 1);
    const Shape shape = window.output_shape(input.shape()[0], input.shape()[1]);
    const Operand output = planner.allocate(input.type(), shape, channels_last());
    const Operand indices =
        wants_indices_ ? planner.allocate(DataType::s64, shape, channels_last()) : Operand();
    const bool is_8_bit = input.type() == DataType::s8 || input.type() == DataType::u8;
    require(is_floating(input.type()) || (is_8_bit && kind_ == PoolKind::maximum), "cannot pool ",
            input.type());
    if (output.elements() == 0) {
      // There is nothing to compute.
    } else if (input.type() == DataType::f32 && !indices) {
      if (const auto width = kind_ == PoolKind::maximum ? split_off_width(window) : std::nullopt) {
        const Operand rows = planner.allocate(input.type(), width->output_shape(shape[0], shape[1]),
                                              channels_last());
        add_f32_pool(planner, *width, kind_, false, std::exchange(input, rows), rows);
      }
      add_f32_pool(planner, window, kind_, counts_padding_, input, output);
    } else if (is_8_bit && !indices) {
      add_byte_step(planner, window, input, output);
    } else if (input.type() == DataType::f32) {
      add_scalar_step<float>(planner, window, input, output, indices);
    } else if (input.type() == DataType::f64) {
      add_scalar_step<double>(planner, window, input, output, indices);
    } else if (input.type() == DataType::s8) {
      add_scalar_step<std::int8_t>(planner, window, input, output, indices);
    } else {
      add_scalar_step<std::uint8_t>(planner, window, input, output, indices);
    }
    return {with_rank(output, x.rank()), indices ? with_rank(indices, x.rank()) : indices};
  }

 private:
  static void add_byte_step(Planner& planner, const Window& window, const Operand& input,
                            const Operand& output) {
    const BandGrid grid = row_bands(window_layout(WindowParts(window), input, output), {});
    const BytePoolKernels* kernels = &WEFT_FOR_ISA(best_isa(), byte_pool_kernels);
    const bool is_signed = input.type() == DataType::s8;
    const auto loop = [=](const Tile&, const auto& call) {
      max_pool_band(*kernels, call, is_signed);
    };
    add_band_step<std::uint8_t>(planner, "max pool int8", grid, input, output, loop);
  }

  /// Computes one output at a time. Between the rounds of a large window, the output holds the best
  /// value or the sum so far, and an index of -1 says that no tap has been inside the input yet. So
  /// such a window needs indices even if the node does not ask for them.
  template <class T>
  void add_scalar_step(Planner& planner, const Window& window, const Operand& input,
                       const Operand& output, Operand indices) const {
    const WindowParts parts(window);
    if (!indices && parts.count() > 1) indices = planner.allocate(DataType::s64, output.shape());
    const Shape strides = input.strides();
    // The strides that turn a position in the input into the index that ONNX reports.
    const Shape numbers =
        dense_strides(input.shape(), column_major_ ? Shape{0, 1, 4, 3, 2} : natural_order(5));
    const Shape shape = output.shape();
    const auto x = planner.read<T>(input);
    const auto y = planner.write<T>(output);
    const auto found = planner.write<Index>(indices);
    const bool sums = kind_ != PoolKind::maximum;
    const bool averages = kind_ == PoolKind::average;
    const Work work{.items = output.elements(),
                    .rounds = parts.count(),
                    .scalars = 10 * parts.largest_taps() + 100};
    planner.add_step("pool scalar", work, [=, padded = counts_padding_](const Tile& tile) {
      const Window part = parts[tile.round].window;
      const bool is_last = tile.round + 1 == work.rounds;
      for (Index i = tile.begin; i < tile.end; ++i) {
        const Index channel = i % shape[1];
        Index batch = i / shape[1];
        std::array<WindowAxis::Range, 3> inside{};  // These are positions in the input, not taps.
        Index count = 1;
        for (std::size_t axis = 3; axis-- > 0; batch /= window[axis].output) {
          const Index out = batch % window[axis].output;
          const auto [first, end] = part[axis].taps_inside(out);
          inside[axis] = {part[axis].position(out, first), part[axis].position(out, end)};
          count *= counted_taps(window[axis], out, padded);
        }
        T best = tile.round > 0 ? tile[y][i] : std::numeric_limits<T>::lowest();
        Index best_at = tile.round > 0 ? tile[found][i] : -1;
        double sum = tile.round > 0 ? static_cast<double>(best) : 0;
        for (Index d = inside[0].first; d < inside[0].end; d += window[0].dilation) {
          for (Index h = inside[1].first; h < inside[1].end; h += window[1].dilation) {
            for (Index w = inside[2].first; w < inside[2].end; w += window[2].dilation) {
              const auto offset = [&](const Shape& by) {
                return batch * by[0] + channel * by[1] + d * by[2] + h * by[3] + w * by[4];
              };
              const T value = tile[x][offset(strides)];
              sum += value;
              // NOLINTNEXTLINE(misc-redundant-expression): the first NaN wins.
              if (best_at >= 0 && (value <= best || best != best)) continue;
              best = value;
              best_at = offset(numbers);
            }
          }
        }
        tile[y][i] =
            sums ? static_cast<T>(averages && is_last ? sum / static_cast<double>(count) : sum)
                 : best;
        if (tile[found] != nullptr) tile[found][i] = best_at;
      }
    });
  }

  WindowAttributes attributes_;
  PoolKind kind_;
  bool counts_padding_;
  bool wants_indices_;
  bool column_major_;
};

/// The p-norm of each window.
class LpPool {
 public:
  explicit LpPool(Setup& setup)
      : sums_(setup, PoolKind::sum), p_(setup.attributes().get<Index>("p", 2)) {
    require(p_ > 0, "p is ", p_, ", but must be positive");
  }

  Lowered plan(Planner& planner, const Operands& in) const {
    const Term x(planner, in[0]);
    const auto p = static_cast<double>(p_);
    const Term sums(planner, sums_.pool(planner, power(real::abs(x), x.number(p)).operand())[0]);
    return power(sums, x.number(1 / p)).operand();
  }

 private:
  Pool sums_;
  Index p_;
};

}  // namespace weft::detail
