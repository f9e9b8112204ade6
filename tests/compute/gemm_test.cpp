// Every kernel that the CPU has, through the public interface, against Eigen in double. Sums of
// 8-bit products are exact in double. Each operand ends at a guard page.
#include "weft/gemm.hpp"

#include <Eigen/Core>
#include <cmath>
#include <random>

#include "support/catch.hpp"
#include "support/guarded_array.hpp"

namespace weft::test {
namespace {

enum class Order : std::uint8_t { rows, padded_rows, columns, scattered };

template <class T>
double as_double(T value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return static_cast<double>(value);
  } else {
    return static_cast<float>(value);
  }
}

template <class T>
struct Matrices {
  Matrices(Index rows, Index columns, Index batches, Index multis, Order order,
           std::minstd_rand& engine)
      : view(layout(rows, columns, batches, multis, order)),
        memory(rows * columns == 0 ? 0 : 1 + offset(multis * batches - 1, rows - 1, columns - 1)) {
    view.data = memory.data();
    for (T& value : memory) {
      const auto draw = static_cast<int>(engine() >> 8);
      if constexpr (std::is_integral_v<T>) {
        value = static_cast<T>(sizeof(T) == 1 ? draw : draw % 1000);
      } else {
        value = static_cast<T>(static_cast<float>(draw % 2001) / 1000 - 1);
      }
    }
  }

  static MatrixView<T> layout(Index rows, Index columns, Index batches, Index multis, Order order) {
    MatrixView<T> shape{.rows = rows, .columns = columns};
    if (order == Order::padded_rows) shape.row_stride += 3;
    if (order == Order::columns) shape = column_major<T>(nullptr, rows, columns);
    if (order == Order::scattered) shape = {nullptr, rows, columns, 2 * columns + 1, 2};
    const Index size = std::max(rows * shape.row_stride, columns * shape.column_stride) + 1;
    return shape.with_batches(batches, size).with_multis(multis, size * batches);
  }

  [[nodiscard]] Index offset(Index matrix, Index row, Index column) const {
    return matrix * view.batch_stride + row * view.row_stride + column * view.column_stride;
  }

  [[nodiscard]] Eigen::MatrixXd operator[](Index matrix) const {
    Eigen::MatrixXd result(view.rows, view.columns);
    for (Eigen::Index i = 0; i < result.rows(); ++i) {
      for (Eigen::Index j = 0; j < result.cols(); ++j)
        result(i, j) = as_double(memory[offset(matrix, i, j)]);
    }
    return result;
  }

