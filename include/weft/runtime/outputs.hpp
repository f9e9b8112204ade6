// The results of a request.
#pragma once

#include <memory>
#include <string_view>
#include <utility>

#include "weft/runtime/detail/model_core.hpp"
#include "weft/sched/request_options.hpp"

namespace weft {

/// Views of a request's outputs, in the caller's buffers or else in memory that lives as long as
/// this object. They hold values only if the request ended ok. After `output_too_small` each has
/// the shape that it needs.
class Outputs {
 public:
  Outputs() = default;
  explicit Outputs(std::shared_ptr<const detail::ModelJob> source) : source_(std::move(source)) {}

  [[nodiscard]] std::size_t size() const noexcept {
    return source_ ? source_->outputs().size() : 0;
  }

  /// Throws if there is no such output.
  const TensorView& operator[](std::size_t position) const& { return find({}, position); }
  const TensorView& operator[](std::string_view name) const& { return find(name, size()); }

  /// An output of a temporary result may be gone by the next statement.
  [[deprecated("keep the result in a variable, since its outputs go with it")]]
  const TensorView& operator[](std::size_t position) const&& {
    return (*this)[position];
  }
  [[deprecated("keep the result in a variable, since its outputs go with it")]]
  const TensorView& operator[](std::string_view name) const&& {
    return (*this)[name];
  }

  /// The outputs in the order of `Model::outputs`.
  [[nodiscard]] const TensorView* begin() const noexcept {
    return source_ ? source_->outputs().data() : nullptr;
  }
  [[nodiscard]] const TensorView* end() const noexcept { return begin() + size(); }

 private:
  [[nodiscard]] const TensorView& find(std::string_view name, std::size_t position) const {
    detail::require(size() > 0, "there are no outputs, since no request has run");
    const auto& declared = source_->signature().outputs;
    return source_->outputs()[detail::find_value(declared, name, position, "output")];
  }

  std::shared_ptr<const detail::ModelJob> source_;
};

/// How a request to run a model ended, and what it computed.
struct InferenceResult : Result {
  Outputs outputs{};
};

/// Any `void(const InferenceResult&)` callable. It is stored and called as a `Callback` is.
using InferenceCallback = detail::UniqueFunction<const InferenceResult&>;

}  // namespace weft
