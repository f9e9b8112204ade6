// The element-wise loop: runs a short program of kernels over tensors that broadcast to one shape,
// in a single pass over memory.
//
// - A *program* is a list of *lines*. Each line applies one kernel (kernels/map_call.hpp) to inputs
//   or to the results of earlier lines, and the last line gives the output.
// - The constructor compiles the lines into *instructions*. It merges the axes into as few loops as
//   the strides allow, inserts a *gather* (a copy into contiguous memory) wherever a vector kernel
//   cannot read an input as it lies, and assigns *buffers* in the scratch to the results.
// - `run` cuts its range of elements into *pieces*, and runs all the instructions on one piece
//   before the next. Intermediate results therefore stay in the first-level cache.
//
// Interpreting the program costs an indirect call for each instruction and piece, which is little
// beside a thousand elements, and no formula has to be compiled ahead of time.
//
// The loop knows nothing of plans or operands. To run it on a band of rows that another loop has
// left in a buffer, make it for the shape of the largest band, and give `run` pointers to the
// band's first elements and the number of elements that this band has.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "weft/core/data_type.hpp"
#include "weft/core/detail/checks.hpp"
#include "weft/core/work.hpp"
#include "weft/kernels/copy/loop_nest.hpp"
#include "weft/kernels/map.hpp"

namespace weft::detail {

struct MapFunction {
  const char* name;  ///< For profiles.
  MapKernel kernel;
  DataType result;
  bool on_vectors = false;  ///< Whether it is one of the MapKernels, with their rule on strides.
  Index cost = 1;           ///< Operations per element.
  Activation activation{};
};

inline constexpr std::size_t max_map_inputs = 8;

/// Values are numbered: first the inputs, and from `max_map_inputs` on the results of the lines.
struct MapLine {
  MapFunction function;
  std::vector<std::size_t> arguments;
};

struct MapInput {
  Index element_bytes;
  Shape strides;  ///< In elements, and 0 along the axes that it is broadcast over.
};

class MapLoop {
 public:
  using Nest = LoopNest<max_map_inputs>;
  using Sources = std::array<std::size_t, 3>;
  using Pointers = std::array<const std::byte*, max_map_inputs>;

  /// The elements of a piece. A buffer of floats is then 4 KiB, so several fit the L1 cache.
  static constexpr Index piece = 1024;

  /// An input as the two innermost loops see it. Strides count elements.
  struct Input {
    Index size = 0;  ///< Of an element, in bytes.
    Index row_stride = 0;
    Index column_stride = 0;
  };

  struct Instruction {
    MapKernel kernel;
    Activation activation;
    bool flat;          ///< All its sources are flat (see `is_flat`), so a piece is one row.
    std::size_t count;  ///< Of its sources.
    Sources sources;    ///< Inputs, and from `max_map_inputs` on buffers.
    std::size_t buffer = 0;
  };

  /// The output has no gaps, and its axes lie in memory in `order`, outermost first. Elements are
  /// numbered in that order. `shape` is not empty.
  MapLoop(std::span<const MapLine> lines, std::span<const MapInput> inputs, const Shape& shape,
          const Shape& order)
      : out_size_(size_of(lines.back().function.result)),
        nest_(shape, strides_of(inputs, shape.rank()), order) {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      inputs_[i] = {inputs[i].element_bytes, nest_.loop(1).strides[i],
                    nest_.depth() == 0 ? 1 : nest_.loop(0).strides[i]};
    }
    // For each of the program's values, its number among the instructions, which include gathers.
    std::vector<std::size_t> values(max_map_inputs);
    for (std::size_t i = 0; i < max_map_inputs; ++i) values[i] = i;
    // Many rows that each leave most of a vector empty are faster once they are gathered into one.
    constexpr Index longest_narrow_row = 4;
    constexpr Index fewest_narrow_rows = 16;
    const bool is_narrow =
        nest_.loop(0).size <= longest_narrow_row && nest_.loop(1).size >= fewest_narrow_rows;
    for (const MapLine& line : lines) {
      Sources sources{};
      const std::size_t count = line.arguments.size();
      WEFT_ASSERT(count <= sources.size());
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
  }

  [[nodiscard]] const Nest& nest() const noexcept { return nest_; }
  [[nodiscard]] const Input& input(std::size_t number) const noexcept { return inputs_[number]; }
  [[nodiscard]] std::span<const Instruction> instructions() const noexcept { return instructions_; }
  [[nodiscard]] Index scratch_bytes() const noexcept { return scratch_bytes_; }

  /// The arithmetic for one element, without the traffic to memory.
  [[nodiscard]] const Work& arithmetic() const noexcept { return arithmetic_; }

  /// Computes the elements from `begin` up to `end`. All pointers are to element 0, and the output
  /// overlaps no input. Returns null, or the reason why a kernel failed.
  const char* run(const Pointers& in, std::byte* out, Index begin, Index end,
                  std::byte* scratch) const noexcept {
    WEFT_ASSERT(begin >= 0 && end <= nest_.elements());
    const char* failure = nullptr;
    out += begin * out_size_;
    const auto block = [&](const Nest::Offsets& offsets, Index rows, Index columns) {
      const Index band = rows * columns <= piece ? rows : std::max<Index>(piece / columns, 1);
      for (Index row = 0; row < rows; row += band) {
        for (Index column = 0; column < columns; column += piece) {
          const Piece part{row, column, std::min(band, rows - row),
                           std::min(piece, columns - column)};
          run_piece(in, offsets, part, out, scratch, failure);
          out += part.rows * part.columns * out_size_;
        }
      }
    };
    if (nest_.depth() <= 1) {  // One loop is the usual case, and needs no walk through the nest.
      Nest::Offsets offsets{};
      for (std::size_t i = 0; i < max_map_inputs; ++i)
        offsets[i] = begin * inputs_[i].column_stride;
      block(offsets, 1, end - begin);
    } else {
      nest_.for_each_block(begin, end, block);
    }
    return failure;
  }