  MatrixView<T> view;
  GuardedArray<T> memory;
};

struct Case {
  Index m;
  Index n;
  Index k;
  unsigned seed;
  bool is_plain = false;  ///< Row-major, unpacked and single, with no epilogue.
};

/// Draws layouts and options from the seed. Returns where B was read from.
template <class A, class B, class C>
GemmSource check_product(const Case& size, Isa isa) {
  using Sum = GemmSum<A, B>;
  std::minstd_rand engine(size.seed * 2654435761U + 1);
  const auto draw = [&](int count) {
    return size.is_plain ? 0 : static_cast<int>(engine() >> 8) % count;
  };
  const auto order = [&] { return static_cast<Order>(draw(6) % 4); };
  const Index batches = 1 + draw(5) / 4;
  const Index multis = 1 + draw(5) / 4;
  const Matrices<A> a(size.m, size.k, batches, multis, order(), engine);
  const Matrices<B> b(size.k, size.n, 1, multis, order(), engine);
  const Matrices<C> c(size.m, size.n, batches, multis, order(), engine);
  const Matrices<Sum> residual(size.m, size.n, batches, multis, order(), engine);
  const Matrices<Sum> bias(1, size.n, 1, 1, Order::rows, engine);

  constexpr bool is_quantized = sizeof(A) == 1;
  if constexpr (std::is_same_v<B, std::int8_t>) {
    const int divisor = 1 + draw(2);  // Weights of 7 bits have a path of their own.
    for (B& value : b.memory) value = static_cast<B>(value / divisor);
  }
  constexpr bool is_raw = is_quantized && std::is_same_v<C, Sum>;
  GemmOptions<Sum> options{.isa = isa};
  GemmQuantization& q = options.quantization;
  const GuardedArray<std::int32_t> zeros(size.n);
  const GuardedArray<float> scales(size.n, 1);
  if (draw(2) == 1) options.bias = {bias.memory.begin(), bias.memory.end()};
  if (draw(3) == 1) options.residual = residual.view;
  if (!is_raw && draw(2) == 1)
    options.activation = draw(2) == 1 ? Activation::relu() : Activation::leaky_relu(0.25F);
  if (!is_quantized || is_raw) options.beta = static_cast<float>(draw(2)) * (is_raw ? 1 : -0.5F);
  if (!is_quantized) options.alpha = draw(2) == 1 ? 0.75F : 1;
  if (is_quantized && !std::is_same_v<C, std::uint32_t>) {
    q = {.a_zero_point = draw(2) * 100,
         .b_zero_point = draw(2) * 7,
         .scale = is_raw ? 1 : 0x1p-9F,
         .c_zero_point = sizeof(C) == 1 ? 9 : 0};
    const bool per_column = draw(2) == 1;
    for (Index j = 0; j < size.n; ++j) {
      zeros[j] = per_column ? draw(100) : q.b_zero_point;
      scales[j] = per_column && !is_raw ? q.scale * static_cast<float>(1 + draw(3)) : q.scale;
    }
    if (per_column) q.b_zero_points = {zeros.begin(), zeros.end()};
    if (per_column && !is_raw) q.scales = {scales.begin(), scales.end()};
  }

  std::vector<Eigen::MatrixXd> expected;
  for (Index i = 0; i < multis * batches; ++i) {
    Eigen::MatrixXd right = b[i / batches];
    for (Eigen::Index j = 0; j < right.size(); ++j) right(j) -= zeros[j / right.rows()];
    const Eigen::MatrixXd left = a[i].array() - q.a_zero_point;
    Eigen::MatrixXd sum = c[i] * options.beta;
    // Eigen offsets a null pointer for the rows and columns of an empty matrix.
    if (size.k > 0) sum += left.lazyProduct(right) * options.alpha;
    if (options.residual.data != nullptr) sum += residual[i];
    for (Eigen::Index j = 0; j < sum.cols() && size.m > 0; ++j) {
      for (double& value : sum.col(j)) {
        if (!options.bias.empty()) value += as_double(bias.memory[j]);
        value *= scales[j];
        if (options.activation.kind != ActivationKind::none && value < 0)
          value *= options.activation.alpha;
        if constexpr (sizeof(C) == 1) {
          value = std::clamp<double>(std::nearbyint(value) + q.c_zero_point,
                                     std::numeric_limits<C>::min(), std::numeric_limits<C>::max());
        }
      }
    }
    expected.push_back(sum);
  }

  if constexpr (!std::is_integral_v<C>) {
    if (options.beta == 0) std::fill(c.memory.begin(), c.memory.end(), static_cast<C>(NAN));
  }
  std::vector<C> before(c.memory.begin(), c.memory.end());
  GemmJob& job = detail::thread_gemm_job();
  if (draw(3) == 1) {
    job.bind(a.view, PackedMatrix<B, A>(b.view, {.isa = isa}), c.view, options);
  } else {
    job.bind(a.view, b.view, c.view, options);
  }
  run_inline(job);

  const double rounding = std::is_integral_v<C> ? 0 : sizeof(C) == 2 ? 0x1p-10 : 0x1p-22;
  const double summing = is_quantized ? 0 : 6e-7 * std::sqrt(static_cast<double>(size.k + 1));
  Index wrong = 0;
  for (Index i = 0; i < multis * batches * size.m * size.n; ++i) {
    const Index matrix = i / (size.m * size.n);
    const auto row = static_cast<Eigen::Index>(i / size.n % size.m);
    const auto column = static_cast<Eigen::Index>(i % size.n);
    const Index at = c.offset(matrix, row, column);
    const double wanted = expected[detail::to_size(matrix)](row, column);
    const double tolerance = rounding * std::abs(wanted) + summing * (1 + std::abs(wanted));
    wrong += std::abs(as_double(c.memory[at]) - wanted) <= tolerance ? 0 : 1;
    before[detail::to_size(at)] = c.memory[at];
  }
  INFO(detail::cat(job.info().kernel, " ", isa, " ", size.m, "x", size.n, "x", size.k, " seed ",
                   size.seed));
  REQUIRE(wrong == 0);
  REQUIRE(std::ranges::equal(std::as_bytes(std::span(before)),
                             std::as_bytes(std::span(c.memory.begin(), c.memory.end()))));
  return job.info().source;
}

template <class A, class B, class C>
void sweep() {
  for (const detail::GemmKernel* kernel : detail::GemmKernels<A, B>::all) {
    if (!is_available(kernel->isa)) continue;
    unsigned seed = 0;
    for (Index m = 0; m <= 2 * kernel->mr() + 1; ++m) {
      for (Index n = 0; n <= std::max<Index>(kernel->nr() + 1, 33); ++n, ++seed) {
        check_product<A, B, C>({m, n, seed * 5 % 34, seed}, kernel->isa);
      }
    }
    for (int i = 0; i < 4; ++i) {
      check_product<A, B, C>({1 + i, 150, 70, ++seed}, kernel->isa);
      check_product<A, B, C>({3 + 7 * i, 19, 4500, ++seed}, kernel->isa);  // several blocks of K
      check_product<A, B, C>({70, 1 + 20 * i, 90, ++seed}, kernel->isa);
      check_product<A, B, C>({9 + 9 * i, 100, 144, ++seed, i % 2 == 0},
                             kernel->isa);  // prefetching
    }
  }
}

}  // namespace

