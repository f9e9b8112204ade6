// Einsum. Diagonals and transposes are views, and operands are contracted from left to right, each
// pair as one batched matrix product.
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <vector>

#include "weft/lowering/linear/matrix_product.hpp"
#include "weft/plan/operator.hpp"

namespace weft::detail {

/// Axes are labelled by letters. Those that an ellipsis stands for get digits, with '9' for the
/// last, so that they line up as in broadcasting.
class EinsumOp {
 public:
  explicit EinsumOp(const Setup& setup)
      : equation_(setup.attributes().get<std::string>("equation")) {
    std::string text = equation_;
    std::erase(text, ' ');
    const std::size_t arrow = std::min(text.find("->"), text.size());
    std::string all;
    for (std::size_t start = 0; start <= arrow;) {
      const std::size_t end = std::min(text.find(',', start), arrow);
      all += inputs_.emplace_back(parse_term(text.substr(start, end - start)));
      start = end + 1;
    }
    check(inputs_.size() == setup.node().inputs.size(), "it needs one term for each input");
    const auto uses = [](const std::string& labels, char label) {
      return std::count(labels.begin(), labels.end(), label);
    };
    if (arrow == text.size()) {
      output_.assign(1, '.');
      for (char label = 'A'; label <= 'z'; ++label)
        output_.append(uses(all, label) == 1 ? 1 : 0, label);
      return;
    }
    output_ = parse_term(text.substr(arrow + 2));
    for (const char label : output_) {
      check(uses(output_, label) == 1, "a label is repeated in the output");
      check(label == '.' || has(all, label), "a label of the output is in no input");
    }
  }

  Lowered plan(Planner& planner, const Operands& in) const {
    Sizes sizes;
    sizes.fill(1);
    std::vector<Term> terms;
    Index widest_ellipsis = 0;
    for (const std::string& written : inputs_) {
      const Operand& input = in[std::ssize(terms)];
      check(input && input.type() == in[0].type(), "the inputs must all have one type");
      const bool is_open = has(written, '.');
      const Index unnamed = input.rank() - std::ssize(written) + (is_open ? 1 : 0);
      require(is_open ? unnamed >= 0 : unnamed == 0, "equation ", quote(equation_),
              " does not fit input ", terms.size(), ", which is ", input);
      widest_ellipsis = std::max(widest_ellipsis, unnamed);
      terms.push_back(labelled(input, spelled_out(written, unnamed), sizes));
    }
    const std::string output = spelled_out(output_, widest_ellipsis);

    // What is still needed once the terms up to `last` have been contracted.
    std::map<char, std::size_t> last_use;
    for (std::size_t i = 0; i < terms.size(); ++i) {
      for (const char label : terms[i].labels) last_use[label] = i;
    }
    const auto needed_after = [&](std::size_t last) {
      std::string labels = output;
      for (const auto& [label, term] : last_use) labels.append(term > last ? 1 : 0, label);
      return labels;
    };
    Term result = terms[0];
    for (std::size_t i = 1; i < terms.size(); ++i) {
      const std::string kept = needed_after(i);
      const Term right = summed(planner, terms[i], kept + result.labels, sizes);
      const Term left = summed(planner, result, kept + right.labels, sizes);
      result = contracted(planner, left, right, kept, sizes);
    }
    return arranged(summed(planner, result, output, sizes), output, sizes);
  }

 private:
  using Sizes = std::array<Index, 128>;  ///< By label.

  /// Its labels are distinct. It is the same all along those that it lacks.
  struct Term {
    Operand operand;
    std::string labels;
  };

  static bool has(const std::string& labels, char label) noexcept {
    return labels.find(label) != std::string::npos;
  }

  void check(bool condition, const char* cause) const {
    if (!condition) fail_invalid("equation ", quote(equation_), ": ", cause);
  }

