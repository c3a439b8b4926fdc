// The calling thread's stack, read from the unwind tables by libgcc, and so without frame pointers.
#pragma once

#include <cstdint>
#include <span>

namespace arena::os {

// Both may call malloc. `caller` is the code that called the allocator.

// Loads libgcc_s, once, unless the moment is wrong for that: then it is false, and a later call will.
bool prepare_to_unwind(uintptr_t caller);

// The return addresses from `caller` outwards, in `room`. Where unwinding is not possible, `caller` alone.
std::span<uintptr_t> unwind(uintptr_t caller, std::span<uintptr_t> room);

}  // namespace arena::os
