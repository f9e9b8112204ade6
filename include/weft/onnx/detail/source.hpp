// The bytes of one ONNX message, in the caller's memory or in a file.
//
// Reading a whole file and then copying its weights into tensors would need twice their memory. So
// a file gets a buffer of its full size, the "image", but only the structure is read into it. Large
// weights are left as holes, whose pages are never touched and so cost nothing, and `copy` later
// reads them from the file straight into their tensors.
#pragma once

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <limits>
#include <memory>
#include <span>
#include <string_view>

#include "weft/core/arithmetic.hpp"
#include "weft/core/detail/aligned_buffer.hpp"
#include "weft/core/error.hpp"
#include "weft/onnx/detail/schema.hpp"
#include "weft/onnx/detail/wire.hpp"
#include "weft/platform/detail/model_file.hpp"

namespace weft::detail::onnx {

enum class Message : std::uint8_t { model, graph, node, attribute, tensor, raw_data, other };

class MessageSource {
 public:
  explicit MessageSource(std::span<const std::byte> memory)
      : bytes_(static_cast<const char*>(static_cast<const void*>(memory.data())), memory.size()) {
    refuse_near_miss(bytes_, "ONNX");
  }

  /// `root` says what the file holds.
  MessageSource(const std::filesystem::path& path, Message root)
      : path_(path), file_(std::make_unique<InputFile>(path)) {
    // Protocol Buffers end at 2 GiB. Anything larger is opened only to say what it is.
    const bool fits = file_->size() <= std::numeric_limits<std::int32_t>::max();
    image_ = AlignedBuffer(fits ? file_->size() : large);
    bytes_ = {image_.data<char>(), to_size(image_.size())};
    fetch(large);
    refuse_near_miss(bytes_.substr(0, to_size(fetched_)), "ONNX");
    require(fits, "an ONNX file holds at most 2 GiB; larger models use external data");
    fetch_structure(bytes_, root, 0);
  }

  /// The whole message. Its `raw_data` fields must be read through `copy`.
  [[nodiscard]] std::string_view bytes() const noexcept { return bytes_; }

  /// Empty for memory.
  [[nodiscard]] const std::filesystem::path& path() const noexcept { return path_; }

  /// Copies `part`, a piece of `bytes()`, to `into`, which is just as long.
  void copy(std::string_view part, std::span<std::byte> into) {
    if (file_ && std::ssize(part) >= large) {
      file_->read(offset_of(part.data()), into);
    } else {
      std::memcpy(into.data(), part.data(), part.size());
    }
  }

 private:
  /// The least that is read at a time, and so also the smallest hole: a few pages.
  static constexpr Index large = Index{16} << 10;
  /// Bounds the recursion. A message that is nested more deeply is read whole, with its weights.
  static constexpr int deepest_hole = 16;

  /// The kind of message in that field of `owner`, or `other` if it cannot contain raw data.
  static Message content_of(const Fields& field, Message owner) noexcept {
    const auto is = [&]<class Field>(Message message, Field number) {
      return owner == message && field.number<Field>() == number;
    };
    if (is(Message::model, ModelField::graph)) return Message::graph;
    if (is(Message::graph, GraphField::node)) return Message::node;
    if (is(Message::graph, GraphField::initializer)) return Message::tensor;
    if (is(Message::node, NodeField::attribute)) return Message::attribute;
    if (is(Message::attribute, AttributeField::graph)) return Message::graph;
    if (is(Message::attribute, AttributeField::tensor)) return Message::tensor;
    if (is(Message::tensor, TensorField::raw_data)) return Message::raw_data;
    return Message::other;
  }

  [[nodiscard]] Index offset_of(const char* at) const noexcept { return at - bytes_.data(); }

  /// Reads on from where the last call stopped, at least up to the offset `end`.
  void fetch(Index end) {
    if (end <= fetched_) return;
    end = std::min(std::max(end, fetched_ + large), image_.size());
    file_->read(fetched_, {image_.data() + fetched_, image_.data() + end});
    fetched_ = end;
  }

  /// Reads `message` into the image, but skips the large `raw_data` fields within it.
  void fetch_structure(std::string_view message, Message kind, int depth) {
    Fields field(message);
    while (true) {
      fetch(offset_of(field.position()) + Index{Fields::max_header});
      if (!field.next()) return;
      if (!field.has_bytes() || std::ssize(field.bytes()) < large) continue;
      const Message content = content_of(field, kind);
      if (content == Message::raw_data) {
        fetched_ = std::max(fetched_, offset_of(field.position()));
      } else if (content != Message::other && depth < deepest_hole) {
        fetch_structure(field.bytes(), content, depth + 1);
      }
    }
  }

  std::filesystem::path path_;
  std::unique_ptr<InputFile> file_;
  AlignedBuffer image_;
  Index fetched_ = 0;
  std::string_view bytes_;
};

}  // namespace weft::detail::onnx
