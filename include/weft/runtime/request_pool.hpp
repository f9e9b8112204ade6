// The requests and arenas of one model, used again and again so that submitting does not allocate.
//
// A request borrows an arena only from its first tile to its last, so a long queue takes no memory,
// and the pool grows rather than make one request wait for a suspended one's.
#pragma once

#include <memory>
#include <utility>

#include "weft/runtime/outputs.hpp"
#include "weft/sync/recycler.hpp"

namespace weft::detail {

class PooledInference final : public Inference {
 public:
  PooledInference(std::shared_ptr<const Program> program, std::shared_ptr<Recycler<Arena>> arenas)
      : Inference(std::move(program)), arenas_(std::move(arenas)) {}

  Status end(Status status) noexcept override {
    status = Inference::end(std::move(status));
    arena_ = nullptr;
    return status;
  }

  [[nodiscard]] Outputs outputs() const noexcept { return Outputs(self.lock()); }

  void recycle() noexcept {
    bindings().clear();
    callback = {};
    self.reset();
  }

  std::weak_ptr<PooledInference> self;
  InferenceCallback callback;

 private:
  Arena& arena() override {
    if (!arena_) arena_ = arenas_->acquire();
    return *arena_;
  }

  std::shared_ptr<Recycler<Arena>> arenas_;
  std::shared_ptr<Arena> arena_;
};

/// Thread-safe. Its requests may outlive it.
class RequestPool {
 public:
  explicit RequestPool(std::shared_ptr<const Program> program) : program_(std::move(program)) {}

  std::shared_ptr<PooledInference> acquire(const Inputs& inputs, const OutputBuffers& buffers) {
    std::shared_ptr<PooledInference> inference = requests_.acquire(program_, arenas_);
    inference->self = inference;
    inference->bind(inputs, buffers);
    return inference;
  }

 private:
  std::shared_ptr<const Program> program_;
  std::shared_ptr<Recycler<Arena>> arenas_ = std::make_shared<Recycler<Arena>>();
  Recycler<PooledInference> requests_;
};

}  // namespace weft::detail
