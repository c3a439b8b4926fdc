#pragma once

#include <cerrno>

namespace arena::os {

// Only files.hpp lets errno change: free must leave it alone, and the api layer sets it on failure.
class KeepErrno {
 public:
  KeepErrno() = default;
  KeepErrno(const KeepErrno&) = delete;
  KeepErrno& operator=(const KeepErrno&) = delete;
  ~KeepErrno() { errno = saved_; }

 private:
  int saved_ = errno;
};

}  // namespace arena::os
