// Measures for how long a model can keep urgent work waiting.
//
// A request can be preempted only where it calls `Worker::should_yield`. A stretch is the time from
// one such call to the next. To measure them, the request runs on the calling thread with a worker
// that records the time at each call. That is the thread's CPU time, so that other processes do not
// add to it.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "weft/runtime/model.hpp"

namespace tools {

struct Stretch {
  double us = 0;
  /// The last step that had begun when the stretch ended. Both are empty before the first step,
  /// while the request plans and takes its memory.
  std::string node{};
  std::string kernel{};
};

struct LongestStretches {
  Stretch first_run;  ///< Includes page faults, and planning if the model has open sizes.
  Stretch warm;
};

/// Calls `load` several times, since a model has only one first run. Throws if a request fails.
LongestStretches measure_stretches(const std::function<weft::Model()>& load,
                                   std::span<const weft::Tensor> inputs);

}  // namespace tools
