#include "mixed/plot.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <sstream>

namespace bench {
namespace {

constexpr double width = 380;  // of a panel, margins included
constexpr double height = 290;
constexpr double left = 60;
constexpr double right = width - 20;
constexpr double top = 35;
constexpr double bottom = height - 50;
constexpr double legend_width = 220;

void text(std::ostream& svg, double x, double y, const auto& words, const char* anchor = "middle") {
  svg << "<text x='" << x << "' y='" << y << "' text-anchor='" << anchor << "'>" << words
      << "</text>\n";
}

void grid_line(std::ostream& svg, double x1, double y1, double x2, double y2) {
  svg << "<path d='M" << x1 << ' ' << y1 << 'L' << x2 << ' ' << y2 << "' stroke='#ddd'/>\n";
}

void symbol(std::ostream& svg, double x, double y, std::size_t series) {
  constexpr std::array shapes{"M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0", "M-4-4h8v8h-8z",
                              "M0-5l5 9h-10z"};
  constexpr std::array colours{"#0b6fd0", "#e07b1a", "#777"};
  svg << "<path transform='translate(" << x << ' ' << y << ")' d='"
      << shapes.at(series % shapes.size()) << "' fill='" << colours.at(series % colours.size())
      << "' fill-opacity='.6'/>\n";
}

/// The number of a series in `legend`, to which a new one is added.
std::size_t number_in(std::vector<std::string>& legend, const std::string& series) {
  const auto number = static_cast<std::size_t>(std::ranges::find(legend, series) - legend.begin());
  if (number == legend.size()) legend.push_back(series);
  return number;
}

/// The least of 1, 2, 5, 10, 20 and so on, at any scale, that is not below `value`.
double round_step(double value) {
  const double decade = std::pow(10, std::floor(std::log10(value)));
  for (const double step : {1, 2, 5}) {
    if (step * decade >= value) return step * decade;
  }
  return 10 * decade;
}

void draw(std::ostream& svg, const Panel& panel, std::vector<std::string>& legend) {
  const double x_most = std::ranges::max(panel.points, {}, &Point::x).x;
  const double x_step = round_step(std::max(x_most, 1.0) / 6);
  const int x_steps = static_cast<int>(x_most / x_step) + 1;
  const auto [lowest, highest] = std::ranges::minmax(panel.points, {}, &Point::y);
  const double y_low = round_step(lowest.y / 2.6);
  const double y_high = round_step(highest.y * 1.1);
  const auto x_of = [&](double x) { return std::lerp(left, right, x / (x_step * x_steps)); };
  const auto y_of = [&](double y) {
    return std::lerp(bottom, top, std::log(y / y_low) / std::log(y_high / y_low));
  };

  for (int i = 0; i <= x_steps; ++i) {
    grid_line(svg, x_of(i * x_step), top, x_of(i * x_step), bottom);
    text(svg, x_of(i * x_step), bottom + 16, i * x_step);
  }
  for (double y = y_low; y < y_high * 1.1;) {
    grid_line(svg, left, y_of(y), right, y_of(y));
    text(svg, left - 6, y_of(y) + 4, y, "end");
    y = round_step(y * 1.1);
  }
  text(svg, (left + right) / 2, top - 12, "<tspan font-weight='bold'>" + panel.title + "</tspan>");
  text(svg, (left + right) / 2, bottom + 34, panel.x_label);
  svg << "<g transform='rotate(-90)'>";
  text(svg, -(top + bottom) / 2, 20, panel.y_label);
  svg << "</g>\n";
  for (const Point& point : panel.points) {
    symbol(svg, x_of(point.x), y_of(point.y), number_in(legend, point.series));
  }
}

}  // namespace

std::string plot(const std::vector<Panel>& panels) {
  std::ostringstream svg;
  svg.precision(4);
  svg << "<svg xmlns='http://www.w3.org/2000/svg' font-family='sans-serif' font-size='12' width='"
      << 2 * width + legend_width << "' height='"
      << height * std::ceil(static_cast<double>(panels.size()) / 2)
      << "'>\n<rect width='100%' height='100%' fill='white'/>\n";
  std::vector<std::string> legend;
  for (std::size_t i = 0; i < panels.size(); ++i) {
    svg << "<g transform='translate(" << (i % 2 == 0 ? 0 : width) << ' '
        << height * std::floor(static_cast<double>(i) / 2) << ")'>\n";
    draw(svg, panels[i], legend);
    svg << "</g>\n";
  }
  for (std::size_t series = 0; series < legend.size(); ++series) {
    const double y = top + 10 + 22 * static_cast<double>(series);
    symbol(svg, 2 * width + 10, y, series);
    text(svg, 2 * width + 24, y + 4, legend[series], "start");
  }
  svg << "</svg>\n";
  return svg.str();
}

}  // namespace bench
