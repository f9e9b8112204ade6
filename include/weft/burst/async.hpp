// The client's call with Boost.Asio completion tokens.
#pragma once

#include <utility>

#include "weft/async/detail/async_request.hpp"
#include "weft/async/detail/kept_tensors.hpp"
#include "weft/burst/client.hpp"

namespace weft::burst {

/// `run` without the wait, completing as `void(burst::Result)`. It takes any token: a callback,
/// `use_future`, `use_awaitable`, `deferred`. The handler runs on its own executor, which is kept
/// from running out of work until then, or else on the client's thread. Terminal and partial
/// cancellation cancel the request.
///
/// The lists are read during this call. Each launch of a deferred operation sends a request of its
/// own, with the same inputs and buffers.
template <boost::asio::completion_token_for<void(Result)> Token>
auto async_run(Client& client, const Model& model, const Inputs& inputs,
               const OutputBuffers& buffers, const RequestOptions& options, Token&& token) {
  return detail::async_request<Result>(
      [connection = *detail::state_of(client), model,
       tensors = detail::KeptTensors(inputs, buffers), options](Callback callback) {
        return detail::Access::make<Request>(connection, model, tensors.inputs(), tensors.buffers(),
                                             options, std::move(callback));
      },
      std::forward<Token>(token));
}

}  // namespace weft::burst
