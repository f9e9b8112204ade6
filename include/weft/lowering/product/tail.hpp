// The tail of an epilogue (kernels/tail.hpp), while a plan is made.
#pragma once

#include "weft/kernels/tail.hpp"
#include "weft/plan/planner.hpp"

namespace weft::detail {

/// The operands may be absent, and are dense. The addend has the result's shape, and its columns or
/// channels are innermost.
struct TailRecipe {
  Operand slopes{};
  float scale = 1;
  float shift = 0;
  Operand addend{};
  Operand table{};

  [[nodiscard]] bool changes_floats() const noexcept {
    return slopes || addend || scale != 1 || shift != 0;
  }

  /// For each result, as in Work.
  [[nodiscard]] Index flops() const noexcept { return table ? 32 : changes_floats() ? 8 : 0; }
};

/// How the next step finds its Tail.
class TailRefs {
 public:
  TailRefs(Planner& planner, const TailRecipe& recipe)
      : fixed_{.scale = recipe.scale,
               .shift = recipe.shift,
               .addend_stride = recipe.addend ? recipe.addend.shape()[1] : 0},
        slopes_(planner.read<float>(recipe.slopes)),
        addend_(planner.read<float>(recipe.addend)),
        table_(planner.read<void>(recipe.table)) {
    if (recipe.changes_floats()) fixed_.kernel = WEFT_FOR_ISA(best_isa(), float_tail);
    if (recipe.table) fixed_.kernel = WEFT_FOR_ISA(best_isa(), byte_tail);
  }

  Tail operator()(const Frame& frame) const noexcept {
    if (fixed_.kernel == nullptr) return {};
    Tail tail = fixed_;
    tail.slopes = frame[slopes_];
    tail.addend = frame[addend_];
    tail.table = static_cast<const std::uint8_t*>(frame[table_]);
    return tail;
  }

 private:
  Tail fixed_;  ///< Without addresses.
  Ref<const float> slopes_;
  Ref<const float> addend_;
  Ref<const void> table_;
};

}  // namespace weft::detail
