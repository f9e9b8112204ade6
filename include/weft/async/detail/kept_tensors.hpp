// The inputs and buffers of an operation that may be launched after its initiating call.
#pragma once

#include <forward_list>
#include <memory>
#include <string>
#include <vector>

#include "weft/graph/io.hpp"

namespace weft::detail {

/// The caller's lists and names last only as long as the initiating call. This object borrows them,
/// and a copy of it owns them. A token that launches at once makes no copy and so allocates
/// nothing here, and a token that launches later has to make one. No tensor's data is copied.
class KeptTensors {
 public:
  KeptTensors(const Inputs& inputs, const OutputBuffers& buffers) noexcept
      : inputs_(inputs), buffers_(buffers) {}

  KeptTensors(const KeptTensors& other)
      : owned_(other.owned_ ? other.owned_ : std::make_shared<Owned>(other)),
        inputs_(owned_->inputs),
        buffers_(owned_->buffers) {}

  KeptTensors& operator=(const KeptTensors&) = delete;

  [[nodiscard]] const Inputs& inputs() const noexcept { return inputs_; }
  [[nodiscard]] const OutputBuffers& buffers() const noexcept { return buffers_; }

 private:
  struct Owned {
    explicit Owned(const KeptTensors& borrowed)
        : inputs(copy(borrowed.inputs_)), buffers(copy(borrowed.buffers_)) {}

    template <class Item>
    std::vector<Item> copy(const ListOf<Item>& list) {
      std::vector<Item> items;
      items.reserve(list.size());
      for (std::size_t i = 0; i < list.size(); ++i) {
        std::string_view& name = state_of(items.emplace_back(item_of(list, i))).name;
        if (!name.empty()) name = names.emplace_front(name);
      }
      return items;
    }

    std::forward_list<std::string> names;  ///< A list, so that the views of them stay valid.
    std::vector<Input> inputs;
    std::vector<OutputBuffer> buffers;
  };

  std::shared_ptr<const Owned> owned_;
  Inputs inputs_;
  OutputBuffers buffers_;
};

}  // namespace weft::detail
