// Turns a submission into an asynchronous operation in Boost.Asio's sense.
#pragma once

#include <memory>
#include <type_traits>
#include <utility>

#include <boost/asio/associated_allocator.hpp>
#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/asio/bind_allocator.hpp>
#include <boost/asio/cancellation_type.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/recycling_allocator.hpp>
#include <boost/asio/system_executor.hpp>

#include "weft/sched/executor_base.hpp"

namespace weft::detail {

/// Set while this thread starts an operation, during which no handler may be called.
inline thread_local bool is_initiating = false;

/// A request may have written part of its output, so it cannot offer total cancellation.
template <class Handle>
struct CancelFromSlot {
  Handle request;

  void operator()(boost::asio::cancellation_type type) const noexcept {
    using enum boost::asio::cancellation_type;
    if ((type & (terminal | partial)) != none) request.cancel();
  }
};

/// A handler that waits for its request, in memory from the handler's allocator.
template <class Handler, class Present>
class PendingHandler {
  using Allocator = typename std::allocator_traits<boost::asio::associated_allocator_t<
      Handler, boost::asio::recycling_allocator<void>>>::template rebind_alloc<PendingHandler>;

  struct Free {
    Allocator allocator;

    void operator()(PendingHandler* pending) noexcept {
      // The handler may own the allocator's memory, so it goes last.
      [[maybe_unused]] const Handler owner = std::move(pending->handler_);
      std::destroy_at(pending);
      allocator.deallocate(pending, 1);
    }
  };

 public:
  using Pointer = std::unique_ptr<PendingHandler, Free>;

  PendingHandler(Handler&& handler, Present&& present)
      : work_(boost::asio::get_associated_executor(handler, boost::asio::system_executor())),
        handler_(std::move(handler)),
        present_(std::move(present)) {}

  static Pointer make(Handler handler, Present present) {
    Allocator allocator(allocator_of(handler));
    PendingHandler* memory = allocator.allocate(1);
    try {
      return Pointer(std::construct_at(memory, std::move(handler), std::move(present)),
                     {allocator});
    } catch (...) {
      allocator.deallocate(memory, 1);
      throw;
    }
  }

  /// Sends the result to the handler's executor. The memory is given back first, as in Asio's own
  /// operations, so an allocator needs only one block.
  static void complete(Pointer pending, const Result& result) {
    // The handler may run, and its context be destroyed, before the call below has returned.
    const auto work = std::move(pending->work_);
    const auto allocator = allocator_of(pending->handler_);
    auto call = boost::asio::bind_allocator(
        allocator, [handler = std::move(pending->handler_),
                    value = std::move(pending->present_)(result)]() mutable {
          boost::asio::get_associated_cancellation_slot(handler).clear();
          std::move(handler)(std::move(value));
        });
    pending.reset();
    if (is_initiating) {
      boost::asio::post(work.get_executor(), std::move(call));
    } else {
      boost::asio::dispatch(work.get_executor(), std::move(call));
    }
  }

 private:
  static auto allocator_of(const Handler& handler) noexcept {
    return boost::asio::get_associated_allocator(handler, boost::asio::recycling_allocator<void>());
  }

  /// The default is named, because nothing can be posted to that of newer Boosts,
  /// `inline_executor`.
  boost::asio::executor_work_guard<
      boost::asio::associated_executor_t<Handler, boost::asio::system_executor>>
      work_;
  Handler handler_;
  Present present_;
};

struct InitiateRequest {
  ExecutorBase* executor;

  template <class Handler, class Work, class Present>
  void operator()(Handler handler, Work work, RequestOptions options, Present present) const {
    using Pending = PendingHandler<Handler, Present>;
    auto slot = boost::asio::get_associated_cancellation_slot(handler);
    Callback callback = [pending = Pending::make(std::move(handler), std::move(present))](
                            const Result& result) mutable {
      if (result.last) Pending::complete(std::move(pending), result);
    };
    auto* canceller =
        slot.is_connected() ? &slot.template emplace<CancelFromSlot<Request>>() : nullptr;
    options.may_block = false;
    const bool outer = is_initiating;
    TwoStepSubmit::submit(*executor, std::move(work), options, std::move(callback),
                          [&](const Request& request) noexcept {
                            if (canceller != nullptr) canceller->request = request;
                            is_initiating = true;
                          });
    is_initiating = outer;
  }
};

/// Submits `work`, a `shared_ptr<Job>` or a `Task`, and completes with `present(result)`.
template <class Work, class Present, class Token>
auto async_request(ExecutorBase& executor, Work work, const RequestOptions& options,
                   Present present, Token&& token) {
  using Signature = void(std::invoke_result_t<Present, const Result&>);
  return boost::asio::async_initiate<Token, Signature>(
      InitiateRequest{&executor}, token, std::move(work), options, std::move(present));
}

/// Presents a result as it is.
struct PlainResult {
  Result operator()(const Result& result) const noexcept { return result; }
};

}  // namespace weft::detail