  /// Shortens the ellipsis to one dot.
  [[nodiscard]] std::string parse_term(std::string term) const {
    const std::size_t ellipsis = term.find("...");
    if (ellipsis != std::string::npos) term.erase(ellipsis, 2);
    for (std::size_t i = 0; i < term.size(); ++i) {
      const bool is_letter =
          (term[i] >= 'a' && term[i] <= 'z') || (term[i] >= 'A' && term[i] <= 'Z');
      check(is_letter || i == ellipsis, "a term may hold only letters and one ellipsis");
    }
    return term;
  }

  static std::string spelled_out(const std::string& written, Index unnamed) {
    constexpr std::string_view digits = "0123456789";
    static_assert(digits.size() >= Shape::max_rank);
    std::string labels;
    for (const char& label : written) {
      labels += label == '.' ? digits.substr(digits.size() - to_size(unnamed))
                             : std::string_view(&label, 1);
    }
    return labels;
  }

  /// Drops the axes of size 1, which broadcast, and takes the diagonal of a repeated label.
  Term labelled(const Operand& input, const std::string& labels, Sizes& sizes) const {
    Term term;
    Shape shape;
    Shape strides;
    for (Index axis = 0; axis < input.rank(); ++axis) {
      const char label = labels[to_size(axis)];
      const Index size = input.shape()[axis];
      if (size == 1) continue;
      Index& known = sizes[to_size(label)];
      require(known == 1 || known == size, "equation ", quote(equation_), " matches size ", size,
              " with size ", known);
      known = size;
      if (has(term.labels, label)) {
        strides[static_cast<Index>(term.labels.find(label))] += input.strides()[axis];
        continue;
      }
      term.labels += label;
      shape.push_back(size);
      strides.push_back(input.strides()[axis]);
    }
    term.operand = input.restrided(shape, strides);
    return term;
  }

  [[gnu::noinline]] static Shape shape_of(const std::string& labels, const Sizes& sizes) {
    Shape shape;
    for (const char label : labels) shape.push_back(sizes[to_size(label)]);
    return shape;
  }

  /// `labels` include all of the term's.
  [[gnu::noinline]] static Operand arranged(const Term& term, const std::string& labels,
                                            const Sizes& sizes) {
    Shape strides;
    for (const char label : labels) {
      const auto axis = static_cast<Index>(term.labels.find(label));
      strides.push_back(has(term.labels, label) ? term.operand.strides()[axis] : 0);
    }
    return term.operand.restrided(shape_of(labels, sizes), strides);
  }

  [[gnu::noinline]] static Term summed(Planner& planner, const Term& term, const std::string& kept,
                                       const Sizes& sizes) {
    if (term.labels.find_first_not_of(kept) == std::string::npos) return term;
    const Tensor one = visit_type(term.operand.type(), []<class T>(std::type_identity<T>) {
      return Tensor::scalar(static_cast<T>(1.0F));
    });
    return contracted(planner, term, {Operand(one), ""}, kept, sizes);
  }

  /// The labels of `b` that `a` lacks are all kept.
  [[gnu::noinline]] static Term contracted(Planner& planner, const Term& a, const Term& b,
                                           const std::string& kept, const Sizes& sizes) {
    std::string batch;
    std::string rows;
    std::string depth;
    std::string columns;
    for (const char label : a.labels) {
      (!has(kept, label) ? depth : has(b.labels, label) ? batch : rows) += label;
    }
    for (const char label : b.labels) columns.append(has(a.labels, label) ? 0 : 1, label);
    const auto matrices = [&](const Term& term, const std::string& down,
                              const std::string& across) {
      Shape shape = shape_of(batch, sizes);
      shape.push_back(shape_of(down, sizes).elements());
      shape.push_back(shape_of(across, sizes).elements());
      return reshape(planner, arranged(term, cat(batch, down, across), sizes), shape);
    };
    const Operand left = matrices(a, rows, depth);
    const Operand product = matrix_product(planner, left, RightMatrix(matrices(b, depth, columns)));
    const std::string labels = cat(batch, rows, columns);
    return {reshape(planner, product, shape_of(labels, sizes)), labels};
  }

  std::string equation_;
  std::vector<std::string> inputs_;
  std::string output_;
};

}  // namespace weft::detail
