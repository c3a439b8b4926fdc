// The heap profile. While it is on, every allocation is diverted from the fast path, and no free is: a sampled block
// gets a span of its own, so its free takes the slow path anyway and finds the sample in the span's record.
#pragma once

#include "profile/sampler.hpp"
#include "spans/large.hpp"

namespace arena::profile {

// Set at start, before there is a second thread.
inline constinit bool is_on = false;

// ---- Blocks (samples.cpp). `caller` is the code that allocates. ----

// As weigh(), and 0 for what the profiler allocates itself. The caller is in no heap and holds no lock.
uint64_t choose(size_t size, uintptr_t caller);

// A new block in a span of its own, with the usable size that it would have had unsampled. 0 if memory ran out.
uintptr_t allocate_apart(size_t size, size_t alignment, Fill fill);

// Makes the large block a sample that stands for `weight` bytes.
void record(Span& span, size_t size, uint64_t weight, uintptr_t caller);

// Makes it an ordinary one again, if it is a sample.
void forget(Span& span);

// As blocks::resize(). A block whose usable size changes counts as freed and allocated anew.
uintptr_t resize(Span& span, uintptr_t block, size_t size, uintptr_t caller);

// ---- The file (profile.cpp) ----

// Switches the profile on, as the settings say.
void start();

// These are safe in a signal handler. The result is 0 or an errno.
int write_to(const char* path);

// To the process's own file, replacing it at one stroke. The first failure gets one line.
int write_own_file();

}  // namespace arena::profile
