// The inputs and outputs of one request, in the model's order and checked against it.
#pragma once

#include <optional>
#include <span>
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
    inputs_.resize(program.inputs.size() + program.state.size());
    owners_.resize(program.inputs.size());
    outputs_.resize(program.outputs.size() + program.state.size());
    places_.resize(outputs_.size());
    clear();
    for (std::size_t i = 0; i < given.size(); ++i) bind_input(program, given_at(given, i), i);
    for (std::size_t i = 0; i < program.state.size(); ++i) {
      inputs_[owners_.size() + i] = program.state[i].initial.view();
    }
    for (std::size_t i = 0; i < owners_.size(); ++i) {
      if (!owners_[i]) fail_invalid("input ", quote(program.inputs[i].name), " is missing");
    }
    for (std::size_t i = 0; i < buffers.size(); ++i) bind_output(program, given_at(buffers, i), i);
  }

  /// For a stream: replaces an input with `state`, which an earlier step left in that output.
  void feed_back(const Program& program, std::size_t input, std::size_t output,
                 const TensorView& state) {
    if (places_[output].buffer.is_given) {
      fail_invalid("output ", quote(program.outputs[output].name), " is state and takes no buffer");
    }
    check_input(program.inputs[input], state.type(), state.shape());
    inputs_[input] = state;
  }

  /// For a stream: takes over the model's own state from the step before.
  void continue_from(const Program& program, const Bindings& previous) {
    for (std::size_t i = 0; i < program.state.size(); ++i) {
      const TensorView& next = previous.outputs_[program.outputs.size() + i];
      const Tensor& initial = program.state[i].initial;
      if (next.type() != initial.type() || next.shape() != initial.shape()) {
        fail_invalid("state ", quote(program.state[i].name), " is ", initial.type(), " ",
                     initial.shape(), ", but the last step made it ", next.type(), " ",
                     next.shape());
      }
      inputs_[owners_.size() + i] = next;
    }
  }

  /// Lets go of the caller's tensors.
  void clear() noexcept {
    for (std::optional<Tensor>& owner : owners_) owner.reset();
    for (OutputPlace& place : places_) {
      if (place.buffer.is_given) place.buffer = {};
    }
    for (TensorView& output : outputs_) output = {};
  }

  /// Both end with the model's state.
  [[nodiscard]] std::span<const TensorView> inputs() const noexcept { return inputs_; }
  [[nodiscard]] std::span<const TensorView> outputs() const noexcept { return outputs_; }

  /// Finds memory for each output. One whose buffer is too small gets its shape and no data.
  Status place_outputs(const Program& program, const std::vector<TensorType>& types,
                       BlockPool& pool, MemoryWork& memory_work) {
    Index own_bytes = 0;
    for (std::size_t i = 0; i < types.size(); ++i) {
      auto& [buffer, bytes] = places_[i];
      bytes = size_of(types[i].type, types[i].shape);
      if (!buffer.is_given) own_bytes += round_up(bytes, cache_line);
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
      const auto& [buffer, bytes] = places_[i];
      const auto name = [&] { return quote(program.outputs[i].name); };  // State has no buffer.
      const std::byte* data = buffer.bytes.data();
      if (!buffer.is_given) {
        data = std::exchange(next_own, next_own + round_up(bytes, cache_line));
      } else if (buffer.type && buffer.type != type) {
        fail_invalid("output ", name(), " is ", type, ", but its buffer is ", *buffer.type);
      } else if (!is_aligned(data, type)) {
        fail_invalid("the buffer for output ", name(), " is not aligned for ", type);
      } else if (std::ssize(buffer.bytes) < bytes) {
        data = nullptr;
        status = {StatusCode::output_too_small,
                  cat("output ", name(), " is ", type, " ", shape, " and needs ", bytes,
                      " bytes, but its buffer has ", buffer.bytes.size())};
      }
      outputs_[i] = {type, shape, data};
    }
    if (!status.ok()) return status;
    // The request is now sure to overwrite the caller's buffers, unless it fails. So their first
    // touch, which writes to them, can be done ahead in short tiles.
    for (const auto& [buffer, bytes] : places_) {
      if (buffer.is_given) memory_work.touch_if_fresh(buffer.bytes.first(to_size(bytes)));
    }
    return status;
  }

  /// Gives back the memory of the outputs that had no buffer. Returns false if none was borrowed.
  bool release_outputs() noexcept { return own_.release(); }

  /// The same for a request that has failed. A caller can still ask for its outputs, so their views
  /// are emptied too.
  void abandon_outputs() noexcept {
    for (TensorView& output : outputs_) output = {};
    own_.release();
  }

 private:
  struct OutputPlace {
    GivenBuffer buffer;
    Index bytes = 0;  ///< What the output needs.
  };

  void bind_input(const Program& program, GivenInput&& input, std::size_t position) {
    const std::size_t at = find_value(program.inputs, input.name, position, "input");
    const std::string& name = program.inputs[at].name;
    if (owners_[at]) fail_invalid("input ", quote(name), " is given twice");
    check_input(program.inputs[at], input.view.type(), input.view.shape());
    if (!input.view.bytes().empty() &&
        (input.view.data() == nullptr || !is_aligned(input.view.data(), input.view.type()))) {
      fail_invalid("the data of input ", quote(name), " is null or not aligned for its type");
    }
    inputs_[at] = input.view;
    owners_[at] = std::move(input.owner);
  }

  void bind_output(const Program& program, GivenBuffer&& buffer, std::size_t position) {
    if (!buffer.is_given) return;
    const std::size_t at = find_value(program.outputs, buffer.name, position, "output");
    const std::string& name = program.outputs[at].name;
    if (places_[at].buffer.is_given) fail_invalid("output ", quote(name), " has two buffers");
    bool overlaps = false;
    for (const TensorView& input : inputs_) overlaps |= overlap(input.bytes(), buffer.bytes);
    for (const OutputPlace& other : places_) overlaps |= overlap(other.buffer.bytes, buffer.bytes);
    if (overlaps) {
      fail_invalid("the buffer for output ", quote(name), " overlaps an input or another output");
    }
    places_[at].buffer = std::move(buffer);
  }

  std::vector<TensorView> inputs_;
  /// Set for each input that has been given. The tensor is empty if the caller gave only a view.
  std::vector<std::optional<Tensor>> owners_;
  std::vector<TensorView> outputs_;
  std::vector<OutputPlace> places_;
  Buffer own_;  ///< For all outputs that have no buffer of the caller's.
};

}  // namespace weft::detail
