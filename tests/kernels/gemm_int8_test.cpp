// The 8-bit microkernels as convolution calls them: every form of A, zero points and all outputs.
#include <cmath>
#include <numeric>
#include <random>
#include <vector>

#include "support/catch.hpp"
#include "support/emulated_cpus.hpp"
#include "support/guarded_array.hpp"
#include "weft/kernels/gemm/int8.hpp"

namespace weft::detail {
namespace {

using test::GuardedArray;

/// A kernel, and the least value of each of its operands.
struct Subject {
  const GemmKernel* kernel;
  int a_least;
  int b_least;
};

template <class A, class B>
void add_subjects(std::vector<Subject>& subjects) {
  for (const GemmKernel* kernel : GemmKernels<A, B>::all) {
    if (!is_available(kernel->isa)) continue;
    subjects.push_back({kernel, std::is_signed_v<A> ? -128 : 0, std::is_signed_v<B> ? -128 : 0});
  }
}

std::vector<Subject> subjects() {
  std::vector<Subject> all;
  add_subjects<std::uint8_t, std::int8_t>(all);
  add_subjects<std::int8_t, std::int8_t>(all);
  add_subjects<std::uint8_t, std::uint8_t>(all);
  add_subjects<std::int8_t, std::uint8_t>(all);
  return all;
}

int value_of(std::uint8_t byte, int least) { return byte > least + 255 ? byte - 256 : byte; }

/// A product with random operands, whose remaining choices come from the same seed.
class RandomProduct {
 public:
  RandomProduct(const Subject& subject, Index rows, Index columns, Index depth, Index taps)
      : subject_(subject),
        random_(static_cast<std::uint32_t>(1 + rows + 37 * columns + 1009 * depth + taps)),
        call_{.rows = rows, .columns = columns, .depth = depth, .c_stride = columns},
        taps_(taps),
        a_(draw<std::uint8_t>(rows * taps * depth, 0, 255)),
        b_(draw<std::uint8_t>(taps * depth * columns, 0, 255)),
        b_zeros_(draw<std::int32_t>(columns, subject.b_least, subject.b_least + 255)),
        bias_(draw<std::int32_t>(columns, -9000, 9000)),
        residual_(draw<std::int32_t>(rows * columns, -9000, 9000)),
        scales_(draw<float>(columns, 1, 4)),
        float_bias_(draw<float>(columns, -20, 20)) {
    choose_epilogue();
    if (pick(2) == 0) {  // Weights of 7 bits have a path of their own.
      for (std::uint8_t& b : b_) b = static_cast<std::uint8_t>(subject.b_least + 64 + b / 2);
    }
  }

  void check() {
    const GemmKernel& kernel = *subject_.kernel;
    const Index depth = taps_ * call_.depth;
    const Strided b =
        pick(2) == 0 ? Strided{b_.data(), call_.columns, 1} : Strided{b_.data(), 1, depth};
    const GuardedArray<std::byte> panels(kernel.b.bytes(depth, call_.columns), std::byte{0x55});
    kernel.pack_b(b, depth, call_.columns, panels.data());
    call_.b = RightOperand::packed(panels.data(), kernel.b.panel_bytes(depth));

    const GuardedArray<const void*> table(call_.rows * taps_);
    for (Index i = 0; i < table.size(); ++i) table[i] = a_.data() + i * call_.depth;
    call_.a = taps_ > 1 ? LeftOperand::indirect(table.data(), taps_, taps_, 1)
                        : LeftOperand::in_place(a_.data(), depth);

    const Index count = call_.rows * call_.columns;
    const GuardedArray<std::uint8_t> c(count * size_of(conversion_.output), 0x55);
    call_.c = c.data();
    kernel.multiply(call_);

    std::vector<double> found;
    std::vector<double> expected;
    for (Index i = 0; i < count; ++i) {
      found.push_back(read(c, i));
      expected.push_back(convert(sum(b, i / call_.columns, i % call_.columns), i % call_.columns));
    }
    CAPTURE(kernel.name, to_string(kernel.isa), subject_.a_least, subject_.b_least, call_.rows,
            call_.columns, call_.depth, taps_, to_string(conversion_.output));
    REQUIRE(found == expected);
  }

 private:
  int pick(int count) { return static_cast<int>(random_() / 7 % static_cast<unsigned>(count)); }

  template <class T>
  GuardedArray<T> draw(Index count, int low, int high) {
    GuardedArray<T> values(count);
    for (T& value : values) value = static_cast<T>(low + pick(high - low + 1));
    return values;
  }

