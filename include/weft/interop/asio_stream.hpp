// Runs the steps of a stream with Boost.Asio completion tokens.
#pragma once

#include <utility>

#include "weft/async/detail/async_request.hpp"
#include "weft/async/detail/kept_tensors.hpp"
#include "weft/runtime/stream.hpp"

namespace weft {

/// Queues one step of `stream`, and completes as `void(InferenceResult)` by the rules of
/// `async_submit`. The memory of the inputs and the buffers must live until then.
///
/// A step takes its place in the stream, and its timeout begins, when the operation is launched.
/// One that is cancelled or times out leaves the state as it was. A handler with no executor of its
/// own is one of the stream's callbacks, so it may queue further steps but cannot wait for them.
template <boost::asio::completion_token_for<void(InferenceResult)> Token>
auto async_run(Stream& stream, const Inputs& inputs, const OutputBuffers& buffers,
               const StreamStepOptions& options, Token&& token) {
  return detail::async_request<InferenceResult>(
      [stream, tensors = detail::KeptTensors(inputs, buffers),
       options](InferenceCallback callback) mutable {
        return stream.submit(tensors.inputs(), tensors.buffers(), options, std::move(callback));
      },
      std::forward<Token>(token));
}

/// The same, with all outputs in memory of the runtime's.
template <boost::asio::completion_token_for<void(InferenceResult)> Token>
auto async_run(Stream& stream, const Inputs& inputs, const StreamStepOptions& options,
               Token&& token) {
  return async_run(stream, inputs, OutputBuffers(), options, std::forward<Token>(token));
}

}  // namespace weft
