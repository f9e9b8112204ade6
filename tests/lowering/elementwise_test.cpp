// The element-wise operators in every type, layout and broadcast, and at their edges.
#include <cmath>
#include <limits>

#include "support/catch.hpp"
#include "support/numbers.hpp"

namespace weft::test {
namespace {

using enum DataType;
constexpr float inf = std::numeric_limits<float>::infinity();
constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

struct BinaryCase {
  const char* op;
  double (*exact)(double, double);
  bool compares = false;
};

Tensor expected_of(const BinaryCase& binary, const Tensor& a, const Tensor& b, const Shape& shape) {
  Numbers result = broadcast_numbers(a, shape);
  const Numbers second = broadcast_numbers(b, shape);
  for (std::size_t i = 0; i < result.size(); ++i) result[i] = binary.exact(result[i], second[i]);
  return tensor_of(binary.compares ? boolean : a.type(), shape, result);
}

const BinaryCase subtraction{"Sub", [](double a, double b) { return a - b; }};
const BinaryCase multiplication{"Mul", [](double a, double b) { return a * b; }};
const BinaryCase comparison{"Less", [](double a, double b) -> double { return a < b ? 1 : 0; },
                            true};

TEST_CASE("binary operators broadcast in every layout, across tiles") {
  const std::array<Shape, 3> shapes[] = {
      {{{2, 19, 33, 31}, {2, 19, 33, 31}, {2, 19, 33, 31}}},
      {{{2, 19, 33, 31}, {19, 1, 1}, {2, 19, 33, 31}}},
      {{{3, 2, 9, 1}, {3, 1, 1, 1301}, {3, 2, 9, 1301}}},
      {{{1, 3, 150, 150}, {}, {1, 3, 150, 150}}},
      {{{4, 5, 3, 2}, {4, 1, 3, 1}, {4, 5, 3, 2}}},
      {{{1, 2, 4001}, {1, 2, 1}, {1, 2, 4001}}},
      {{{1, 1}, {1}, {1, 1}}},
      {{{2, 0, 3}, {1, 3}, {2, 0, 3}}},
  };
  for (const auto& [first, second, shape] : shapes) {
    const Tensor a = random_tensor(first, 1);
    const Tensor b = random_tensor(second, 2);
    for (const BinaryCase& binary : {subtraction, multiplication, comparison}) {
      const Tensor forward = expected_of(binary, a, b, shape);
      const Tensor backward = expected_of(binary, b, a, shape);
      INFO(detail::cat(binary.op, " ", first, " ", second));
      for (const Argument& left : {Argument(a), channels_last(a)}) {
        CHECK(mismatch({binary.op, {left, b}}, forward, 1e-6) == "");
        CHECK(mismatch({binary.op, {constant(b), left}}, backward, 1e-6) == "");
      }
    }
  }
}

TEST_CASE("binary operators take every type") {
  const BinaryCase cases[] = {
      subtraction,
      multiplication,
      comparison,
      {"Add", [](double a, double b) { return a + b; }},
      {"Div", [](double a, double b) { return a / b; }},
      {"Min", [](double a, double b) { return std::min(a, b); }},
      {"Max", [](double a, double b) { return std::max(a, b); }},
      {"Mod", [](double a, double b) { return std::fmod(a, b); }},
      {"Equal", [](double a, double b) -> double { return a == b ? 1 : 0; }, true},
      {"GreaterOrEqual", [](double a, double b) -> double { return a >= b ? 1 : 0; }, true},
  };
  for (const DataType type : number_types) {
    const Tensor a = random_tensor({5, 37}, 1, type);
    Numbers divisors = numbers_of(random_tensor({37}, 2, type));
    std::replace(divisors.begin(), divisors.end(), 0.0, 1.0);
    const Tensor b = tensor_of(type, {37}, divisors);
    for (const BinaryCase& binary : cases) {
      INFO(detail::cat(binary.op, " ", type));
      const auto attributes =
          binary.op == std::string("Mod") ? Attributes{{"fmod", 1}} : Attributes{};
      CHECK(mismatch({binary.op, {a, b}, attributes}, expected_of(binary, a, b, a.shape()),
                     tolerance_of(type)) == "");
    }
  }
}

TEST_CASE("Cast goes between all types") {
  const Numbers values = {0, 1, 2, 100, 7, 0, 127, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 0};
  for (std::size_t from = 0; from < 12; ++from) {
    const Tensor x = tensor_of(static_cast<DataType>(from), {19}, values);
    for (std::size_t number = 0; number < 12; ++number) {
      const auto to = static_cast<DataType>(number);
      const Tensor expected = tensor_of(to, {19}, numbers_of(x));
      CHECK(mismatch({"Cast", {x}, {{"to", onnx_type_number(to)}}}, expected) == "");
      CHECK(mismatch({"CastLike", {x, constant(Tensor(to, {1}))}}, expected) == "");
    }
  }
}

TEST_CASE("element-wise operators at their edges") {
  constexpr Index least = std::numeric_limits<Index>::min();
  constexpr Index most = std::numeric_limits<Index>::max();
  const auto to = [](DataType type) { return Attributes{{"to", onnx_type_number(type)}}; };
  const Tensor wild = float_list({not_a_number, inf, -inf, 3e9F, -1.9F, 300});
  const Tensor one = Tensor::scalar(1.0F);
  const std::pair<NodeCase, Tensor> cases[] = {
      {{"Div", {int_list({least, -7}), int_list({-1, 2})}}, int_list({least, -3})},
      {{"Mod", {int_list({least, -7, 7}), int_list({-1, 2, -2})}}, int_list({0, 1, -1})},
      {{"Add", {int_list({most}), int_list({1})}}, int_list({least})},
      {{"Abs", {int_list({least, -3})}}, int_list({least, 3})},
      {{"Sign", {int_list({least, 0, most})}}, int_list({-1, 0, 1})},
      {{"Relu", {int_list({least, most})}}, int_list({0, most})},
      {{"Pow", {int_list({3, -1, 2}), int_list({39, -3, -1})}},
       int_list({4052555153018976267, -1, 0})},
      {{"PRelu", {int_list({-2, 2}), int_list({3})}}, int_list({-6, 2})},
      {{"Cast", {wild}, to(s64)}, int_list({0, most, least, 3000000000, -1, 300})},
      {{"Cast", {wild}, to(u8)}, tensor_of(u8, {6}, {0, 255, 0, 255, 0, 255})},
      {{"Cast", {wild}, to(boolean)}, tensor_of(boolean, {6}, Numbers(6, 1))},
      {{"Cast", {int_list({-1, 256})}, to(u8)}, tensor_of(u8, {2}, {255, 0})},
      {{"Max", {wild, one}}, float_list({not_a_number, inf, 1, 3e9F, 1, 300})},
      {{"Min", {one, wild}}, float_list({not_a_number, 1, -inf, 1, -1.9F, 1})},
      {{"Relu", {wild}}, float_list({not_a_number, inf, 0, 3e9F, 0, 300})},
      {{"Sign", {wild}}, float_list({not_a_number, 1, -1, 1, -1, 1})},
      {{"Clip", {wild, {}, one}}, float_list({not_a_number, 1, -inf, 1, -1.9F, 1})},
      {{"Clip", {wild}, {{"min", -1.0F}, {"max", 2.0F}}, 7},
       float_list({not_a_number, 2, -1, 2, -1, 2})},
      {{"Sum", std::vector<Argument>(50, float_list({1, 2}))}, float_list({50, 100})},
  };
  for (const auto& [node, expected] : cases) {
    INFO(node.op);
    CHECK(mismatch(node, expected) == "");
  }
}

TEST_CASE("float64 and float32 agree on each function") {
  const Tensor x = random_tensor({3, 41});
  const Tensor wide = tensor_of(f64, x.shape(), numbers_of(x));
  for (const char* op :
       {"Relu",      "LeakyRelu", "Elu",   "Selu", "Celu",     "Sigmoid",    "HardSigmoid",
        "HardSwish", "Tanh",      "Gelu",  "Mish", "Softplus", "Softsign",   "Abs",
        "Neg",       "Sign",      "Floor", "Ceil", "Round",    "Reciprocal", "Sqrt",
        "Exp",       "Log",       "Erf",   "Sin",  "Cos",      "Tan",        "Atan"}) {
    INFO(op);
    const NodeCase exact{
        op, {wide}, op == std::string("Gelu") ? Attributes{{"approximate", "tanh"}} : Attributes{}};
    const Numbers expected = numbers_of(run_node(linked_operators(), exact)[0]);
    CHECK(mismatch({op, {channels_last(x)}, exact.attributes}, tensor_of(f32, x.shape(), expected),
                   1e-6) == "");
  }
}

TEST_CASE("element-wise operators name what is wrong") {
  const Tensor x = counting({2, 3});
  const Tensor bytes = tensor_of(s8, {2}, {1, 0});
  const std::pair<NodeCase, const char*> cases[] = {
      {{"Div", {int_list({1, 2}), int_list({1, 0})}}, "division by zero"},
      {{"Mod", {bytes, bytes}}, "division by zero"},
      {{"Add", {x, counting({2})}}, "[2,3] and [2] do not broadcast"},
      {{"Add", {x, int_list({1})}}, "float32 and int64"},
      {{"And", {x, x}}, "bool is expected"},
      {{"Where", {x, x, x}}, "bool is expected"},
      {{"Exp", {bytes}}, "not int8"},
      {{"Sum", {x, {}, x}}, "input 1 cannot be left out"},
      {{"Clip", {x, x}}, "must be scalars"},
      {{"PRelu", {counting({3}), x}}, "does not broadcast to the input"},
      {{"Gelu", {x}, {{"approximate", "fast"}}}, "\"fast\""},
      {{"Cast", {x}, {{"to", 8}}}, "not supported"},
  };
  for (const auto& [node, cause] : cases) CHECK(unless_refused(node, cause) == "");
}

}  // namespace
}  // namespace weft::test
