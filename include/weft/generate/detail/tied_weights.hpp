// Holds a language model's embeddings once, where the head that makes the logits has the same
// weights.
//
// A float32 head reads the table of embeddings where it lies. It multiplies one row at a time, for
// which a packed copy is no faster. Block-quantized weights, and those that fit into 16 bits, are
// packed by a node of their own, and the embeddings are then read back from the packed form.
//
// The operator of such a head is a `Head`. It has `weights_of(planner, inputs)`, which packs input
// 1 unless the attribute "weft.packed" says that it is packed, and `weight`, which reads one back.
#pragma once

#include "weft/generate/detail/half_weights.hpp"
#include "weft/lowering/block_quantized/matmul.hpp"
#include "weft/lowering/function_op.hpp"
#include "weft/lowering/linear/matrix_product.hpp"
#include "weft/passes/rewriter.hpp"
#include "weft/plan/registry.hpp"

namespace weft::detail {

inline Lowered tied_head_op(Planner& planner, const Operands& in) {
  require(in[0].rank() >= 2, "the head's input is ", in[0]);
  return matrix_product(planner, in[0], RightMatrix(in[1].transposed({1, 0})));
}

struct BlockHead : MatMulNBits {
  using MatMulNBits::MatMulNBits;

  static float weight(const GemmKernel& kernel, const std::byte* group, Index row,
                      Index column) noexcept {
    return block_coded_weight(kernel.b, group, row, column);
  }
};

/// It has the inputs and the attributes of the head, and does not read the first input.
template <class Head>
struct PackHead : Head {
  using Head::Head;
  Lowered plan(Planner& planner, const Operands& in) const {
    return this->weights_of(planner, in).data;
  }
};

/// The same, with the tokens in place of A. The result has the column of B for each.
template <class Head>
struct GatherPacked : Head {
  using Head::Head;

