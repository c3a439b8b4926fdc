// Calls from a signal handler that has interrupted a slow path on its own thread.
//
// No standard allows them, but many a handler calls exit, whose handlers allocate and free. The thread may hold any
// lock then, and will never let go of it. So such an allocation is cut from a mapping of its own and is never reused,
// and such a free does nothing.
#pragma once

#include <cstddef>
#include <cstdint>

namespace arena::reentry {

// Zeroed, or 0.
uintptr_t allocate(size_t size, size_t alignment);

// The usable size of such a block, and 0 for any other address.
size_t size_of(uintptr_t block);

}  // namespace arena::reentry
