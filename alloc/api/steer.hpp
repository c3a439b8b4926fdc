// Settings that change while the program runs.
#pragma once

#include <cstddef>
#include <string_view>

namespace arena::api {

// These are for a caller that holds no lock and is in no heap.

// Checks the value and puts it in force. The result is 0, or the errno of arena_set().
int set(size_t setting, std::string_view value);

// Lets the heap act on a change. It may start or end the helper, so it is not for malloc or the helper itself.
void settings_changed();

// The part of that which they may do: what the new settings no longer allow goes back at once.
void settle();

// As arena_trim(), whose name may be bound to another copy of arena.
size_t trim();

}  // namespace arena::api
