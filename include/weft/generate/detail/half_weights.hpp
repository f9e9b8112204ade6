// Keeps a decoder's float32 weights in 16 bits, where that changes none of their values.
//
// A token takes about as long as reading the weights does, and this halves them. A product of many
// rows loses about a tenth, which is why other models do not get it.
// kernels/gemm/half_weights.hpp has the format.
#pragma once

#include "weft/kernels/gemm/half_weights.hpp"
#include "weft/lowering/linear/matmul.hpp"
#include "weft/passes/rewriter.hpp"
#include "weft/plan/registry.hpp"

namespace weft::detail {

inline constexpr const char* half_weights_pass = "keep_weights_in_16_bits";

/// Gives `node` the attribute that names the format of `weights`, or returns false if they have
/// none. Reading them counts against the budget of the pass, since many nodes may share them.
inline bool choose_half_format(Rewriter& graph, const Tensor* weights, Node& node) {
  if (weights == nullptr || weights->shape().rank() != 2 || weights->bytes().empty() ||
      !graph.has_room_for(std::ssize(weights->bytes()))) {
    return false;
  }
  const bool is_wide = weights->type() == DataType::f32;
  const bool is_bf16 = is_wide && are_exact_in_bf16(weights->values<float>());
  const bool fits =
      is_bf16 ||
      (WEFT_FOR_ISA(best_isa(), half_weight_kernels).has_fast_f16 &&
       (is_wide ? are_exact_in_f16(weights->values<float>()) : weights->type() == DataType::f16));
  if (fits) node.attributes.set("weft.bf16", Index{is_bf16});
  return fits;
}

inline WeightPacking half_packing(const Setup& setup) {
  const HalfWeightKernels& kernels = WEFT_FOR_ISA(best_isa(), half_weight_kernels);
  return {setup.attributes().flag("weft.bf16") ? &kernels.bf16 : &kernels.f16, kernels.deepest};
}

struct HalfWeightMatMul : MatMul {
  HalfWeightMatMul(Setup& setup, ProductForm form)
      : MatMul(setup, form, get_activation(setup.attributes()), half_packing(setup)) {}
};

/// The product with a table of embeddings, [N, K], in the form that tied_weights.hpp asks for.
/// With the attribute "weft.packed", input 1 is the packed table.
class HalfWeightTable {
 public:
  explicit HalfWeightTable(Setup& setup)
      : packing_(half_packing(setup)),
        depth_(setup.attributes().get<Index>("K")),
        columns_(setup.attributes().get<Index>("N")),
        is_prepacked_(setup.attributes().flag("weft.packed")) {}

  Lowered plan(Planner& planner, const Operands& in) const {
    require(in[0].rank() >= 2, "the head's input is ", in[0]);
    return matrix_product(planner, in[0], weights_of(planner, in));
  }

  RightMatrix weights_of(Planner& planner, const Operands& in) const {
    const PackedWeights layout(*packing_.kernel, DepthBlocks({depth_}, packing_.deepest), columns_);
    if (is_prepacked_) {
      require(in[1].type() == DataType::u8 && in[1].elements() == layout.bytes(),
              "the table is not packed for this node");
      return {layout, dense(planner, reshape(planner, in[1], {layout.bytes()}))};
    }
    require(in[1].type() == DataType::f32 && in[1].shape() == Shape{columns_, depth_},
            "the table is ", in[1]);
    const Operand bytes = add_packing(planner, in[1].transposed({1, 0}).unsqueezed(0), layout);
    return {layout, bytes.selected(0, 0)};
  }

  static constexpr auto weight = half_weight;

 private:
  WeightPacking packing_;
  Index depth_;
  Index columns_;
  bool is_prepacked_;
};

inline void keep_weights_in_16_bits(Rewriter& graph, Node& node) {
  if (!is_one_of(node.op, {"MatMul", "weft.MatMul", "Gemm", "weft.Gemm"})) return;
  Node narrow = node;
  narrow.op = node.op.ends_with("Gemm") ? "weft.HalfWeightGemm" : "weft.HalfWeightMatMul";
  if (choose_half_format(graph, graph.constant(node, 1), narrow))
    graph.replace(node, std::move(narrow));
}

/// The pass comes after all that fuse other nodes into a product.
inline void add_half_weights(OperatorRegistry& registry) {
  registry.add<HalfWeightMatMul>("weft.HalfWeightMatMul", {.inputs = {2, 4}}, ProductForm::matmul);
  registry.add<HalfWeightMatMul>("weft.HalfWeightGemm", {.inputs = {2, 4}}, ProductForm::gemm);
  registry.add_pass({half_weights_pass, 50, NodePass{keep_weights_in_16_bits}});
}

}  // namespace weft::detail
