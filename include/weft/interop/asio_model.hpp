// Runs models with Boost.Asio completion tokens.
#pragma once

#include <memory>
#include <utility>

#include "weft/async/async_request.hpp"
#include "weft/runtime/model.hpp"
#include "weft/runtime/outputs.hpp"

namespace weft {

/// Queues one run of `model`, and completes as `void(InferenceResult)` by the rules of
/// `async_submit`. The memory of the inputs and the buffers must live until then.
template <boost::asio::completion_token_for<void(InferenceResult)> Token>
auto async_run(ExecutorBase& executor, const Model& model, const Inputs& inputs,
               const OutputBuffers& buffers, const RequestOptions& options, Token&& token) {
  auto inference = detail::ModelAccess::core(model).acquire(inputs, buffers);
  auto present = [outputs = Outputs(inference)](const Result& result) mutable {
    return InferenceResult{result, std::move(outputs)};
  };
  return detail::async_request(executor, std::shared_ptr<Job>(std::move(inference)), options,
                               std::move(present), std::forward<Token>(token));
}

/// The same, with all outputs in memory of the runtime's.
template <boost::asio::completion_token_for<void(InferenceResult)> Token>
auto async_run(ExecutorBase& executor, const Model& model, const Inputs& inputs,
               const RequestOptions& options, Token&& token) {
  return async_run(executor, model, inputs, OutputBuffers(), options, std::forward<Token>(token));
}

}  // namespace weft
