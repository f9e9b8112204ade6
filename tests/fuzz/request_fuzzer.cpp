// What a server does with a packet from a client: decode it, and find its tensors in the pools.
#include <cstdint>
#include <memory>
#include <vector>

#include "fuzz/verdict.hpp"
#include "weft/serve/detail/pool_table.hpp"

namespace weft::test {
namespace {

using namespace detail::ipc;

/// With the pool that the seeds name.
std::unique_ptr<PoolTable> make_pool_table() {
  auto pools = std::make_unique<PoolTable>(burst::Limits{});
  pools->add({1, 1}, detail::make_sealed_memory("fuzz", 4096));
  return pools;
}

void resolve_record(const TensorRecord& record) {
  if (record.form == TensorRecord::Form::absent) return;
  insist_on_sound_shape(record.type, record.shape);
  static const std::unique_ptr<PoolTable> pools = make_pool_table();
  std::vector<MappedPool> held;
  const auto bytes = unless_refused([&] { return pools->resolve(record, held); });
  if (!bytes) return;
  insist(std::ssize(*bytes) == size_of(record.type, record.shape), "a tensor has all its bytes");
  if (bytes->empty()) return;
  const std::span<const std::byte> pool = held.at(0)->bytes();
  insist(bytes->data() >= pool.data() && bytes->data() + bytes->size() <= pool.data() + pool.size(),
         "a tensor lies inside its pool");
}

void fuzz_request(Bytes bytes) {
  // A server reuses its packets, and nothing of the last request may show in the next.
  const TensorRecord old{TensorRecord::Form::typed, DataType::f64, {9, 9}, 9, 72, {3, 3}};
  RequestPacket packet{.id = 9, .model = 9, .measure = true, .inputs = {old}, .outputs = {old}};
  if (!unless_refused([&] { return decode_request(bytes, packet), true; })) return;

  WireWriter again;
  encode_request(packet, again);
  insist(std::ranges::equal(again.bytes(), bytes), "a request encodes to the bytes it came from");
  if (packet.kind == RequestPacket::Kind::cancel) return;
  const Index tensors = std::ssize(packet.inputs) + std::ssize(packet.outputs);
  insist(std::ssize(bytes) <= max_packet_bytes(tensors), "a request fits the ring of its model");
  std::ranges::for_each(packet.inputs, resolve_record);
  std::ranges::for_each(packet.outputs, resolve_record);
}

}  // namespace
}  // namespace weft::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  weft::test::fuzz_request(std::as_bytes(std::span(data, size)));
  return 0;
}
