// The only file that is compiled with exceptions. A program that never calls operator new takes nothing from it.
#include "api/cxx_runtime.hpp"

namespace arena::cxx_runtime {
namespace {

template <typename Allocate>
void* or_null(Allocate allocate) noexcept {
  try {
    return allocate();
  } catch (...) {
    return nullptr;
  }
}

}  // namespace

std::new_handler get_new_handler() { return std::get_new_handler(); }

void throw_bad_alloc() { throw std::bad_alloc(); }

void* new_or_null(size_t size) noexcept {
  return or_null([&] { return operator new(size); });
}

void* new_or_null(size_t size, std::align_val_t alignment) noexcept {
  return or_null([&] { return operator new(size, alignment); });
}

void* new_array_or_null(size_t size) noexcept {
  return or_null([&] { return operator new[](size); });
}

void* new_array_or_null(size_t size, std::align_val_t alignment) noexcept {
  return or_null([&] { return operator new[](size, alignment); });
}

}  // namespace arena::cxx_runtime
