// A layer of a network on Eigen matrices: once on this thread, then as a preemptible job.
#include <iostream>
#include <weft/eigen.hpp>
#include <weft/executor.hpp>
#include <weft/gemm.hpp>

int main() {
  using weft::matrix_view;
  const Eigen::MatrixXf x = Eigen::MatrixXf::Random(200, 300);
  const Eigen::MatrixXf w = Eigen::MatrixXf::Random(100, 300);
  Eigen::MatrixXf y(200, 100);

  // Blocks, maps and transposes go in as they are.
  weft::gemm(matrix_view(x), matrix_view(w.transpose()), matrix_view(y));

  // Weights that stay the same are packed once.
  const weft::PackedMatrix weights(matrix_view(w.transpose()));
  Eigen::MatrixXf z(200, 100);
  weft::GemmJob job;
  job.bind(matrix_view(x), weights, matrix_view(z), {.activation = weft::Activation::relu()});

  weft::Executor<> executor;
  const weft::Result result = executor.run(job, {.priority = weft::Priority::low});

  const float difference = (z - y.cwiseMax(0)).cwiseAbs().maxCoeff();
  std::cout << to_string(job.info().isa) << " kernel, largest difference " << difference << '\n';
  return result.ok() && difference < 1e-4F ? 0 : 1;
}
