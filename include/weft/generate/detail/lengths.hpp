// Makes a decoder's graph independent of the length of its past.
//
// With the cache in place, the graph is planned as if the past were empty. That is right for all
// values that do not depend on its length. This file finds those that do. Most are sizes, such as
// "past + 3", each of which has a *slope*: how much it grows for each cached token. Positions that
// count from such a size get the real length added when a request runs. Any other use of the length
// throws an Error.
#pragma once

#include "weft/generate/detail/decoder_graph.hpp"
#include "weft/plan/operand.hpp"

namespace weft::detail {

class LengthAnalysis {
 public:
  /// Says that one axis of a tensor of that rank has the past in it.
  void add_growing(const std::string& name, Index rank, Index axis) {
    Ints& slopes = growing_[name] = Ints(to_size(rank));
    slopes[to_size(axis)] = 1;
  }

  /// Call it for each node, in order.
  void visit(Rewriter& graph, Node& node) {
    if (growing_.contains(node.outputs[0]) ||
        std::ranges::none_of(node.inputs, [&](const auto& name) { return depends(name); }))
      return;
    if (shift_positions(graph, node) || shift_added_positions(graph, node)) return;
    const std::optional<Ints> slopes = slopes_of(graph, node);
    if (slopes && std::ranges::count(*slopes, 0) == std::ssize(*slopes)) return;
    if (slopes) {
      sizes_[node.outputs[0]] = *slopes;
      return;
    }
    std::string cause = to_string(node);
    for (const std::string& name : node.inputs) {
      if (unknown_.contains(name)) cause = unknown_[name];
    }
    for (const std::string& name : node.outputs) {
      if (!name.empty()) unknown_[name] = cause;
    }
  }

  /// Throws if the value still depends on the length.
  void require_independent(const std::string& name) const {
    const auto found = unknown_.find(name);
    require(!depends(name), found != unknown_.end() ? found->second : quote(name),
            " depends on the length of the past");
  }

 private:
  [[nodiscard]] bool depends(const std::string& name) const {
    return growing_.contains(name) || sizes_.contains(name) || unknown_.contains(name);
  }

  /// The slope of a single number, or nothing if it is unknown.
  [[nodiscard]] std::optional<Index> slope(const std::string& name) const {
    if (!depends(name)) return 0;
    const auto found = sizes_.find(name);
    return found != sizes_.end() && found->second.size() == 1 ? std::optional(found->second[0])
                                                              : std::nullopt;
  }

  static std::optional<Index> number(const Rewriter& graph, const Node& node, std::size_t position,
                                     std::optional<Index> absent = {}) {
    if (input_name(node, position).empty()) return absent;
    const Tensor* value = graph.constant(node, position);
    if (value == nullptr || value->shape().elements() != 1 || is_floating(value->type()))
      return std::nullopt;
    return Operand(*value).ints()[0];
  }

  static Ints part_of(const Ints& all, Index first, Index end) {
    const auto place = [&](Index at) {
      return std::clamp<Index>(at < 0 ? at + std::ssize(all) : at, 0, std::ssize(all));
    };
    return {all.begin() + place(first), all.begin() + std::max(place(first), place(end))};
  }

  [[nodiscard]] std::optional<Ints> slopes_of(const Rewriter& graph, const Node& node) const {
    if (const auto tensor = growing_.find(node.inputs[0]);
        tensor != growing_.end() && node.op == "Shape") {
      return part_of(tensor->second, node.attributes.get<Index>("start", 0),
                     node.attributes.get<Index>("end", INT64_MAX));
    }
    if (node.op == "Add" || node.op == "Sub") {
      const std::optional<Index> a = slope(node.inputs[0]);
      const std::optional<Index> b = slope(node.inputs[1]);
      return a && b ? std::optional(Ints{node.op == "Add" ? *a + *b : *a - *b}) : std::nullopt;
    }
    const auto sizes = sizes_.find(node.inputs[0]);
    if (sizes == sizes_.end() || std::any_of(node.inputs.begin() + 1, node.inputs.end(),
                                             [&](const auto& name) { return depends(name); }))
      return {};
    const bool keeps_integers =
        node.op == "Cast" && node.attributes.get<Index>("to", 0) == onnx_type_number(DataType::s64);
    if (keeps_integers || is_one_of(node.op, {"Identity", "Squeeze", "Unsqueeze", "Reshape"}))
      return sizes->second;
    const std::optional<Index> first = number(graph, node, 1);
    const std::optional<Index> end = number(graph, node, 2);
    if (node.op == "Gather" && first)
      return part_of(sizes->second, *first, *first == -1 ? INT64_MAX : saturating_sum(*first, 1));
    if (node.op == "Slice" && first && end && number(graph, node, 4, 1) == 1)
      return part_of(sizes->second, *first, *end);
    return std::nullopt;
  }

  /// Rewrites a Range of the new tokens' positions, or a Slice of a table at those.
  bool shift_positions(Rewriter& graph, Node& node) const {
    const bool slices = node.op == "Slice" && node.inputs.size() >= 3 && !depends(node.inputs[0]) &&
                        number(graph, node, 4, 1) == 1;
    if (!slices && (node.op != "Range" || number(graph, node, 2) != 1)) return false;
    const std::size_t first = slices ? 1 : 0;
    const std::optional<Index> axis = slices ? number(graph, node, 3, 0) : 0;
    if (!axis || slope(node.inputs[first]) != 1 || slope(node.inputs[first + 1]) != 1) return false;

    const auto add = [&](const char* op, Strings inputs) {
      return graph.add({op, std::move(inputs), {graph.new_name(node.outputs[0])}}).outputs[0];
    };
    const std::string scalar = graph.add_constant("weft.scalar", Tensor(DataType::s64, {0}));
    const std::string from_zero =
        add("Range", {add("Reshape", {node.inputs[first], scalar}),
                      add("Reshape", {node.inputs[first + 1], scalar}),
                      graph.add_constant("weft.one", Tensor::scalar(Index{1}))});
    const std::string positions = add("Add", {from_zero, length_name});
    graph.replace(node, slices ? Node{"Gather",
                                      {node.inputs[0], positions},
                                      node.outputs,
                                      {{"axis", *axis}},
                                      node.name}
                               : Node{"Identity", {positions}, node.outputs, {}, node.name});
    return true;
  }

  /// The same for positions that are written as a Range plus the length of the past.
  bool shift_added_positions(Rewriter& graph, Node& node) const {
    const auto is_range = [&](std::size_t i) {
      return graph.producer(node.inputs[i], "Range") != nullptr && !depends(node.inputs[i]) &&
             slope(node.inputs[1 - i]) == 1;
    };
    if (node.op != "Add" || (!is_range(0) && !is_range(1))) return false;
    const Node& from_zero = graph.add({"Add", node.inputs, {graph.new_name(node.outputs[0])}});
    graph.replace(node, {"Add", {from_zero.outputs[0], length_name}, node.outputs, {}, node.name});
    return true;
  }

  std::unordered_map<std::string, Ints> growing_;         ///< The slopes of these tensors' sizes.
  std::unordered_map<std::string, Ints> sizes_;           ///< The slopes of these values' elements.
  std::unordered_map<std::string, std::string> unknown_;  ///< With the node at which that began.
};

}  // namespace weft::detail
