// Looking at the loaded libraries. dlsym would miss a C++ runtime that was opened with
// RTLD_LOCAL, and dlopen allocates, while this is needed when memory has run out.
#pragma once

#include <cstddef>
#include <cstdint>

namespace arena::os {

// The function's address in the first library that defines both it and __cxa_throw or std::__throw_bad_alloc, or null.
void* find_function(const char* name);

// The same in the first that defines both it and _Unwind_Backtrace.
void* find_in_unwinder(const char* name);

// As dlsym with RTLD_NEXT, which would wipe the program's dlerror(). If no later library has it, the last before ours.
void* find_next_definition(const char* name);

// The thread-local data of all that is loaded. glibc takes it out of each new thread's stack.
size_t thread_local_bytes();

// Whether code at this address belongs to the dynamic loader.
bool is_in_loader(uintptr_t code);

}  // namespace arena::os
