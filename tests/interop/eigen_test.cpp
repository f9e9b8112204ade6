#include "weft/eigen.hpp"

#include "runtime/toy_operators.hpp"
#include "support/catch.hpp"

namespace weft::test {

static_assert(!EigenInMemory<Eigen::MatrixXf>, "a view would outlive a temporary matrix");
static_assert(!EigenInMemory<decltype(Eigen::MatrixXf() + Eigen::MatrixXf())>);

TEST_CASE("a view of an Eigen expression names the same elements") {
  Eigen::MatrixXf matrix(7, 9);
  const auto check = [](auto&& expression) {
    const auto view = matrix_view(expression);
    REQUIRE(view.rows == expression.rows());
    REQUIRE(view.columns == expression.cols());
    CHECK(view.data + (view.rows - 1) * view.row_stride + (view.columns - 1) * view.column_stride ==
          &expression.coeffRef(expression.rows() - 1, expression.cols() - 1));
  };
  check(matrix);
  check(matrix.block(1, 2, 3, 4));
  check(matrix.transpose().block(1, 2, 3, 4));
  check(matrix.row(3));
  check(matrix.col(2).head(4));
  check(matrix.row(2).tail(4));
  check(matrix.row(2).segment<3>(1));
  check(Eigen::Map<Eigen::MatrixXf, 0, Eigen::Stride<14, 2>>(matrix.data(), 3, 4));
}

TEST_CASE("Eigen matrices are a model's input and output") {
  using RowMajor = Eigen::Matrix<float, 2, 3, Eigen::RowMajor>;
  const RowMajor x = RowMajor::Random();
  RowMajor y;
  Workspace workspace(make_model(graph_of({{"Plus", {"x", "x"}, {"y"}}}, {2, 3}), toy_operators()));
  REQUIRE(workspace.run({tensor_view(x)}, {elements_of(y)}).ok());
  CHECK(y == 2 * x);
  CHECK(eigen_map<float>(workspace.outputs()[0]).data() == y.data());
  CHECK(eigen_map<float>(workspace.outputs()[0]) == y);
  CHECK_THROWS_WITH(tensor_view(x.transpose()), ContainsSubstring("row-major without gaps"));
}

TEST_CASE("a temporary Ref is refused only if it owns a copy") {
  using Ref = Eigen::Ref<const Eigen::MatrixXf>;
  const Eigen::MatrixXf ones = Eigen::MatrixXf::Ones(3, 4);
  CHECK(matrix_view(Ref(ones)).data == ones.data());
  CHECK_THROWS_WITH(matrix_view(Ref(ones * 2)), ContainsSubstring("owns a copy"));
  CHECK_THROWS_WITH(tensor_view(Ref(ones.col(0) * 2)), ContainsSubstring("owns a copy"));
  const Ref kept = ones * 2;
  CHECK(matrix_view(kept).data[0] == 2);
}

}  // namespace weft::test
