// The part of the soak that keeps state from one request to the next: conversations with a decoder,
// and streams of a TFLite model. Both are loaded and dropped again and again.
#pragma once

#include "soak/networks.hpp"
#include "soak/tally.hpp"
#include "weft/sched/executor_base.hpp"

namespace weft::soak {

/// Goes on until the soak is over, and throws if a result is wrong.
void drive_sequences(ExecutorBase& executor, Dice dice, Count& progress);

}  // namespace weft::soak
