#include "weft/core/tensor.hpp"

#include <cmath>
#include <vector>

#include "support/catch.hpp"
#include "weft/core/status.hpp"

namespace weft {

TEST_CASE("a shape counts its elements and refuses impossible ones") {
  CHECK(Shape{}.elements() == 1);
  CHECK(Shape{2, 0, 3}.elements() == 0);
  CHECK(to_string(Shape{1, open_size, 4}) == "[1,?,4]");
  CHECK_THROWS_WITH((Shape{Index{1} << 40, Index{1} << 40}.elements()),
                    ContainsSubstring("overflows"));
  CHECK_THROWS_WITH(Shape::filled(Shape::max_rank + 1, 1), ContainsSubstring("at most"));
}

TEST_CASE("an empty tensor has no bytes, unless its strides would overflow") {
  constexpr Index huge = Index{1} << 31;
  CHECK(size_of(DataType::u8, {0, huge, huge}) == 0);
  CHECK_THROWS_WITH(size_of(DataType::f32, {0, huge, huge}), ContainsSubstring("overflows"));
}

TEST_CASE("a tensor checks its element type and count") {
  const std::vector<float> values = {1, 2, 3};
  const Tensor tensor(TensorView({3}, values));
  CHECK(tensor.values<float>()[2] == 3);
  CHECK_THROWS_WITH(tensor.values<double>(), "the tensor holds float32, not float64");
  CHECK_THROWS_WITH(TensorView({2, 2}, values), "shape [2,2] needs 4 elements, but there are 3");
}

TEST_CASE("every float16 survives a trip through float, and ties round to even") {
  int wrong = 0;
  for (std::uint16_t bits = 0; bits < 0x7bff; ++bits) {
    const auto low = static_cast<float>(Float16::from_bits(bits));
    const auto high = static_cast<float>(Float16::from_bits(static_cast<std::uint16_t>(bits + 1)));
    if (Float16(low).bits() != bits || Float16(-low).bits() != (bits | 0x8000)) ++wrong;
    if (Float16((low + high) / 2).bits() != bits + bits % 2) ++wrong;
  }
  CHECK(wrong == 0);
  CHECK(std::isinf(static_cast<float>(Float16(65520.0F))));
  CHECK(std::isnan(static_cast<float>(Float16(NAN))));
  CHECK(std::isnan(static_cast<float>(BFloat16(NAN))));
  CHECK(static_cast<float>(BFloat16(1.00390625F)) == 1);
}

TEST_CASE("an error becomes a status, with names kept as plain text") {
  Status status;
  try {
    detail::fail_unsupported("node ", detail::quote("a\x1b[2J"), " has ", 3, " inputs");
  } catch (...) {
    status = Status::from_current_exception();
  }
  CHECK(status == StatusCode::unsupported);
  CHECK(status.message() == R"(node "a\x1b[2J" has 3 inputs)");
}

}  // namespace weft
