// The operator that links a convolution to its neighbours: to the depthwise convolution before it
// (separable.hpp), and to the concatenation after it (lowering/joint.hpp).
//
// Whether a link pays depends on the shapes, so passes/link_convolutions.hpp only offers it. The
// convolutions then decide in each plan, through a ConvLinks.
#pragma once

#include "weft/lowering/joint.hpp"
#include "weft/lowering/linear/separable.hpp"

namespace weft::detail {

/// The default has no links.
struct ConvLinks {
  bool may_defer = false;  ///< A depthwise convolution may leave its step in `pending`.
  std::optional<DepthwiseStep> pending{};  ///< If set, the input is only a stand-in for its result.
  std::function<Operand(DataType, const Shape&)> place{};  ///< Where the resulting volume belongs.

  /// Memory for the resulting volume. Its channels are contiguous, and its pixels evenly spaced.
  Operand allocate(Planner& planner, DataType type, const Shape& shape, bool allows_gaps = true) {
    return place && allows_gaps ? std::exchange(place, nullptr)(type, shape)
                                : planner.allocate(type, shape, channels_last());
  }

  /// Adds the step or defers it, and returns its result or a stand-in for that.
  Operand add(Planner& planner, DepthwiseStep step) {
    if (may_defer) {
      pending = std::move(step);
      return Operand(Tensor(pending->type, {})).broadcast_to(pending->shape());
    }
    Operand output = allocate(planner, step.type, step.shape());
    step.add(planner, output);
    return output;
  }

  /// Returns the bands in which a convolution can take the pending step into its own. If there are
  /// none, `input` is real afterwards. `weights` is null for one that cannot take any.
  std::optional<BandGrid> resolve(Planner& planner, const Window& window,
                                  const RightMatrix* weights, Operand& input) {
    if (!pending) return std::nullopt;
    const bool is_pointwise =
        window.taps() == 1 && !window.is_padded() && window.pixels() == pending->window.pixels();
    if (auto bands =
            weights != nullptr && is_pointwise ? pending->fused_bands(*weights) : std::nullopt)
      return bands;
    input = planner.allocate(pending->type, pending->shape(), channels_last());
    pending->add(planner, input);
    pending.reset();
    return std::nullopt;
  }
};

/// What one of the convolutions in a linked node sees of that node: a range of its inputs, and the
/// attributes that have a prefix.
class PartOfSetup final : public Setup {
 public:
  PartOfSetup(Setup& whole, Index first_input, Index inputs, std::string_view prefix)
      : whole_(whole), first_input_(first_input), node_{.op = {}, .opset = whole.opset()} {
    for (Index i = first_input; i < first_input + inputs; ++i) {
      node_.inputs.push_back(whole.has_input(i) ? whole.node().inputs[to_size(i)] : "");
    }
    for (const auto& [name, value] : whole.attributes()) {
      if (name.starts_with(prefix)) node_.attributes.set(name.substr(prefix.size()), value);
    }
  }

  [[nodiscard]] const Node& node() const noexcept override { return node_; }
  [[nodiscard]] Operand constant(Index position) const override {
    return has_input(position) ? whole_.constant(first_input_ + position) : Operand();
  }
  void release_input(Index position) override { whole_.release_input(first_input_ + position); }
  Planner& planner() override { return whole_.planner(); }
  [[nodiscard]] bool allows(std::string_view name) const override { return whole_.allows(name); }
  [[nodiscard]] Arithmetic arithmetic() const noexcept override { return whole_.arithmetic(); }

 private:
  std::shared_ptr<const CompiledSubgraph> subgraph(std::string_view /*attribute*/) override {
    fail_invalid("a convolution has no subgraph");
  }

  Setup& whole_;
  Index first_input_;
  Node node_;
};

/// Its inputs are those of one convolution, then those of a second that reads the result of the
/// first, and then a joint tensor. The second and the joint tensor may be absent. The attributes of
/// the two have the prefixes "1." and "2.", and "place" has the result's first channel in the joint
/// tensor and the channels of that.
template <class Op>
class LinkedConv {
 public:
  template <class Argument>
  LinkedConv(Setup& setup, const Argument& argument)
      : place_(setup.attributes().get<Ints>("place", {})) {
    require(place_.empty() || (place_.size() == 2 && place_[1] > 0), "place needs two numbers");
    const bool is_pair = setup.attributes().flag("is_pair");
    for (Index i = 0; i < (is_pair ? 2 : 1); ++i) {
      PartOfSetup part(setup, i * Op::most_inputs, Op::most_inputs, i == 0 ? "1." : "2.");
      require(part.has_input(Op::weights_input), "the weights cannot be left out");
      convolutions_.push_back(std::make_unique<const Op>(part, argument));
    }
  }

  Lowered plan(Planner& planner, const Operands& in) const {
    Operand joint = in[2 * Op::most_inputs];
    const auto place = [&](DataType type, const Shape& volume) {
      Shape shape = volume;
      while (shape.rank() > in[0].rank()) shape.erase(2);
      Shape whole = shape;
      whole[1] = place_[1];
      joint = joint ? writable_joint(planner, joint) : allocate_joint(planner, type, whole);
      require(joint.type() == type, "a part of type ", type, " does not fit the concatenation ",
              joint);
      return as_volume(place_in_joint(joint, place_[0], shape));
    };

    ConvLinks links;
    Operand result = in[0];
    for (std::size_t i = 0; i < convolutions_.size(); ++i) {
      std::vector<Operand> own{result};
      for (Index k = 1; k < Op::most_inputs; ++k)
        own.push_back(in[static_cast<Index>(i) * Op::most_inputs + k]);
      links.may_defer = i + 1 < convolutions_.size();
      if (!links.may_defer && !place_.empty()) links.place = place;
      result = convolutions_[i]->plan_linked(planner, Operands(std::move(own)), links);
    }
    if (links.place) {  // The convolution could not write there itself.
      require(result.rank() == in[0].rank(), "the result ", result,
              " does not fit the concatenation");
      const Operand target = place(result.type(), as_volume(result).shape());
      copy(planner, as_volume(result), target);
    }
    return {result, joint};
  }

 private:
  Ints place_;
  std::vector<std::unique_ptr<const Op>> convolutions_;
};

}  // namespace weft::detail
