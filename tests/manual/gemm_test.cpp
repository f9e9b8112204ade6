// The snippets of the pages about GEMM.
#include <weft/executor.hpp>
#include <weft/gemm.hpp>

#include "support/catch.hpp"

#if WEFT_X86
WEFT_BEGIN_AVX512
namespace weft::detail::avx512 {

struct MyKernel {
  static constexpr GemmKernelTraits traits = {.name = "f32 12x32",
                                              .isa = Isa::avx512,
                                              .a = {.width = 12},
                                              .b = {.width = 32, .is_plain = true},
                                              .speed = 32};
  static void pack_a(const Strided& a, Index rows, Index depth, void* out) noexcept;
  static void pack_b(const Strided& b, Index depth, Index columns, void* out) noexcept;
  static void multiply(const GemmCall& call) noexcept;
};

}  // namespace weft::detail::avx512
WEFT_END_TARGET

static_assert(weft::detail::Microkernel<weft::detail::avx512::MyKernel>);
#endif

TEST_CASE("the manual's product on the calling thread") {
  const weft::Index m = 1;
  const weft::Index n = 2;
  const weft::Index k = 2;
  const std::vector<float> a = {1, 2};
  const std::vector<float> b = {3, 4, -5, -6};
  const std::vector<float> bias = {1, 1};
  std::vector<float> c(2);

  weft::gemm(weft::row_major(a, m, k), weft::column_major(b, k, n), weft::row_major(c, m, n),
             {.bias = bias, .activation = weft::Activation::relu()});

  CHECK(c == std::vector<float>{12, 0});
}

TEST_CASE("the manual's product on an executor") {
  const float three = 3;
  float product = 0;
  const auto a = weft::row_major(&three, 1, 1);
  const auto b = a;
  const auto c = weft::row_major(&product, 1, 1);
  weft::Executor<> executor;

  weft::GemmJob job;
  job.bind(a, b, c);
  const weft::Result result = executor.run(job, {.priority = weft::Priority::low});

  CHECK((result.ok() && product == 9));
}

TEST_CASE("the manual's 8-bit product") {
  const std::uint8_t input = 130;
  const std::int8_t weight = 5;
  std::uint8_t output = 0;
  const auto a = weft::row_major(&input, 1, 1);
  const auto b = weft::row_major(&weight, 1, 1);
  const auto c = weft::row_major(&output, 1, 1);
  const std::vector<std::int32_t> bias = {4};
  const std::vector<float> scales = {0.5F};

  const weft::PackedMatrix<std::int8_t, std::uint8_t> weights(b);  // the types of B and of A
  weft::gemm(a, weights, c,
             {.bias = bias,
              .activation = weft::Activation::relu(),
              .quantization = {.a_zero_point = 128, .scales = scales, .c_zero_point = 0}});

  CHECK(output == 7);
}
