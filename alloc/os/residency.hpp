// Asking the kernel which pages are in memory, for statistics only.
#pragma once

#include "base/range.hpp"

namespace arena::os {

// mincore is the direct way, but systemd's usual system call filter kills a process that calls it. So under any filter
// this reads the page map in /proc, which a process that has changed its user may not open.
class Residency {
 public:
  Residency();
  Residency(const Residency&) = delete;
  Residency& operator=(const Residency&) = delete;
  ~Residency();

  [[nodiscard]] bool is_known() const { return !is_filtered_ || page_map_ >= 0; }

  // Of whole pages; 0 for parts that are not mapped. It needs is_known().
  [[nodiscard]] size_t bytes_in(Range range) const;

 private:
  bool is_filtered_ = false;
  int page_map_ = -1;
};

}  // namespace arena::os
