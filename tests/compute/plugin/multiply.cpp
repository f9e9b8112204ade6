// A library that uses Weft privately, on an executor of the program's.
#include "weft/gemm.hpp"
#include "weft/sched/executor_base.hpp"

#ifndef WEFT_TEST_ENTRY
#define WEFT_TEST_ENTRY multiply_in_first
#endif

extern "C" [[gnu::visibility("default")]] bool WEFT_TEST_ENTRY(
    weft::ExecutorBase& executor, const weft::MatrixView<const float>& a,
    const weft::MatrixView<const float>& b, const weft::MatrixView<float>& c) {
  weft::GemmJob job;
  return executor.run(job.bind(a, b, c)).ok();
}
