// RNN, LSTM and GRU against the equations of their specification, at sizes for each path.
#include <algorithm>
#include <cmath>
#include <vector>

#include "support/catch.hpp"
#include "support/elements.hpp"

namespace weft::test {
namespace {

struct Network {
  std::string op;
  bool resets_after = false;
  Index time = 0;
  Index batch = 0;
  Index units = 0;
  bool has_lengths = false;
  float clip = INFINITY;

  static constexpr Index features = 5;
  Index gates = op == "LSTM" ? 4 : op == "GRU" ? 3 : 1;
  Tensor x = random_tensor({time, batch, features}, 1);
  Tensor w = random_tensor({2, gates* units, features}, 2);
  Tensor r = damped(random_tensor({2, gates* units, units}, 3));
  Tensor b = random_tensor({2, 2 * gates* units}, 4);
  Tensor h = random_tensor({2, batch, units}, 5);
  Tensor c = random_tensor({2, batch, units}, 6);
  Tensor p = random_tensor({2, 3 * units}, 7);

  static Tensor damped(Tensor weights) {
    for (float& value : weights.values<float>())
      value /= std::sqrt(static_cast<float>(weights.shape()[2]));
    return weights;
  }

  static float* row(Tensor& tensor, const Shape& at) {
    return tensor.values<float>().data() + element_number(tensor.shape(), at);
  }

  [[nodiscard]] Index length(Index sequence) const {
    return has_lengths ? time - sequence % time : time;
  }

  [[nodiscard]] NodeCase node(Argument::Form weights) const {
    Tensor lengths(DataType::s32, {batch});
    for (Index i = 0; std::int32_t& value : lengths.values<std::int32_t>())
      value = static_cast<std::int32_t>(length(i++));
    NodeCase made{
        op,
        {channels_last(x), {w, weights}, {r, weights}, {b, weights}, constant(lengths), h},
        {{"direction", "bidirectional"}, {"hidden_size", units}, {"clip", clip}}};
    if (op == "GRU") made.attributes.set("linear_before_reset", resets_after ? 1 : 0);
    made.outputs = op == "LSTM" ? 3 : 2;
    if (op == "LSTM") made.arguments.insert(made.arguments.end(), {c, {p, weights}});
    return made;
  }

  void step(Index d, const float* input, float* state, float* cell) {
    const Floats old(state, state + units);
    const auto share = [&](Tensor& matrix, const float* vector, Index bias, Index gate, Index u) {
      double sum = *row(b, {d, (bias * gates + gate) * units + u});
      const float* weights = row(matrix, {d, gate * units + u, 0});
      for (Index k = 0; k < matrix.shape()[2]; ++k) sum += double{weights[k]} * vector[k];
      return static_cast<float>(sum);
    };
    const auto both = [&](Index gate, Index u) {
      return share(w, input, 0, gate, u) + share(r, old.data(), 1, gate, u);
    };
    const auto f = [&](float v) { return 1 / (1 + std::exp(-std::clamp(v, -clip, clip))); };
    const auto g = [&](float v) { return std::tanh(std::clamp(v, -clip, clip)); };
    Floats reset = old;
    for (Index u = 0; op == "GRU" && u < units; ++u) reset[detail::to_size(u)] *= f(both(1, u));
    for (Index u = 0; u < units; ++u) {
      if (op == "RNN") {
        state[u] = g(both(0, u));
      } else if (op == "GRU") {
        const float past = resets_after ? f(both(1, u)) * share(r, old.data(), 1, 2, u)
                                        : share(r, reset.data(), 1, 2, u);
        state[u] += (1 - f(both(0, u))) * (g(share(w, input, 0, 2, u) + past) - state[u]);
      } else {
        const auto gate = [&](Index n) {
          return f(both(n, u) + *row(p, {d, n * units + u}) * cell[u]);
        };
        cell[u] = gate(2) * cell[u] + gate(0) * g(both(3, u));
        state[u] = gate(1) * std::tanh(cell[u]);
      }
    }
  }

  std::vector<Tensor> expected() {
    std::vector<Tensor> out = {Tensor(DataType::f32, {time, 2, batch, units}), Tensor(h.view()),
                               Tensor(c.view())};
    for_each_position({2, batch, time}, [&](const Shape& at) {
      const Index d = at[0];
      const Index t = d == 0 ? at[2] : time - 1 - at[2];
      if (t >= length(at[1])) return;
      float* state = row(out[1], {d, at[1], 0});
      step(d, row(x, {t, at[1], 0}), state, row(out[2], {d, at[1], 0}));
      std::copy_n(state, units, row(out[0], {t, d, at[1], 0}));
    });
    return out;
  }
};

TEST_CASE("recurrent operators follow their equations") {
  const std::vector<std::pair<std::string, bool>> cells = {
      {"RNN", false}, {"LSTM", false}, {"GRU", false}, {"GRU", true}};
  for (const auto& [op, resets_after] : cells) {
    std::vector<Network> networks = {{op, resets_after, 400, 1, 3},
                                     {op, resets_after, 3, 9, 16, true},
                                     {op, resets_after, 30, 2, 37, false, 0.7F},
                                     {op, resets_after, 3, 9, 190, true},
                                     {op, resets_after, 2, 7, 1000},  // in pieces of the depth
                                     {op, resets_after, 0, 2, 4}};
    for (Network& network : networks) {
      const std::vector<Tensor> expected = network.expected();
      for (const auto form : {Argument::Form::constant, Argument::Form::input}) {
        const std::vector<Tensor> outputs = run_node(linked_operators(), network.node(form));
        for (std::size_t i = 0; i < outputs.size(); ++i) {
          CAPTURE(network.op, network.resets_after, network.units, form, i);
          CHECK(difference(outputs[i], expected[i], 2e-5) == "");
        }
      }
    }
  }
}

TEST_CASE("an RNN takes its direction and its activation from attributes") {
  const Tensor one = Tensor::of<double>({1, 1, 1}, {1});
  const NodeCase node{"RNN",
                      {Tensor::of<double>({3, 1, 1}, {1, 2, 3}), one, one},
                      {{"direction", "reverse"},
                       {"activations", Strings{"Affine"}},
                       {"activation_alpha", Floats{2}},
                       {"activation_beta", Floats{1}}}};
  CHECK(mismatch(node, Tensor::of<double>({3, 1, 1, 1}, {41, 19, 7})) == "");
}

TEST_CASE("wrong recurrent nodes are refused with their cause") {
  const auto changed = [](std::size_t position, const Argument& argument) {
    NodeCase node = Network{"GRU", true, 2, 1, 3}.node(Argument::Form::constant);
    node.arguments[position] = argument;
    return refusal(node);
  };
  CHECK_THAT(changed(0, counting({2, 1, 4})), Catch::Contains("5 features"));
  CHECK_THAT(changed(2, counting({2, 9, 4})), Catch::Contains("R must be float32 [2,9,3]"));
  CHECK_THAT(changed(4, Tensor::of<std::int32_t>({1}, {3})),
             Catch::Contains("length is out of range"));
  CHECK_THAT(changed(5, counting({1, 1, 3})), Catch::Contains("initial_h must be float32 [2,1,3]"));
}

}  // namespace
}  // namespace weft::test