 private:
  /// Room for a piece of the widest type, and five cache lines more. If buffers lay a multiple of
  /// 4 KiB apart, loads from one would wait for stores to another.
  static constexpr Index buffer_bytes = piece * 8 + 320;

  /// A rectangle within a block of the nest.
  struct Piece {
    Index row;
    Index column;
    Index rows;
    Index columns;
  };

  /// Inputs that do not exist get strides of 0, which never keep two axes from merging.
  static std::array<Shape, max_map_inputs> strides_of(std::span<const MapInput> inputs,
                                                      Index rank) {
    WEFT_ASSERT(inputs.size() <= max_map_inputs);
    std::array<Shape, max_map_inputs> strides;
    for (std::size_t i = 0; i < max_map_inputs; ++i) {
      strides[i] = i < inputs.size() ? inputs[i].strides : Shape::filled(rank, 0);
    }
    return strides;
  }

  [[nodiscard]] Index column_stride(std::size_t value) const noexcept {
    return value < max_map_inputs ? inputs_[value].column_stride : 1;
  }

  /// A value is *flat* if each of its rows continues the one before, as those of a buffer do.
  [[nodiscard]] bool is_flat(std::size_t value) const noexcept {
    return value >= max_map_inputs || nest_.depth() <= 1 ||
           inputs_[value].row_stride == inputs_[value].column_stride * nest_.loop(0).size;
  }

  /// Adds an instruction, and returns the number of its result.
  std::size_t append(const MapFunction& function, const Sources& sources, std::size_t count) {
    constexpr Index flops_per_row = 16;    // The end of a row takes about one more vector.
    constexpr Index flops_per_buffer = 4;  // Storing a result in a buffer, and loading it again.
    bool flat = true;
    for (std::size_t i = 0; i < count; ++i) flat = flat && is_flat(sources[i]);
    if (!flat) arithmetic_.flops += flops_per_row / nest_.loop(0).size;
    (function.on_vectors ? arithmetic_.flops : arithmetic_.scalars) += function.cost;
    if (!instructions_.empty()) arithmetic_.flops += flops_per_buffer;
    instructions_.push_back({function.kernel, function.activation, flat, count, sources});
    return max_map_inputs + instructions_.size() - 1;
  }

  /// Replaces the numbers of results by those of buffers, as a register allocator does. It goes
  /// backwards, so a result takes a free buffer at its last use, and frees it where it is made.
  void assign_buffers() {
    std::vector<std::size_t> holders;  // The value in each buffer, or 0 if it is free.
    const auto buffer_of = [&](std::size_t value) {
      auto found = std::find(holders.begin(), holders.end(), value);
      if (found == holders.end()) found = std::find(holders.begin(), holders.end(), 0);
      if (found == holders.end()) found = holders.insert(found, value);
      *found = value;
      return static_cast<std::size_t>(found - holders.begin());
    };
    for (std::size_t line = instructions_.size(); line-- > 0;) {
      Instruction& instruction = instructions_[line];
      instruction.buffer = buffer_of(max_map_inputs + line);
      for (std::size_t& source : instruction.sources) {
        if (source >= max_map_inputs) source = max_map_inputs + buffer_of(source);
      }
      holders[instruction.buffer] = 0;
    }
    scratch_bytes_ = std::ssize(holders) * buffer_bytes;
  }

  void run_piece(const Pointers& in, const Nest::Offsets& offsets, const Piece& part,
                 std::byte* out, std::byte* scratch, const char*& failure) const noexcept {
    const auto buffer = [&](std::size_t number) { return scratch + number * buffer_bytes; };
    MapCall call;
    for (const Instruction& instruction : instructions_) {
      call.out = &instruction == &instructions_.back() ? out : buffer(instruction.buffer);
      call.rows = instruction.flat ? 1 : part.rows;
      call.columns = instruction.flat ? part.rows * part.columns : part.columns;
      call.activation = instruction.activation;
      for (std::size_t i = 0; i < instruction.count; ++i) {
        const std::size_t source = instruction.sources[i];
        if (source >= max_map_inputs) {
          call.in[i] = {buffer(source - max_map_inputs), part.columns, 1};
          continue;
        }
        const Input& input = inputs_[source];
        const Index at =
            offsets[source] + part.row * input.row_stride + part.column * input.column_stride;
        call.in[i] = {in[source] + at * input.size, input.row_stride, input.column_stride};
      }
      if (const char* cause = instruction.kernel(call)) failure = cause;
    }
  }

  std::vector<Instruction> instructions_;
  Index out_size_;
  Index scratch_bytes_ = 0;
  std::array<Input, max_map_inputs> inputs_{};
  Nest nest_;
  Work arithmetic_;
};

}  // namespace weft::detail
