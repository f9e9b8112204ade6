#include "tools/support/remote.hpp"

#include <algorithm>

#include "tools/support/runner.hpp"

namespace tools {

namespace burst = weft::burst;

RemoteModel::RemoteModel(const std::string& socket, const std::string& name,
                         const burst::ClientOptions& options)
    : client_(socket, options), model_(client_.model(name)), buffers_(model_.outputs().size()) {}

void RemoteModel::bind(std::span<const weft::Tensor> inputs) {
  allocate(inputs_, std::vector<weft::TensorView>(inputs.begin(), inputs.end()));
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    std::ranges::copy(inputs[i].bytes(), inputs_[i].bytes().begin());
  }
}

burst::Outputs RemoteModel::run(const burst::RequestOptions& options) {
  for (;;) {
    burst::Result result = burst::run(client_, model_, inputs_, buffers_, options);
    if (result.status != weft::StatusCode::output_too_small) {
      throw_if_failed(result.status);
      return std::move(result.outputs);
    }
    // The buffers start empty, so the first answer gives the shapes.
    std::vector<weft::TensorView> wanted;
    for (std::size_t i = 0; i < buffers_.size(); ++i) wanted.push_back(result.outputs[i]);
    allocate(outputs_, wanted);
    for (std::size_t i = 0; i < buffers_.size(); ++i) buffers_[i] = outputs_[i].bytes();
  }
}

void RemoteModel::allocate(std::vector<weft::Tensor>& tensors,
                           std::span<const weft::TensorView> wanted) {
  weft::Index bytes = 1;
  for (const auto& view : wanted) bytes += std::ssize(view.bytes()) + burst::Pool::alignment;
  tensors.clear();
  const burst::Pool pool(bytes);
  client_.share(pool);
  for (const auto& view : wanted) tensors.push_back(pool.tensor(view.type(), view.shape()));
}

}  // namespace tools