  /// Scales are small multiples of a power of two, so that floats are exact and ties are common.
  void choose_epilogue() {
    constexpr std::array outputs = {DataType::s32, DataType::f32, DataType::u8, DataType::s8};
    conversion_.output = outputs[to_size(pick(4))];
    if (taps_ * call_.depth > 60) conversion_.output = DataType::s32;
    if (pick(4) > 0) conversion_.a_zero = subject_.a_least + pick(256);
    if (pick(3) == 0) conversion_.b_zeros = b_zeros_.data();
    if (conversion_.b_zeros == nullptr && pick(2) == 0)
      conversion_.b_zero = subject_.b_least + pick(256);
    conversion_.scale = 0x1p-10F;
    if (pick(2) == 0) conversion_.scales = scales_.data();
    if (pick(2) == 0) conversion_.float_bias = float_bias_.data();
    if (pick(2) == 0) conversion_.c_multiplier = 0.5F;
    conversion_.c_zero = pick(100);
    if (pick(2) == 0) conversion_.low = 3;
    if (pick(2) == 0) conversion_.high = 120;

    Epilogue& epilogue = call_.epilogue;
    epilogue.conversion = &conversion_;
    if (pick(2) == 0) epilogue.bias = bias_.data();
    if (pick(3) == 0) epilogue.residual = residual_.data();
    epilogue.residual_stride = call_.columns;
    if (conversion_.output == DataType::s32) {
      epilogue.beta = static_cast<float>(pick(2));
    } else if (pick(3) == 0) {
      epilogue.activation = Activation::leaky_relu(0.25F);
    }
  }

  [[nodiscard]] Index sum(const Strided& b, Index row, Index column) const {
    const Index depth = taps_ * call_.depth;
    const Index b_zero = conversion_.b_zeros != nullptr ? b_zeros_[column] : conversion_.b_zero;
    Index total = call_.epilogue.beta != 0 ? 0x55555555 : 0;
    if (call_.epilogue.bias != nullptr) total += bias_[column];
    if (call_.epilogue.residual != nullptr) total += residual_[row * call_.columns + column];
    for (Index k = 0; k < depth; ++k) {
      total +=
          (value_of(a_[row * depth + k], subject_.a_least) - conversion_.a_zero) *
          (value_of(b_[k * b.row_stride + column * b.column_stride], subject_.b_least) - b_zero);
    }
    return total;
  }

  [[nodiscard]] double convert(Index total, Index column) const {
    auto real = static_cast<double>(total);
    if (conversion_.output == DataType::s32) return real;
    real *= conversion_.scale * (conversion_.scales != nullptr ? scales_[column] : 1);
    if (conversion_.float_bias != nullptr) real += float_bias_[column];
    if (call_.epilogue.activation != Activation{} && real < 0) real /= 4;
    if (conversion_.output == DataType::f32) return real;
    const int least = conversion_.output == DataType::s8 ? -128 : 0;
    return std::clamp<double>(std::nearbyint(real * conversion_.c_multiplier) + conversion_.c_zero,
                              std::max(least, conversion_.low),
                              std::min(least + 255, conversion_.high));
  }

  [[nodiscard]] double read(const GuardedArray<std::uint8_t>& c, Index i) const {
    if (size_of(conversion_.output) == 1)
      return value_of(c[i], conversion_.output == DataType::s8 ? -128 : 0);
    std::int32_t word = 0;
    std::memcpy(&word, &c[4 * i], 4);
    if (conversion_.output == DataType::f32) return std::bit_cast<float>(word);
    return word;
  }

