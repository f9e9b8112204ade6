// Results with and without times, outputs and a message.
#include "fuzz/write_seed.hpp"
#include "weft/burst/detail/packets.hpp"

int main(int /*argc*/, char** argv) {
  using namespace weft;
  using namespace detail::ipc;
  const std::string longest(max_message_bytes, 'x');
  for (const ResultPacket& packet : {
           ResultPacket{.id = 1, .outputs = {{.shape = {2, 3}}, {.type = DataType::boolean}}},
           ResultPacket{.status = StatusCode::output_too_small,
                        .timing = ResultPacket::Timing{},
                        .outputs = {{false, DataType::s64, Shape::filled(10, 2)}},
                        .message = "no room"},
           ResultPacket{.status = StatusCode::invalid, .message = longest},
       }) {
    WireWriter out;
    encode_result(packet, out);
    test::write_seed(argv[1], out.bytes());
  }
}
