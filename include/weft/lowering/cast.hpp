// The operators Cast and CastLike.
#pragma once

#include "weft/lowering/elementwise/cast.hpp"
#include "weft/plan/operator.hpp"

namespace weft::detail {

class Cast {
 public:
  explicit Cast(Setup& setup) : to_(from_onnx_type_number(setup.attributes().get<Index>("to"))) {}

  Lowered plan(Planner& planner, const Operands& in) const { return cast(planner, in[0], to_); }

 private:
  DataType to_;
};

struct CastLike {
  static Lowered plan(Planner& planner, const Operands& in) {
    return cast(planner, in[0], in[1].stands_for_f16() ? DataType::f16 : in[1].type());
  }
};

}  // namespace weft::detail
