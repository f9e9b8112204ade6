// Turns Weft's descriptions and statistics into dicts, of which python/weft/ makes its dataclasses.
#pragma once

#include <nanobind/stl/vector.h>

#include "interpreter.hpp"
#include "weft/runtime/model.hpp"
#include "weft/sched/stats.hpp"

namespace binding {

/// A size is an int, or the name of an open size, or None if that has no name.
inline nb::object shape_of(const weft::ValueInfo& value,
                           const weft::ModelDescription& description) {
  if (!value.shape) return nb::none();
  const auto names = description.axis_names.find(value.name);
  nb::list sizes;
  for (const weft::Index size : *value.shape) {
    const bool has_name = names != description.axis_names.end() &&
                          sizes.size() < names->second.size() &&
                          !names->second[sizes.size()].empty();
    sizes.append(size >= 0  ? nb::object(nb::int_(size))
                 : has_name ? nb::object(text_of(names->second[sizes.size()]))
                            : nb::none());
  }
  return nb::tuple(sizes);
}

inline nb::list describe(std::span<const weft::ValueInfo> values,
                         const weft::ModelDescription& description) {
  nb::list all;
  for (const weft::ValueInfo& value : values) {
    const auto coding = description.quantization.find(value.name);
    const nb::object quantization =
        coding == description.quantization.end()
            ? nb::none()
            : nb::object(nb::make_tuple(coding->second.scales, coding->second.zero_points,
                                        coding->second.axis));
    all.append(nb::make_tuple(text_of(value.name),
                              value.type ? nb::object(text_of(to_string(*value.type))) : nb::none(),
                              shape_of(value, description), quantization));
  }
  return all;
}

inline nb::dict describe(const weft::ModelDescription& description) {
  nb::dict opsets;
  for (const auto& [domain, version] : description.opsets) opsets[text_of(domain)] = version;
  nb::dict metadata;
  for (const auto& [key, value] : description.metadata) metadata[text_of(key)] = text_of(value);
  nb::dict fields;
  fields["name"] = text_of(description.name);
  fields["doc"] = text_of(description.doc);
  fields["domain"] = text_of(description.domain);
  fields["version"] = description.version;
  fields["producer"] = text_of(description.producer);
  fields["producer_version"] = text_of(description.producer_version);
  fields["opsets"] = opsets;
  fields["metadata"] = metadata;
  fields["has_state"] = description.has_state;
  return fields;
}

inline nb::dict describe(const weft::PriorityStats& stats) {
  const auto summary = [](const weft::Histogram& times) {
    const auto seconds = [](weft::Duration time) {
      return std::chrono::duration<double>(time).count();
    };
    return nb::make_tuple(seconds(times.percentile(50)), seconds(times.percentile(99)),
                          seconds(times.max()));
  };
  nb::dict fields;
  fields["completed"] = stats.completed;
  fields["cancelled"] = stats.cancelled;
  fields["timed_out"] = stats.timed_out;
  fields["rejected"] = stats.rejected;
  fields["failed"] = stats.failed;
  fields["preemptions"] = stats.preemptions;
  fields["queue_wait"] = summary(stats.queue_wait);
  fields["latency"] = summary(stats.latency);
  return fields;
}

}  // namespace binding
