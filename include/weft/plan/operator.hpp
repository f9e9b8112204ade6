// What an operator is: a class that reads its node once, when the model is loaded, and lowers
// itself into steps for each set of shapes.
//
//     struct Transpose {
//       explicit Transpose(Setup& setup) : axes(setup.attributes().get<Ints>("perm")) {}
//       Lowered plan(Planner&, const Operands& in) const { return in[0].transposed(Shape(axes)); }
//       Ints axes;
//     };
//
// Both may throw an Error; the runtime puts the node's name in front.
//
// `plan` is the operator's only code for shapes. Constant folding, the checks of GraphBuilder and
// the types that passes see all come from calling it. So an operator may be made and planned
// several times for one node, on operands that no request ever fills, and should have no other
// effects.
#pragma once

#include <concepts>
#include <functional>
#include <initializer_list>
#include <memory>
#include <utility>
#include <vector>

#include "weft/core/detail/access.hpp"
#include "weft/core/precision.hpp"
#include "weft/graph/graph.hpp"
#include "weft/plan/detail/subgraph.hpp"
#include "weft/plan/layout.hpp"

namespace weft {

/// A node's inputs. Those that it left out, or that lie past the end, are absent.
class Operands {
 public:
  Operands() = default;
  explicit Operands(std::vector<Operand> operands) : operands_(std::move(operands)) {}

  const Operand& operator[](Index position) const noexcept {
    static const Operand absent;
    return position < size() ? operands_[detail::to_size(position)] : absent;
  }

  [[nodiscard]] Index size() const noexcept { return std::ssize(operands_); }
  [[nodiscard]] auto begin() const noexcept { return operands_.begin(); }
  [[nodiscard]] auto end() const noexcept { return operands_.end(); }

 private:
  std::vector<Operand> operands_;
};

class Lowered;
class Setup;

namespace detail {

using Continuation = std::function<Lowered(Planner&, const Operand& known)>;

struct LoweredParts {
  std::vector<Operand> outputs{};
  Continuation continuation{};               ///< If set, `outputs` holds only the question.
  const CompiledSubgraph* branch = nullptr;  ///< If set, it is planned in the node's place.
  /// Other input sizes could give outputs of another rank, so passes must not rely on this one.
  bool rank_depends_on_sizes = false;
};

/// Compiles the graph in that attribute.
inline std::shared_ptr<const CompiledSubgraph> compile_subgraph(Setup& setup,
                                                                std::string_view attribute);

}  // namespace detail

/// What planning a node gives: usually its outputs, which may be views of its inputs. It may hold
/// more than the node names, and those that nobody wants may be absent.
class Lowered {
 public:
  // NOLINTBEGIN(google-explicit-constructor): so that `plan` can simply return its outputs.
  Lowered(const Operand& output) : state_{{output}} {}
  Lowered(std::vector<Operand> outputs) : state_{std::move(outputs)} {}
  // NOLINTEND(google-explicit-constructor)
  Lowered(std::initializer_list<Operand> outputs) : state_{outputs} {}

  /// For shapes that depend on data. The plan pauses after the steps so far, and `rest` plans the
  /// remainder once for each value of the small operand `question`, which it gets as a constant.
  /// `rest` captures the operands that it needs by value, and does not write to them.
  static Lowered when_known(const Operand& question,
                            std::function<Lowered(Planner&, const Operand& known)> rest) {
    Lowered lowered(question);
    lowered.state_.continuation = std::move(rest);
    return lowered;
  }

 private:
  friend struct detail::Access;
  detail::LoweredParts state_;
};

/// A node while its model is loaded.
class Setup {
 public:
  Setup(const Setup&) = delete;
  Setup& operator=(const Setup&) = delete;

  [[nodiscard]] virtual const Node& node() const noexcept = 0;
  [[nodiscard]] const Attributes& attributes() const noexcept { return node().attributes; }
  [[nodiscard]] int opset() const noexcept { return node().opset; }

  [[nodiscard]] bool has_input(Index position) const noexcept {
    return is_named(node().inputs, position);
  }
  [[nodiscard]] bool wants_output(Index position) const noexcept {
    return is_named(node().outputs, position);
  }

  /// The input if it is a constant, and otherwise absent.
  [[nodiscard]] virtual Operand constant(Index position) const = 0;

  /// Says that `plan` no longer needs that input, and will find it absent. Weights that have been
  /// packed are freed this way.
  virtual void release_input(Index position) = 0;

  /// For packing constants once for all plans. Its steps have run when `plan` is first called.
  virtual Planner& planner() = 0;

  /// Whether the optimization of that name may be used; see `ModelOptions::disabled`.
  [[nodiscard]] virtual bool allows(std::string_view optimization) const = 0;

  /// What `ModelOptions::arithmetic` asks for.
  [[nodiscard]] virtual Arithmetic arithmetic() const noexcept { return Arithmetic::f32; }

 protected:
  Setup() = default;
  ~Setup() = default;

 private:
  friend auto detail::compile_subgraph(Setup& setup, std::string_view attribute)
      -> std::shared_ptr<const detail::CompiledSubgraph>;

  virtual std::shared_ptr<const detail::CompiledSubgraph> subgraph(std::string_view attribute) = 0;

  static bool is_named(const std::vector<std::string>& names, Index position) noexcept {
    return position < std::ssize(names) && !names[detail::to_size(position)].empty();
  }
};

/// `plan` may be called from many threads at once.
template <class T>
concept Operator = requires(const T& op, Planner& planner, const Operands& inputs) {
  { op.plan(planner, inputs) } -> std::convertible_to<Lowered>;
};

namespace detail {

inline std::shared_ptr<const CompiledSubgraph> compile_subgraph(Setup& setup,
                                                                std::string_view attribute) {
  return setup.subgraph(attribute);
}

/// The node's outputs are those of `subgraph`, which has no inputs of its own and is planned in its
/// place.
inline Lowered inlined(const CompiledSubgraph& subgraph) {
  Lowered lowered(std::vector<Operand>{});
  state_of(lowered).branch = &subgraph;
  return lowered;
}

}  // namespace detail
}  // namespace weft
