// The parts of this benchmark beside the language model's own speed.
#pragma once

#include "support/report.hpp"

namespace bench {

void compare_whisper(unsigned threads, const Options& options, Report& report);
void compare_piper(unsigned threads, const Options& options, Report& report);

/// A wake word beside a language model, and how soon a generation stops when it is cancelled.
void compare_urgency(const Options& options, Report& report);

}  // namespace bench
