#include "os/memory.hpp"

#include <sys/auxv.h>
#include <sys/mman.h>

#include "os/counters.hpp"
#include "os/keep_errno.hpp"

namespace arena::os {
namespace {

enum class Hearing : uint8_t { kUntested, kGood, kDeaf };
constinit Relaxed<Hearing> hearing;

bool advise(Range range, int advice) {
  const KeepErrno keep;
  count(Event::kMadvise);
  return madvise(pointer_to(range.start), range.bytes, advice) == 0;
}

// Some emulators let madvise succeed and do nothing. A page that stays is left as it was: it may be known to be zero.
void test_hearing(Range page) {
  auto& witness = *pointer_to<volatile char>(page.start);
  const char before = witness;
  witness = 1;
  if (advise(page, MADV_DONTNEED)) hearing = witness == 0 ? Hearing::kGood : Hearing::kDeaf;
  if (witness != 0) witness = before;
}

uintptr_t address_or_zero(void* mapping) { return mapping == MAP_FAILED ? 0 : address_of(mapping); }

uintptr_t map_at(Range range, int flags) {
  const KeepErrno keep;
  count(Event::kMmap);
  return address_or_zero(
      mmap(pointer_to(range.start), range.bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0));
}

}  // namespace

size_t page_size() {
  static constinit Atomic<size_t> known{0};  // relaxed: every thread would store the same
  size_t size = known.load(kRelaxed);
  if (size == 0) {
    size = getauxval(AT_PAGESZ);
    known.store(size, kRelaxed);
  }
  return size;
}

uintptr_t map(size_t bytes) { return map_at({0, bytes}, 0); }

bool map_anew(Range range) { return map_at(range, MAP_FIXED) != 0; }

bool unmap(Range range) {
  if (range.empty()) return true;
  const KeepErrno keep;
  count(Event::kMunmap);
  return munmap(pointer_to(range.start), range.bytes) == 0;
}

uintptr_t remap(Range range, size_t bytes) {
  const KeepErrno keep;
  count(Event::kMremap);
  return address_or_zero(mremap(pointer_to(range.start), range.bytes, bytes, MREMAP_MAYMOVE));
}

// Not MADV_FREE: that leaves the pages in RSS, which is what users and container limits look at.
bool discard(Range range) {
  if (hearing == Hearing::kUntested) test_hearing({range.start, page_size()});
  return hearing == Hearing::kGood && advise(range, MADV_DONTNEED);
}

bool prefer(Range range, PageKind kind) {
  return advise(range, kind == PageKind::kHuge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

}  // namespace arena::os
