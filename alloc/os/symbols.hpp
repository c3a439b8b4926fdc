// Looking at the loaded libraries. dlsym would miss a C++ runtime that was opened with
// RTLD_LOCAL, and dlopen allocates, while this is needed when memory has run out.
#pragma once

#include <cstdint>

namespace arena::os {

// The function's address in the first library that defines both it and __cxa_throw or std::__throw_bad_alloc, or null.
void* find_function(const char* name);

// The same in the first that defines both it and _Unwind_Backtrace.
void* find_in_unwinder(const char* name);

// Whether code at this address belongs to the dynamic loader, whose tables pthread_create reads.
bool is_in_loader(uintptr_t code);

}  // namespace arena::os
