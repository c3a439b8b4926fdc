// The heap profile. While it is on, every allocation is diverted from the fast path, and no free is: a sampled block
// gets a span of its own, so its free takes the slow path anyway and finds the sample in the span's record.
#pragma once

#include "large/large.hpp"
#include "os/atomic.hpp"
#include "profile/sampler.hpp"

namespace arena::profile {

// Armed, it can take samples and be written, and stays so. On, it takes them. Each is sequentially consistent, so that
// a thread that finds one true also finds the profile's tables.
inline constinit Atomic<bool> is_armed{false};
inline constinit Atomic<bool> is_on{false};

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

// Loads the unwinder, unless the moment is wrong for that. True if there is no need to ask again.
bool load_unwinder(uintptr_t caller);

// ---- Switching it on and off (profile.cpp) ----

enum class Arming : uint8_t { kIfNamed, kEvenUnnamed };  // by ARENA_PROFILE

// Call at the start, and after a setting has changed. False if memory ran out.
bool follow_settings(Arming arming = Arming::kIfNamed);

// No thread can be told of a change, so each looks for one when it leaves the fast path anyway.
inline constinit Atomic<uint32_t> changes{0};  // added to with release, to pair with the acquire in catch_up()
[[gnu::tls_model("initial-exec")]] inline constinit thread_local uint32_t changes_seen = 0;

inline bool has_changed() { return changes_seen != changes.load(kRelaxed); }

// The caller is in no heap and holds no lock. This may allocate.
void catch_up(uintptr_t caller);

// At exit: writes the process's own file, if the profile was ever on.
void finish();

}  // namespace arena::profile
