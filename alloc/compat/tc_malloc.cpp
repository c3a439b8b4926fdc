// gperftools' tc_* functions. Programs define malloc and new by them, so those that allocate call neither.
#include <atomic>
#include <cerrno>

#include "api/cxx_runtime.hpp"
#include "api/extras.hpp"
#include "include/arena.h"
#include "stats/reports.hpp"

using std::align_val_t;
using std::nothrow_t;

namespace {

using namespace arena;  // NOLINT(google-build-using-namespace): the exported names must be global

constinit std::atomic<int> new_mode{0};

// After new has failed.
[[gnu::cold]] void* retry_or_throw(size_t size, size_t alignment, uintptr_t caller) {
  for (;;) {
    const std::new_handler handler = cxx_runtime::get_new_handler();
    if (handler == nullptr) cxx_runtime::throw_bad_alloc();
    handler();
    if (void* block = api::allocate_aligned(size, caller, alignment)) return block;
  }
}

// Only the C++ runtime can catch what the handler throws.
[[gnu::cold]] void* retry_or_null(size_t size, size_t alignment) {
  return cxx_runtime::get_new_handler() == nullptr ? nullptr : cxx_runtime::new_or_null(size, align_val_t{alignment});
}

// After a C function has failed.
[[gnu::cold]] void* retry_in_new_mode(size_t size, size_t alignment = kBlockAlignment) {
  void* block = new_mode != 0 ? retry_or_null(size, alignment) : nullptr;
  return block != nullptr ? block : api::fail(ENOMEM);
}

[[gnu::always_inline]] inline void* allocate_aligned(size_t size, size_t alignment) {
  void* block = api::allocate_aligned(size, ARENA_CALLER, alignment);
  return block != nullptr ? block : retry_in_new_mode(size, alignment);
}

// With int, values past 2 GiB wrap around.
template <typename Number>
stats::MallInfo<Number> describe_heap() {
  const extras::Totals totals = extras::totals();
  stats::MallInfo<Number> info{};
  info.arena = static_cast<Number>(totals.mapped_bytes);
  info.fsmblks = static_cast<Number>(totals.cached_bytes());
  info.uordblks = static_cast<Number>(totals.live_bytes);
  info.fordblks = static_cast<Number>(totals.span_free_bytes + totals.returned_bytes());
  return info;
}

}  // namespace

#define ARENA_SAME_AS(function) __attribute__((alias(#function)))

