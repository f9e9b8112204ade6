// How a request to a server ended.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/burst/detail/catalog.hpp"
#include "weft/graph/io.hpp"
#include "weft/sched/request_options.hpp"

namespace weft::detail::ipc {

struct OutputSet {
  std::shared_ptr<const ModelInfo> model;
  std::vector<TensorView> outputs;
  std::vector<bool> fits;  ///< For each output, whether its buffer was large enough.
};

}  // namespace weft::detail::ipc

namespace weft::burst {

/// What is known of a request's fate.
enum class Delivery : std::uint8_t {
  /// No part of it has run or will run, so it is safe to run it elsewhere.
  never_sent,
  /// The server died or fell silent. The output buffers may hold anything, and a server that is
  /// only stalled may still write to them, though never after it has begun a later request.
  may_have_run,
  /// The status is the server's, and the server has finished with the request's memory.
  answered,
};

constexpr std::string_view to_string(Delivery delivery) noexcept {
  if (delivery == Delivery::never_sent) return "never sent";
  return delivery == Delivery::may_have_run ? "may have run" : "answered";
}

/// Views of a request's outputs in the caller's buffers, whose pools they keep alive. There are
/// none unless the status is `ok` or `output_too_small`, and they hold values only if it is `ok`.
/// An output whose buffer was absent or too small has its type and shape, and null data.
class Outputs {
 public:
  Outputs() = default;
  explicit Outputs(std::shared_ptr<const detail::ipc::OutputSet> set) : set_(std::move(set)) {}

  [[nodiscard]] std::size_t size() const noexcept { return set_ ? set_->outputs.size() : 0; }

  /// Throws if there is no such output.
  const TensorView& operator[](std::size_t position) const& { return at(find({}, position)); }
  const TensorView& operator[](std::string_view name) const& { return at(find(name, size())); }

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
    return set_ ? set_->outputs.data() : nullptr;
  }
  [[nodiscard]] const TensorView* end() const noexcept { return begin() + size(); }

  /// False if that output had a buffer that was too small. Throws if there is no such output.
  [[nodiscard]] bool fits(std::size_t position) const { return fits_at(find({}, position)); }
  [[nodiscard]] bool fits(std::string_view name) const { return fits_at(find(name, size())); }

 private:
  [[nodiscard]] const TensorView& at(std::size_t position) const { return set_->outputs[position]; }
  [[nodiscard]] bool fits_at(std::size_t position) const { return set_->fits[position]; }

  [[nodiscard]] std::size_t find(std::string_view name, std::size_t position) const {
    detail::require(size() > 0, "there are no outputs, since the request did not get that far");
    return detail::find_value(set_->model->outputs, name, position, "output");
  }

  std::shared_ptr<const detail::ipc::OutputSet> set_;
};

/// Its times are set only if the request asked to be measured and the server answered. `submitted`
/// and `due` are then when the client sent it, and the others are the server's.
struct Result : weft::Result {
  Delivery delivery = Delivery::never_sent;
  TimePoint received{};  ///< When the server took it from the ring.
  Outputs outputs{};
};

/// Any `void(const burst::Result&)` callable. It is called once, on a thread of the client's own,
/// or inside `submit` for a request that is refused there. An exception from it is discarded.
using Callback = detail::UniqueFunction<const Result&>;

}  // namespace weft::burst
