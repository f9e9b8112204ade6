// Turns a submission into an asynchronous operation in Boost.Asio's sense. Every `async_` call of
// Weft is `async_request` with a function that submits one request.
//
// When the operation is launched, `InitiateRequest` does this:
// 1. It moves the handler into a `PendingHandler`, which keeps the handler's executor from running
//    out of work.
// 2. It connects the handler's cancellation slot, if there is one, to a `Canceller`.
// 3. It submits the request, with a callback that owns the pending handler.
//
// When the request ends, the callback dispatches the handler to its executor. A refused request
// ends inside step 3, and Asio forbids calling a handler from its initiating call, so then it is
// posted.
#pragma once

#include <atomic>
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

#include "weft/core/detail/non_copyable.hpp"
#include "weft/sched/detail/unique_function.hpp"

namespace weft::detail {

/// Set while this thread starts an operation, during which no handler may be called.
inline thread_local bool is_initiating = false;

/// Sets `is_initiating` while it lives.
class Initiating : NonCopyable {
 public:
  ~Initiating() { is_initiating = outer_; }

 private:
  bool outer_ = std::exchange(is_initiating, true);
};

/// Passes a cancellation slot's signal on to a request. The signal and the request's handle may
/// come in either order, and whichever is second cancels.
///
/// The slot and the initiating call share it, because the request may end, and its handler clear
/// the slot, before that call has the request's handle.
template <class Handle>
class Canceller {
 public:
  template <class Slot>
  static std::shared_ptr<Canceller> listen_to(Slot& slot) {
    auto canceller = std::allocate_shared<Canceller>(boost::asio::recycling_allocator<void>());
    slot.assign([canceller](boost::asio::cancellation_type type) {
      // A request may have written part of its output, so it cannot offer total cancellation.
      using enum boost::asio::cancellation_type;
      if ((type & (terminal | partial)) != none) canceller->note(has_signal);
    });
    return canceller;
  }

  void adopt(Handle request) noexcept {
    request_ = std::move(request);
    note(has_request);
  }

 private:
  static constexpr unsigned has_request = 1;
  static constexpr unsigned has_signal = 2;

  void note(unsigned event) noexcept {
    if ((events_.fetch_or(event) | event) == (has_request | has_signal)) request_.cancel();
  }

  Handle request_;
  std::atomic<unsigned> events_{0};
};

/// A handler that waits for its request, in memory from the handler's allocator.
template <class Handler, class Outcome>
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

  explicit PendingHandler(Handler&& handler)
      : work_(boost::asio::get_associated_executor(handler, boost::asio::system_executor())),
        handler_(std::move(handler)) {}

  static Pointer make(Handler handler) {
    Allocator allocator(allocator_of(handler));
    PendingHandler* memory = allocator.allocate(1);
    try {
      return Pointer(std::construct_at(memory, std::move(handler)), {allocator});
    } catch (...) {
      allocator.deallocate(memory, 1);
      throw;
    }
  }

  /// Sends the result to the handler's executor. The memory is given back first, as in Asio's own
  /// operations, so an allocator needs only one block.
  static void complete(Pointer pending, const Outcome& outcome) {
    // The handler may run, and its context be destroyed, before the call below has returned.
    const auto work = std::move(pending->work_);
    const auto allocator = allocator_of(pending->handler_);
    auto call = boost::asio::bind_allocator(
        allocator, [handler = std::move(pending->handler_), value = outcome]() mutable {
          // Without an executor of its own the handler runs on a worker, where clearing the slot
          // would race with a signal. A signal that comes late finds the request done.
          if constexpr (has_own_executor) {
            boost::asio::get_associated_cancellation_slot(handler).clear();
          }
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
  /// `system_executor` is given as the default explicitly. Newer versions of Boost would choose
  /// `inline_executor`, to which nothing can be posted.
  using Executor = boost::asio::associated_executor_t<Handler, boost::asio::system_executor>;
  static constexpr bool has_own_executor = !std::is_same_v<Executor, boost::asio::system_executor>;

  static auto allocator_of(const Handler& handler) noexcept {
    return boost::asio::get_associated_allocator(handler, boost::asio::recycling_allocator<void>());
  }

  boost::asio::executor_work_guard<Executor> work_;
  Handler handler_;
};

/// The initiation of every operation. See `async_request`.
template <class Outcome>
struct InitiateRequest {
  /// Tokens such as `cancel_after` make their timer on this executor.
  using executor_type = boost::asio::system_executor;  // NOLINT(readability-identifier-naming)
  [[nodiscard]] static executor_type get_executor() noexcept { return {}; }

  template <class Handler, class Start>
  void operator()(Handler handler, Start&& start) const {
    if constexpr (std::is_lvalue_reference_v<Start>) {
      // The operation may be launched again, so this launch uses up a copy.
      (*this)(std::move(handler), std::remove_cvref_t<Start>(start));
    } else {
      using Pending = PendingHandler<Handler, Outcome>;
      auto slot = boost::asio::get_associated_cancellation_slot(handler);
      UniqueFunction<const Outcome&> callback =
          [pending = Pending::make(std::move(handler))](const Outcome& outcome) mutable {
            if (outcome.last) Pending::complete(std::move(pending), outcome);
          };
      using Handle = decltype(start(std::move(callback)));
      const auto canceller = slot.is_connected() ? Canceller<Handle>::listen_to(slot) : nullptr;
      const Initiating initiating;
      Handle request = start(std::move(callback));
      if (canceller) canceller->adopt(std::move(request));
    }
  }
};

/// An operation that completes as `void(Outcome)`. Each launch calls `start(callback)`, which
/// submits one request without blocking and returns a handle that has `cancel()`.
///
/// A token such as `deferred` keeps `start`, and may launch any number of copies of it. So `start`
/// holds the arguments by value, and makes nothing that belongs to one request until it is called.
template <class Outcome, class Start, class Token>
auto async_request(Start&& start, Token&& token) {
  return boost::asio::async_initiate<Token, void(Outcome)>(InitiateRequest<Outcome>{}, token,
                                                           std::forward<Start>(start));
}

/// An initiating call never blocks, so a full queue must reject its request.
template <class Options>
Options without_blocking(Options options) noexcept {
  options.may_block = false;
  return options;
}

}  // namespace weft::detail
