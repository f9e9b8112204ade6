// How a client decodes a packet from its server.
#include <cstdint>

#include "fuzz/verdict.hpp"
#include "weft/burst/detail/packets.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace weft::detail::ipc;
  using namespace weft::test;
  const Bytes bytes = std::as_bytes(std::span(data, size));
  // A client reuses its packet, and nothing of the last result may show in the next.
  ResultPacket packet{.id = 9,
                      .timing = ResultPacket::Timing{},
                      .outputs = {{false, weft::DataType::f64, {3, 3}}},
                      .message = "old"};
  if (!unless_refused([&] { return decode_result(bytes, packet), true; })) return 0;

  for (const OutputRecord& output : packet.outputs)
    insist_on_sound_shape(output.type, output.shape);
  WireWriter again;
  encode_result(packet, again);
  insist(packet.message.size() > max_message_bytes || std::ranges::equal(again.bytes(), bytes),
         "a result encodes to the bytes it came from");
  insist(std::ssize(again.bytes()) <= max_packet_bytes(std::ssize(packet.outputs)),
         "a result fits the ring of its model");
  return 0;
}
