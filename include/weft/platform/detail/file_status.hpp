// The status of files and of file systems, with 64-bit fields on every platform. On 32-bit glibc
// the plain calls fail for large inode numbers. musl's plain calls are wide, and it has no others.
#pragma once

#include <sys/stat.h>
#include <sys/vfs.h>

namespace weft::detail {

#ifdef __GLIBC__
using FileStatus = struct stat64;
using FileSystemStatus = struct statfs64;
inline constexpr auto& read_file_status = fstat64;
inline constexpr auto& read_link_status = lstat64;
inline constexpr auto& read_file_system_status = fstatfs64;
#else
using FileStatus = struct stat;
using FileSystemStatus = struct statfs;
inline constexpr auto& read_file_status = fstat;
inline constexpr auto& read_link_status = lstat;
inline constexpr auto& read_file_system_status = fstatfs;
#endif

}  // namespace weft::detail
