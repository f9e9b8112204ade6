#include "tools/support/text.hpp"

#include <unistd.h>

#include <algorithm>
#include <iomanip>
#include <iostream>

namespace tools {
namespace {

/// Counts code points, which is the width of all but wide and combining characters.
std::size_t width_of(std::string_view text) {
  const auto starts_letter = [](unsigned char byte) { return (byte & 0xc0U) != 0x80; };
  return static_cast<std::size_t>(std::count_if(text.begin(), text.end(), starts_letter));
}

}  // namespace

std::string in_quotes(std::string_view name) { return join('"', printable(name), '"'); }

std::string fixed(double value, int decimals) {
  return join(std::fixed, std::setprecision(decimals), value);
}

std::string memory_size(weft::Index bytes) {
  constexpr double kib = 1024;
  const auto size = static_cast<double>(bytes);
  if (size < kib) return join(bytes, " B");
  return size < kib * kib ? fixed(size / kib, 1) + " KiB" : fixed(size / kib / kib, 1) + " MiB";
}

std::string time_span(double microseconds) {
  if (microseconds < 1000) return fixed(microseconds, microseconds < 100 ? 1 : 0) + " us";
  return fixed(microseconds / 1000, 2) + " ms";
}

std::string describe(const weft::TensorView& tensor) {
  return join(to_string(tensor.type()), ' ', to_string(tensor.shape()));
}

void Table::add(std::vector<std::string> cells) {
  cells.resize(alignment_.size());
  for (std::string& cell : cells) cell = printable(cell);
  rows_.push_back(std::move(cells));
}

void Table::print(std::string_view indent) const {
  std::vector<std::size_t> widths(alignment_.size());
  for (const auto& row : rows_) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
  }
  for (const auto& row : rows_) {
    std::string line(indent);
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string gap(widths[i] - width_of(row[i]), ' ');
      line += (alignment_[i] == 'l' ? row[i] + gap : gap + row[i]) + "  ";
    }
    std::cout << line.erase(line.find_last_not_of(' ') + 1) << '\n';
  }
}

void ProgressLine::show(std::string_view text) const {
  if (isatty(STDERR_FILENO) == 1) std::cerr << "\r\x1b[K" << printable(text) << std::flush;
}

}  // namespace tools
