// Every copy kernel and the walk over blocks, against a loop over single elements.
#include <random>
#include <vector>

#include "support/catch.hpp"
#include "support/guarded_array.hpp"
#include "weft/kernels/copy/matrix.hpp"
#include "weft/kernels/copy/strided_copy.hpp"

namespace weft::detail {
namespace {

struct Layout {
  Shape strides;
  Index first = 0;
  Index span = 1;  ///< From the lowest element to the highest.

  Layout(const Shape& shape, const Shape& steps) : strides(steps) {
    for (Index axis = 0; axis < shape.rank(); ++axis) {
      const Index reach = (shape[axis] - 1) * steps[axis];
      span += std::abs(reach);
      first -= std::min<Index>(reach, 0);
    }
  }

  [[nodiscard]] Index place(const Shape& shape, Index element) const {
    Index at = first;
    for (Index axis = shape.rank() - 1; axis >= 0; element /= shape[axis--]) {
      at += element % shape[axis] * strides[axis];
    }
    return at;
  }
};

/// Also checks that the gaps in the target stay as they were.
template <class Copy>
bool is_right_copy(const Shape& shape, const Shape& to_strides, const Shape& from_strides,
                   Index size, const Copy& copy) {
  const Layout to(shape, to_strides);
  const Layout from(shape, from_strides);
  test::GuardedArray<std::byte> source(from.span * size);
  test::GuardedArray<std::byte> target(to.span * size);
  std::minstd_rand engine(1);
  std::generate_n(source.data(), from.span * size,
                  [&] { return static_cast<std::byte>(engine() >> 8); });
  std::vector<std::byte> expected(to_size(to.span * size), std::byte{7});
  std::copy(expected.begin(), expected.end(), target.data());
  for (Index i = 0, count = shape.elements(); i < count; ++i) {
    std::copy_n(source.data() + from.place(shape, i) * size, size,
                expected.data() + to.place(shape, i) * size);
  }
  copy(target.data() + to.first * size, source.data() + from.first * size);
  return std::equal(expected.begin(), expected.end(), target.data());
}

bool copies_right(const Shape& shape, const Shape& to_strides, const Shape& from_strides,
                  Index size, Isa isa) {
  const StridedCopy copy(LoopNest<2>(shape, {to_strides, from_strides}), size, size, isa);
  return is_right_copy(shape, to_strides, from_strides, size, [&](auto* to, const auto* from) {
    for (Index third = 2; third >= 0; --third) {
      copy.run(to, from, copy.blocks() * third / 3, copy.blocks() * (third + 1) / 3);
    }
  });
}

TEST_CASE("copy_matrix is right between any two layouts") {
  for (const Index size : {1, 2, 4}) {
    for (const Index m : {1, 3, 4, 9, 16, 35}) {
      for (const Index n : {1, 4, 7, 8, 17, 50}) {
        const std::vector<Shape> layouts = {{n, 1},     {1, m},  {1, m + 60},
                                            {2 * n, 2}, {-n, 1}, {1, -m}};
        for (const Shape& to : layouts) {
          for (const Shape& from : layouts) {
            CAPTURE(size, m, n, to_string(to), to_string(from));
            CHECK(is_right_copy({m, n}, to, from, size, [&](void* target, const void* source) {
              copy_matrix(source, from[0], from[1], target, to[0], to[1], m, n, size);
            }));
          }
        }
      }
    }
  }
}

TEST_CASE("copies of matrices are right at every remainder") {
  for (const Isa isa : available_isas()) {
    for (const Index size : {1, 2, 4, 8}) {
      for (const Index rows : {1, 2, 3, 4, 5, 8, 17, 35}) {
        for (const Index n : {1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 24, 31, 32, 33, 65, 96, 131}) {
          CAPTURE(to_string(isa), size, rows, n);
          CHECK(copies_right({rows, n}, {n + 3, 1}, {n + 1, 1}, size, isa));
          CHECK(copies_right({rows, n}, {n, 1}, {1, rows}, size, isa));
          CHECK(copies_right({rows, n}, {1, rows}, {n, 1}, size, isa));
          CHECK(copies_right({rows, n}, {n + 1, 1}, {1, rows + 2}, size, isa));
          CHECK(copies_right({rows, n}, {n + 1, 1}, {2 * n, 2}, size, isa));
          CHECK(copies_right({rows, n}, {n, 1}, {1, 0}, size, isa));
        }
      }
    }
  }
}

TEST_CASE("long copies to and from a few channels keep the channels in one block") {
  for (const Index size : {1, 4}) {
    for (const Index channels : {2, 3, 4}) {
      for (const Index block_count : {1, 2, 22}) {
        const Index n = block_count * 16384 / size / channels - 5;
        CAPTURE(size, channels, n);
        CHECK(copies_right({channels, n}, {n, 1}, {1, channels}, size, best_isa()));
        CHECK(copies_right({channels, n}, {1, channels}, {n, 1}, size, best_isa()));
      }
    }
  }
}

TEST_CASE("copies between random layouts are right, however their blocks are shared out") {
  std::minstd_rand engine(5);
  const auto pick = [&](std::initializer_list<Index> choices) {
    return choices.begin()[engine() % choices.size()];
  };
  const auto random_strides = [&](const Shape& shape, bool may_broadcast) {
    Shape order = natural_order(shape.rank());
    if (pick({0, 1}) == 0) std::shuffle(order.begin(), order.end(), engine);
    Shape strides = shape;
    for (Index stride = pick({1, 1, 1, 1, 2}); const Index axis : order) {
      strides[axis] = stride * pick({1, 1, 1, 1, 1, 1, 1, -1, may_broadcast ? 0 : 1});
      stride *= shape[axis] + pick({0, 0, 0, 1});
    }
    return strides;
  };
  for (int trial = 0; trial < 400; ++trial) {
    Shape shape;
    for (Index rank = pick({0, 1, 2, 3, 4, 6}); shape.rank() < rank;) {
      const Index size = pick({1, 2, 2, 3, 3, 4, 9, 24, 70, 300, 9001});
      shape.push_back(shape.elements() * size <= 40'000 ? size : 1);
    }
    const Shape to = random_strides(shape, false);
    const Shape from = random_strides(shape, true);
    const Index size = pick({1, 2, 4, 4, 8});
    CAPTURE(to_string(shape), to_string(to), to_string(from), size);
    CHECK(copies_right(shape, to, from, size, best_isa()));
  }
}

TEST_CASE("every float16 widens and narrows back as the scalar type does") {
  constexpr Index count = 65536 + 5;
  std::vector<Float16> halves(count);
  for (std::size_t i = 0; i < halves.size(); ++i)
    halves[i] = Float16::from_bits(static_cast<std::uint16_t>(i));
  const LoopNest<2> nest({count}, {Shape{1}, Shape{1}});
  const auto convert = [&](auto& to, const auto& from, Isa isa) {
    const StridedCopy copy(nest, sizeof to[0], sizeof from[0], isa);
    copy.run(std::as_writable_bytes(std::span(to)).data(), std::as_bytes(std::span(from)).data(), 0,
             copy.blocks());
  };
  for (const Isa isa : available_isas()) {
    std::vector<float> singles(count);
    std::vector<Float16> back(count);
    convert(singles, halves, isa);
    convert(back, singles, isa);
    Index wrong = 0;
    for (std::size_t i = 0; i < halves.size(); ++i) {
      const auto expected = static_cast<float>(halves[i]);
      const bool is_right = std::isnan(expected)
                                ? std::isnan(singles[i]) && std::isnan(static_cast<float>(back[i]))
                                : singles[i] == expected && back[i].bits() == halves[i].bits();
      wrong += is_right ? 0 : 1;
    }
    CHECK(wrong == 0);
  }
}

TEST_CASE("a loop nest's blocks cover any range once, in order") {
  const LoopNest<1> nest({3, 2, 4, 5}, {Shape{1000, 100, 10, 1}});
  for (Index begin = 0; begin <= nest.elements(); begin += 7) {
    for (Index end = begin; end <= nest.elements(); ++end) {
      Index next = begin;
      bool is_right = true;
      nest.for_each_block(begin, end, [&](const auto& at, Index rows, Index columns) {
        for (Index i = 0; i < rows * columns; ++i) {
          is_right &= nest.offsets(next++)[0] == at[0] + i / columns * 10 + i % columns;
        }
      });
      CHECK((is_right && next == end));
    }
  }
}

}  // namespace
}  // namespace weft::detail
