// A kernel and settings for the allocator to start on.
#pragma once

#include <span>
#include <vector>

#include "base/bits.hpp"

namespace arena {

struct Machine {
  const char* name;
  size_t page_bytes;                          // 0 for the real kernel
  std::vector<const char*> environment = {};  // if there is one, the designs are started with it

  // The fake kernel cannot have smaller pages than the real one.
  [[nodiscard]] bool is_possible() const;

  // Once for a process.
  void boot() const;
};

using Machines = std::span<const Machine>;

Machines real_kernel();
Machines small_pages();
Machines every_page_size();

// The first is `tiered` on 4 KiB pages, and the last two are `tiered` on larger ones.
Machines every_design();
Machines each_design_once();
Machines with_bins();  // `tiered` and `per-thread`
Machines tiered();
Machines per_thread();
Machines arenas();

// The bytes of all spans that are not free: slabs and large blocks.
size_t span_bytes_in_use();

}  // namespace arena
