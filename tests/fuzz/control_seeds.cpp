// A message of each kind, and a catalog.
#include "fuzz/write_seed.hpp"
#include "weft/burst/detail/catalog.hpp"
#include "weft/burst/detail/control.hpp"

int main(int /*argc*/, char** argv) {
  using namespace weft;
  using namespace detail::ipc;
  using enum ControlMessage::Kind;
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data()) != 0) detail::fail_errno("socketpair");
  for (const auto kind : {catalog, channel, share, shared, release, disconnect}) {
    send_control(ends[0], kind, {1, 2}, {}, kind == disconnect ? "it is over" : "");
    std::array<std::byte, max_message_bytes> buffer{};
    test::write_seed(argv[1], detail::receive_message(ends[1], buffer).value().bytes);
  }

  const ValueInfo image{"image", DataType::f32, Shape{open_size, 3, 8, 8}};
  const ValueInfo unknown{"scores", std::nullopt, std::nullopt};
  WireWriter out;
  encode_catalog({.models = {{"eyes", {image}, {unknown, image}}, {"idle"}}}, out);
  test::write_seed(argv[1], out.bytes());
}
