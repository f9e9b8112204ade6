// The step that goes through the time steps of a recurrent operator.
//
// The hidden units are cut into *blocks*, as weights.hpp describes. A *turn* is one time step, or
// one of its two phases in a GRU that needs two. In a turn, a block multiplies the whole previous
// state by its weights, and the cell kernel then computes the block's part of the next state.
//
// An item is one block for a few sequences in one direction. Each block needs the results of all
// the others, so with several blocks a round of the step is one turn. With a single block, a round
// is as many turns as fit an item, and a short sequence takes one tile. With thousands of units,
// even one block's product is too long for an item. Each round then multiplies a *piece* of its
// depth, and the last of them runs the cell.
#pragma once

#include <algorithm>
#include <array>

#include "weft/lowering/quantized/element_steps.hpp"
#include "weft/lowering/recurrent/weights.hpp"

namespace weft::detail {

/// All are float32 but `lengths`, and contiguous along their last axis.
struct RecurrenceOperands {
  Operand projected;     ///< [time, batch, columns of all directions and blocks]
  Operand lengths;       ///< [batch], or absent. A sequence keeps its state outside its length.
  Operand first_state;   ///< [direction, batch, unit], as are the next three.
  Operand first_memory;  ///< Absent unless the cell has a memory, as is the next.
  Operand memory;
  Operand reset;   ///< Between the phases, if there are two.
  Operand states;  ///< [time, direction, batch, unit]
};

class Recurrence {
 public:
  static void add_step(Planner& planner, const RecurrentSettings& settings,
                       const RecurrentWeights& weights, const RecurrenceOperands& operands) {
    const Recurrence body(planner, settings, weights, operands);
    planner.add_step("recurrence", body.work_, body);
  }

  void operator()(const Tile& tile) const noexcept {
    const Index begin = (pieces_ > 1 ? tile.round / pieces_ : tile.round) * turns_per_round_;
    const Index end = std::min(begin + turns_per_round_, time_ * settings_.phases());
    // A small cell is one long chain of dependent operations. Two items alternate, so that the CPU
    // can overlap their chains.
    std::array<Item, 2> items;
    for (Index first = tile.begin; first < tile.end; first += 2) {
      const auto count = to_size(std::min<Index>(2, tile.end - first));
      for (std::size_t i = 0; i < count; ++i)
        prepare(items[i], tile, first + static_cast<Index>(i));
      for (Index turn = begin; turn < end; ++turn) {
        for (std::size_t i = 0; i < count; ++i) take_turn(items[i], tile, turn);
      }
    }
  }

 private:
  /// An operand whose last axes are [direction, batch, unit].
  template <class T>
  struct States {
    Ref<T> ref;
    Index direction_stride = 0;
    Index row_stride = 0;

    States(Ref<T> memory, const Operand& operand) : ref(memory) {
      if (!operand) return;
      direction_stride = operand.strides()[operand.rank() - 3];
      row_stride = operand.strides()[operand.rank() - 2];
    }

    StateRows<T> at(const Tile& tile, Index direction, Index row, Index unit) const noexcept {
      if (tile[ref] == nullptr) return {};
      return {tile[ref] + direction * direction_stride + row * row_stride + unit, row_stride};
    }
  };

  /// The pointers are for time 0 and the first gate.
  struct Item {
    CellCall call;
    Index first_unit = 0;
    bool is_backward = false;
    const float* projected = nullptr;
    const std::byte* weights = nullptr;
    const float* bias = nullptr;
    float* product = nullptr;  ///< Null unless it has to last from round to round.
    const std::int32_t* lengths = nullptr;
    StateRows<const float> first_state;
    StateRows<const float> first_memory;
    StateRows<float> states;
    StateRows<float> reset;
  };

