#include "os/residency.hpp"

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

size_t pages_by_page_map(int file, Range range) {
  constexpr size_t kPresentBit = 63;
  return count_pages<uint64_t>(range, kPresentBit, [file](Range part, uint64_t* entries) {
    const size_t bytes = part.bytes / page_size() * sizeof *entries;
    return syscall(SYS_pread64, file, entries, bytes, part.start / page_size() * sizeof *entries) ==
           static_cast<long>(bytes);
  });
}

}  // namespace

// EINVAL means a kernel without filters, and a filter may refuse prctl. /proc/self is empty once main has ended.
Residency::Residency() {
  const KeepErrno keep;
  const int mode = prctl(PR_GET_SECCOMP);
  is_filtered_ = mode > 0 || (mode < 0 && errno != EINVAL);
  if (is_filtered_) page_map_ = open_to_read("/proc/thread-self/pagemap");
}

Residency::~Residency() {
  const KeepErrno keep;
  if (page_map_ >= 0) close_file(page_map_);
}

size_t Residency::bytes_in(Range range) const {
  const KeepErrno keep;
  return (is_filtered_ ? pages_by_page_map(page_map_, range) : pages_by_mincore(range)) * page_size();
}

}  // namespace arena::os
