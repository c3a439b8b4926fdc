// The calling thread's stack, read from the unwind tables, and so without frame pointers. libgcc's unwinder would have
// to be loaded from inside malloc, by calls that a sandbox may kill for, and takes several times as long.
#pragma once

#include <cstdint>
#include <span>

namespace arena::os {

// At the start. True where libc finds a module's tables without a lock, as glibc does from 2.35 on in a program that is
// linked dynamically. Elsewhere unwind() blocks signals, which is a system call, and may call malloc.
bool prepare_to_unwind();

// The return addresses from `caller`, the code that called the allocator, outwards. They end at code without tables, or
// at the frame of a signal. Where unwinding is not possible, it is `caller` alone.
std::span<uintptr_t> unwind(uintptr_t caller, std::span<uintptr_t> room);

}  // namespace arena::os
