#include <omp.h>

#include <Eigen/Core>

#include "gemm/peers.hpp"

namespace bench {

void set_openmp_threads(unsigned threads) { omp_set_num_threads(static_cast<int>(threads)); }

void eigen_product(const Size& size, const float* a, const float* b, float* c) {
  using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  Eigen::Map<Matrix>(c, size.m, size.n).noalias() =
      Eigen::Map<const Matrix>(a, size.m, size.k) * Eigen::Map<const Matrix>(b, size.k, size.n);
}

}  // namespace bench