  Recurrence(Planner& planner, const RecurrentSettings& settings, const RecurrentWeights& weights,
             const RecurrenceOperands& in)
      : settings_(settings),
        cells_{settings.kernels().by_kind[static_cast<std::size_t>(settings.kind)],
               settings.kernels().by_kind[static_cast<std::size_t>(CellKind::gru_update)]},
        packed_(weights.state.packed),
        time_(in.states.shape()[0]),
        batch_(in.states.shape()[2]),
        units_(weights.units),
        width_(weights.width),
        blocks_(weights.blocks),
        rows_(std::min(batch_, f32_kernel().mr())),
        groups_(ceil_div(batch_, rows_)),
        matrix_bytes_(packed_ ? packed_->bytes() : units_ * weights.columns * Index{sizeof(float)}),
        projected_strides_{in.projected.strides()[0], in.projected.strides()[1]},
        time_stride_(in.states.strides()[0]),
        projected_(planner.read<float>(in.projected)),
        weights_(planner.read<std::byte>(weights.state.data)),
        bias_(planner.read<float>(weights.state_bias)),
        peepholes_(planner.read<float>(weights.peepholes)),
        lengths_(planner.read<std::int32_t>(in.lengths)),
        first_state_(planner.read<float>(in.first_state), in.first_state),
        first_memory_(planner.read<float>(in.first_memory), in.first_memory),
        memory_(planner.write<float>(in.memory), in.memory),
        reset_(planner.write<float>(in.reset), in.reset),
        states_(planner.write<float>(in.states), in.states) {
    constexpr Index flops_per_gate = 64;
    const Index columns = weights.columns / settings.phases();
    const Work unit = weights.work_per_depth(settings, rows_);
    Index piece = units_;
    if (packed_) {
      const DepthBlocks& depth = packed_->blocks();
      piece_blocks_ = blocks_ == 1
                          ? depth.count()
                          : even_piece(depth.count(),
                                       weights.depth_of_round(settings, rows_) / depth.largest());
      pieces_ = ceil_div(depth.count(), piece_blocks_);
      piece = std::min(piece_blocks_ * depth.largest(), units_);
    }
    const Work turn{.flops = piece * unit.flops + rows_ * columns * flops_per_gate,
                    .scalars = 60 + (settings.is_quantized ? 200 + rows_ * units_ / 2 : 0),
                    .bytes = piece * unit.bytes};
    const Index turns = time_ * settings.phases();
    if (blocks_ == 1) {
      const auto fitting = static_cast<Index>(item_nanoseconds() / estimated_nanoseconds(turn));
      turns_per_round_ = std::clamp<Index>(fitting, 1, turns);
    }
    work_ = {.items = settings.directions * blocks_ * groups_,
             .rounds = checked_product(ceil_div(turns, turns_per_round_), pieces_),
             .flops = turn.flops * turns_per_round_,
             .scalars = turn.scalars * turns_per_round_,
             .bytes = turn.bytes * turns_per_round_};
    if (pieces_ > 1) {
      products_ = planner.write<float>(
          planner.allocate(DataType::f32, {work_.items, rows_, weights.columns}));
    }
  }

  void prepare(Item& item, const Tile& tile, Index number) const noexcept {
    const Index matrix = number / groups_;
    const Index row = number % groups_ * rows_;
    const Index direction = matrix / blocks_;
    const Index unit = matrix % blocks_ * width_;
    const Index column = matrix * settings_.gates * width_;
    CellCall& call = item.call;
    call.rows = std::min(rows_, batch_ - row);
    call.units = std::min(width_, units_ - unit);
    call.width = width_;
    call.next_memory = memory_.at(tile, direction, row, unit);
    if (tile[peepholes_] != nullptr) call.peepholes = tile[peepholes_] + matrix * 3 * width_;
    call.functions = settings_.functions[to_size(direction)].data();
    call.couples_forget = settings_.couples_forget;
    item.first_unit = unit;
    item.is_backward = direction >= settings_.first_backward;
    item.projected = tile[projected_] + row * projected_strides_[1] + column;
    item.weights = tile[weights_] + matrix * matrix_bytes_;
    item.bias = tile[bias_] + column;
    if (pieces_ > 1) item.product = tile[products_] + number * rows_ * settings_.gates * width_;
    if (tile[lengths_] != nullptr) item.lengths = tile[lengths_] + row;
    item.first_state = first_state_.at(tile, direction, row, unit);
    item.first_memory = first_memory_.at(tile, direction, row, unit);
    item.states = states_.at(tile, direction, row, unit);
    item.reset = reset_.at(tile, direction, row, unit);
  }

