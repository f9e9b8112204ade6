// The inputs and outputs of one request, in the model's order and checked against it.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "weft/core/status.hpp"
#include "weft/graph/io.hpp"
#include "weft/memory/buffer.hpp"
#include "weft/runtime/detail/program.hpp"

namespace weft::detail {

/// Reused from request to request, so that it stops allocating.
class Bindings {
 public:
  /// Throws if an input is missing, repeated or wrong, or if buffers overlap.
  void bind(const Program& program, const Inputs& given, const OutputBuffers& buffers) {
    inputs_.resize(program.inputs.size());
    outputs_.resize(program.outputs.size());
    clear();
    for (std::size_t i = 0; i < given.size(); ++i) bind_input(program, given_at(given, i), i);
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (!inputs_[i].is_given)
        fail_invalid("input ", quote(program.inputs[i].name), " is missing");
    }
    for (std::size_t i = 0; i < buffers.size(); ++i) bind_output(program, given_at(buffers, i), i);
  }

  /// For a stream: replaces an input with `state`, which an earlier step left in that output.
  void feed_back(const Program& program, std::size_t input, std::size_t output,
                 const TensorView& state) {
    if (outputs_[output].buffer.is_given) {
      fail_invalid("output ", quote(program.outputs[output].name), " is state and takes no buffer");
    }
    check_input(program.inputs[input], state.type(), state.shape());
    inputs_[input].view = state;
  }

  /// Lets go of the caller's tensors.
  void clear() noexcept {
    for (BoundInput& input : inputs_) {
      input.owner = {};
      input.is_given = false;
    }
    for (BoundOutput& output : outputs_) {
      if (output.buffer.is_given) output.buffer = {};
      output.view = {};
    }
  }

  [[nodiscard]] std::size_t input_count() const noexcept { return inputs_.size(); }
  [[nodiscard]] const TensorView& input(std::size_t position) const noexcept {
    return inputs_[position].view;
  }

  [[nodiscard]] std::size_t output_count() const noexcept { return outputs_.size(); }
  [[nodiscard]] const TensorView& output(std::size_t position) const noexcept {
    return outputs_[position].view;
  }

  /// Finds memory for each output. One whose buffer is too small gets its shape and no data.
  Status place_outputs(const Program& program, const std::vector<TensorType>& types,
                       BlockPool& pool, MemoryWork& memory_work) {
    Index own_bytes = 0;
    for (std::size_t i = 0; i < types.size(); ++i) {
      BoundOutput& output = outputs_[i];
      output.bytes = size_of(types[i].type, types[i].shape);
      if (!output.buffer.is_given) own_bytes += round_up(output.bytes, cache_line);
    }
    try {
      own_.reserve(own_bytes, BlockLifetime::result, pool, memory_work);
    } catch (const std::bad_alloc&) {
      abandon_outputs();  // What the views of an earlier run point to may have gone.
      throw;
    }

    Status status;
    std::byte* next_own = own_.data();
    for (std::size_t i = 0; i < types.size(); ++i) {
      const auto& [type, shape] = types[i];
      const GivenBuffer& buffer = outputs_[i].buffer;
      const std::string& name = program.outputs[i].name;
      const Index bytes = outputs_[i].bytes;
      const std::byte* data = buffer.bytes.data();
      if (!buffer.is_given) {
        data = std::exchange(next_own, next_own + round_up(bytes, cache_line));
      } else if (buffer.type && buffer.type != type) {
        fail_invalid("output ", quote(name), " is ", type, ", but its buffer is ", *buffer.type);
      } else if (!is_aligned(data, type)) {
        fail_invalid("the buffer for output ", quote(name), " is not aligned for ", type);
      } else if (std::ssize(buffer.bytes) < bytes) {
        data = nullptr;
        status = {StatusCode::output_too_small,
                  cat("output ", quote(name), " is ", type, " ", shape, " and needs ", bytes,
                      " bytes, but its buffer has ", buffer.bytes.size())};
      }
      outputs_[i].view = {type, shape, data};
    }
    if (!status.ok()) return status;
    // The request is now sure to overwrite the caller's buffers, unless it fails. So their first
    // touch, which writes to them, can be done ahead in short tiles.
    for (const BoundOutput& output : outputs_) {
      if (!output.buffer.is_given) continue;
      memory_work.touch_if_fresh(output.buffer.bytes.first(to_size(output.bytes)));
    }
    return status;
  }

  /// Gives back the memory of the outputs that had no buffer. Returns false if none was borrowed.
  bool release_outputs() noexcept { return own_.release(); }

  /// The same for a request that has failed. A caller can still ask for its outputs, so their views
  /// are emptied too.
  void abandon_outputs() noexcept {
    for (BoundOutput& output : outputs_) output.view = {};
    own_.release();
  }

 private:
  struct BoundInput {
    TensorView view;
    Tensor owner;
    bool is_given = false;
  };

  struct BoundOutput {
    GivenBuffer buffer;
    TensorView view;
    Index bytes = 0;
  };

  void bind_input(const Program& program, GivenInput&& input, std::size_t position) {
    const std::size_t at = find_value(program.inputs, input.name, position, "input");
    const std::string& name = program.inputs[at].name;
    if (inputs_[at].is_given) fail_invalid("input ", quote(name), " is given twice");
    check_input(program.inputs[at], input.view.type(), input.view.shape());
    if (!input.view.bytes().empty() &&
        (input.view.data() == nullptr || !is_aligned(input.view.data(), input.view.type()))) {
      fail_invalid("the data of input ", quote(name), " is null or not aligned for its type");
    }
    inputs_[at] = {input.view, std::move(input.owner), true};
  }

  void bind_output(const Program& program, GivenBuffer&& buffer, std::size_t position) {
    if (!buffer.is_given) return;
    const std::size_t at = find_value(program.outputs, buffer.name, position, "output");
    const std::string& name = program.outputs[at].name;
    if (outputs_[at].buffer.is_given) fail_invalid("output ", quote(name), " has two buffers");
    bool overlaps = false;
    for (const BoundInput& input : inputs_) overlaps |= overlap(input.view.bytes(), buffer.bytes);
    for (const BoundOutput& other : outputs_) overlaps |= overlap(other.buffer.bytes, buffer.bytes);
    if (overlaps) {
      fail_invalid("the buffer for output ", quote(name), " overlaps an input or another output");
    }
    outputs_[at].buffer = std::move(buffer);
  }

  std::vector<BoundInput> inputs_;
  std::vector<BoundOutput> outputs_;
  Buffer own_;  ///< For all outputs that have no buffer of the caller's.
};

}  // namespace weft::detail
