// The broadcast driver: one step that runs a short list of element-wise kernels in one pass over
// memory. It works block by block, so intermediate results stay in the first-level cache.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "weft/kernels/map.hpp"
#include "weft/plan/layout.hpp"

namespace weft::detail {

struct MapFunction {
  const char* name;  ///< For profiles.
  MapKernel kernel;
  DataType result;
  bool on_vectors = false;  ///< Whether it is one of the MapKernels, with their rule on strides.
  Index cost = 1;           ///< Operations per element.
  Activation activation{};
};

/// Values are numbered: first the inputs, and from `max_inputs` on the results of the lines.
struct MapProgram {
  static constexpr std::size_t max_inputs = 8;

  struct Line {
    MapFunction function;
    std::vector<std::size_t> arguments;
  };

  std::vector<Operand> inputs;
  std::vector<Line> lines;  ///< The last gives the result.
};

class MapStep {
 public:
  /// `order` is that of the output, and the program's inputs have been broadcast to its shape.
  MapStep(Planner& planner, const MapProgram& program, const Operand& output, const Shape& order)
      : input_count_(program.inputs.size()),
        out_(planner.write<std::byte>(output)),
        out_size_(size_of(output.type())),
        nest_(output.shape(), strides_of(program, output), order),
        work_{.items = output.elements(), .bytes = out_size_} {
    for (std::size_t i = 0; i < input_count_; ++i) {
      const Index column_stride = nest_.depth() == 0 ? 1 : nest_.loop(0).strides[i];
      inputs_[i] = {planner.read<std::byte>(program.inputs[i]), size_of(program.inputs[i].type()),
                    nest_.loop(1).strides[i], column_stride};
      if (column_stride != 0) work_.bytes += inputs_[i].size;
      work_.bytes += jump_bytes(inputs_[i], span_bytes(program.inputs[i]));
    }
    std::vector<std::size_t> values(max_inputs);  // the program's numbers, as ours with gathers
    for (std::size_t i = 0; i < max_inputs; ++i) values[i] = i;
    // Rows that leave most of a vector empty are faster once they are gathered into one.
    const bool is_narrow = nest_.loop(0).size <= 4 && nest_.loop(1).size >= 16;
    for (const MapProgram::Line& line : program.lines) {
      Sources sources{};
      const std::size_t count = line.arguments.size();
      for (std::size_t i = 0; i < count; ++i) {
        std::size_t& value = values[line.arguments[i]];
        const bool may_be_fixed = count == 2 && (i == 0 || column_stride(sources[0]) == 1);
        const Index stride = column_stride(value);
        const bool is_readable = stride == 1 || (stride == 0 && may_be_fixed);
        if (line.function.on_vectors && (!is_readable || (is_narrow && !is_flat(value)))) {
          value = append({"", map_kernels().gather, DataType::f32}, {value}, 1);
        }
        sources[i] = value;
      }
      values.push_back(append(line.function, sources, count));
    }
    assign_buffers();
    work_.scalars += loop_scalars(nest_, 0, 40 + 30 * std::ssize(instructions_));
  }

  void add_to(Planner& planner, const char* name) && {
    if (instructions_.size() == 1 && nest_.depth() <= 2 && nest_.loop(0).size <= longest_row()) {
      return add_single_call(planner, name);
    }
    const Work work = work_;
    planner.add_step(name, work, std::move(*this));
  }

  void operator()(const Tile& tile) const noexcept {
    Index done = tile.begin;
    const auto block = [&](const auto& offsets, Index rows, Index columns) {
      const Index band = rows * columns <= piece ? rows : std::max<Index>(piece / columns, 1);
      for (Index row = 0; row < rows; row += band) {
        for (Index column = 0; column < columns; column += piece) {
          const Piece part{row, column, std::min(band, rows - row),
                           std::min(piece, columns - column)};
          run(tile, offsets, part, tile[out_] + done * out_size_);
          done += part.rows * part.columns;
        }
      }
    };
    if (nest_.depth() <= 1) {
      Nest::Offsets offsets{};
      for (std::size_t i = 0; i < input_count_; ++i) offsets[i] = done * inputs_[i].column_stride;
      block(offsets, 1, tile.end - tile.begin);
    } else {
      nest_.for_each_block(tile.begin, tile.end, block);
    }
  }

