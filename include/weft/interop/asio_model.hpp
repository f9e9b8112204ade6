// Runs models with Boost.Asio completion tokens.
#pragma once

#include <utility>

#include "weft/async/detail/async_request.hpp"
#include "weft/async/detail/kept_tensors.hpp"
#include "weft/runtime/submit.hpp"

namespace weft {

/// Queues one run of `model`, and completes as `void(InferenceResult)` by the rules of
/// `async_submit`. The memory of the inputs and the buffers must live until then. The lists
/// and their names are read during this call. Launches that overlap must not share a buffer.
template <boost::asio::completion_token_for<void(InferenceResult)> Token>
auto async_run(ExecutorBase& executor, const Model& model, const Inputs& inputs,
               const OutputBuffers& buffers, const RequestOptions& options, Token&& token) {
  return detail::async_request<InferenceResult>(
      [&executor, model, tensors = detail::KeptTensors(inputs, buffers),
       options](InferenceCallback callback) {
        return submit(executor, model, tensors.inputs(), tensors.buffers(),
                      detail::without_blocking(options), std::move(callback));
      },
      std::forward<Token>(token));
}

/// The same, with all outputs in memory of the runtime's.
template <boost::asio::completion_token_for<void(InferenceResult)> Token>
auto async_run(ExecutorBase& executor, const Model& model, const Inputs& inputs,
               const RequestOptions& options, Token&& token) {
  return async_run(executor, model, inputs, OutputBuffers(), options, std::forward<Token>(token));
}

}  // namespace weft
