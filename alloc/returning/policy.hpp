// The one place that decides what goes back, and when. Free memory goes back for one of three reasons:
//
//   amount   the account shows more than the allowance (allowance.hpp)
//   age      it has served nobody for most of ARENA_RETURN_DELAY
//   growth   the process is taking new pages past its peak, while these did not fit
//
// Its callers are the slow paths, which pay in slices, the helper thread, and malloc_trim. None of them holds a lock or
// is inside a cache. `own` is the caller's cache, or null.
#pragma once

#include "caches/thread_cache.hpp"
#include "os/sync.hpp"

namespace arena::returning {

// One slice, if anything is due. A call on a large block pays for `block_bytes` on top. True if the caller should come
// back at its next call, even if that could take the fast path.
bool keep_up(ThreadCache* own, size_t shard, size_t block_bytes);

// Does all that is due.
void settle(ThreadCache* own);

// Returns all free memory now. The result is in bytes.
size_t trim(ThreadCache* own);

// After an allocation has failed: trims, and gives up free address space too.
void make_room(ThreadCache* own);

// ---- For the helper thread ----

os::Milliseconds tick_length();

// Lets a tick pass. The work is left to slices.
void tick();

// One slice. False if nothing is due any more.
bool work();

// Whether a later tick could find anything to return.
bool holds_anything();

// ---- Fork ----

void before_fork();
void after_fork_in_child();

// A child has no helper, and has not earned its parent's reserve.
void start_anew();

}  // namespace arena::returning