 private:
  static constexpr std::size_t max_inputs = MapProgram::max_inputs;
  static constexpr Index piece = 1024;  ///< Elements.
  /// Not a multiple of the page size, at which loads wait for stores to other buffers.
  static constexpr Index buffer_bytes = piece * 8 + 320;

  using Nest = LoopNest<max_inputs>;
  using Sources = std::array<std::size_t, 3>;

  struct Input {
    Ref<const std::byte> data;
    Index size = 0;
    Index row_stride = 0;
    Index column_stride = 0;
  };

  struct Instruction {
    MapKernel kernel;
    Activation activation;
    bool flat;  ///< Whether all its sources are.
    std::size_t count;
    Sources sources;  ///< Inputs, and from `max_inputs` on buffers.
    std::size_t buffer = 0;
  };

  struct Piece {
    Index row;
    Index column;
    Index rows;
    Index columns;
  };

  static std::array<Shape, max_inputs> strides_of(const MapProgram& program, const Operand& out) {
    std::array<Shape, max_inputs> strides;
    for (std::size_t i = 0; i < max_inputs; ++i) {
      strides[i] = (i < program.inputs.size() ? program.inputs[i] : out).strides();
    }
    return strides;
  }

  /// For each element, the cost of an input whose columns or rows lie far apart.
  [[nodiscard]] Index jump_bytes(const Input& input, Index span) const noexcept {
    const Index width = nest_.loop(0).size;
    const Index step = std::abs(input.column_stride) * input.size;
    if (step > cache_line) return bytes_per_jump(span);
    const Index gap = std::abs(input.row_stride) * input.size - step * width;
    return std::max<Index>(step - input.size, 0) +
           (gap > cache_line ? bytes_per_jump(span) / width : 0);
  }

  [[nodiscard]] Index column_stride(std::size_t value) const noexcept {
    return value < max_inputs ? inputs_[value].column_stride : 1;
  }

  /// Whether its rows follow each other, so that a block of them is one row.
  [[nodiscard]] bool is_flat(std::size_t value) const noexcept {
    return value >= max_inputs || nest_.depth() <= 1 ||
           inputs_[value].row_stride == inputs_[value].column_stride * nest_.loop(0).size;
  }

  [[nodiscard]] Index longest_row() const noexcept {
    return nest_.depth() == 2 ? piece : INT64_MAX;
  }

  /// Returns the number of its result.
  std::size_t append(const MapFunction& function, const Sources& sources, std::size_t count) {
    bool flat = true;
    for (std::size_t i = 0; i < count; ++i) flat = flat && is_flat(sources[i]);
    if (!flat) work_.flops += 16 / nest_.loop(0).size;
    (function.on_vectors ? work_.flops : work_.scalars) += function.cost;
    if (!instructions_.empty()) work_.flops += 4;
    instructions_.push_back({function.kernel, function.activation, flat, count, sources});
    return max_inputs + instructions_.size() - 1;
  }

  /// Goes backwards: a result takes a buffer at its last use, and frees it where it is made.
  void assign_buffers() {
    std::vector<std::size_t> holders;  // of each buffer, or 0
    const auto buffer_of = [&](std::size_t value) {
      auto found = std::find(holders.begin(), holders.end(), value);
      if (found == holders.end()) found = std::find(holders.begin(), holders.end(), 0);
      if (found == holders.end()) found = holders.insert(found, value);
      *found = value;
      return static_cast<std::size_t>(found - holders.begin());
    };
    for (std::size_t line = instructions_.size(); line-- > 0;) {
      Instruction& instruction = instructions_[line];
      instruction.buffer = buffer_of(max_inputs + line);
      for (std::size_t& source : instruction.sources) {
        if (source >= max_inputs) source = max_inputs + buffer_of(source);
      }
      holders[instruction.buffer] = 0;
    }
  }

