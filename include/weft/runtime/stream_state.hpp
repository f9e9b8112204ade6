// The inputs that a stream feeds from its own outputs.
//
// The state is never copied: it is the outputs of the last step that succeeded, which is kept alive
// for that. A step that fails leaves nothing behind.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "weft/runtime/detail/model_core.hpp"

namespace weft {

/// An output that becomes an input of the next step.
struct Feedback {
  std::string output;
  std::string input;
  /// What the first step gets. By default zeros, with 1 for each open size.
  std::optional<Tensor> initial{};
};

namespace detail {

class StreamState {
 public:
  /// Throws if a name is unknown or repeated, or an initial value does not fit.
  StreamState(const ModelSignature& model, const std::vector<Feedback>& feedback)
      : is_state_(model.inputs.size()) {
    for (const Feedback& loop : feedback) {
      const std::size_t input = find_value(model.inputs, loop.input, SIZE_MAX, "input");
      const std::size_t output = find_value(model.outputs, loop.output, SIZE_MAX, "output");
      const ValueInfo& declared = model.inputs[input];
      require(!is_state_[input], "input ", quote(loop.input), " is fed twice");
      is_state_[input] = true;
      links_.push_back(
          {input, output, loop.initial ? Tensor(loop.initial->view()) : zeros(declared)});
      check_input(declared, links_.back().initial.type(), links_.back().initial.shape());
    }
  }

  /// Lists all the model's inputs: those of the caller, whose positions skip the state, and the
  /// initial state. Mistakes are left for the request to report.
  void complete(const ModelSignature& model, const Inputs& given, std::vector<Input>& all) const {
    all.clear();
    for (const Link& link : links_) all.emplace_back(model.inputs[link.input].name, link.initial);
    for (std::size_t i = 0, position = 0; i < given.size(); ++i, ++position) {
      while (position < is_state_.size() && is_state_[position]) ++position;
      GivenInput& input = state_of(all.emplace_back(item_of(given, i)));
      if (input.name.empty() && position < is_state_.size())
        input.name = model.inputs[position].name;
    }
  }

  /// Gives a bound step the current state in place of the initial one.
  void feed(ModelJob& step) const noexcept {
    for (const Link& link : links_) {
      step.feed_back(link.input, link.output,
                     last_ ? last_->output(link.output) : link.initial.view());
    }
  }

  /// Null goes back to the initial state.
  void advance_to(std::shared_ptr<const ModelJob> step) noexcept { last_ = std::move(step); }

 private:
  struct Link {
    std::size_t input;
    std::size_t output;
    Tensor initial;
  };

  static Tensor zeros(const ValueInfo& input) {
    if (!input.shape || !input.type) {
      fail_invalid("input ", quote(input.name), " declares no shape, so it needs an initial value");
    }
    Shape shape = *input.shape;
    for (Index& size : shape) size = size < 0 ? 1 : size;
    return {*input.type, shape};
  }

  std::vector<Link> links_;
  std::vector<bool> is_state_;
  std::shared_ptr<const ModelJob> last_;
};

}  // namespace detail
}  // namespace weft
