// Reads the tables of a FlatBuffer by the numbers of their fields, without generated code.
//
// FlatBuffers' verifier checks each table, offset, list and number before it is read, so no byte of
// a damaged file is ever followed. Offsets may point to the same list many times. Whatever is read
// is therefore also charged to a budget, which keeps time and memory linear in the file's size.
#pragma once

// Otherwise FlatBuffers needs a symbol from its compiled library, to parse numbers in text.
#ifndef FLATBUFFERS_LOCALE_INDEPENDENT
#define FLATBUFFERS_LOCALE_INDEPENDENT 0
#endif
#include <flatbuffers/flatbuffers.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

#include "weft/core/error.hpp"
#include "weft/tflite/options.hpp"

namespace weft::detail::tflite {

/// The bytes of a file, which are aligned for 64-bit numbers, and the budget for reading them.
class Source {
 public:
  Source(std::span<const std::byte> file, const TfliteOptions& options)
      : bytes_(file),
        verifier_(start(), std::min<std::size_t>(file.size(), largest_buffer), 1, UINT32_MAX),
        extra_bytes_(options.max_extra_bytes),
        budget_(saturating_sum(extra_bytes_, growth * std::ssize(file))) {}

  [[nodiscard]] std::span<const std::byte> bytes() const noexcept { return bytes_; }

  [[nodiscard]] const std::uint8_t* start() const noexcept {
    return static_cast<const std::uint8_t*>(static_cast<const void*>(bytes_.data()));
  }

  flatbuffers::Verifier& verifier() noexcept { return verifier_; }

  /// Call before taking that much memory.
  void charge(Index bytes) {
    if (bytes > budget_) {
      fail(ErrorKind::limit, "the model would take more than ", growth, " times its file and ",
           extra_bytes_, " bytes; TfliteOptions::max_extra_bytes sets this limit");
    }
    budget_ -= bytes;
  }

 private:
  static constexpr Index growth = 32;

  /// A FlatBuffer ends below 2 GiB. A larger file has its weights after that.
  static constexpr std::size_t largest_buffer = INT32_MAX - 1;

  std::span<const std::byte> bytes_;
  flatbuffers::Verifier verifier_;
  Index extra_bytes_;
  Index budget_;
};

/// A table that is absent has no fields, so it gives the default for each.
class Table {
 public:
  Table() = default;

  /// The table to which the offset at that position in the file points. `kind` is for messages.
  Table(Source& source, std::size_t position, const char* kind) : source_(&source), kind_(kind) {
    // A table becomes a structure of about this size.
    constexpr Index decoded_bytes = 256;
    source.charge(decoded_bytes);
    const std::uint8_t* start = follow(position);
    check(source.verifier().VerifyTableStart(start));
    source.verifier().EndTable();
    table_ = static_cast<const flatbuffers::Table*>(static_cast<const void*>(start));
  }

  explicit operator bool() const noexcept { return table_ != nullptr; }

  template <class T>
  [[nodiscard]] T number(int field, T fallback = {}) const {
    if (table_ == nullptr) return fallback;
    check(table_->VerifyField<T>(source_->verifier(), slot(field), sizeof(T)));
    return table_->GetField<T>(slot(field), fallback);
  }

  [[nodiscard]] Index integer(int field, std::int32_t fallback = 0) const {
    return number<std::int32_t>(field, fallback);
  }

  /// A field of one byte: an enumeration, or the tag of a union.
  [[nodiscard]] int choice(int field) const { return number<std::uint8_t>(field); }

  [[nodiscard]] bool flag(int field, bool fallback = false) const {
    return number<std::uint8_t>(field, fallback ? 1 : 0) != 0;
  }

  [[nodiscard]] Table table(int field, const char* kind) const {
    const std::size_t position = position_of(field);
    return position == 0 ? Table() : Table(*source_, position, kind);
  }

  /// The bytes of a list, in the file. They are not charged.
  [[nodiscard]] std::span<const std::byte> bytes(int field, std::size_t element_bytes = 1) const {
    const std::size_t position = position_of(field);
    if (position == 0) return {};
    const std::uint8_t* list = follow(position);
    check(source_->verifier().VerifyVectorOrString(list, element_bytes));
    const auto first = static_cast<std::size_t>(list - source_->start()) + offset_bytes;
    return source_->bytes().subspan(
        first, flatbuffers::ReadScalar<flatbuffers::uoffset_t>(list) * element_bytes);
  }

  /// A list of `Stored`, converted.
  template <class Stored, class T = Index>
  [[nodiscard]] std::vector<T> numbers(int field) const {
    const std::span<const std::byte> stored = bytes(field, sizeof(Stored));
    if (stored.empty()) return {};
    source_->charge(static_cast<Index>(stored.size() / sizeof(Stored) * sizeof(T)));
    std::vector<T> values(stored.size() / sizeof(Stored));
    for (std::size_t i = 0; i < values.size(); ++i) {
      Stored value{};
      std::memcpy(&value, &stored[i * sizeof value], sizeof value);
      values[i] = value;
    }
    return values;
  }

  [[nodiscard]] std::string text(int field) const {
    const std::vector<char> letters = numbers<char, char>(field);
    return {letters.begin(), letters.end()};
  }

  [[nodiscard]] std::vector<Table> tables(int field, const char* kind) const {
    const std::span<const std::byte> offsets = bytes(field, offset_bytes);
    std::vector<Table> found;
    for (std::size_t i = 0; i < offsets.size(); i += offset_bytes) {
      found.emplace_back(*source_, static_cast<std::size_t>(&offsets[i] - source_->bytes().data()),
                         kind);
    }
    return found;
  }

 private:
  static constexpr std::size_t offset_bytes = sizeof(flatbuffers::uoffset_t);

  static flatbuffers::voffset_t slot(int field) noexcept {
    return flatbuffers::FieldIndexToOffset(static_cast<flatbuffers::voffset_t>(field));
  }

  void check(bool is_sound) const {
    require(is_sound, "the file is truncated or damaged: ", kind_, " fails FlatBuffers' verifier");
  }

  /// Where a field lies in the file, or 0 if it is absent.
  [[nodiscard]] std::size_t position_of(int field) const {
    const std::uint8_t* address = table_ != nullptr ? table_->GetAddressOf(slot(field)) : nullptr;
    return address != nullptr ? static_cast<std::size_t>(address - source_->start()) : 0;
  }

  [[nodiscard]] const std::uint8_t* follow(std::size_t position) const {
    const std::size_t distance = source_->verifier().VerifyOffset(position);
    check(distance != 0);
    return source_->start() + position + distance;
  }

  Source* source_ = nullptr;
  const flatbuffers::Table* table_ = nullptr;
  const char* kind_ = "";
};

}  // namespace weft::detail::tflite
