// A program that never calls operator new takes nothing from this file.
#include "api/cxx_runtime.hpp"

namespace arena::cxx_runtime {

std::new_handler get_new_handler() { return std::get_new_handler(); }

bool has_exceptions() { return true; }

void throw_bad_alloc() { throw std::bad_alloc(); }

void* new_or_null(size_t size) { return or_null<size_t>(operator new, size); }

void* new_or_null(size_t size, std::align_val_t alignment) {
  return or_null<size_t, std::align_val_t>(operator new, size, alignment);
}

void* new_array_or_null(size_t size) { return or_null<size_t>(operator new[], size); }

void* new_array_or_null(size_t size, std::align_val_t alignment) {
  return or_null<size_t, std::align_val_t>(operator new[], size, alignment);
}

}  // namespace arena::cxx_runtime
