#include <weft/executor.hpp>

int main() {
  weft::Executor<> executor({.workers = 1});
  return executor.submit([] {}).wait().ok() ? 0 : 1;
}
