// Implements plan/detail/subgraph.hpp. A subgraph is compiled into a Program of its own, with its
// own plan cache. Its code is either planned in the place of its node, or run as a nested
// Inference.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "weft/runtime/detail/inference.hpp"
#include "weft/runtime/detail/plan_builder.hpp"

namespace weft::detail {

class Subprogram final : public InlinableSubgraph {
 public:
  Subprogram(std::shared_ptr<const CompiledProgram> program, std::vector<Index> positions)
      : program_(std::move(program)), captures_(std::move(positions)) {}

  [[nodiscard]] const Code& code() const noexcept override { return program_->code; }
  [[nodiscard]] const std::vector<Index>& captures() const noexcept override { return captures_; }

  [[nodiscard]] std::unique_ptr<SubgraphRun> make_run(BlockPool& pool) const override {
    return std::make_unique<Run>(program_, pool);
  }

 private:
  class Run final : public SubgraphRun {
   public:
    /// The request around it keeps the pool alive for as long as anything is borrowed.
    Run(std::shared_ptr<const Program> program, BlockPool& pool)
        : inference_(std::move(program), {std::shared_ptr<void>(), &pool}) {}

    Job& bind(std::span<const TensorView> inputs, Index allowance) override {
      inference_.bind(inputs, {});
      inference_.nest(allowance);
      return inference_;
    }

    [[nodiscard]] Index bytes_taken() const noexcept override { return inference_.bytes_taken(); }

    [[nodiscard]] TensorView output(Index position) const override {
      return inference_.output(to_size(position));
    }

    void release() noexcept override { inference_.bindings().release_outputs(); }

   private:
    SelfContainedInference inference_;
  };

  std::shared_ptr<const CompiledProgram> program_;
  std::vector<Index> captures_;
};

}  // namespace weft::detail
