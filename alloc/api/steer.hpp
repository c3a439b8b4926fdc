// Settings that change while the program runs.
#pragma once

namespace arena::api {

// Lets the heap act on a change that arena_set() has just made. The caller holds no lock and is in no heap.
void settings_changed();

}  // namespace arena::api
