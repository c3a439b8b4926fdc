// What operator new needs of the C++ runtime when memory runs out. The static library links to it. The shared ones find
// it at that moment, so that a C program does not load it and C++ code may still arrive by dlopen.
#pragma once

#include <cstddef>
#include <new>

namespace arena::cxx_runtime {

std::new_handler get_new_handler();

// A program that neither throws nor catches takes no code for that from a static runtime.
bool has_exceptions();

[[noreturn]] void throw_bad_alloc();

// Call operator new, and turn its exception into null.
void* new_or_null(size_t size);
void* new_or_null(size_t size, std::align_val_t alignment);
void* new_array_or_null(size_t size);
void* new_array_or_null(size_t size, std::align_val_t alignment);

#ifdef __cpp_exceptions  // only in the two files that define the above
template <typename... Arguments>
void* or_null(void* (*throwing)(Arguments...), Arguments... arguments) {
  try {
    return throwing(arguments...);
  } catch (...) {
    return nullptr;
  }
}
#endif

}  // namespace arena::cxx_runtime
