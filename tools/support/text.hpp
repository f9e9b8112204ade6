// Text for the terminal: messages, numbers, tables and progress.
#pragma once

#include <cstddef>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "weft/core/tensor.hpp"

namespace tools {

/// Writes all the parts into one string, as `<<` formats them.
template <class... Parts>
std::string join(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

/// Throws an `invalid` error made of `parts`.
template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  throw weft::Error(weft::ErrorKind::invalid, join(parts...));
}

using weft::printable;

std::string in_quotes(std::string_view name);

std::string fixed(double value, int decimals);

/// Such as "1.5 MiB".
std::string memory_size(weft::Index bytes);

/// Such as "120 us" or "21.3 ms".
std::string time_span(double microseconds);

/// Such as "float32 [1,3,224,224]".
std::string describe(const weft::TensorView& tensor);

/// Rows of cells, printed in columns.
class Table {
 public:
  /// One letter a column: `l` aligns it to the left and `r` to the right.
  explicit Table(std::string_view alignment) : alignment_(alignment) {}

  void add(std::vector<std::string> cells);
  void print(std::string_view indent = "") const;

 private:
  std::string alignment_;
  std::vector<std::vector<std::string>> rows_;
};

/// Shows a status line on standard error, if that is a terminal. The destructor erases it.
class ProgressLine {
 public:
  explicit ProgressLine(std::string_view text) { show(text); }
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { show(""); }

  void show(std::string_view text) const;
};

}  // namespace tools
