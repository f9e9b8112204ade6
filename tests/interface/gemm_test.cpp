// The public names of GEMM and of the Eigen forms, as a user spells them.
#include <weft/eigen.hpp>
#include <weft/gemm.hpp>

#include "support/catch.hpp"

TEST_CASE("the interface of matrix views") {
  std::array<float, 24> memory{};
  const weft::MatrixView<float> full{.data = memory.data(),
                                     .rows = 2,
                                     .columns = 3,
                                     .row_stride = 3,
                                     .column_stride = 1,
                                     .batches = 2,
                                     .batch_stride = 6,
                                     .multis = 2,
                                     .multi_stride = 12};
  const weft::MatrixView<const float> same =
      weft::column_major(memory.data(), 3, 2).transposed().with_batches(2, 6).with_multis(2, 12);
  CHECK((same.row_stride == full.row_stride && same.multi_stride == full.multi_stride));
}

TEST_CASE("the interface of activations") {
  using A = weft::Activation;
  using enum weft::ActivationKind;
  CHECK(A().kind == none);
  CHECK(A::relu6() == A::clamp(0, 6));
  CHECK(A::relu().kind == clamp);
  CHECK(A::hard_sigmoid(1, 2) == A{.kind = hard_sigmoid, .alpha = 1, .beta = 2});
  CHECK((A::leaky_relu().kind == leaky_relu && A::elu().kind == elu && A::silu().kind == silu));
  CHECK((A::sigmoid().kind == sigmoid && A::tanh().kind == weft::ActivationKind::tanh));
  CHECK((A::gelu().kind == gelu && A::gelu_tanh().kind == gelu_tanh));
  CHECK(A::hard_swish().kind == hard_swish);
}

TEST_CASE("the interface of products") {
  STATIC_REQUIRE(weft::GemmTypes<std::uint8_t, std::int8_t, float>);
  STATIC_REQUIRE(!weft::GemmTypes<double, double, double>);
  STATIC_REQUIRE(std::is_same_v<weft::GemmSum<std::uint8_t>, std::uint32_t>);
  const float a = 2;
  const float b = 3;
  const std::array<float, 1> bias = {10};
  float c = 100;
  const auto one = [](auto& number) { return weft::row_major(&number, 1, 1); };
  const weft::GemmQuantization unused{.a_zero_point = 0,
                                      .b_zero_point = 0,
                                      .b_zero_points = {},
                                      .scale = 1,
                                      .scales = {},
                                      .c_zero_point = 0};
  const weft::GemmOptions<float> options{.alpha = 2,
                                         .beta = 1,
                                         .bias = bias,
                                         .residual = one(a),
                                         .activation = {},
                                         .quantization = unused,
                                         .isa = weft::Isa::portable,
                                         .precision = weft::GemmPrecision::full,
                                         .flush_denormals = true};
  weft::gemm(one(a), one(b), one(c), options);
  CHECK(c == 124);
  CHECK_THROWS_WITH(weft::gemm(one(a), one(b), one(c), {.quantization = {.scale = 2}}),
                    "quantization is for 8-bit operands only");

  const weft::PackedMatrix packed(
      one(b),
      weft::PackOptions{.isa = weft::Isa::portable, .precision = weft::GemmPrecision::half});
  CHECK((packed.rows() == 1 && packed.columns() == 1 && packed.packed_bytes() >= 4));
  weft::GemmPlan plan;
  static_assert(std::is_same_v<weft::GemmPlan, weft::GemmJob>);
  CHECK(weft::run_inline(plan.bind(one(a), packed, one(c))).ok());
  CHECK(c == 6);
  const weft::GemmInfo info = plan.info(2);
  CHECK((!info.kernel.empty() && info.isa == weft::Isa::portable));
  CHECK(std::min({info.kernel_rows, info.kernel_columns, info.block_rows, info.block_columns,
                  info.block_depth}) > 0);
  using Source = weft::GemmSource;
  for (const Source source : {Source::packed, Source::in_place, Source::per_worker, Source::ring}) {
    CHECK((info.source == source) == (source == Source::packed));
  }
  plan.unbind();
  CHECK(plan.info().kernel.empty());
}

TEST_CASE("the interface for Eigen") {
  Eigen::Vector2f vector(1, 2);
  STATIC_REQUIRE(weft::EigenInMemory<Eigen::Vector2f&>);
  CHECK(weft::matrix_view(vector).data == weft::elements_of(vector).data());
  CHECK(weft::eigen_map<float>(weft::tensor_view(vector))(1, 0) == 2);
}
