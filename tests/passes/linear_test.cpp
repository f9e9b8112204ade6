// The passes around convolutions and products: each fires where it should and changes no result.
#include "support/catch.hpp"
#include "support/graphs.hpp"
#include "weft/graph.hpp"
#include "weft/linked_operators.hpp"

namespace weft::test {
namespace {

class Net : public GraphBuilder {
 public:
  explicit Net(const Shape& shape)
      : GraphBuilder(linked_operators()), x(input("x", DataType::f32, shape)), shape_(shape) {}

  Value weights(const Shape& shape) { return constant(random_tensor(shape, ++seed_)); }

  Value batch_norm(const Value& data, Index channels) {
    const auto vector = [&] { return weights({channels}); };
    return add("BatchNormalization", {data, vector(), vector(), vector(), add("Exp", {vector()})});
  }

  /// The steps that compute `y`, not counting copies. Checks it against the unoptimized graph.
  Index steps_for(const Value& y) {
    output("y", y);
    const Model fused = make_model(graph(), linked_operators());
    const Model plain =
        make_model(graph(), linked_operators(),
                   {.disabled = {"fold_padding", "fold_into_weights", "fuse_epilogues"}});
    const Tensor data = random_tensor(shape_, 99);
    CHECK(difference(run_model(fused, {data})[0], run_model(plain, {data})[0], 2e-5) == "");
    const std::vector<PlanInfo::Step> steps = fused.prepare({shape_}).steps;
    return std::count_if(steps.begin(), steps.end(), [](const PlanInfo::Step& step) {
      return step.kernel.find("copy") == std::string::npos;
    });
  }

  Value x;

 private:
  Shape shape_;
  unsigned seed_ = 0;
};

}  // namespace

TEST_CASE("padding, batch norm, scaling, a residual and an activation all go into a convolution") {
  Net net({2, 8, 5, 6});
  Value y = net.add("Pad", {net.x, net.constant(Tensor::of<Index>({8}, {0, 0, 1, 2, 0, 0, 1, 0}))});
  y = net.batch_norm(net.add("Conv", {y, net.weights({8, 8, 3, 3})}), 8);
  y = net.add("Sub", {net.add("Mul", {net.weights({8, 1, 1}), y}), net.weights({1, 8, 1, 1})});
  CHECK(net.steps_for(net.add("Relu", {net.add("Add", {net.x, y})})) == 1);
}

TEST_CASE("batch norm folds into a grouped transposed convolution") {
  Net net({1, 4, 3, 3});
  const Value y = net.add("ConvTranspose", {net.x, net.weights({4, 3, 2, 2}), net.weights({6})},
                          {{"group", 2}});
  CHECK(net.steps_for(net.add("Tanh", {net.batch_norm(y, 6)})) == 1);
}

TEST_CASE("scale, bias, residual and activation go into a product") {
  Net net({2, 5, 12});
  Value y = net.add("Div", {net.add("MatMul", {net.x, net.weights({12, 12})}), net.weights({})});
  y = net.add("Add", {net.add("Add", {net.weights({12}), y}), net.x});
  CHECK(net.steps_for(net.add("Sigmoid", {y})) == 1);
}

TEST_CASE("scale, bias and residual go into a product of two changing matrices") {
  Net net({140, 140});
  const Value y =
      net.add("Mul", {net.add("MatMul", {net.x, net.add("Transpose", {net.x})}), net.weights({})});
  CHECK(net.steps_for(net.add("Add", {net.add("Add", {y, net.weights({140})}), net.x})) == 1);
}

TEST_CASE("what a kernel cannot take is done after it") {
  Net net({1, 4, 5, 5});
  const Value y = net.add("Conv", {net.x, net.weights({4, 4, 1, 1})});
  SECTION("a value that is read twice") {
    CHECK(net.steps_for(net.add("Mul", {net.add("Relu", {y}), y})) > 1);
  }
  SECTION("an addend that runs along the width or widens the result") {
    const Value addend = net.weights(GENERATE(Shape{5}, Shape{3, 1, 4, 1, 1}));
    CHECK(net.steps_for(net.add("Relu", {net.add("Add", {y, addend})})) > 1);
  }
  SECTION("a second activation") {
    CHECK(net.steps_for(net.add("Tanh", {net.add("Relu", {y})})) == 2);
  }
}

}  // namespace weft::test
