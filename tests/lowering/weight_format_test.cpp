// A weight format from outside the library, as docs/product-core.md describes it. Float weights are
// packed as bfloat16, column by column, and neither the core nor the steps know that.
#include "support/catch.hpp"
#include "support/graphs.hpp"
#include "weft/lowering/product/float_output.hpp"
#include "weft/plan/registry.hpp"

namespace weft::test {
namespace {

struct NarrowWeights {
  static constexpr Index width = 3;
  static constexpr detail::GemmKernelTraits traits = {
      .name = "f32 x bf16", .a = {.width = 1}, .b = {.width = width, .element_bytes = 2}};

  static float element(const detail::Strided& matrix, Index row, Index column) noexcept {
    return *static_cast<const float*>(matrix.from(row, column).data);
  }

  static void pack_a(const detail::Strided& a, Index rows, Index depth, void* out) noexcept {
    for (Index i = 0; i < rows * depth; ++i)
      static_cast<float*>(out)[i] = element(a, i / depth, i % depth);
  }

  static void pack_b(const detail::Strided& b, Index depth, Index columns, void* out) noexcept {
    for (Index i = 0; i < columns * depth; ++i)
      static_cast<BFloat16*>(out)[i] = BFloat16(element(b, i % depth, i / depth));
  }

  /// It serves only the operator below, whose A is packed and whose epilogue has at most a beta.
  static void multiply(const detail::GemmCall& call) noexcept {
    for (Index i = 0; i < call.rows * call.columns; ++i) {
      const float* a = static_cast<const float*>(call.a.data) + i / call.columns * call.depth;
      const auto* b = static_cast<const BFloat16*>(call.b.data) + i % call.columns * call.depth;
      float& c = static_cast<float*>(call.c)[i / call.columns * call.c_stride + i % call.columns];
      c = call.epilogue.beta != 0 ? call.epilogue.beta * c : 0;
      for (Index k = 0; k < call.depth; ++k) c += a[k] * static_cast<float>(b[k]);
    }
  }
};

constexpr const detail::GemmKernel& narrow_kernel = detail::gemm_kernel_of<NarrowWeights>;

class NarrowMatMul {
 public:
  explicit NarrowMatMul(Setup& setup) {
    if (!setup.constant(1)) return;
    weights_.emplace(setup.constant(1)).pack(setup.planner(), narrow_kernel);
    setup.release_input(1);
  }

  Lowered plan(Planner& planner, const Operands& in) const {
    detail::RightMatrix b = weights_ ? *weights_ : detail::RightMatrix(in[1]);
    b.pack(planner, narrow_kernel);
    const Operand a = dense(planner, in[0]);
    const Operand c = planner.allocate(DataType::f32, {a.shape()[0], b.shape[1]});
    detail::add_matrix_product(planner, "gemm narrow", narrow_kernel, a, b,
                               detail::FloatOutput(planner, {}, c));
    return c;
  }

 private:
  std::optional<detail::RightMatrix> weights_;
};

}  // namespace

TEST_CASE("a new weight format needs only its kernel") {
  OperatorRegistry operators;
  operators.add<NarrowMatMul>("test.NarrowMatMul", {.inputs = {2}});
  constexpr Index rows = 5;
  constexpr Index columns = 70;
  const Index depth = GENERATE(0, 7, 4501);
  // Small integers are exact in bfloat16, and so are their sums in float.
  Tensor a(DataType::f32, {rows, depth});
  Tensor b(DataType::f32, {depth, columns});
  Tensor expected(DataType::f32, {rows, columns});
  for (Index i = 0; float& value : a.values<float>()) value = static_cast<float>(i++ % 7 - 3);
  for (Index i = 0; float& value : b.values<float>()) value = static_cast<float>(i++ % 11 - 4);
  for (Index i = 0; i < rows * columns * depth; ++i) {
    const Index at = i / depth;
    expected.values<float>().data()[at] +=
        a.values<float>().data()[at / columns * depth + i % depth] *
        b.values<float>().data()[i % depth * columns + at % columns];
  }
  for (const Argument& weights : {Argument(b), constant(b)}) {
    CHECK(difference(run_node(operators, {"test.NarrowMatMul", {a, weights}})[0], expected) == "");
  }
}

}  // namespace weft::test
