// Settings that change while the program runs.
#pragma once

#include <cstdint>

namespace arena::api {

// Lets the heap act on a change that arena_set() has just made. The caller holds no lock and is in no heap.
void settings_changed();

// For the end of a slow call that finds profile::has_changed(). `caller` is the code that allocates.
[[gnu::cold]] void heed_profile(uintptr_t caller);

}  // namespace arena::api
