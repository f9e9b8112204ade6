// Memory that two processes map. It has no name, so nothing is left when both have gone, and its
// size is sealed, so neither can make the other fault by shrinking it.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <limits>
#include <span>
#include <utility>

#include "weft/core/arithmetic.hpp"
#include "weft/platform/detail/descriptor.hpp"
#include "weft/platform/detail/file_status.hpp"

namespace weft::detail {

/// Makes shared memory of a fixed size, filled with zeros. `label` shows in /proc/PID/maps.
inline Descriptor make_sealed_memory(const char* label, Index bytes) {
  require(bytes > 0 && bytes <= std::numeric_limits<std::ptrdiff_t>::max(),
          "shared memory cannot have ", bytes, " bytes");
  Descriptor file(memfd_create(label, MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!file || ftruncate(file.get(), static_cast<off_t>(bytes)) != 0 ||
      fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    fail_errno("cannot make ", bytes, " bytes of shared memory");
  }
  return file;
}

/// The size of `file` in bytes. Throws unless it is memory that cannot fault: sealed against
/// shrinking, and not made of huge pages, which may run out.
inline Index sealed_size(const Descriptor& file) {
  const int seals = fcntl(file.get(), F_GET_SEALS);
  constexpr int tmpfs_magic = 0x01021994;
  FileSystemStatus system{};
  FileStatus status{};
  require(seals >= 0 && (seals & F_SEAL_SHRINK) != 0 &&
              read_file_system_status(file.get(), &system) == 0 && system.f_type == tmpfs_magic &&
              read_file_status(file.get(), &status) == 0,
          "shared memory must be a memfd of ordinary pages that is sealed against shrinking");
  require(status.st_size <= std::numeric_limits<std::ptrdiff_t>::max(), "shared memory of ",
          status.st_size, " bytes does not fit this address space");
  return status.st_size;
}

class SharedMapping {
 public:
  /// Maps the first `bytes`, which `sealed_size` has vouched for, with every page in place.
  SharedMapping(const Descriptor& file, Index bytes) {
    void* const address = mmap(nullptr, to_size(bytes), PROT_READ | PROT_WRITE,
                               MAP_SHARED | MAP_POPULATE, file.get(), 0);
    if (address == MAP_FAILED) fail_errno("cannot map ", bytes, " bytes of shared memory");
    bytes_ = {static_cast<std::byte*>(address), to_size(bytes)};
  }

  explicit SharedMapping(const Descriptor& file) : SharedMapping(file, sealed_size(file)) {}

  SharedMapping(SharedMapping&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  SharedMapping& operator=(SharedMapping&&) = delete;

  ~SharedMapping() {
    if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
  }

  [[nodiscard]] std::span<std::byte> bytes() const noexcept { return bytes_; }
  [[nodiscard]] Index size() const noexcept { return std::ssize(bytes_); }

 private:
  std::span<std::byte> bytes_;
};

inline Descriptor make_sealed_copy(const char* label, std::span<const std::byte> bytes) {
  Descriptor file = make_sealed_memory(label, std::ssize(bytes));
  std::ranges::copy(bytes, SharedMapping(file).bytes().begin());
  return file;
}

}  // namespace weft::detail
