// The general path of every exported function. Whatever has to see each call (a watch, the checked library) diverts the
// thread here, so the fast path knows nothing of it.
//
// An allocation that has missed the fast path takes the first of these steps that can serve it:
//
//   allocate_plain, allocate_aligned   a stack, a run over 1 KiB, or a new run
//   allocate_while_profiling           not sampled: back to the bins
//   allocate_in_full                   anything, past the watches, requests from outside, the sampler and the checks
#pragma once

#include "large/large.hpp"
#include "slabs/size_classes.hpp"

// libc's declarations say noexcept with glibc, and nothing with musl.
#ifdef __GLIBC__
#define ARENA_LIBC noexcept
#else
#define ARENA_LIBC
#endif

namespace arena::api {

#ifdef ARENA_CHECKED
inline constexpr bool kChecked = true;
#else
inline constexpr bool kChecked = false;
#endif

inline constexpr size_t kUnknownSize = SIZE_MAX;

// The code that called the exported function. Inside a lambda, it needs that lambda marked ARENA_INLINE.
#define ARENA_INLINE __attribute__((always_inline))
#define ARENA_CALLER ::arena::address_of(__builtin_return_address(0))

// Null and ENOMEM on failure. `alignment` is a power of two.
void* allocate(size_t size, uintptr_t caller, size_t alignment = kBlockAlignment, Fill fill = Fill::kAnything);

// allocate() for malloc and new, after their fast path has missed.
void* allocate_plain(size_t size, uintptr_t caller);

// allocate() for the aligned functions, with their fast path.
void* allocate_aligned(size_t size, uintptr_t caller, size_t alignment);

// `size` is what a sized free was told.
void free(void* pointer, size_t size = kUnknownSize);

// As realloc, for a pointer that is not null.
void* resize(void* pointer, size_t size, uintptr_t caller);

size_t usable_size(void* pointer);

// The largest size stands for a product that overflows, and fails like it.
inline size_t product(size_t count, size_t size) {
  size_t bytes = 0;
  return __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes;
}

// Sets errno.
[[gnu::cold]] void* fail(int error);

}  // namespace arena::api
