// One request of a client, as a job. `load` binds the tensors that its packet names in the client's
// pools, the executor runs it, and `unload` describes the outcome in a result packet. The object is
// then used again for later requests to the same model.
#pragma once

#include <atomic>
#include <memory>
#include <utility>
#include <vector>

#include "weft/runtime/detail/arena.hpp"
#include "weft/runtime/detail/inference.hpp"
#include "weft/sched/request.hpp"
#include "weft/serve/detail/pool_table.hpp"
#include "weft/sync/detail/recycler.hpp"

namespace weft::detail::ipc {

/// The memory in which one client's requests run, whatever their models. It goes when the client
/// does.
///
/// The limit counts what the running requests need, and not what earlier ones have left behind.
/// That stays in the pool for later requests, which frees it before it would grow past the limit.
///
/// Thread-safe.
class Workspaces {
 public:
  explicit Workspaces(Index limit) : blocks(BlockPool::make(limit)), limit_(limit) {}

  [[nodiscard]] Index limit() const noexcept { return limit_; }

  /// Returns false if the running requests would then have more than the limit.
  bool try_claim(Index bytes) noexcept {
    Index seen = claimed_.load(std::memory_order_relaxed);
    while (bytes <= limit_ - seen) {
      if (claimed_.compare_exchange_weak(seen, seen + bytes, std::memory_order_relaxed))
        return true;
    }
    return false;
  }

  void give_back(Index bytes) noexcept {
    WEFT_ASSERT(bytes <= claimed_.load(std::memory_order_relaxed));
    claimed_.fetch_sub(bytes, std::memory_order_relaxed);
  }

  const std::shared_ptr<BlockPool> blocks;
  const std::shared_ptr<Recycler<Arena>> arenas = std::make_shared<Recycler<Arena>>();

 private:
  const Index limit_;
  std::atomic<Index> claimed_{0};
};

class ServedRequest final : public Inference {
 public:
  ServedRequest(std::shared_ptr<const Program> served, Workspaces& workspaces)
      : Inference(std::move(served), workspaces.blocks, workspaces.arenas),
        workspaces_(&workspaces) {}

  /// Throws if the packet breaks the protocol. Tensors that are merely wrong for the model become
  /// the request's status.
  void load(const RequestPacket& packet, PoolTable& pools) {
    require(packet.inputs.size() == signature().inputs.size() &&
                packet.outputs.size() == signature().outputs.size(),
            "model ", packet.model, " does not have ", packet.inputs.size(), " inputs and ",
            packet.outputs.size(), " outputs");
    id = packet.id;
    measure_ = packet.measure;
    inputs_.clear();
    for (const TensorRecord& record : packet.inputs) {
      if (record.form == TensorRecord::Form::absent) break;  // and is reported as missing
      inputs_.emplace_back(record.type, record.shape, pools.resolve(record, pools_).data());
    }
    buffers_.clear();
    for (const TensorRecord& record : packet.outputs) {
      OutputBuffer& buffer = buffers_.emplace_back();
      if (record.form != TensorRecord::Form::absent) buffer = pools.resolve(record, pools_);
      if (record.form == TensorRecord::Form::typed) state_of(buffer).type = record.type;
    }
    bind(inputs_, buffers_);
  }

  /// Describes the run that has ended, and lets go of the client's memory. The message is a view
  /// of `result`, and `packet` has room for the outputs.
  void unload(const Result& result, ResultPacket& packet) noexcept {
    const StatusCode code = is_over_limit_ ? StatusCode::out_of_memory : result.status.code();
    packet.id = id;
    packet.status = code;
    packet.message = result.status.message() == to_string(code) ? "" : result.status.message();
    packet.timing.reset();
    if (measure_) packet.timing = {result.submitted, result.started, result.ended};
    packet.outputs.clear();
    if (code == StatusCode::ok || code == StatusCode::output_too_small) {
      for (const TensorView& view : outputs()) {
        packet.outputs.push_back({view.data() != nullptr, view.type(), view.shape()});
      }
    }
    release_outputs();
    workspaces_->give_back(std::exchange(claimed_bytes_, 0));
    is_over_limit_ = false;
    pools_.clear();
  }

  // The session's `request_mutex_` guards these two.
  std::uint64_t id = 0;
  Request handle;

  /// True from submission until the result is sent.
  std::atomic<bool> is_active{false};

 private:
  /// Charges the plan's memory to the client's limit, before the request takes it.
  void will_open(const Plan& plan) override {
    is_over_limit_ = !workspaces_->try_claim(plan.total_bytes - claimed_bytes_);
    if (is_over_limit_) {
      detail::fail(ErrorKind::limit, "the request needs ", plan.total_bytes,
                   " bytes of workspace, but a client's running requests may have ",
                   workspaces_->limit(), " in all");
    }
    claimed_bytes_ = plan.total_bytes;
  }

  Workspaces* workspaces_;
  Index claimed_bytes_ = 0;
  bool is_over_limit_ = false;

  bool measure_ = false;
  std::vector<MappedPool> pools_;
  std::vector<TensorView> inputs_;
  std::vector<OutputBuffer> buffers_;
};

}  // namespace weft::detail::ipc
