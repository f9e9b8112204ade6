// What the runtime offers to operators that hold graphs of their own, such as If and Loop.
// Operators lie on a lower floor than the runtime, so the interface is declared here, and
// Subprogram in runtime/detail/compiler.hpp implements it.
//
// The "captures" of a subgraph are the values of the graphs around it that it reads.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "weft/core/detail/non_copyable.hpp"
#include "weft/core/tensor.hpp"
#include "weft/plan/detail/seeds.hpp"
#include "weft/sched/job.hpp"

namespace weft::detail {

class BlockPool;
struct Code;

/// Runs a subgraph again and again, on shapes that may change.
class SubgraphRun : public Interface {
 public:
  /// Returns the job for one run, on the subgraph's own inputs followed by its captures. It
  /// fails rather than take more memory than `allowance`.
  virtual Job& bind(std::span<const TensorView> inputs, Index allowance, RunSeed seed) = 0;

  /// The memory that the last run took.
  [[nodiscard]] virtual Index bytes_taken() const noexcept = 0;

  /// A result of the last run, valid until the next begins.
  [[nodiscard]] virtual TensorView output(Index position) const = 0;

  /// Gives back the memory of the results.
  virtual void release() noexcept = 0;
};

class CompiledSubgraph : public Interface {
 public:
  /// The positions of its captures among its node's Operands. They follow the inputs that
  /// `Setup::node` lists.
  [[nodiscard]] virtual const std::vector<Index>& captures() const noexcept = 0;

  /// Its instructions, for planning them in the place of its node, as the branch of an If is.
  [[nodiscard]] virtual const Code& code() const noexcept = 0;

  /// Its runs borrow their memory from `pool`.
  [[nodiscard]] virtual std::unique_ptr<SubgraphRun> make_run(BlockPool& pool) const = 0;
};

}  // namespace weft::detail
