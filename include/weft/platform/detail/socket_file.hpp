// The file under which a server listens: taking it over from a dead server but never from a live
// one, saying who may open it, and removing it.
#pragma once

#include <fcntl.h>
#include <grp.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <charconv>
#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "weft/core/detail/non_copyable.hpp"
#include "weft/platform/detail/file_status.hpp"
#include "weft/platform/detail/local_socket.hpp"

namespace weft::detail {

/// Finds a group by its name or its number.
inline gid_t find_group(const std::string& name) {
  // The entry lists all of the group's members, so it can be large.
  std::vector<char> buffer(std::size_t{1} << 20);
  group entry{};
  group* found = nullptr;
  getgrnam_r(name.c_str(), &entry, buffer.data(), buffer.size(), &found);
  if (found != nullptr) return entry.gr_gid;
  gid_t number = 0;
  const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), number);
  require(error == std::errc() && end == name.data() + name.size(), "there is no group ",
          quote(name));
  return number;
}

class SocketFile : NonCopyable {
 public:
  /// Makes `socket` listen at `path`, for this user and `group`.
  SocketFile(const Descriptor& socket, const std::string& path, std::optional<gid_t> group) {
    const LocalAddress address(path);
    path_ = std::filesystem::absolute(path);
    const std::string failure = "cannot listen at " + quote(path);
    const Descriptor folder_lock = lock_folder();
    if (!address.bind(socket)) {
      if (errno != EADDRINUSE) fail_errno(failure);
      remove_if_stale(address, failure);
      if (!address.bind(socket)) fail_errno(failure);
    }
    if ((group && chown(path_.c_str(), static_cast<uid_t>(-1), *group) != 0) ||
        chmod(path_.c_str(), group ? 0660 : 0600) != 0 || listen(socket.get(), SOMAXCONN) != 0) {
      const int error = errno;
      unlink(path_.c_str());
      errno = error;
      fail_errno(failure, group ? " for that group" : "");
    }
    inode_ = inode();
  }

  /// Leaves a successor's file alone. Destroy it before the socket, which keeps the inode in use.
  ~SocketFile() {
    if (inode() == inode_) unlink(path_.c_str());
  }

 private:
  [[nodiscard]] std::uint64_t inode() const noexcept {
    FileStatus status{};
    return read_link_status(path_.c_str(), &status) == 0 ? status.st_ino : 0;
  }

  /// Keeps two servers that start together from both finding a file stale. A server holds the lock
  /// only for a few system calls. If it stays taken for a second, it is some other program's, and
  /// the server starts without it.
  [[nodiscard]] Descriptor lock_folder() const {
    Descriptor folder(open(path_.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    for (int tries = 0; folder && tries < 1000; ++tries) {
      if (flock(folder.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) break;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    return folder;
  }

  void remove_if_stale(const LocalAddress& address, const std::string& failure) const {
    std::error_code unreadable;
    const std::filesystem::file_status file = symlink_status(path_, unreadable);
    // A server that is shutting down may remove its file at any moment.
    require(is_socket(file) || !exists(file), failure, ": a file that is no socket has that name");
    const Descriptor probe = make_local_socket();
    // A full backlog, or a socket of another type, is a sign of life too.
    if (address.connect(probe) || errno == EAGAIN || errno == EPROTOTYPE) {
      fail(ErrorKind::system, failure, ": another server is there");
    }
    if (errno != ECONNREFUSED && errno != ENOENT)
      fail_errno(failure, " in place of the socket there");
    unlink(path_.c_str());
  }

  std::filesystem::path path_;
  std::uint64_t inode_ = 0;
};

}  // namespace weft::detail