  Subject subject_;
  std::minstd_rand random_;
  GemmCall call_;
  Conversion conversion_;
  Index taps_;
  GuardedArray<std::uint8_t> a_;
  GuardedArray<std::uint8_t> b_;
  GuardedArray<std::int32_t> b_zeros_;
  GuardedArray<std::int32_t> bias_;
  GuardedArray<std::int32_t> residual_;
  GuardedArray<float> scales_;
  GuardedArray<float> float_bias_;
};

TEST_CASE("int8 kernels are exact for every tile remainder, zero point and output") {
  for (const Subject& subject : subjects()) {
    for (Index rows = 1; rows <= subject.kernel->mr() + 1; ++rows) {
      for (Index columns = 1; columns <= 33; ++columns) {
        const Index taps = (rows + columns) % 3 == 0 ? 3 : 1;
        RandomProduct(subject, rows, columns, (5 * rows + 3 * columns) % (60 / taps), taps).check();
      }
    }
  }
}

TEST_CASE("int8 kernels are exact across bands of columns and chunks of depth") {
  for (const Subject& subject : subjects()) {
    RandomProduct(subject, 1, 2 * band_columns + 70, 48, 1).check();
    RandomProduct(subject, 10, band_columns + 5, 7, 5).check();
    RandomProduct(subject, 9, 19, 2 * chunk_bytes + 64, 1).check();
    RandomProduct(subject, 2, 35, chunk_bytes + 1, 1).check();
    RandomProduct(subject, 9, 5, 501, 9).check();
  }
}

/// A is all `a_value`, and B all `b_value` but for its very last element.
void check_uniform_product(const GemmKernel& kernel, int a_value, int b_value, int b_last) {
  constexpr Index columns = 40;
  constexpr Index depth = 2100;
  const GuardedArray b(depth * columns, static_cast<std::uint8_t>(b_value));
  b[b.size() - 1] = static_cast<std::uint8_t>(b_last);
  const GuardedArray<std::byte> panels(kernel.b.bytes(depth, columns));
  kernel.pack_b({b.data(), columns, 1}, depth, columns, panels.data());
  for (const Index rows : {1, 2, 4, 9}) {
    const GuardedArray a(rows * depth, static_cast<std::uint8_t>(a_value));
    std::vector<std::int32_t> c(to_size(rows * columns), 1);
    kernel.multiply({.rows = rows,
                     .columns = columns,
                     .depth = depth,
                     .a = LeftOperand::in_place(a.data(), depth),
                     .b = RightOperand::packed(panels.data(), kernel.b.panel_bytes(depth)),
                     .c = c.data(),
                     .c_stride = columns});
    std::vector expected(c.size(), a_value * b_value * int{depth});
    for (Index r = 1; r <= rows; ++r)
      expected[to_size(r * columns - 1)] += a_value * (b_last - b_value);
    CAPTURE(kernel.name, to_string(kernel.isa), a_value, b_value, b_last, rows);
    REQUIRE(c == expected);
  }
}

TEST_CASE("int8 kernels do not saturate on the extreme values, with one row or many") {
  for (const auto& [kernel, a_least, b_least] : subjects()) {
    for (const int a : {a_least, a_least + 255}) {
      for (const int b : {b_least, b_least + 255}) check_uniform_product(*kernel, a, b, b);
    }
  }
}

TEST_CASE("one pair of weights that could saturate is enough to rule out vpmaddubsw") {
  for (const auto& [kernel, a_least, b_least] : subjects()) {
    if (b_least == 0 || a_least != 0) continue;
    for (const int last : {64, 65}) {
      check_uniform_product(*kernel, 255, 64, last);
      check_uniform_product(*kernel, 255, -64, -last);
    }
  }
}

TEST_CASE("panels of small and of large weights, packed apart, are multiplied in one call") {
  constexpr Index depth = 6;
  for (const auto& [kernel, a_least, b_least] : subjects()) {
    if (b_least == 0 || a_least != 0) continue;
    const Index nr = kernel->nr();
    const GuardedArray<std::uint8_t> a(depth, 255);
    const GuardedArray<std::byte> panels(kernel->b.bytes(depth, 4 * nr));
    std::vector<std::int32_t> expected;
    for (const int least : {1, 90, 90, -40}) {
      std::vector<std::int8_t> row(to_size(nr));
      std::iota(row.begin(), row.end(), static_cast<std::int8_t>(least));
      kernel->pack_b({row.data(), 0, 1}, depth, nr,
                     &panels[kernel->b.bytes(depth, std::ssize(expected))]);
      for (const int weight : row) expected.push_back(255 * weight * int{depth});
    }
    std::vector<std::int32_t> c(expected.size());
    kernel->multiply({.rows = 1,
                      .columns = 4 * nr,
                      .depth = depth,
                      .a = LeftOperand::in_place(a.data(), depth),
                      .b = RightOperand::packed(panels.data(), kernel->b.panel_bytes(depth)),
                      .c = c.data()});
    CHECK(c == expected);
  }
}

TEST_CASE("each emulated CPU selects its own int8 kernel") {
  test::check_kernel_selection<std::uint8_t, std::int8_t>();
}

}  // namespace
}  // namespace weft::detail
