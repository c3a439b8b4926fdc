// The functions behind GlobalAlloc, each with its fast path inside. Sizes are never 0.
#include "api/extras.hpp"

namespace api = arena::api;
namespace extras = arena::extras;

extern "C" {

void* arena_rust_allocate(size_t size) { return extras::allocate(size); }

void* arena_rust_allocate_aligned(size_t size, size_t alignment) {
  return api::allocate_aligned(size, ARENA_CALLER, alignment);
}

void* arena_rust_allocate_zeroed(size_t size, size_t alignment) { return extras::allocate_zeroed(size, alignment); }

// One look at the address finds the bin, whatever the size and the alignment were.
void arena_rust_free(void* pointer) { extras::free(pointer); }

void* arena_rust_resize(void* pointer, size_t size) { return api::resize(pointer, size, ARENA_CALLER); }

void* arena_rust_resize_aligned(void* pointer, size_t size, size_t alignment) {
  return extras::resize_aligned(pointer, size, alignment, ARENA_CALLER);
}

}  // extern "C"
