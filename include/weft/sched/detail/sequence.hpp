// Requests that run one after the other, such as the steps of a stream.
//
// Each is an ordinary request from the moment it is submitted: it has a handle, it can be cancelled
// and it can time out. But only the first of a sequence is queued. The others are held, and each
// joins the queue when the one before it has ended and its callback has returned.
#pragma once

#include "weft/sched/request_state.hpp"

namespace weft::detail {

/// Its requests keep it alive. They are jobs with no release time, all on one executor.
class Sequence {
 public:
  /// With `max_waiting` requests held, one more is rejected unless its caller may block.
  explicit Sequence(Index max_waiting) noexcept : max_waiting_(max_waiting) {}
  Sequence(const Sequence&) = delete;
  Sequence& operator=(const Sequence&) = delete;

  /// @name Called only for the first request of the sequence, so two calls never overlap.
  /// @{
  virtual void before_run(Job& job) noexcept = 0;
  virtual void after_success(Job& job) noexcept = 0;
  /// @}

  /// @name For the run queue, under the dispatcher's lock.
  /// @{
  [[nodiscard]] RequestState* first() const noexcept { return members_.front(); }
  [[nodiscard]] RequestState* last() const noexcept { return members_.back(); }
  [[nodiscard]] bool is_full() const noexcept { return size_ > max_waiting_; }

  void add(RequestState& request) noexcept {
    WEFT_ASSERT(!request.is_in_sequence);
    members_.push_back(request);
    request.is_in_sequence = true;
    ++size_;
  }

  void remove(RequestState& request) noexcept {
    members_.remove(request);
    request.is_in_sequence = false;
    --size_;
  }
  /// @}

 protected:
  ~Sequence() = default;

 private:
  IntrusiveList<RequestState, &RequestState::in_sequence> members_;
  Index size_ = 0;
  Index max_waiting_;
};

}  // namespace weft::detail
