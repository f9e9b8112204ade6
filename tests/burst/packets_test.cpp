// The packet formats, against the bytes that docs/burst.md specifies.
#include "weft/burst/detail/packets.hpp"

#include <string>
#include <vector>

#include "support/catch.hpp"
#include "weft/burst/detail/catalog.hpp"

namespace weft::test {
namespace {

using namespace detail::ipc;
using Buffer = std::vector<std::byte>;

Buffer from_hex(std::string text) {
  std::erase(text, ' ');
  Buffer bytes;
  for (std::size_t i = 0; i < text.size(); i += 2) {
    bytes.push_back(static_cast<std::byte>(std::stoi(text.substr(i, 2), nullptr, 16)));
  }
  return bytes;
}

Buffer request_bytes() {
  return from_hex(
      "00 0700000000000000 02000000 00 01 e803000000000000"
      "01000000 01 00 0300 05000000 4000000000000000 1800000000000000"
      "02 0200000000000000 0300000000000000"
      "01000000 00");
}

Buffer result_bytes() {
  return from_hex(
      "0700000000000000 07 01 0100000000000000 0200000000000000 0300000000000000"
      "01000000 00 09 01 0400000000000000 02000000 6e6f");
}

Buffer catalog_bytes() {
  return from_hex(
      "0100000000000000 0200000000000000 0300000000000000 0400000000000000 01000000"
      "01000000 6d 01000000 01000000 78 01 01 00 01 ffffffffffffffff 01000000 01000000 79 00 00");
}

/// Decodes and encodes again.
using Relay = void (*)(Bytes, WireWriter&);

void relay_request(Bytes bytes, WireWriter& out) {
  RequestPacket packet;
  decode_request(bytes, packet);
  encode_request(packet, out);
}

void relay_result(Bytes bytes, WireWriter& out) {
  ResultPacket packet;
  decode_result(bytes, packet);
  encode_result(packet, out);
}

void relay_catalog(Bytes bytes, WireWriter& out) { encode_catalog(decode_catalog(bytes), out); }

}  // namespace

TEST_CASE("a request has the documented fields") {
  RequestPacket packet;
  decode_request(request_bytes(), packet);
  CHECK((packet.id == 7 && packet.model == 2 && packet.measure));
  CHECK(packet.priority == Priority::high);
  CHECK(packet.deadline == TimePoint(std::chrono::microseconds(1)));
  const TensorRecord& input = packet.inputs.at(0);
  CHECK((input.pool == PoolName{3, 5} && input.offset == 64 && input.length == 24));
  CHECK((input.type == DataType::f32 && input.shape == Shape{2, 3}));
  CHECK(packet.outputs.at(0).form == TensorRecord::Form::absent);
}

TEST_CASE("a result has the documented fields") {
  const Buffer bytes = result_bytes();
  ResultPacket packet;
  decode_result(bytes, packet);
  CHECK((packet.id == 7 && packet.status == StatusCode::output_too_small));
  CHECK(packet.timing.value().ended == TimePoint(std::chrono::nanoseconds(3)));
  const OutputRecord& output = packet.outputs.at(0);
  CHECK((!output.fits && output.type == DataType::s64 && output.shape == Shape{4}));
  CHECK(packet.message == "no");
}

TEST_CASE("a wrong field is refused by name, before anything is reserved for it") {
  const auto [offset, value, cause] = GENERATE(table<std::size_t, int, std::string>({
      {0, 2, "no kind of request 2"},
      {13, 3, "no priority 3"},
      {22, 0x80, "a time cannot be"},
      {26, 0xff, "a count of 4278190081 exceeds"},
      {28, 12, "no element type 12"},
      {42, 0x80, "an offset cannot be"},
      {43, 25, "25 bytes are not float32 [2,3]"},
      {51, 11, "no rank 11"},
      {59, 0x7f, "overflows"},
      {59, 0x80, "a dimension cannot be"},
  }));
  Buffer bytes = request_bytes();
  bytes.at(offset) = static_cast<std::byte>(value);
  RequestPacket packet;
  CHECK_THROWS_WITH(decode_request(bytes, packet), ContainsSubstring(cause));
  CHECK(packet.inputs.capacity() <= 1);
}

TEST_CASE("whatever decodes also encodes to the same bytes, and all else is an Error") {
  const auto [relay, good] = GENERATE(table<Relay, Buffer>({{relay_request, request_bytes()},
                                                            {relay_result, result_bytes()},
                                                            {relay_catalog, catalog_bytes()}}));
  const auto is_accepted = [&](const Buffer& bytes) {
    WireWriter out;
    try {
      relay(bytes, out);
    } catch (const Error&) {
      return false;
    }
    CHECK(std::ranges::equal(out.bytes(), bytes));
    return true;
  };
  CHECK(is_accepted(good));
  Buffer longer = good;
  longer.emplace_back();
  CHECK_FALSE(is_accepted(longer));
  for (std::size_t at = 0; at < good.size(); ++at) {
    CHECK_FALSE(is_accepted(Buffer(good.data(), good.data() + at)));
    for (const int value : {0, 1, 2, 11, 0x7f, 0x80, 0xff}) {
      Buffer changed = good;
      changed[at] = static_cast<std::byte>(value);
      is_accepted(changed);
    }
  }
}

TEST_CASE("the longest packets of a model fit the bound that sizes its rings") {
  const Shape shape = Shape::filled(Shape::max_rank, 1);
  const std::string message(10'000, 'x');
  WireWriter out;
  encode_result(
      {.timing = ResultPacket::Timing{}, .outputs = {{.shape = shape}}, .message = message}, out);
  CHECK(std::ssize(out.bytes()) <= max_packet_bytes(1));
  const std::vector<TensorRecord> many(500, {.form = TensorRecord::Form::typed, .shape = shape});
  encode_request({.inputs = many, .outputs = many}, out);
  CHECK(std::ssize(out.bytes()) <= max_packet_bytes(1000));
}

}  // namespace weft::test
