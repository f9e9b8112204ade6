// What sets a burst connection up. Each input is tried as a message on the socket, where it comes
// with a descriptor, and as the catalog that the first such message carries.
#include <array>
#include <cstdint>

#include "fuzz/verdict.hpp"
#include "weft/burst/detail/catalog.hpp"
#include "weft/burst/detail/control.hpp"

namespace weft::test {
namespace {

using namespace detail::ipc;

void fuzz_control_message(Bytes bytes) {
  std::array<int, 2> ends{};
  insist(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data()) == 0, "a socket can be made");
  const detail::Descriptor sender(ends[0]);
  const detail::Descriptor receiver(ends[1]);
  const auto lowest_free = [&] { return detail::Descriptor(dup(sender.get())).get(); };
  const int free_before = lowest_free();

  insist(detail::send_message(sender.get(), bytes, sender), "a message can be sent");
  if (const auto got = unless_refused([&] { return receive_control(receiver.get()).value(); });
      got && !bytes.empty() && got->text.size() <= max_message_bytes) {
    insist(static_cast<bool>(got->attachment), "a message keeps its descriptor");
    send_control(sender.get(), got->kind, got->pool, {}, got->text);
    std::array<std::byte, 2 * max_message_bytes> again{};
    insist(std::ranges::equal(detail::receive_message(receiver.get(), again).value().bytes, bytes),
           "a message encodes to the bytes it came from");
  }
  insist(lowest_free() == free_before, "no descriptor stays open");
}

void fuzz_catalog(Bytes bytes) {
  const auto catalog = unless_refused([&] { return decode_catalog(bytes); });
  if (!catalog) return;
  WireWriter again;
  encode_catalog(*catalog, again);
  insist(std::ranges::equal(again.bytes(), bytes), "a catalog encodes to the bytes it came from");
}

}  // namespace
}  // namespace weft::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  weft::test::fuzz_control_message(std::as_bytes(std::span(data, size)));
  weft::test::fuzz_catalog(std::as_bytes(std::span(data, size)));
  return 0;
}
