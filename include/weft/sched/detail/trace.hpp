// Slices of work as a timeline, in the JSON trace event format that Perfetto opens.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "weft/core/text.hpp"
#include "weft/sched/request_state.hpp"

namespace weft::detail {

/// A stretch of time that one thread spent in one request.
struct Slice {
  TraceName name{};
  std::uint64_t request = 0;
  TimePoint due;
  TimePoint begin;
  TimePoint end;
  int track = 0;  ///< A worker's number, or minus the thread id of a caller.
  Priority level = Priority::medium;
};

/// The start of `name`, cut between UTF-8 characters and padded with zeros.
inline TraceName to_trace_name(std::string_view name) noexcept {
  TraceName kept{};
  std::size_t size = std::min(name.size(), kept.size());
  while (size > 0 && size < name.size() && (static_cast<unsigned char>(name[size]) >> 6) == 2)
    --size;
  name.copy(kept.data(), size);
  return kept;
}

class TraceWriter {
 public:
  explicit TraceWriter(TimePoint origin) noexcept : origin_(origin) {}

  void name_track(int track) {
    const std::string name = track >= 0 ? cat("worker ", track) : cat("caller ", -track);
    add(track, cat(R"("ph":"M","name":"thread_name","args":{"name":")", name, R"("})"));
  }

  void add(const Slice& slice) {
    const std::string_view level = to_string(slice.level);
    const std::string_view name(slice.name.begin(), std::ranges::find(slice.name, '\0'));
    add(slice.track,
        cat(R"("ph":"X","name":")", escape(name.empty() ? level : name), R"(","cat":")", level,
            R"(","ts":)", microseconds(slice.begin - origin_), R"(,"dur":)",
            microseconds(slice.end - slice.begin), R"(,"args":{"request":)", slice.request,
            R"(,"due_us":)", microseconds(slice.due - origin_), "}"));
  }

  [[nodiscard]] std::string json() const { return cat("{\"traceEvents\":[", events_, "\n]}\n"); }

 private:
  static double microseconds(Duration span) noexcept {
    return std::chrono::duration<double, std::micro>(span).count();
  }

  static std::string escape(std::string_view text) {
    constexpr std::string_view hex = "0123456789abcdef";
    std::string escaped;
    while (!text.empty()) {
      const auto byte = static_cast<unsigned char>(text[0]);
      const std::size_t length = utf8_length(text);
      if (length == 0) {
        escaped += "\\ufffd";  // JSON must be UTF-8.
      } else if (byte < 0x20 || byte == '"' || byte == '\\') {
        escaped += {'\\', 'u', '0', '0', hex[byte / 16], hex[byte % 16]};
      } else {
        escaped += text.substr(0, length);
      }
      text.remove_prefix(std::max<std::size_t>(length, 1));
    }
    return escaped;
  }

  /// Callers' tracks come after those of the workers, of which there are at most 1024.
  void add(int track, const std::string& fields) {
    events_ += cat(events_.empty() ? "\n" : ",\n", R"({"pid":1,"tid":)",
                   track >= 0 ? track + 1 : 2000 - track, ",", fields, "}");
  }

  TimePoint origin_;
  std::string events_;
};

}  // namespace weft::detail
