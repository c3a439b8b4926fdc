// The heap profile. While it is on, it sees every allocation that is not from a run, and counts runs whole (runs.hpp).
// No free is diverted. That of a sampled block takes the slow path anyway, because its flag is not plainly live or
// because it has a span to itself, whose record holds the sample.
#pragma once

#include "large/large.hpp"
#include "os/atomic.hpp"
#include "os/sync.hpp"
#include "profile/sampler.hpp"
#include "slabs/size_classes.hpp"

namespace arena::profile {

// Armed, it can take samples and be written, and stays so. On, it takes them. Each is sequentially consistent, so that
// a thread that finds one true also finds the profile's tables.
inline constinit Atomic<bool> is_armed{false};
inline constinit Atomic<bool> is_on{false};

// The process's own settings have armed it, and not only a profiler outside. Without that, it writes no file.
inline constinit Atomic<bool> is_own{false};

// ---- Blocks (samples.cpp). `caller` is the code that allocates. ----

// As weigh(), or as weigh_at_point() where a run of that class was cut, and 0 for what the profiler allocates itself.
// The caller is in no heap and holds no lock.
uint64_t choose(size_t size, std::optional<SizeClass> at_cut = std::nullopt);

// Makes the new block a sample that stands for `weight` bytes.
void record(uintptr_t block, size_t size, uint64_t weight, uintptr_t caller);

// Makes a large block an ordinary one again, if it is a sample. forget_sample() does that for a slab's.
void forget(Span& span);

// As blocks::resize(). A block whose usable size changes counts as freed and allocated anew.
uintptr_t resize(Span& span, uintptr_t block, size_t size, uintptr_t caller);

// ---- Switching it on and off (profile.cpp) ----

enum class Arming : uint8_t { kIfNamed, kEvenUnnamed };  // by ARENA_PROFILE

// Call at the start, and after a setting has changed. False if memory ran out.
bool follow_settings(Arming arming = Arming::kIfNamed);

bool is_on_by_settings();

// A profiler outside keeps it on by asking again within kLease, so it ends by itself if that one is killed. A rate of 0
// ends it now. While the process's own settings have it on, their rate holds. False if memory ran out.
inline constexpr os::Milliseconds kLease = 5000;
bool lease(size_t rate);
void end_lease_if_over();

// No thread can be told of a change, so each looks for one when it leaves the fast path anyway.
inline constinit Atomic<uint32_t> changes{0};  // added to with release, to pair with the acquire in catch_up()
[[gnu::tls_model("initial-exec")]] inline constinit thread_local uint32_t changes_seen = 0;

inline bool has_changed() { return changes_seen != changes.load(kRelaxed); }

[[gnu::cold]] void catch_up();

// At exit: writes the process's own file, if the profile was ever on.
void finish();

}  // namespace arena::profile