  /// Most steps are one call for each tile. Their items are rows, or elements if there is one row.
  void add_single_call(Planner& planner, const char* name) const {
    const Instruction& only = instructions_.front();
    const bool by_rows = nest_.depth() == 2;
    const Index width = by_rows ? nest_.loop(0).size : 1;
    std::array<Input, 3> in{};
    for (std::size_t i = 0; i < only.count; ++i) in[i] = inputs_[only.sources[i]];
    const Work work{.items = work_.items / width,
                    .flops = work_.flops * width,
                    .scalars = work_.scalars * width + (by_rows ? 1 : 0),
                    .bytes = work_.bytes * width};
    planner.add_step(name, work,
                     [kernel = only.kernel, activation = only.activation, by_rows, width,
                      count = only.count, out = out_, size = out_size_, in](const Tile& tile) {
                       const Index items = tile.end - tile.begin;
                       MapCall call{tile[out] + tile.begin * width * size, by_rows ? items : 1,
                                    by_rows ? width : items, activation};
                       for (std::size_t i = 0; i < count; ++i) {
                         const Index stride = by_rows ? in[i].row_stride : in[i].column_stride;
                         call.in[i] = {tile[in[i].data] + tile.begin * stride * in[i].size,
                                       in[i].row_stride, in[i].column_stride};
                       }
                       if (const char* failure = kernel(call)) tile.fail(failure);
                     });
  }

  void run(const Tile& tile, const Nest::Offsets& offsets, const Piece& part,
           std::byte* out) const noexcept {
    auto* const buffers = tile.scratch<std::byte>();
    const auto buffer = [&](std::size_t number) { return buffers + number * buffer_bytes; };
    MapCall call;
    for (const Instruction& instruction : instructions_) {
      call.out = &instruction == &instructions_.back() ? out : buffer(instruction.buffer);
      call.rows = instruction.flat ? 1 : part.rows;
      call.columns = instruction.flat ? part.rows * part.columns : part.columns;
      call.activation = instruction.activation;
      for (std::size_t i = 0; i < instruction.count; ++i) {
        const std::size_t source = instruction.sources[i];
        if (source >= max_inputs) {
          call.in[i] = {buffer(source - max_inputs), part.columns, 1};
          continue;
        }
        const Input& input = inputs_[source];
        const Index at =
            offsets[source] + part.row * input.row_stride + part.column * input.column_stride;
        call.in[i] = {tile[input.data] + at * input.size, input.row_stride, input.column_stride};
      }
      if (const char* failure = instruction.kernel(call)) tile.fail(failure);
    }
  }

  std::vector<Instruction> instructions_;
  std::size_t input_count_;
  Ref<std::byte> out_;
  Index out_size_;
  std::array<Input, max_inputs> inputs_{};
  Nest nest_;
  Work work_;
};

/// The layout of the largest input. Among equals, one that is no constant leads.
inline Shape leading_order(const std::vector<Operand>& inputs, const Shape& shape) {
  const auto weight = [](const Operand& input) {
    Index stored = 1;
    for (Index axis = 0; axis < input.rank(); ++axis) {
      if (input.strides()[axis] != 0) stored *= input.shape()[axis];
    }
    return std::pair(stored, !input.is_constant());
  };
  const Operand* leader = inputs.data();
  for (const Operand& input : inputs) {
    if (weight(input) > weight(*leader)) leader = &input;
  }
  return leader->broadcast_to(shape).order();
}

/// Adds the steps that run `program` over `shape`, and returns the result.
inline Operand add_map(Planner& planner, MapProgram program, const Shape& shape) {
  const MapFunction& last = program.lines.back().function;
  if (shape.elements() == 0) return planner.allocate(last.result, shape);
  const Shape order = leading_order(program.inputs, shape);
  Index inner = -1;
  for (const Index axis : order) inner = shape[axis] > 1 ? axis : inner;
  for (Operand& input : program.inputs) {
    while (input.rank() < shape.rank()) input = input.unsqueezed(0);
    // Transposing is faster than gathering across the grain, and free for a constant.
    constexpr Index worth_a_step = 2048;
    const bool is_across =
        inner >= 0 && input.shape()[inner] > 1 && std::abs(input.strides()[inner]) > 1;
    if (is_across && (input.is_constant() || input.elements() >= worth_a_step)) {
      input = dense(planner, input, order);
    }
    input = input.broadcast_to(shape);
  }
  Operand output = planner.allocate(last.result, shape, order);
  MapStep(planner, program, output, order)
      .add_to(planner, program.lines.size() == 1 ? last.name : "element-wise chain");
  return output;
}

}  // namespace weft::detail
