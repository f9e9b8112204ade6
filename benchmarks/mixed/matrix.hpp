// The cells of the benchmark. A column is a way of calling the urgent model, and a row is what else
// runs on the same cores. A cell is named "row:column", such as "superres/blocking/low:run".
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "weft/sched/priority.hpp"

namespace bench {

enum class UrgentCall : std::uint8_t {
  timed,   ///< A periodic request, which the workers release.
  run,     ///< A thread sleeps until it is due, and makes a blocking call.
  wait,    ///< The same, but the thread submits and waits.
  stream,  ///< The same, with a blocking step of a stream.
  asio,    ///< An Asio timer starts an asynchronous call, which is timed to its handler.
  burst,   ///< Another process makes a blocking call, and times it.
};

inline constexpr std::array urgent_calls{UrgentCall::timed,  UrgentCall::run,  UrgentCall::wait,
                                         UrgentCall::stream, UrgentCall::asio, UrgentCall::burst};

enum class HeavyCall : std::uint8_t {
  callback,  ///< Each request's callback submits the next.
  wait,      ///< A thread submits and waits.
  blocking,  ///< A thread makes blocking calls.
};

enum class HeavyModel : std::uint8_t {
  superres,
  resnet50,
  shapes,  ///< superres, with another input shape in each request.
};

enum class Neighbour : std::uint8_t {
  none,
  busy,     ///< Another process, with one thread that never sleeps.
  loading,  ///< A thread that loads ResNet-50 and drops it, again and again.
};

struct Heavy {
  HeavyModel model = HeavyModel::superres;
  HeavyCall call = HeavyCall::callback;
  weft::Priority priority = weft::Priority::low;

  friend auto operator<=>(const Heavy&, const Heavy&) = default;
};

/// All that runs during one measurement: a cell, or a baseline that cells are compared with.
struct Load {
  std::optional<UrgentCall> urgent{};
  std::optional<Heavy> heavy{};
  Neighbour neighbour = Neighbour::none;

  /// The urgent model with nothing beside it.
  [[nodiscard]] Load alone() const { return {.urgent = urgent}; }

  /// The same row without the urgent model. A priority then makes no difference.
  [[nodiscard]] Load solo() const {
    return {.heavy = Heavy{heavy->model, heavy->call}, .neighbour = neighbour};
  }

  /// The heavy model and the neighbour, such as "busy+superres".
  [[nodiscard]] std::string group() const;
  [[nodiscard]] std::string row() const;
  [[nodiscard]] std::string name() const;

  friend auto operator<=>(const Load&, const Load&) = default;
};

const char* name_of(UrgentCall call);

/// Row by row.
std::vector<Load> all_cells();

}  // namespace bench
