#include "os/cores.hpp"

#include <sched.h>

#include "base/range.hpp"
#include "os/keep_errno.hpp"

extern "C" {
[[gnu::weak]] extern const unsigned __rseq_size;  // from glibc 2.35 on; not 0 if the kernel tells each thread its core
}

namespace arena::os {

size_t present_core() {
#ifdef __x86_64__
  constexpr bool kIsInVdso = true;
#else
  constexpr bool kIsInVdso = false;
#endif
  const KeepErrno keep;
  const int core = kIsInVdso || (&__rseq_size != nullptr && __rseq_size != 0) ? sched_getcpu() : -1;
  return core >= 0 ? static_cast<size_t>(core) : (address_of(&errno) * kGoldenRatio) >> (kWordBits - 2);
}

}  // namespace arena::os