  Lowered plan(Planner& planner, const Operands& in) const {
    const RightMatrix weights = this->weights_of(planner, in);
    const Index depth = weights.shape[0];
    Shape shape = in[0].shape();
    shape.push_back(depth);
    const Operand list = dense(planner, in[0]);
    Operand result = planner.allocate(DataType::f32, shape);
    const PanelFormat format = weights.packed->kernel().b;
    const Index group = std::max(format.depth_multiple, DepthBlocks::multiple);
    const Index groups = ceil_div(depth, group);

    const auto tokens = planner.read<Index>(list);
    const auto from = planner.read<std::byte>(weights.data);
    const auto to = planner.write<float>(result);
    const Work work{.items = list.elements() * groups,
                    .scalars = 100 + 12 * group,
                    .bytes = format.panel_bytes(group)};
    planner.add_step("gather packed", work, [=, packed = *weights.packed](const Tile& tile) {
      for (Index item = tile.begin; item < tile.end; ++item) {
        const Index token = tile[tokens][item / groups];
        if (token < 0 || token >= packed.columns())
          return tile.fail("a token is outside the vocabulary");
        const Index k = item % groups * group;
        const DepthBlock block = packed.blocks().containing(k);
        const std::byte* codes = tile[from] + packed.offset(block, token - token % format.width) +
                                 format.panel_bytes(k - block.first);
        for (Index i = 0; i < std::min(group, depth - k); ++i) {
          tile[to][item / groups * depth + k + i] =
              Head::weight(packed.kernel(), codes, i, token % format.width);
        }
      }
    });
    return result;
  }
};

inline bool are_transposes(const Tensor* a, const Tensor* b) {
  if (a == nullptr || b == nullptr || a->type() != DataType::f32 || b->type() != DataType::f32 ||
      a->shape().rank() != 2 || b->shape() != Shape{a->shape()[1], a->shape()[0]}) {
    return false;
  }
  constexpr std::size_t block = 64;  // Rows of `a` that are compared together, for the caches.
  const auto rows = to_size(a->shape()[0]);
  const auto columns = to_size(a->shape()[1]);
  const float* first = a->values<float>().data();
  const float* second = b->values<float>().data();
  for (std::size_t top = 0; top < rows; top += block) {
    for (std::size_t column = 0; column < columns; ++column) {
      for (std::size_t row = top; row < std::min(top + block, rows); ++row) {
        if (first[row * columns + column] != second[column * rows + row]) return false;
      }
    }
  }
  return true;
}

inline bool has_same_blocks(const Rewriter& graph, const Node& gather, const Node& head) {
  const Tensor* table = graph.constant(gather, 0);
  const auto same = [&](const char* name, Index absent) {
    return gather.attributes.get<Index>(name, absent) == head.attributes.get<Index>(name, absent);
  };
  const auto depth = head.attributes.get<Index>("K", 0);
  const auto bits = head.attributes.get<Index>("bits", 4);
  const auto axis = gather.attributes.get<Index>("quantize_axis", 1);
  return table != nullptr && (bits == 4 || bits == 8) && depth > 0 &&
         table->shape() == Shape{head.attributes.get<Index>("N", 0), depth / (8 / bits)} &&
         same("bits", 4) && same("block_size", 128) &&
         gather.attributes.get<Index>("gather_axis", 0) == 0 && (axis == 1 || axis == -1) &&
         graph.are_equal(gather.inputs[0], head.inputs[1]) &&
         graph.are_equal(gather.inputs[2], head.inputs[2]) &&
         graph.are_equal(input_name(gather, 3), input_name(head, 3)) && input_name(head, 4).empty();
}

/// Makes `head` and `reader` share one packed copy of the head's weights. `kind` begins the names
/// of the operators that pack and gather.
inline void share_packed(Rewriter& graph, Node& head, Node tied, Node& reader,
                         const std::string& kind) {
  Node pack = tied;
  pack.op = kind + "Pack";
  pack.inputs.resize(std::min<std::size_t>(pack.inputs.size(), 4));
  pack.inputs[0] = graph.add_constant("weft.unread", Tensor::scalar(0.0F));
  pack.outputs = {graph.new_name(tied.inputs[1])};

  // Of the scales and the zero points, only their presence counts from here on.
  tied.attributes.set("weft.packed", Index{1});
  tied.inputs[1] = pack.outputs[0];
  for (const std::size_t position : {2U, 3U}) {
    if (!input_name(tied, position).empty()) tied.inputs[position] = pack.inputs[0];
  }
  Node gather{kind + "Gather", tied.inputs, reader.outputs, tied.attributes, reader.name};
  gather.inputs[0] = reader.inputs[1];
  graph.add(std::move(pack));
  graph.replace(reader, std::move(gather));
  graph.replace(head, std::move(tied));
}

/// `reader` is a Gather from the transpose of the head's weights.
inline void tie_floats(Rewriter& graph, Node& head, Node& reader, bool allows_halves) {
  Node tied{"weft.TiedHead", {head.inputs[0], reader.inputs[0]}, head.outputs, {}, head.name};
  const Tensor* table = graph.constant(reader, 0);
  if (!allows_halves || reader.attributes.get<Index>("axis", 0) != 0 ||
      !choose_half_format(graph, table, tied)) {
    return graph.replace(head, std::move(tied));
  }
  tied.op = "weft.HalfTable";
  tied.attributes.set("N", table->shape()[0]);
  tied.attributes.set("K", table->shape()[1]);
  share_packed(graph, head, std::move(tied), reader, "weft.HalfTable");
}

/// Ties `head` to a node that looks up `tokens`, if they have the same weights.
inline void tie_weights(Rewriter& graph, Node& head, const std::string& tokens,
                        bool allows_halves) {
  if (!is_one_of(head.op, {"MatMul", "com.microsoft.MatMulNBits"})) return;
  std::vector<Node*> readers(graph.readers(tokens).begin(), graph.readers(tokens).end());
  for (std::size_t i = 0; i < readers.size(); ++i) {
    Node& reader = *readers[i];
    if (reader.op == "Reshape")
      readers.insert(readers.end(), graph.readers(reader.outputs[0]).begin(),
                     graph.readers(reader.outputs[0]).end());

    if (head.op == "MatMul" && reader.op == "Gather" &&
        are_transposes(graph.constant(reader, 0), graph.constant(head, 1))) {
      return tie_floats(graph, head, reader, allows_halves);
    }
    if (head.op != "MatMul" && reader.op == "com.microsoft.GatherBlockQuantized" &&
        has_same_blocks(graph, reader, head)) {
      return share_packed(graph, head, head, reader, "weft.Blocks");
    }
  }
}

inline void add_tied_weights(OperatorRegistry& registry, const std::string& tokens,
                             bool allows_halves) {
  registry.add<FunctionOp>("weft.TiedHead", {.inputs = {2}}, tied_head_op);
  registry.add<PackHead<BlockHead>>("weft.BlocksPack", {.inputs = {3, 4}});
  registry.add<GatherPacked<BlockHead>>("weft.BlocksGather", {.inputs = {3, 6}});
  registry.add<HalfWeightTable>("weft.HalfTable", {.inputs = {2}});
  registry.add<PackHead<HalfWeightTable>>("weft.HalfTablePack", {.inputs = {2}});
  registry.add<GatherPacked<HalfWeightTable>>("weft.HalfTableGather", {.inputs = {2}});
  registry.add_pass({"tie_weights", -10, NodePass{[=](Rewriter& graph, Node& node) {
                       tie_weights(graph, node, tokens, allows_halves);
                     }}});
}

}  // namespace weft::detail
