// The client's call with Boost.Asio completion tokens.
#pragma once

#include <utility>

#include "weft/async/async_request.hpp"
#include "weft/burst/client.hpp"

namespace weft::detail::ipc {

struct InitiateCall {
  template <class Handler>
  void operator()(Handler handler, const burst::Request& request,
                  const burst::RequestOptions& options) const {
    auto slot = boost::asio::get_associated_cancellation_slot(handler);
    const auto present = [request](const Result& /*result*/) { return request.wait(); };
    using Pending = PendingHandler<Handler, std::remove_const_t<decltype(present)>>;
    burst::Callback callback = [pending = Pending::make(std::move(handler), present)](
                                   const burst::Result& result) mutable {
      Pending::complete(std::move(pending), result);
    };
    if (slot.is_connected())
      slot.template emplace<CancelFromSlot<burst::Request>>().request = request;
    const bool outer = std::exchange(is_initiating, true);
    try {
      ClientAccess::start(request, options, std::move(callback));
    } catch (...) {
      is_initiating = outer;
      throw;
    }
    is_initiating = outer;
  }
};

}  // namespace weft::detail::ipc

namespace weft::burst {

/// `run` without the wait, completing as `void(burst::Result)`. It takes any token: a callback,
/// `use_future`, `use_awaitable`, `deferred`. The handler runs on its own executor, which is kept
/// from running out of work until then, or else on the client's thread. Terminal and partial
/// cancellation cancel the request.
///
/// The lists are read during this call. A deferred operation may be started once.
template <boost::asio::completion_token_for<void(Result)> Token>
auto async_run(Client& client, const Model& model, const Inputs& inputs,
               const OutputBuffers& buffers, const RequestOptions& options, Token&& token) {
  return boost::asio::async_initiate<Token, void(Result)>(
      detail::ipc::InitiateCall{}, token,
      detail::ipc::ClientAccess::prepare(client, model, inputs, buffers), options);
}

}  // namespace weft::burst
