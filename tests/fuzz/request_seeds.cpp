// A cancellation, and requests with each form of tensor.
#include "fuzz/write_seed.hpp"
#include "weft/burst/detail/packets.hpp"

int main(int /*argc*/, char** argv) {
  using namespace weft;
  using namespace detail::ipc;
  using Form = TensorRecord::Form;
  const TensorRecord matrix{Form::typed, DataType::f32, {1, 1}, 64, 24, {2, 3}};
  const TensorRecord empty{Form::typed, DataType::s64, {}, 0, 0, {0, 5}};
  const TensorRecord deep{Form::typed, DataType::u8, {1, 1}, 3072, 1024, Shape::filled(10, 2)};
  const TensorRecord memory{Form::untyped, DataType::u8, {1, 1}, 128, 100, {100}};
  for (const RequestPacket& packet : {
           RequestPacket{.kind = RequestPacket::Kind::cancel, .id = 1},
           RequestPacket{.id = 2, .inputs = {matrix}, .outputs = {memory}},
           RequestPacket{.priority = Priority::high,
                         .measure = true,
                         .deadline = TimePoint(std::chrono::seconds(1)),
                         .inputs = {empty, deep},
                         .outputs = {{}, matrix}},
       }) {
    WireWriter out;
    encode_request(packet, out);
    test::write_seed(argv[1], out.bytes());
  }
}
