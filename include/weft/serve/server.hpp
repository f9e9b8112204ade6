// Lets other processes run models on this process's executor.
//
//     weft::Executor<> executor;
//     burst::Server server(executor, "/run/robot/weft.sock", {{"voice", voice}, {"eyes", eyes}},
//                          {.handle_signals = true});
//     server.wait();
//
// One thread handles the socket (detail/control_server.hpp). Each client has a session
// (detail/session.hpp), whose requests the executor's workers read straight from shared memory.
#pragma once

#include <atomic>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <boost/system/system_error.hpp>

#include "weft/platform/detail/start_thread.hpp"
#include "weft/serve/detail/control_server.hpp"

namespace weft::burst {

/// Serves from construction until it is shut down, on threads of its own. The executor's workers
/// poll for requests, so its wait policy is the server's polling window, and the process may go on
/// submitting work of its own to it. The executor must outlive the server.
///
/// Any thread but a worker may call any member. The destructor drains.
class Server {
 public:
  /// Listens at the path `socket`, in place of a dead server if need be. Throws an Error if a live
  /// one or another file is there, if an option or a model's name is wrong, or if the system has no
  /// descriptor or thread to give.
  Server(ExecutorBase& executor, const std::string& socket, const std::vector<NamedModel>& models,
         ServerOptions options = {}) try
      : control_(executor, socket, models, std::move(options)),
        thread_(detail::start_thread("the server's thread", [this] { serve(); })) {
  } catch (const boost::system::system_error& error) {
    detail::fail(ErrorKind::system, "cannot start the server: ", error.code().message());
  }

  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  ~Server() {
    shutdown();
    thread_.join();
  }

  /// Removes the socket and rejects new requests, and returns once the others have been answered
  /// and all clients are disconnected. It may be called again, also to turn a drain into a
  /// cancellation.
  void shutdown(Shutdown how = Shutdown::drain) noexcept {
    control_.request_shutdown(how);
    wait();
  }

  /// Returns once the server has shut down, by a signal or by another thread's call.
  void wait() const noexcept {
    has_ended_.wait(false);  // pairs with the store in `serve`
  }

 private:
  void serve() noexcept {
    control_.run();
    has_ended_.store(true);
    has_ended_.notify_all();
  }

  detail::ipc::ControlServer control_;
  std::atomic<bool> has_ended_{false};
  std::thread thread_;
};

}  // namespace weft::burst
