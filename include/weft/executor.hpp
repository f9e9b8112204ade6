// The executor, its policies, requests and parallel loops. It needs only the standard library.
#pragma once

#include "weft/sched/executor.hpp"      // IWYU pragma: export
#include "weft/sched/parallel_for.hpp"  // IWYU pragma: export
#include "weft/sched/run_inline.hpp"    // IWYU pragma: export
#include "weft/sched/step_job.hpp"      // IWYU pragma: export
