// Reads the lists of sizes and axes that steer the operators which move data.
#pragma once

#include <optional>
#include <string>

#include "weft/lowering/function_op.hpp"

namespace weft::detail {

/// Returns `input`. Throws if it is too long to be read while planning.
inline Operand short_list(const Operand& input, const char* name) {
  require(input.elements() <= most_planned_elements, quote(name), " is too long: it is ", input);
  return input;
}

/// A list of integers that is an attribute before some opset, and an input from then on.
class ListArgument {
 public:
  ListArgument(const Setup& setup, const char* name, Index position, int input_since)
      : name_(name), position_(position) {
    if (setup.opset() >= input_since) {
      require(!setup.attributes().contains(name), quote(name), " is an input from opset ",
              input_since, " on, not an attribute");
      return;
    }
    require(!setup.has_input(position), quote(name), " is an attribute before opset ", input_since,
            ", not an input");
    if (const Ints* values = setup.attributes().find<Ints>(name)) attribute_ = *values;
  }

  [[nodiscard]] bool is_given(const Operands& in) const noexcept {
    return attribute_ || in[position_];
  }

  /// Throws if it is not given.
  [[nodiscard, gnu::noinline]] Ints get(const Operands& in) const {
    require(is_given(in), quote(name_), " is missing");
    return attribute_ ? *attribute_ : list_from(in[position_], name_);
  }

  /// The values of an input that must be a list of integers.
  [[gnu::noinline]] static Ints list_from(const Operand& input, const char* name) {
    // Exporters write a scalar for a list of one.
    require(input.rank() <= 1 && !is_floating(input.type()), quote(name),
            " must be a list of integers, but it is ", input);
    return short_list(input, name).ints();
  }

 private:
  const char* name_;
  Index position_;
  std::optional<Ints> attribute_;
};

/// Resolves axes that may count from the back. Throws if one is out of range or repeated.
[[gnu::noinline]] inline Shape distinct_axes(const Ints& axes, Index rank) {
  Shape resolved;
  for (const Index axis : axes) {
    const Index next = resolve_axis(axis, rank);
    for (const Index earlier : resolved) require(earlier != next, "axis ", next, " is repeated");
    resolved.push_back(next);
  }
  return resolved;
}

/// An input that gives a shape. Throws if a size is negative or their product overflows.
inline Shape shape_from(const Operand& input, const char* name) {
  const Shape shape(ListArgument::list_from(input, name));
  static_cast<void>(shape.elements());
  return shape;
}

/// An input that holds one element, as a scalar.
[[gnu::noinline]] inline Operand single_element(const Operand& input, const char* name) {
  require(input.elements() == 1, quote(name), " must have one element, but it is ", input);
  return input.restrided({}, {});
}

/// The place of a string attribute among `choices`. The first of them is the default.
[[gnu::noinline]] inline int choice_of(const Setup& setup, const char* name,
                                       std::initializer_list<std::string_view> choices) {
  const auto* given = setup.attributes().find<std::string>(name);
  std::string all;
  for (int place = 0; const std::string_view choice : choices) {
    if (given == nullptr || *given == choice) return place;
    all.append(place++ == 0 ? "" : ", ").append(choice);
  }
  fail_invalid("attribute ", quote(name), " is ", quote(*given), ", but must be one of ", all);
}

}  // namespace weft::detail
