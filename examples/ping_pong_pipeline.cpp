// A producer fills the next frames while a consumer reads this one, with no copy or allocation.
#include <algorithm>
#include <iostream>
#include <numeric>
#include <thread>
#include <vector>

#include <weft/ping_pong.hpp>

int main() {
  constexpr int frame_count = 100;
  constexpr unsigned pixels = 640 * 480;
  weft::PingPong<std::vector<unsigned char>> frames({.buffers = 3}, pixels);

  const std::jthread camera([&] {
    for (int i = 0; i < frame_count; ++i) {
      auto frame = frames.fill();  // waits for a free buffer
      std::ranges::fill(*frame, static_cast<unsigned char>(frame.block()));
      frame.commit();  // without this, dropping the handle closes the ring
    }
    frames.finish();
  });

  int intact = 0;
  while (const auto frame = frames.use()) {  // the buffer is free again when the handle goes
    const auto sum = std::accumulate(frame->begin(), frame->end(), weft::Index{0});
    if (sum == frame.block() * pixels) ++intact;
  }
  std::cout << intact << " of " << frame_count << " frames arrived intact\n";
  return intact == frame_count ? 0 : 1;
}
