// One priority of a Weft executor, as an executor in Boost.Asio's sense.
#pragma once

#include <utility>

#include <boost/asio/execution/blocking.hpp>
#include <boost/asio/execution/context.hpp>
#include <boost/asio/execution_context.hpp>

#include "weft/sched/executor_base.hpp"

namespace weft {

/// `asio::post`, strands, timers and `co_spawn` accept it, and it converts to `any_io_executor`.
/// It is cheap to copy, and must not be used once the Weft executor has been destroyed.
///
/// Each handler runs as a task. Asio cannot be told of a full queue, so handlers take no place in
/// its capacity. One that throws counts as a failed request, and one that is posted after shutdown
/// is destroyed without being called.
class AsioExecutor {
 public:
  explicit AsioExecutor(ExecutorBase& executor, Priority priority = Priority::medium)
      : executor_(&executor),
        context_(&detail::attachment<boost::asio::execution_context>(executor)),
        priority_(priority) {}

  [[nodiscard]] Priority priority() const noexcept { return priority_; }

  template <class Function>
  void execute(Function function) const {
    executor_->submit([handler = std::move(function)]() mutable { std::move(handler)(); },
                      {.priority = priority_, .bounded = false});
  }

  [[nodiscard]] boost::asio::execution_context& query(
      boost::asio::execution::context_t /*property*/) const noexcept {
    return *context_;
  }

  static constexpr boost::asio::execution::blocking_t::never_t query(
      boost::asio::execution::blocking_t /*property*/) noexcept {
    return {};
  }

  [[nodiscard]] AsioExecutor require(
      boost::asio::execution::blocking_t::never_t /*property*/) const noexcept {
    return *this;
  }

  friend bool operator==(const AsioExecutor&, const AsioExecutor&) noexcept = default;

 private:
  ExecutorBase* executor_;
  boost::asio::execution_context* context_;
  Priority priority_;
};

}  // namespace weft