TEST_CASE("float products") { sweep<float, float, float>(); }

TEST_CASE("16-bit products") {
  sweep<Float16, Float16, float>();
  sweep<Float16, Float16, Float16>();
  sweep<BFloat16, BFloat16, float>();
}

TEST_CASE("8-bit products are exact") {
  sweep<std::int8_t, std::int8_t, std::int32_t>();
  sweep<std::uint8_t, std::uint8_t, std::uint32_t>();
  sweep<std::uint8_t, std::int8_t, std::int32_t>();
}

TEST_CASE("8-bit products are requantized") {
  sweep<std::uint8_t, std::int8_t, std::uint8_t>();
  sweep<std::int8_t, std::int8_t, float>();
}

TEST_CASE("8-bit products do not saturate on any path") {
  constexpr Index k = 5000;
  constexpr Index n = 21;
  const auto check = []<class A, class B>(A a_value, B b_value) {
    const std::vector<A> a(9 * k, a_value);
    const std::vector<B> b(k * n, b_value);
    const auto expected = static_cast<GemmSum<A, B>>(k * a_value * b_value);
    for (const Isa isa : available_isas()) {
      const PackedMatrix<B, A> packed(row_major(b.data(), k, n), {.isa = isa});
      for (const Index m : {1, 9}) {
        CAPTURE(to_string(isa), m, expected);
        std::vector<GemmSum<A, B>> c(detail::to_size(2 * m * n));
        gemm(row_major(a.data(), m, k), packed, row_major(c.data(), m, n));
        gemm(column_major(a.data(), m, k), column_major(b.data(), k, n),
             column_major(c.data() + m * n, m, n), {.isa = isa});
        CHECK(std::ranges::count(c, expected) == std::ssize(c));
      }
    }
  };
  check(std::uint8_t{255}, std::int8_t{127});
  check(std::uint8_t{255}, std::int8_t{-128});
  check(std::int8_t{-128}, std::int8_t{-128});
  check(std::uint8_t{255}, std::uint8_t{255});
}

