// How much memory a piece of work reads or writes, by the processor's marks in the page tables.
#pragma once

#include <algorithm>
#include <fstream>
#include <string>

#include "support/block.hpp"

namespace support {

// The bytes of the anonymous pages that `work` visits, and some that the counting does. 0 where the kernel does not
// say. The process has one thread and no huge pages.
template <typename Work>
size_t bytes_visited_by(Work work) {
  constexpr int kClearAnonymous = 2;
  constexpr int kClearSoftDirty = 4;  // which also flushes the TLB, whose hits would leave no mark
  if (!(std::ofstream("/proc/self/clear_refs") << kClearAnonymous << std::flush << kClearSoftDirty << std::flush))
    return 0;
  work();

  std::ifstream maps("/proc/self/smaps");
  size_t visited = 0;
  size_t referenced = 0;
  size_t anonymous = 0;
  for (std::string word; maps >> word;) {
    if (word == "Referenced:") maps >> referenced;
    if (word == "Anonymous:" && maps >> anonymous) visited += std::min(referenced, anonymous) * kKiB;
  }
  return visited;
}

}  // namespace support
