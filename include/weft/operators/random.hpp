// The operators that draw random numbers.
#pragma once

#include "weft/lowering/random.hpp"
#include "weft/plan/registry.hpp"

namespace weft {

/// Adds RandomNormal, RandomUniform, their "Like" forms, Bernoulli and Multinomial.
inline void add_random_operators(OperatorRegistry& registry) {
  using namespace detail;
  const auto add = [&](const char* name, Index inputs, const char* attributes, auto function) {
    registry.add<FunctionOp>(name,
                             {.inputs = {inputs},
                              .half = HalfRule::convert,
                              .attributes = cat("dtype seed", attributes),
                              .is_random = true},
                             function);
  };
  add("RandomNormal", 0, " mean scale shape", random_normal_op);
  add("RandomNormalLike", 1, " mean scale", random_normal_op);
  add("RandomUniform", 0, " high low shape", random_uniform_op);
  add("RandomUniformLike", 1, " high low", random_uniform_op);
  add("Bernoulli", 1, "", bernoulli_op);
  add("Multinomial", 1, " sample_size", multinomial_op);
}

}  // namespace weft
