// Runs one request at a time on a model that `weft serve` holds.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "weft/burst/client.hpp"

namespace tools {

class RemoteModel {
 public:
  RemoteModel(const std::string& socket, const std::string& name,
              const weft::burst::ClientOptions& options = {});

  [[nodiscard]] const weft::burst::Model& model() const noexcept { return model_; }

  /// Copies the inputs of later runs into shared memory.
  void bind(std::span<const weft::Tensor> inputs);

  /// Runs again with larger buffers if the outputs do not fit. Throws an Error if the request
  /// fails.
  weft::burst::Outputs run(const weft::burst::RequestOptions& options = {});

 private:
  /// Replaces `tensors` with ones of the types and shapes of `wanted`, in a new pool.
  void allocate(std::vector<weft::Tensor>& tensors, std::span<const weft::TensorView> wanted);

  weft::burst::Client client_;
  weft::burst::Model model_;
  std::vector<weft::Tensor> inputs_;
  std::vector<weft::Tensor> outputs_;
  std::vector<std::span<std::byte>> buffers_;
};

}  // namespace tools
