// Einsum against a sum over every combination of its labels.
#include <vector>

#include "support/catch.hpp"
#include "support/elements.hpp"

namespace weft::test {
namespace {

/// The labels a to e have the sizes 2, 3, 1, 5 and 9. A 1 is an axis of size 1.
Shape by_label(const std::string& labels, const Shape& values, Index for_one) {
  Shape shape;
  for (const char label : labels) shape.push_back(label == '1' ? for_one : values[label - 'a']);
  return shape;
}

TEST_CASE("Einsum sums, contracts, broadcasts and takes diagonals") {
  struct Case {
    std::string equation;
    Strings inputs;
    std::string output;
  };
  const Shape sizes{2, 3, 1, 5, 9};
  const std::vector<Case> cases = {
      {"ij,jk", {"ad", "de"}, "ae"},
      {"ji", {"ab"}, "ba"},
      {"ii", {"dd"}, ""},
      {"iji->ji", {"bdb"}, "db"},
      {"i, j -> ji", {"d", "e"}, "ed"},
      {"ij,ij->ij", {"be", "1e"}, "be"},
      {"bhid,bhjd->bhij", {"abce", "abde"}, "abcd"},
      {"...ij,...jK->...Ki", {"a1de", "bec"}, "abcd"},
      {"ij,jk,kl,m->li", {"ab", "bd", "dc", "e"}, "ca"},
      {",i...", {"", "ab"}, "ba"},
  };
  for (const Case& tested : cases) {
    NodeCase node{"Einsum", {}, {{"equation", tested.equation}}};
    for (unsigned seed = 0; const std::string& labels : tested.inputs) {
      node.arguments.emplace_back(random_tensor(by_label(labels, sizes, 1), ++seed));
    }
    Shape ranges = Shape::filled(5, 1);
    for (const std::string& labels : tested.inputs) {
      for (const char label : labels) {
        if (label != '1') ranges[label - 'a'] = sizes[label - 'a'];
      }
    }
    Tensor expected(DataType::f32, by_label(tested.output, sizes, 1));
    for_each_position(ranges, [&](const Shape& at) {
      const auto element = [&](Tensor& tensor, const std::string& labels) -> float& {
        return tensor.values<float>()[detail::to_size(
            element_number(tensor.shape(), by_label(labels, at, 0)))];
      };
      float product = 1;
      for (std::size_t i = 0; i < tested.inputs.size(); ++i)
        product *= element(node.arguments[i].value, tested.inputs[i]);
      element(expected, tested.output) += product;
    });
    CAPTURE(tested.equation);
    CHECK(mismatch(node, expected, 1e-5) == "");
  }
  CHECK(mismatch({"Einsum", {int_list({4, -7})}, {{"equation", "i->"}}},
                 Tensor::scalar<Index>(-3)) == "");
}

TEST_CASE("wrong equations are refused with their cause") {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"ij,jk", "one term for each input"}, {"i.j", "only letters"},
      {"ij->ii", "repeated in the output"}, {"ij->k", "in no input"},
      {"ijk", "does not fit input 0"},      {"ii", "matches size 3 with size 2"}};
  for (const auto& [equation, cause] : cases) {
    CHECK_THAT(refusal({"Einsum", {counting({2, 3})}, {{"equation", equation}}}),
               Catch::Contains(cause));
  }
}

}  // namespace
}  // namespace weft::test
