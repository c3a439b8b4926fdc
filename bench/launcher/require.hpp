#pragma once

#include <cerrno>
#include <system_error>

namespace launcher {

// Throws what errno says if a system call failed.
inline void require(bool succeeded, const char* what) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), what);
}

}  // namespace launcher
