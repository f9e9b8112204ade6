// The benchmark's child processes. Make them while this process has one thread. They sleep until
// they are needed, and are killed and reaped with their objects.
#pragma once

#include <string>

#include "mixed/harness.hpp"
#include "support/child_process.hpp"

namespace bench {

/// A process with one thread that spins, at the default priority.
class BusyProcess {
 public:
  BusyProcess();

  void start();

  /// Returns the CPU time in seconds that it has had since `start`, or 0 if it was not started.
  double stop() noexcept;

 private:
  weft::test::ChildProcess process_;
  bool is_spinning_ = false;
};

/// A burst client that calls the urgent model, checks each output and times the calls.
class BurstClient {
 public:
  /// What the server must call the model.
  static constexpr const char* model_name = "urgent";

  BurstClient();

  /// Where the server must listen.
  [[nodiscard]] std::string socket() const { return folder_.socket(); }

  /// Has it connect, call once in each of so many periods, and disconnect.
  void run(int periods, Samples& samples);

 private:
  weft::test::SocketFolder folder_;
  weft::test::ChildProcess process_;
};

}  // namespace bench
