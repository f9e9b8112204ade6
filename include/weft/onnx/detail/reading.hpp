// The state of reading one file: its source, what it has used of its limits, and the unsupported
// features that it has met.
#pragma once

#include <string>
#include <utility>

#include "weft/core/detail/unsupported.hpp"
#include "weft/onnx/detail/source.hpp"
#include "weft/onnx/options.hpp"

namespace weft::detail::onnx {

class Reading {
 public:
  Reading(MessageSource source, OnnxOptions options)
      : source_(std::move(source)), options_(std::move(options)) {}

  MessageSource& source() noexcept { return source_; }
  [[nodiscard]] const OnnxOptions& options() const noexcept { return options_; }

  /// Throws a `limit` error that names the option if `count` exceeds `limit`.
  static void check_limit(Index count, Index limit, const char* unit, const char* option) {
    if (count <= limit) return;
    fail(ErrorKind::limit, "the model has more than ", limit, " ", unit, "; OnnxOptions::", option,
         " sets this limit");
  }

  /// Call before taking that much memory.
  void count_bytes(Index bytes) {
    counts_.bytes = checked_sum(counts_.bytes, bytes);
    check_limit(counts_.bytes, options_.max_bytes, "bytes", "max_bytes");
  }

  void count_node() { count_again({1, 0}); }

  struct Counts {
    Index nodes = 0;
    Index bytes = 0;
  };

  [[nodiscard]] Counts counts() const noexcept { return counts_; }

  /// Charges the limits for a further use of something that has been read once.
  void count_again(const Counts& more) {
    counts_.nodes = checked_sum(counts_.nodes, more.nodes);
    check_limit(counts_.nodes, options_.max_nodes, "nodes", "max_nodes");
    count_bytes(more.bytes);
  }

  /// Calls `read`, and puts `place()` in front of its error. An `unsupported` one is only noted, so
  /// that the user learns of everything that is lacking at once. `plural` names such places.
  template <class Place, class Read>
  void within(std::string_view plural, Place place, Read read) {
    try {
      read();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::unsupported) throw error.within(place());
      note_unsupported({place(), std::string(plural), error.what(), {}});
    }
  }

  void note_unsupported(UnsupportedList::Problem problem) {
    count_bytes(std::ssize(problem.subject) + std::ssize(problem.cause));
    unsupported_.add(std::move(problem));
  }

  UnsupportedList take_unsupported() noexcept { return std::move(unsupported_); }

 private:
  MessageSource source_;
  OnnxOptions options_;
  Counts counts_;
  UnsupportedList unsupported_;
};

}  // namespace weft::detail::onnx
