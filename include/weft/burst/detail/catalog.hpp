// What a server tells each new client: the client's limits, and the models.
#pragma once

#include <string>
#include <vector>

#include "weft/burst/detail/wire.hpp"
#include "weft/burst/limits.hpp"
#include "weft/graph/value_info.hpp"

namespace weft::detail::ipc {

struct ModelInfo {
  std::string name;
  std::vector<ValueInfo> inputs{};
  std::vector<ValueInfo> outputs{};
};

struct Catalog {
  burst::Limits limits{};
  std::vector<ModelInfo> models{};
};

inline void check_limits(const burst::Limits& limits) {
  const auto check = [](const char* name, Index value, Index most) {
    require(value >= 1 && value <= most, "the limit on ", name, " must be from 1 to ", most,
            ", not ", value);
  };
  // A channel has three slots for each request, and at most `Geometry::most_slots`.
  check("requests", limits.requests, 16384);
  check("pools", limits.pools, 256);
  check("mapped bytes", limits.mapped_bytes, INT64_MAX);
  check("workspace bytes", limits.workspace_bytes, INT64_MAX);
}

inline void encode_catalog(const Catalog& catalog, WireWriter& out) {
  const burst::Limits& limits = catalog.limits;
  out.clear();
  out.put(limits.requests, limits.pools, limits.mapped_bytes, limits.workspace_bytes,
          static_cast<std::uint32_t>(catalog.models.size()));
  for (const ModelInfo& model : catalog.models) {
    out.put_text(model.name);
    for (const auto* values : {&model.inputs, &model.outputs}) {
      out.put(static_cast<std::uint32_t>(values->size()));
      for (const ValueInfo& value : *values) {
        out.put_text(value.name);
        out.put(value.type.has_value(), value.shape.has_value());
        if (value.type) out.put(*value.type);
        if (value.shape) out.put_shape(*value.shape);
      }
    }
  }
}

/// Throws an `invalid` error that names the fault.
inline Catalog decode_catalog(Bytes bytes) {
  WireReader in(bytes);
  Catalog catalog{{in.get<Index>(), in.get<Index>(), in.get<Index>(), in.get<Index>()}};
  check_limits(catalog.limits);
  constexpr std::size_t least_model_bytes = 12;  // the lengths of a name and of two lists
  constexpr std::size_t least_value_bytes = 6;   // the length of a name, and two flags
  catalog.models.resize(in.get_count(least_model_bytes));
  for (ModelInfo& model : catalog.models) {
    model.name = in.get_text();
    for (auto* values : {&model.inputs, &model.outputs}) {
      values->resize(in.get_count(least_value_bytes));
      for (ValueInfo& value : *values) {
        value.name = in.get_text();
        const bool has_type = in.get_flag();
        const bool has_shape = in.get_flag();
        if (has_type) value.type = in.get_type();
        if (has_shape) value.shape = in.get_shape(INT64_MIN);
      }
    }
  }
  in.finish();
  return catalog;
}

}  // namespace weft::detail::ipc
