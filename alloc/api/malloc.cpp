// The C allocation functions. Where the standards leave a choice, they do what glibc does.
#include <malloc.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "api/calls.hpp"
#include "api/start.hpp"
#include "front/fast_path.hpp"
#include "include/arena.h"
#include "os/keep_errno.hpp"

namespace {

using namespace arena;  // NOLINT(google-build-using-namespace): the exported names must be global

// Whoever takes malloc from the static library takes the constructor with it.
[[gnu::used]] constexpr auto kConstructor = api::start;

[[gnu::always_inline]] inline void* reallocate(void* pointer, size_t size, uintptr_t caller) {
  if (pointer == nullptr) return fast::allocate(size, [=] { return api::allocate_plain(size, caller); });
  return api::resize(pointer, size, caller);
}

[[gnu::always_inline]] inline void* allocate_aligned(size_t size, size_t alignment, uintptr_t caller) {
  return fast::allocate_aligned(size, alignment, [=] { return api::allocate_aligned(size, caller, alignment); });
}

[[gnu::noinline]] int allocate_aligned_after_miss(void** result, size_t alignment, size_t size, uintptr_t caller) {
  const auto in_full = [=]() __attribute__((noinline)) {
    const os::KeepErrno keep_errno;
    return api::allocate_aligned(size, caller, alignment);
  };
  const std::optional<SizeClass> size_class = class_for(size, alignment);
  void* block = size_class ? fast::allocate_in(*size_class, in_full) : in_full();
  if (block == nullptr) return ENOMEM;
  *result = block;
  return 0;
}

// Up to a cache line, in whole units of a block, which takes no call and no masked store.
[[gnu::always_inline]] inline void* clear(void* block, size_t bytes) {
  if (bytes > kCacheLine) return std::memset(block, 0, bytes);
  const size_t last = align_down(bytes - 1, kBlockAlignment);
  const size_t middle = last / (2 * kBlockAlignment) * kBlockAlignment;
  for (const size_t offset : {size_t{0}, middle, last - middle, last}) {
    std::memset(static_cast<char*>(block) + offset, 0, kBlockAlignment);
  }
  return block;
}

[[gnu::noinline]] void* allocate_zeroed(size_t bytes, uintptr_t caller) {
  if (bytes <= kLargestInSlab) {
    const auto [block, is_zero] = fast::allocate(class_of(bytes));
    if (block != 0) return is_zero ? pointer_to(block) : std::memset(pointer_to(block), 0, bytes);
  }
  return api::allocate(bytes, caller, kBlockAlignment, Fill::kZero);
}

}  // namespace

extern "C" {

ARENA_API void* malloc(size_t size) ARENA_LIBC {
  return fast::allocate(size, [&]() ARENA_INLINE { return api::allocate_plain(size, ARENA_CALLER); });
}

ARENA_API void free(void* pointer) ARENA_LIBC {
  fast::free(pointer, [&] {
    if (pointer != nullptr) api::free(pointer);
  });
}

ARENA_API void* calloc(size_t count, size_t size) ARENA_LIBC {
  const size_t bytes = api::product(count, size);
  void* block = fast::allocate(bytes, []() -> void* { return nullptr; });
  return block != nullptr ? clear(block, bytes) : allocate_zeroed(bytes, ARENA_CALLER);
}

ARENA_API void* realloc(void* pointer, size_t size) ARENA_LIBC { return reallocate(pointer, size, ARENA_CALLER); }

ARENA_API void* reallocarray(void* pointer, size_t count, size_t size) ARENA_LIBC {
  return reallocate(pointer, api::product(count, size), ARENA_CALLER);
}

ARENA_API int posix_memalign(void** result, size_t alignment, size_t size) ARENA_LIBC {
  if (!is_power_of_two(alignment) || alignment < sizeof(void*)) return EINVAL;
  void* block = fast::allocate_aligned(size, alignment, []() -> void* { return nullptr; });
  if (block == nullptr) return allocate_aligned_after_miss(result, alignment, size, ARENA_CALLER);
  *result = block;
  return 0;
}

ARENA_API void* aligned_alloc(size_t alignment, size_t size) ARENA_LIBC {
  return is_power_of_two(alignment) ? allocate_aligned(size, alignment, ARENA_CALLER) : api::fail(EINVAL);
}

ARENA_API void* memalign(size_t alignment, size_t size) ARENA_LIBC {
  if (alignment > SIZE_MAX / 2 + 1) return api::fail(EINVAL);
  return allocate_aligned(size, std::bit_ceil(alignment), ARENA_CALLER);
}

ARENA_API void* valloc(size_t size) ARENA_LIBC { return api::allocate_aligned(size, ARENA_CALLER, os::page_size()); }

ARENA_API void* pvalloc(size_t size) ARENA_LIBC {
  const size_t page = os::page_size();
  return api::allocate_aligned(size > PTRDIFF_MAX ? size : align_up(size, page), ARENA_CALLER, page);
}

ARENA_API size_t malloc_usable_size(void* pointer) ARENA_LIBC {
  if (const size_t bytes = fast::block_bytes_at(address_of(pointer)); bytes != 0) [[likely]] {
    return bytes;
  }
  return pointer == nullptr ? 0 : api::usable_size(pointer);
}

// Through the exported free: in a plug-in that links to us, that is the host's, like the malloc that made the block.
ARENA_API void free_sized(void* pointer, size_t size) ARENA_LIBC {
  if constexpr (api::kChecked) return api::free(pointer, size);
  free(pointer);
}

ARENA_API void free_aligned_sized(void* pointer, size_t /*alignment*/, size_t size) ARENA_LIBC {
  free_sized(pointer, size);
}

// Old names, and those by which a wrapper of malloc reaches the real one.
ARENA_API void cfree(void* pointer) ARENA_LIBC __attribute__((alias("free")));
ARENA_API void* __libc_malloc(size_t size) ARENA_LIBC __attribute__((alias("malloc")));
ARENA_API void __libc_free(void* pointer) ARENA_LIBC __attribute__((alias("free")));
ARENA_API void* __libc_calloc(size_t count, size_t size) ARENA_LIBC __attribute__((alias("calloc")));
ARENA_API void* __libc_realloc(void* pointer, size_t size) ARENA_LIBC __attribute__((alias("realloc")));
ARENA_API void* __libc_memalign(size_t alignment, size_t size) ARENA_LIBC __attribute__((alias("memalign")));
ARENA_API void* __libc_valloc(size_t size) ARENA_LIBC __attribute__((alias("valloc")));
ARENA_API void* __libc_pvalloc(size_t size) ARENA_LIBC __attribute__((alias("pvalloc")));

}  // extern "C"
