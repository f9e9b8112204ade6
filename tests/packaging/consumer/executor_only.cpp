// A program that needs nothing but the standard library and threads.
#include <weft/executor.hpp>
#include <weft/version.hpp>

static_assert(WEFT_VERSION >= 100);

int main() {
  weft::Executor<> executor;
  int answer = 0;
  executor.submit([&] { answer = 42; }).wait();
  return answer == 42 ? 0 : 1;
}
