// Scatter plots side by side, as SVG.
#pragma once

#include <string>
#include <vector>

namespace bench {

struct Point {
  std::string series;  ///< Shown in the legend, and the same symbol in every panel.
  double x = 0;
  double y = 0;  ///< Positive: the axis is logarithmic.
};

struct Panel {
  std::string title;
  std::string x_label;
  std::string y_label;
  std::vector<Point> points{};
};

/// Two panels to a row. A series may have many points in each.
std::string plot(const std::vector<Panel>& panels);

}  // namespace bench