  void take_turn(Item& item, const Tile& tile, Index turn) const noexcept {
    const bool has_phases = settings_.phases() == 2;
    const bool is_second = has_phases && turn % 2 == 1;
    const Index step = has_phases ? turn / 2 : turn;
    const Index time = item.is_backward ? time_ - 1 - step : step;
    const Index column = is_second ? 2 * width_ : 0;
    const StateRows<float> now{item.states.data + time * time_stride_, item.states.stride};
    CellCall& call = item.call;
    if (step == 0) {
      call.previous = item.first_state;
      call.previous_memory = item.first_memory;
    } else {
      call.previous = {now.data + (item.is_backward ? time_stride_ : -time_stride_), now.stride};
      call.previous_memory = {call.next_memory.data, call.next_memory.stride};
    }
    call.next = has_phases && !is_second ? item.reset : now;
    call.projected = {item.projected + time * projected_strides_[0] + column,
                      projected_strides_[1]};
    call.bias = item.bias + column;
    call.factor =
        is_second ? StateRows<const float>{item.reset.data, item.reset.stride} : call.previous;
    const Index all_columns = settings_.gates * width_;
    const Index product_size = packed_ && pieces_ == 1 ? rows_ * all_columns : 0;
    float* const scratch =
        tile.scratch<float>(product_size + (settings_.is_quantized ? rows_ * units_ : 0));
    if (settings_.is_quantized) round_factor(item, scratch + product_size);
    if (packed_) {
      const Index piece = pieces_ > 1 ? tile.round % pieces_ : 0;
      float* const product = pieces_ > 1 ? item.product : scratch;
      const Index gates = gates_of(is_second ? CellKind::gru_update : settings_.kind);
      multiply_depth_blocks({.rows = call.rows, .column = column, .columns = gates * width_},
                            piece * piece_blocks_,
                            std::min((piece + 1) * piece_blocks_, packed_->blocks().count()),
                            {call.factor.data - item.first_unit, call.factor.stride}, *packed_,
                            item.weights, {.c = {product, all_columns}});
      if (piece + 1 < pieces_) return;
      call.product = {product + column, all_columns};
    } else {
      call.weights = {static_cast<const float*>(static_cast<const void*>(item.weights)) + column,
                      all_columns};
    }
    if (item.lengths != nullptr) return run_within_lengths(item, cells_[is_second ? 1 : 0], time);
    cells_[is_second ? 1 : 0](call);
  }

  /// Replaces the state that the product reads with a copy at `rounded`, whose values are those of
  /// a dynamic quantization to uint8.
  [[gnu::noinline]] void round_factor(Item& item, float* rounded) const noexcept {
    StateRows<const float>& factor = item.call.factor;
    const float* const state = factor.data - item.first_unit;
    float low = 0;
    float high = 0;
    for (Index row = 0; row < item.call.rows; ++row) {
      const auto [least, most] = elements_->range(state + row * factor.stride, units_);
      low = std::min(low, least);
      high = std::max(high, most);
    }
    const Coding coding = coding_of_range(low, high);
    std::array<std::uint8_t, 256> codes;
    for (Index row = 0; row < item.call.rows; ++row) {
      for (Index unit = 0; unit < units_; unit += std::ssize(codes)) {
        const Index count = std::min<Index>(std::ssize(codes), units_ - unit);
        elements_->quantize({.columns = count,
                             .a = {state + row * factor.stride + unit},
                             .out = codes.data(),
                             .coding = coding});
        elements_->dequantize({.columns = count,
                               .a = {.data = codes.data(), .coding = coding},
                               .out = rounded + row * units_ + unit});
      }
    }
    factor = {rounded + item.first_unit, units_};
  }

  /// Runs the cell one sequence at a time. A sequence that has ended keeps its state.
  [[gnu::noinline]] static void run_within_lengths(const Item& item, CellKernel cell,
                                                   Index time) noexcept {
    CellCall one = item.call;
    one.rows = 1;
    const auto advance = [](auto&... rows) { ((rows.data += rows.stride), ...); };
    for (Index row = 0; row < item.call.rows; ++row) {
      if (row > 0) {
        advance(one.projected, one.product, one.factor, one.previous, one.next, one.previous_memory,
                one.next_memory);
      }
      if (time < item.lengths[row]) {
        cell(one);
        continue;
      }
      std::copy_n(one.previous.data, one.units, one.next.data);
      if (one.previous_memory.data != nullptr && one.previous_memory.data != one.next_memory.data) {
        std::copy_n(one.previous_memory.data, one.units, one.next_memory.data);
      }
    }
  }

  RecurrentSettings settings_;
  const ElementKernels* elements_ = &best_element_kernels();
  std::array<CellKernel, 2> cells_;      ///< By phase.
  std::optional<PackedWeights> packed_;  ///< Absent if the cell kernel multiplies.
  Index time_;
  Index batch_;
  Index units_;
  Index width_;
  Index blocks_;
  Index rows_;          ///< The sequences of one item.
  Index groups_;        ///< How many items share the batch.
  Index matrix_bytes_;  ///< The weights of one block in one direction.
  std::array<Index, 2> projected_strides_;
  Index time_stride_;
  Index turns_per_round_ = 1;
  Index piece_blocks_ = 1;  ///< The depth blocks that one round multiplies.
  Index pieces_ = 1;        ///< The rounds of one turn.
  Work work_;

  Ref<const float> projected_;
  Ref<const std::byte> weights_;
  Ref<const float> bias_;
  Ref<const float> peepholes_;
  Ref<const std::int32_t> lengths_;
  Ref<float> products_;
  States<const float> first_state_;
  States<const float> first_memory_;
  States<float> memory_;
  States<float> reset_;
  States<float> states_;
};

}  // namespace weft::detail
