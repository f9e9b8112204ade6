// Runs a GemmProblem, in whichever of the two jobs suits it. GemmJob and a model's GemmStep each
// hold one.
#pragma once

#include <optional>

#include "weft/compute/product/ring_job.hpp"
#include "weft/compute/product/stepped_job.hpp"

namespace weft::detail {

class UntypedGemm final : public Job {
 public:
  /// `problem` is valid. If memory runs out, this throws and leaves no problem bound.
  Job& bind(const GemmProblem& problem) {
    is_bound_ = false;
    problem_ = problem;
    problem_.prefer_contiguous_rows();
    static_cast<void>(core_speed());  // It is measured now, so that no run has to.
    // Neither the source of B nor the depth blocks depend on the number of workers.
    tiles_.emplace(problem_, workers_);
    if (tiles_->source() == GemmSource::ring) ring_.reserve();
    if (tiles_->needs_partial_sums()) stepped_.reserve();
    is_bound_ = true;
    return *this;
  }

  void unbind() noexcept { is_bound_ = false; }

  [[nodiscard]] GemmInfo info(unsigned workers) const {
    return is_bound_ ? GemmTiles(problem_, workers).info() : GemmInfo{};
  }

  void begin(unsigned workers) noexcept override {
    running_ = nullptr;
    if (!is_bound_ || problem_.c.is_empty()) return;
    if (std::exchange(workers_, workers) != workers) tiles_.emplace(problem_, workers);
    running_ =
        tiles_->source() == GemmSource::ring ? &ring_.with(*tiles_) : &stepped_.with(*tiles_);
    running_->begin(workers);
  }

  Progress advance(Worker& worker) noexcept override {
    return running_ != nullptr ? running_->advance(worker) : Progress::finished;
  }

 private:
  GemmProblem problem_;
  bool is_bound_ = false;
  unsigned workers_ = 1;  ///< Those of the last run, which `tiles_` is cut for.
  std::optional<GemmTiles> tiles_;
  Job* running_ = nullptr;
  SteppedGemm stepped_;
  RingGemm ring_;
};

}  // namespace weft::detail
