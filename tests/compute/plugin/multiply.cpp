// A library that uses Weft privately, on an executor of the program's.
#include "weft/gemm.hpp"
#include "weft/sched/executor_base.hpp"

extern "C" [[gnu::visibility("default")]] bool multiply_in_first(
    weft::ExecutorBase& executor, const weft::MatrixView<const float>& a,
    const weft::MatrixView<const float>& b, const weft::MatrixView<float>& c) {
  weft::GemmJob job;
  return executor.run(job.bind(a, b, c)).ok();
}