TEST_CASE("the deepest 8-bit product depends on the types and the zero points") {
  const std::vector<std::uint8_t> full(66'052, 255);
  std::uint32_t sum = 0;
  const auto square = [&](Index k) {
    gemm(row_major(full.data(), 1, k), row_major(full.data(), k, 1), row_major(&sum, 1, 1));
  };
  CHECK_THROWS_WITH(square(66'052), ContainsSubstring("the most is 66051"));
  CHECK(sum == 0);
  square(66'051);
  CHECK(sum == 66'051U * 255 * 255);

  const std::vector<std::int8_t> least(33'026, -128);
  float real = 0;
  const auto shifted = [&](Index k, std::int32_t zero) {
    gemm(row_major(least.data(), 1, k), row_major(least.data(), k, 1), row_major(&real, 1, 1),
         {.quantization = {.a_zero_point = zero, .b_zero_point = zero}});
  };
  CHECK_THROWS_WITH(shifted(33'026, 127), ContainsSubstring("the most is 33025"));
  CHECK_THROWS_WITH(shifted(1, 128), "a_zero_point 128 does not fit int8");
  shifted(33'025, 127);
  CHECK(real == static_cast<float>(33'025 * 255 * 255));
}

TEST_CASE("Float16 is summed in Float16 only on request") {
  // Beside 2048, adding 1 changes a float and does not change a Float16.
  const std::array a = {Float16(2048), Float16(1), Float16(1)};
  const std::array b = {Float16(1), Float16(1), Float16(1)};
  const auto right = row_major(b.data(), 3, 1);
  const auto dot = [&](const auto& operand, GemmPrecision precision) {
    float c = 0;
    gemm(row_major(a.data(), 1, 3), operand, row_major(&c, 1, 1), {.precision = precision});
    return c;
  };
  const float reduced = is_available(Isa::neon_fp16) ? 2048 : 2050;
  CHECK(dot(right, GemmPrecision::full) == 2050);
  CHECK(dot(right, GemmPrecision::half) == reduced);
  CHECK(dot(PackedMatrix(right, {.precision = GemmPrecision::half}), GemmPrecision::full) ==
        reduced);
}

TEST_CASE("each source of B is chosen by size") {
  const auto source = [](Index m, Index n, Index k) {
    return check_product<float, float, float>({m, n, k, 1, true}, best_isa());
  };
  CHECK(source(1, 1100, 300) == GemmSource::in_place);
  CHECK(source(40, 1200, 300) == GemmSource::per_worker);
  CHECK(source(1030, 30, detail::strip_bytes() / 4 / 30 + 1) == GemmSource::ring);
}

TEST_CASE("a product of null matrices without depth is zero") {
  const float* const none = nullptr;
  std::vector<float> c(std::size_t{40} * 70, 1);
  gemm(column_major(none, 40, 0), row_major(none, 0, 70), row_major(c, 40, 70));
  CHECK(std::ranges::count(c, 0.0F) == std::ssize(c));
}

TEST_CASE("a wrong product is refused before anything is written") {
  std::vector<float> memory(400, 1);
  const auto block = [&](Index at, Index rows, Index columns) {
    return row_major(memory.data() + at, rows, columns, 20);
  };
  const auto a = block(0, 4, 5);
  const auto b = block(100, 5, 6);
  CHECK_THROWS_WITH(gemm(a, b, block(200, 4, 7)),
                    "A is 4x5 and B is 5x6, which does not give the 4x7 of C");
  CHECK_THROWS_WITH(gemm(a, b, block(4, 4, 6)), "C overlaps A");
  CHECK_THROWS_WITH(gemm(a, b, block(175, 4, 6)), "C overlaps B");
  CHECK_THROWS_WITH(gemm(a, b, row_major(&memory[200], 4, 6, 5)),
                    ContainsSubstring("elements overlap"));
  CHECK_THROWS_WITH(gemm(a, b, row_major(&memory[300], 4, 6, -6)), ContainsSubstring("negative"));
  CHECK_THROWS_WITH(gemm(a.with_batches(2, 0), b, block(200, 4, 6)),
                    ContainsSubstring("2 batches"));
  CHECK_THROWS_WITH(gemm(a, b, block(200, 4, 6), {.bias = std::span(memory).first(5)}),
                    ContainsSubstring("5 entries"));
  CHECK(std::ranges::count(memory, 1.0F) == 400);
  gemm(a, b, block(5, 4, 6));  // beside A, in the same rows
  CHECK(memory[5] == 5);

  const std::vector<std::uint8_t> left(65'794, 255);
  const std::vector<std::int8_t> right(65'794, -128);
  std::int32_t sum = 0;
  const auto multiply = [&](Index k) {
    gemm(row_major(left.data(), 1, k), row_major(right.data(), k, 1), row_major(&sum, 1, 1));
  };
  CHECK_THROWS_WITH(multiply(65'794), ContainsSubstring("can overflow"));
  multiply(65'793);
  CHECK(sum == -65'793 * 255 * 128);
}

}  // namespace weft::test
