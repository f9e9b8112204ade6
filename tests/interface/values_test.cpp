// The public names for shapes, tensors, errors and instruction sets, as a user spells them.
#include <sstream>
#include <weft/gemm.hpp>
#include <weft/graph.hpp>
#include <weft/runtime.hpp>
#include <weft/version.hpp>

#include "support/catch.hpp"

static_assert(WEFT_VERSION / 10000 == WEFT_VERSION_MAJOR);
static_assert(WEFT_VERSION / 100 % 100 == WEFT_VERSION_MINOR);
static_assert(WEFT_VERSION % 100 == WEFT_VERSION_PATCH);

TEST_CASE("the interface of Shape") {
  weft::Shape shape = weft::Shape::filled(2, 3);
  shape.push_back(4);
  shape.insert(0, 2);
  shape.erase(1);
  CHECK(shape == weft::Shape{2, 3, 4});
  CHECK(shape.rank() == shape.end() - shape.begin());
  CHECK(shape.slice(1, 3).elements() == shape[1] * shape.back());
  CHECK(weft::to_string(weft::Shape{1, weft::open_size}) == "[1,?]");
  STATIC_REQUIRE(weft::Shape::max_rank >= 10);
  STATIC_REQUIRE(weft::Shape::max_extent >= weft::Index{1} << 36);
}

TEST_CASE("the interface of element types") {
  using enum weft::DataType;
  weft::Index bytes = 0;
  for (const weft::DataType type : {f32, f16, f64, s8, u8, s16, u16, s32, u32, s64, u64, boolean}) {
    CHECK(weft::visit_type(type, []<weft::Element T>(std::type_identity<T>) {
            return weft::data_type_of<T>;
          }) == type);
    CHECK(weft::from_onnx_type_number(weft::onnx_type_number(type)) == type);
    if (weft::is_floating(type)) bytes += weft::size_of(type);
  }
  CHECK(bytes == 14);
  CHECK(weft::size_of(s16, {2, 3}) == 12);
  CHECK(weft::to_string(f32) == "float32");
  CHECK(static_cast<float>(weft::Float16::from_bits(weft::Float16(1.5F).bits())) == 1.5F);
  CHECK(static_cast<float>(weft::BFloat16::from_bits(weft::BFloat16(1.5F).bits())) == 1.5F);
}

TEST_CASE("the interface of tensors") {
  const std::vector<float> numbers = {1, 2};
  const weft::TensorView view({2}, numbers);
  CHECK(view.data() == numbers.data());
  CHECK(view.bytes().size() == 8);

  STATIC_REQUIRE(!std::is_constructible_v<weft::TensorView, weft::Shape, std::vector<float>>);
  STATIC_REQUIRE(std::is_constructible_v<weft::TensorView, weft::Shape, std::span<const float>>);
  CHECK(weft::Tensor({2}, std::vector<float>{1, 2}).values<float>()[1] == 2);

  weft::Tensor copy(view);
  copy.values<float>()[0] = 3;
  const weft::TensorView converted = copy.reshaped({2, 1});
  CHECK(converted.values<float>()[0] == 3);
  CHECK(copy.view().data() == copy.data());
  CHECK(weft::Tensor::uninitialized(view.type(), view.shape()).bytes().size() == 8);
  CHECK(weft::Tensor::of<int>({2}, {4, 5}).type() == weft::DataType::s32);
  CHECK(weft::Tensor::scalar(true).shape().rank() == 0);
  const auto adopted = weft::Tensor::adopt(weft::DataType::f32, {}, std::make_shared<float>(7.0F));
  CHECK(adopted.values<float>()[0] == 7);
}

TEST_CASE("the interface of errors and statuses") {
  using Code = weft::StatusCode;
  using Kind = weft::ErrorKind;
  for (const auto& [kind, code] : {std::pair{Kind::invalid, Code::invalid},
                                   {Kind::unsupported, Code::unsupported},
                                   {Kind::limit, Code::failed},
                                   {Kind::system, Code::failed}}) {
    try {
      throw weft::Error(kind, "cause").within("place");
    } catch (const weft::Error& error) {
      const weft::Status status = weft::Status::from_current_exception();
      CHECK(error.kind() == kind);
      CHECK(status.code() == code);
      CHECK(status.message() == "place: cause");
    }
  }
  for (const Code code : {Code::ok, Code::cancelled, Code::timed_out, Code::rejected, Code::dropped,
                          Code::output_too_small, Code::out_of_memory}) {
    CHECK(weft::Status(code).message() == weft::to_string(code));
    CHECK(weft::Status(code, "why").ok() == (code == Code::ok));
  }
  CHECK(weft::printable("\x1b") == "\\x1b");
}

TEST_CASE("the interface of instruction sets") {
  using enum weft::Isa;
  for (const weft::Isa isa : {portable, avx2, avx_vnni, avx512, avx512_vnni, avx512_bf16, neon,
                              neon_fp16, neon_dot, neon_bf16, neon_i8mm}) {
    CHECK(weft::parse_isa(weft::to_string(isa)) == isa);
    CHECK(weft::is_available(weft::best_isa(isa), isa));
  }
  CHECK(weft::available_isas().back() == weft::best_isa());
}

TEST_CASE("statuses, shapes and types can be printed") {
  const weft::Status status(weft::StatusCode::invalid, "no input");
  std::ostringstream text;
  text << status << ", " << weft::Status() << ", " << weft::DataType::s8 << weft::Shape{2, 3};
  CHECK(text.str() == "invalid: no input, ok, int8[2,3]");
  CHECK(weft::format_as(status.code()) == "invalid");
  CHECK(weft::format_as(weft::Priority::low) == "low");
  CHECK(weft::format_as(weft::TensorType{weft::DataType::f32, {1, 3}}) == "float32 [1,3]");
}

TEST_CASE("a matrix view of a container checks its size") {
  std::vector<float> six(6);
  CHECK(weft::row_major(six, 2, 3).row_stride == 3);
  CHECK(weft::column_major(std::span(six), 2, 3).column_stride == 2);
  CHECK_THROWS_WITH(weft::row_major(six, 3, 3), "a 3x3 matrix cannot have 6 elements");
  CHECK_THROWS(weft::column_major(six, -2, -3));
}
