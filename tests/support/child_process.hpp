// Runs a function in a child process, for tests of forking and of the burst protocol. Parent and
// child synchronize by sending each other integers over a socket pair.
#pragma once

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "weft/platform/detail/descriptor.hpp"

namespace weft::test {

/// One end of the socket pair between a parent and its child.
class Line {
 public:
  explicit Line(detail::Descriptor socket = {}) : socket_(std::move(socket)) {}

  void say(std::int64_t value = 0) const {
    send(socket_.get(), &value, sizeof value, MSG_NOSIGNAL);
  }

  /// Waits for a value. Returns nothing if the other process has closed its end.
  // NOLINTNEXTLINE(modernize-use-nodiscard): some callers only wait.
  std::optional<std::int64_t> hear() const {
    std::int64_t value = 0;
    const bool heard = TEMP_FAILURE_RETRY(recv(socket_.get(), &value, sizeof value, 0)) > 0;
    return heard ? std::optional(value) : std::nullopt;
  }

 private:
  detail::Descriptor socket_;
};

/// Make one only while this process has one thread. The child inherits no descriptor but `kept` and
/// the standard ones. It exits with 0 when `body` returns and with 1 if it throws, and is killed
/// with this object or this process.
class ChildProcess : public Line {
 public:
  explicit ChildProcess(const std::function<void(const Line&)>& body, int kept = -1) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data()) != 0) detail::fail_errno("socketpair");
    std::fflush(nullptr);
    id_ = fork();
    if (id_ < 0) detail::fail_errno("fork");
    if (id_ == 0) _exit(run_child(body, ends[1], kept));
    close(ends[1]);
    Line::operator=(Line(detail::Descriptor(ends[0])));
  }

  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess() { kill(); }

  [[nodiscard]] int id() const noexcept { return id_; }

  void signal(int number) const noexcept {
    if (!status_) ::kill(id_, number);
  }

  /// Returns once it has stopped. SIGCONT continues it.
  void stop() const noexcept {
    signal(SIGSTOP);
    siginfo_t info{};
    waitid(P_PID, static_cast<id_t>(id_), &info, WSTOPPED | WEXITED | WNOWAIT);
  }

  void kill() noexcept {
    signal(SIGKILL);
    join();
  }

  /// Waits for its exit status, or 128 plus the signal that ended it.
  int join() noexcept {
    if (int status = 0; !status_) {
      TEMP_FAILURE_RETRY(waitpid(id_, &status, 0));
      status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
    return *status_;
  }

 private:
  static int run_child(const std::function<void(const Line&)>& body, int line, int kept) noexcept {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (const int number : {SIGTERM, SIGINT, SIGABRT}) std::signal(number, SIG_DFL);
    for (int number = 3; number < 1024; ++number) {
      if (number != line && number != kept) close(number);
    }
    try {
      body(Line(detail::Descriptor(line)));
      return 0;
    } catch (const std::exception& error) {
      std::fprintf(stderr, "in a child process: %s\n", error.what());
      return 1;
    }
  }

  int id_ = 0;
  std::optional<int> status_;
};

/// A temporary folder for a Unix socket. The destructor removes it with all its contents.
class SocketFolder {
 public:
  // Not under TMPDIR, which may be too long for a socket's address.
  SocketFolder() {
    if (mkdtemp(path_.data()) == nullptr) detail::fail_errno("mkdtemp");
  }
  SocketFolder(const SocketFolder&) = delete;
  SocketFolder& operator=(const SocketFolder&) = delete;

  ~SocketFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::string& path() const noexcept { return path_; }
  [[nodiscard]] std::string socket() const { return path_ + "/socket"; }

 private:
  std::string path_ = "/tmp/weft-XXXXXX";
};

}  // namespace weft::test
