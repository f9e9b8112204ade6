// How late a sleeping thread wakes beside 0, 1 and 2 busy threads. It does not use Weft.
#include <algorithm>
#include <cstdio>
#include <thread>
#include <vector>

int main() {
  using namespace std::chrono;
  for (std::vector<std::jthread> busy; busy.size() <= 2;) {
    std::vector<double> late(1000);
    auto due = steady_clock::now();
    for (double& sample : late) {
      std::this_thread::sleep_until(due += 10010us);  // not in step with the kernel's tick
      sample = (steady_clock::now() - due) / duration<double, std::micro>(1);
    }
    std::ranges::sort(late);
    std::printf("%zu busy: p50 %.0f us, p99 %.0f us\n", busy.size(), late[500], late[990]);
    busy.emplace_back([](const std::stop_token& stop) { while (!stop.stop_requested()); });
  }
}
