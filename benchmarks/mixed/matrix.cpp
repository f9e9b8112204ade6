#include "mixed/matrix.hpp"

namespace bench {
namespace {

template <class Enum, std::size_t Count>
const char* pick(Enum value, const std::array<const char*, Count>& names) {
  return names.at(static_cast<std::size_t>(value));
}

}  // namespace

const char* name_of(UrgentCall call) {
  return pick(call, std::array{"timed", "run", "wait", "stream", "asio", "burst"});
}

std::string Load::group() const {
  std::string text = pick(neighbour, std::array{"", "busy", "loading"});
  if (!heavy) return text.empty() ? "alone" : text;
  if (!text.empty()) text += '+';
  return text + pick(heavy->model, std::array{"superres", "resnet50", "shapes"});
}

std::string Load::row() const {
  if (!heavy) return group();
  return group() + '/' + pick(heavy->call, std::array{"callback", "wait", "blocking"}) +
         (heavy->priority == weft::Priority::low ? "/low" : "/default");
}

std::string Load::name() const { return row() + ':' + (urgent ? name_of(*urgent) : "solo"); }

std::vector<Load> all_cells() {
  std::vector<Load> cells;
  const auto add_row = [&](std::optional<Heavy> heavy, Neighbour neighbour = Neighbour::none) {
    for (const UrgentCall urgent : urgent_calls) cells.push_back({urgent, heavy, neighbour});
  };
  for (const HeavyModel model : {HeavyModel::superres, HeavyModel::resnet50}) {
    for (const HeavyCall call : {HeavyCall::callback, HeavyCall::wait, HeavyCall::blocking}) {
      add_row(Heavy{model, call, weft::Priority::low});
      add_row(Heavy{model, call, weft::Priority::medium});
    }
  }
  add_row(std::nullopt, Neighbour::busy);
  add_row(Heavy{.call = HeavyCall::callback}, Neighbour::busy);
  add_row(Heavy{.call = HeavyCall::blocking}, Neighbour::busy);
  add_row(Heavy{.model = HeavyModel::shapes});
  add_row(Heavy{}, Neighbour::loading);
  return cells;
}

}  // namespace bench
