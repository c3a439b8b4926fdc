// What operator new needs of the C++ runtime when memory runs out. The static library links to it. The shared ones find
// it at that moment, so that a C program does not load it and C++ code may still arrive by dlopen.
#pragma once

#include <cstddef>
#include <new>

namespace arena::cxx_runtime {

std::new_handler get_new_handler();

[[noreturn]] void throw_bad_alloc();

// Call operator new, and turn its exception into null.
void* new_or_null(size_t size) noexcept;
void* new_or_null(size_t size, std::align_val_t alignment) noexcept;
void* new_array_or_null(size_t size) noexcept;
void* new_array_or_null(size_t size, std::align_val_t alignment) noexcept;

}  // namespace arena::cxx_runtime