extern "C" {

// The release whose interface this is.
ARENA_API const char* tc_version(int* major, int* minor, const char** patch) {
  if (major != nullptr) *major = 2;
  if (minor != nullptr) *minor = 18;
  if (patch != nullptr) *patch = "";
  return "gperftools 2.18 (arena " ARENA_VERSION_TEXT ")";
}

ARENA_API int tc_set_new_mode(int mode) { return new_mode.exchange(mode); }

ARENA_API int tc_query_new_mode() { return new_mode; }

// ---- C ----

ARENA_API void* tc_malloc_skip_new_handler(size_t size) { return extras::allocate(size); }

ARENA_API void* tc_malloc(size_t size) {
  void* block = extras::allocate(size);
  return block != nullptr ? block : retry_in_new_mode(size);
}

ARENA_API void* tc_calloc(size_t count, size_t size) {
  const size_t bytes = api::product(count, size);
  if (void* block = extras::allocate_zeroed(bytes, kBlockAlignment)) return block;
  void* block = retry_in_new_mode(bytes);
  return block != nullptr ? std::memset(block, 0, bytes) : nullptr;
}

ARENA_API void* tc_realloc(void* pointer, size_t size) {
  void* block = pointer == nullptr ? extras::allocate(size) : api::resize(pointer, size, ARENA_CALLER);
  if (block != nullptr || size == 0) return block;
  block = retry_in_new_mode(size);
  if (block == nullptr || pointer == nullptr) return block;
  std::memcpy(block, pointer, std::min(size, extras::usable_size(pointer)));
  extras::free(pointer);
  return block;
}

ARENA_API void* tc_memalign(size_t alignment, size_t size) {
  return alignment > SIZE_MAX / 2 + 1 ? api::fail(EINVAL) : allocate_aligned(size, std::bit_ceil(alignment));
}

ARENA_API int tc_posix_memalign(void** result, size_t alignment, size_t size) {
  if (!is_power_of_two(alignment) || alignment < sizeof(void*)) return EINVAL;
  void* block = allocate_aligned(size, alignment);
  if (block == nullptr) return ENOMEM;
  *result = block;
  return 0;
}

ARENA_API void* tc_valloc(size_t size) { return allocate_aligned(size, os::page_size()); }

// A block that is aligned to a page is whole pages.
ARENA_API void* tc_pvalloc(size_t size) ARENA_SAME_AS(tc_valloc);

ARENA_API void tc_free(void* pointer) { extras::free(pointer); }

ARENA_API size_t tc_malloc_size(void* pointer) { return pointer == nullptr ? 0 : extras::usable_size(pointer); }

ARENA_API int tc_mallopt(int /*parameter*/, int /*value*/) { return 1; }

void malloc_stats_print(void (*write)(void*, const char*), void* context, const char* options);

ARENA_API void tc_malloc_stats() { malloc_stats_print(nullptr, nullptr, nullptr); }

ARENA_API stats::MallInfo<int> tc_mallinfo() { return describe_heap<int>(); }

ARENA_API stats::MallInfo<size_t> tc_mallinfo2() { return describe_heap<size_t>(); }

// ---- C++ ----

ARENA_API void* tc_new(size_t size) {
  void* block = extras::allocate(size);
  return block != nullptr ? block : retry_or_throw(size, kBlockAlignment, ARENA_CALLER);
}

ARENA_API void* tc_new_nothrow(size_t size, const nothrow_t& /*tag*/) {
  void* block = extras::allocate(size);
  return block != nullptr ? block : retry_or_null(size, kBlockAlignment);
}

ARENA_API void* tc_new_aligned(size_t size, size_t alignment) {
  void* block = api::allocate_aligned(size, ARENA_CALLER, alignment);
  return block != nullptr ? block : retry_or_throw(size, alignment, ARENA_CALLER);
}

ARENA_API void* tc_new_aligned_nothrow(size_t size, size_t alignment, const nothrow_t& /*tag*/) {
  void* block = api::allocate_aligned(size, ARENA_CALLER, alignment);
  return block != nullptr ? block : retry_or_null(size, alignment);
}

ARENA_API void* tc_newarray(size_t) ARENA_SAME_AS(tc_new);
ARENA_API void* tc_newarray_nothrow(size_t, const nothrow_t&) ARENA_SAME_AS(tc_new_nothrow);
ARENA_API void* tc_newarray_aligned(size_t, size_t) ARENA_SAME_AS(tc_new_aligned);
ARENA_API void* tc_newarray_aligned_nothrow(size_t, size_t, const nothrow_t&) ARENA_SAME_AS(tc_new_aligned_nothrow);

// These need only their first argument. Callers pass the others in registers, where they do no harm.
ARENA_API void tc_cfree(void*) ARENA_SAME_AS(tc_free);
ARENA_API void tc_free_sized(void*) ARENA_SAME_AS(tc_free);
ARENA_API void tc_free_aligned_sized(void*) ARENA_SAME_AS(tc_free);
ARENA_API void tc_delete(void*) ARENA_SAME_AS(tc_free);
ARENA_API void tc_delete_sized(void*) ARENA_SAME_AS(tc_free);
ARENA_API void tc_delete_nothrow(void*) ARENA_SAME_AS(tc_free);
ARENA_API void tc_delete_aligned(void*) ARENA_SAME_AS(tc_free);
ARENA_API void tc_delete_sized_aligned(void*) ARENA_SAME_AS(tc_free);
ARENA_API void tc_delete_aligned_nothrow(void*) ARENA_SAME_AS(tc_free);
ARENA_API void tc_deletearray(void*) ARENA_SAME_AS(tc_free);
ARENA_API void tc_deletearray_sized(void*) ARENA_SAME_AS(tc_free);
ARENA_API void tc_deletearray_nothrow(void*) ARENA_SAME_AS(tc_free);
ARENA_API void tc_deletearray_aligned(void*) ARENA_SAME_AS(tc_free);
ARENA_API void tc_deletearray_sized_aligned(void*) ARENA_SAME_AS(tc_free);
ARENA_API void tc_deletearray_aligned_nothrow(void*) ARENA_SAME_AS(tc_free);

// ---- Other systems' names, which gperftools exports and glibc does not ----

ARENA_API size_t malloc_size(void*) ARENA_SAME_AS(tc_malloc_size);
ARENA_API void __libc_cfree(void*) ARENA_SAME_AS(tc_free);
ARENA_API int __posix_memalign(void**, size_t, size_t) ARENA_SAME_AS(tc_posix_memalign);

}  // extern "C"
