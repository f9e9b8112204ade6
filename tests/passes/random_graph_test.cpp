// Seeded random networks with branches, shared values and odd shapes give the same results with
// each optimization on and off, and the same bits on any number of workers.
#include <random>

#include "support/catch.hpp"
#include "support/graphs.hpp"
#include "weft/executor.hpp"
#include "weft/graph.hpp"
#include "weft/linked_operators.hpp"

namespace weft::test {
namespace {

/// Grows a network of images, each new one made of one or two earlier ones.
class RandomNet {
 public:
  explicit RandomNet(unsigned seed) : engine_(seed), net_(linked_operators()) {
    shape = {pick({1, 1, 2}), pick({3, 8, 17, 32}), pick({5, 12, 23}), pick({7, 16, 19})};
    values_.push_back(net_.input("x", DataType::f32, shape));
    for (int i = 0; i < 16; ++i)
      values_.push_back(grow(pick({0, 1, 1}) != 0 ? values_.back() : any()));
    net_.output("last", values_.back());
    net_.output("other", any());
    net_.output("another", any());
  }

  [[nodiscard]] const Graph& graph() const { return net_.graph(); }

  Shape shape;

 private:
  Index pick(const Ints& choices) { return choices[engine_() % choices.size()]; }
  Value any() { return values_[engine_() % values_.size()]; }
  Value ints(const Ints& values) { return net_.constant(Tensor({std::ssize(values)}, values)); }
  Value number(float value) { return net_.constant(Tensor::scalar(value)); }
  Value apply(const char* op, const std::vector<Value>& inputs, const Attributes& attributes = {}) {
    return net_.add(op, inputs, attributes);
  }

  /// Scaled so that values keep their size through a sum of `depth` products.
  Value weights(const Shape& sizes, Index depth = 1) {
    const Value raw = net_.constant(random_tensor(sizes, static_cast<unsigned>(engine_() % 1000)));
    return apply("Mul", {raw, number(1.5F / std::sqrt(static_cast<float>(depth)))});
  }

  /// An earlier value that agrees with `x` from `axis` on. It may be `x`.
  Value partner(const Value& x, Index axis) {
    for (;;) {
      Value other = any();
      if (other.shape->slice(axis, 4) == x.shape->slice(axis, 4)) return other;
    }
  }

  Value convolve(const Value& x, bool depthwise) {
    const Index inputs = depthwise ? 1 : (*x.shape)[1];
    const Index outputs = depthwise ? (*x.shape)[1] : pick({inputs, 5, 16, 24});
    const Index size = pick({1, 3, 3, 5});
    const Index stride = pick({1, 1, 1, 2});
    const Index half = size / 2;
    const bool pads_first = pick({0, 0, 1}) != 0;
    return apply("Conv",
                 {pads_first ? apply("Pad", {x, ints({0, 0, half, half, 0, 0, half, half})}) : x,
                  weights({outputs, inputs, size, size}, inputs * size * size), weights({outputs})},
                 {{"group", depthwise ? outputs : 1},
                  {"pads", Ints(4, pads_first ? 0 : half)},
                  {"strides", Ints{stride, stride}}});
  }

  Value normalize(const Value& x) {
    const Value centred = apply("Sub", {x, apply("ReduceMean", {x, ints({-1})})});
    const Value variance = apply("ReduceMean", {apply("Pow", {centred, number(2)}), ints({-1})});
    return apply("Div", {centred, apply("Sqrt", {apply("Add", {variance, number(0.1F)})})});
  }

  Value grow(const Value& x) {
    const Shape size = *x.shape;
    const auto vector = [&] { return weights({size[1]}); };
    switch (engine_() % 18) {
      case 0:
      case 1:
      case 2: return convolve(x, false);
      case 3: return convolve(x, true);
      case 4:
        return apply("BatchNormalization",
                     {x, vector(), vector(), vector(), apply("Exp", {vector()})});
      case 5: return apply("Relu", {x});
      case 6: return apply("Mul", {x, apply("Sigmoid", {x})});
      case 7: return apply("Add", {x, partner(x, 1)});
      case 8: return apply("Mul", {weights({size[1], 1, 1}), x});
      case 9: return apply("Concat", {x, partner(x, 2)}, {{"axis", 1}});
      case 10:
        return apply("Transpose", {x},
                     {{"perm", pick({0, 1}) != 0 ? Ints{0, 2, 3, 1} : Ints{0, 1, 3, 2}}});
      case 11:
        return apply("Slice",
                     {x, ints({size[1] / 3}), ints({size[1]}), ints({1}), ints({pick({1, 2})})});
      case 12:
        return apply(pick({0, 1}) != 0 ? "MaxPool" : "AveragePool", {x},
                     {{"kernel_shape", Ints{3, 2}}, {"pads", Ints{1, 0, 1, 1}}});
      case 13:
        return apply("Add", {apply("MatMul", {x, weights({size[3], size[3]}, size[3])}),
                             weights({size[3]})});
      case 14: return apply("Softmax", {x}, {{"axis", pick({1, 2, 3})}});
      case 15: return normalize(x);
      case 16: return apply("Reshape", {x, ints({size[0], size[1], size[3], size[2]})});
      default: {
        const Value erf = apply("Erf", {apply("Div", {x, number(1.41421356F)})});
        return apply("Mul", {apply("Mul", {x, apply("Add", {erf, number(1)})}), number(0.5F)});
      }
    }
  }

  std::mt19937 engine_;
  GraphBuilder net_;
  std::vector<Value> values_;
};

}  // namespace

TEST_CASE("random networks agree with each optimization on and off") {
  std::vector<std::string> all = {"fold_constants", "winograd"};
  for (const Pass& pass : linked_operators().passes()) all.push_back(pass.name);
  Executor<> executor({.workers = 3});

  for (unsigned seed = 0; seed < 60; ++seed) {
    const RandomNet net(seed);
    const Tensor x = random_tensor(net.shape, seed);
    const auto run_without = [&](const std::vector<std::string>& names) {
      return run_model(make_model(net.graph(), linked_operators(), {.disabled = names}), {x});
    };
    const std::vector<Tensor> plain = run_without(all);
    const std::vector<Tensor> optimized = run_without({});
    const InferenceResult shared = run(executor, make_model(net.graph(), linked_operators()), {x});
    for (std::size_t i = 0; i < plain.size(); ++i) {
      INFO("seed " << seed << ", output " << i);
      CHECK(difference(optimized[i], plain[i], 1e-4) == "");
      CHECK(difference(shared.outputs[i], optimized[i]) == "");
    }
    for (const std::string& name : all) {
      const std::vector<Tensor> others = run_without({name});
      INFO("seed " << seed << " without " << name);
      for (std::size_t i = 0; i < plain.size(); ++i)
        CHECK(difference(others[i], plain[i], 1e-4) == "");
    }
  }
}

}  // namespace weft::test
