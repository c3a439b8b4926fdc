// Asking the kernel which pages are in memory. mincore is the direct way, but systemd's usual system call filter kills
// a process that calls it. So under any filter we read /proc/self/pagemap, and count nothing if that cannot be opened.
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "os/counters.hpp"
#include "os/files.hpp"
#include "os/keep_errno.hpp"
#include "os/memory.hpp"

namespace arena::os {
namespace {

// Calls `ask(part, answers)` for parts of `range`, and counts the answers that have the bit. The buffer is small, for
// threads with the smallest stack.
template <typename Answer, typename Ask>
size_t count_pages(Range range, size_t resident_bit, Ask ask) {
  std::array<Answer, kKiB / sizeof(Answer)> answers{};
  const size_t step = answers.size() * page_size();
  size_t pages = 0;
  for (uintptr_t start = range.start; start < range.end(); start += step) {
    const Range part = range.overlap({start, step});
    if (!ask(part, answers.data())) continue;
    for (size_t i = 0; i < part.bytes / page_size(); ++i) pages += (answers[i] >> resident_bit) & 1U;
  }
  return pages;
}

size_t pages_by_mincore(Range range) {
  return count_pages<unsigned char>(range, 0, [](Range part, unsigned char* states) {
    count(Event::kMincore);
    return mincore(pointer_to(part.start), part.bytes, states) == 0;
  });
}

size_t pages_by_pagemap(Range range) {
  constexpr size_t kPresentBit = 63;
  const int file = open_to_read("/proc/self/pagemap");
  if (file < 0) return 0;
  const size_t pages = count_pages<uint64_t>(range, kPresentBit, [file](Range part, uint64_t* entries) {
    const size_t bytes = part.bytes / page_size() * sizeof *entries;
    return syscall(SYS_pread64, file, entries, bytes, part.start / page_size() * sizeof *entries) ==
           static_cast<long>(bytes);
  });
  close_file(file);
  return pages;
}

}  // namespace

size_t resident_bytes(Range range) {
  const KeepErrno keep;
  // Asked each time: a program may install a filter late. EINVAL means a kernel without them; a filter may refuse
  // prctl.
  const int mode = prctl(PR_GET_SECCOMP);
  const bool is_filtered = mode > 0 || (mode < 0 && errno != EINVAL);
  return (is_filtered ? pages_by_pagemap(range) : pages_by_mincore(range)) * page_size();
}

}  // namespace arena::os
