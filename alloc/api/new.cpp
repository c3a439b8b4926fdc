// operator new and delete. The standard defines most forms by a simpler one, and a program may replace only that one.
// So each derived form first checks that the forms beneath it are still ours, and otherwise calls them.
#include <new>

#include "api/calls.hpp"
#include "api/cxx_runtime.hpp"
#include "front/fast_path.hpp"

// Weak, so that a program's own operator wins over the static library's.
#define ARENA_OPERATOR __attribute__((weak, visibility("default")))
#define ARENA_ALIAS_OF(symbol) __attribute__((alias(symbol), visibility("hidden")))

using std::align_val_t;
using std::nothrow_t;

// Names for our own definitions, which nobody can replace.
extern "C" {
void* arena_own_new(size_t) ARENA_ALIAS_OF("_Znwm");
void* arena_own_new_array(size_t) ARENA_ALIAS_OF("_Znam");
void* arena_own_aligned_new(size_t, align_val_t) ARENA_ALIAS_OF("_ZnwmSt11align_val_t");
void* arena_own_aligned_new_array(size_t, align_val_t) ARENA_ALIAS_OF("_ZnamSt11align_val_t");
void arena_own_delete(void*) noexcept ARENA_ALIAS_OF("_ZdlPv");
void arena_own_delete_array(void*) noexcept ARENA_ALIAS_OF("_ZdaPv");
void arena_own_aligned_delete(void*, align_val_t) noexcept ARENA_ALIAS_OF("_ZdlPvSt11align_val_t");
void arena_own_aligned_delete_array(void*, align_val_t) noexcept ARENA_ALIAS_OF("_ZdaPvSt11align_val_t");
}

namespace {

using namespace arena;  // NOLINT(google-build-using-namespace): the exported names must be global

// Whether the linker bound an operator's name to our definition. The compiler must not presume to know.
template <typename Function>
[[gnu::always_inline]] inline bool is_ours(Function* own, std::type_identity_t<Function>* bound) {
  asm("" : "+r"(own));
  return __builtin_expect(static_cast<long>(own == bound), 1) != 0;
}

void* try_allocate(size_t size, uintptr_t caller, size_t alignment) {
  if (!is_power_of_two(alignment)) return nullptr;
  return fast::allocate_aligned(size, alignment, [=] { return api::allocate_aligned(size, caller, alignment); });
}

// After an attempt has failed. Null once there is no new-handler.
[[gnu::cold, gnu::noinline]] void* retry(size_t size, uintptr_t caller, size_t alignment) {
  while (const std::new_handler handler = cxx_runtime::get_new_handler()) {
    handler();
    if (void* block = try_allocate(size, caller, alignment)) return block;
  }
  return nullptr;
}

[[gnu::cold, gnu::noinline]] void* retry_or_throw(size_t size, uintptr_t caller, size_t alignment) {
  if (void* block = retry(size, caller, alignment)) return block;
  cxx_runtime::throw_bad_alloc();
}

[[gnu::noinline]] void* allocate_after_miss(size_t size, uintptr_t caller) {
  void* block = api::allocate_plain(size, caller);
  return block != nullptr ? block : retry_or_throw(size, caller, kBlockAlignment);
}

[[gnu::always_inline]] inline void* allocate(size_t size) {
  return fast::allocate(size, [&]() ARENA_INLINE { return allocate_after_miss(size, ARENA_CALLER); });
}

[[gnu::always_inline]] inline void release(void* pointer, size_t size = api::kUnknownSize) {
  fast::free(pointer, [&] { api::free(pointer, api::kChecked ? size : api::kUnknownSize); });
}

// A nothrow form needs the throwing one only if that is replaced, or has a new-handler that may throw.
template <typename Otherwise>
[[gnu::always_inline]] inline void* allocate_or_null(bool forms_are_ours, size_t size, size_t alignment,
                                                     Otherwise otherwise) {
  if (forms_are_ours) {
    void* block = try_allocate(size, ARENA_CALLER, alignment);
    if (block != nullptr || cxx_runtime::get_new_handler() == nullptr) return block;
    if (!cxx_runtime::has_exceptions()) return retry(size, ARENA_CALLER, alignment);
  }
  return otherwise();
}

bool new_is_ours() { return is_ours(arena_own_new, operator new); }
bool aligned_new_is_ours() { return is_ours(arena_own_aligned_new, operator new); }
bool delete_is_ours() { return is_ours(arena_own_delete, operator delete); }
bool aligned_delete_is_ours() { return is_ours(arena_own_aligned_delete, operator delete); }
bool delete_array_is_ours() { return delete_is_ours() && is_ours(arena_own_delete_array, operator delete[]); }

// Sized delete is the commonest form, so it does not check on every call: its gate is open only if nothing is replaced.
[[gnu::constructor(101)]] void open_gate_of_delete() {
  delete_is_all_ours = delete_is_ours();
  this_thread.connect();
}

}  // namespace

// ---- The four forms that the others are defined by ----

ARENA_OPERATOR void* operator new(size_t size) { return allocate(size); }

ARENA_OPERATOR void* operator new(size_t size, align_val_t alignment) {
  void* block = try_allocate(size, ARENA_CALLER, static_cast<size_t>(alignment));
  return block != nullptr ? block : retry_or_throw(size, ARENA_CALLER, static_cast<size_t>(alignment));
}

ARENA_OPERATOR void operator delete(void* pointer) noexcept { release(pointer); }

ARENA_OPERATOR void operator delete(void* pointer, align_val_t /*alignment*/) noexcept { release(pointer); }

// ---- Arrays ----

ARENA_OPERATOR void* operator new[](size_t size) { return new_is_ours() ? allocate(size) : operator new(size); }

ARENA_OPERATOR void* operator new[](size_t size, align_val_t alignment) { return operator new(size, alignment); }

ARENA_OPERATOR void operator delete[](void* pointer) noexcept {
  delete_is_ours() ? release(pointer) : operator delete(pointer);
}

ARENA_OPERATOR void operator delete[](void* pointer, align_val_t alignment) noexcept {
  operator delete(pointer, alignment);
}

// ---- Sized ----

ARENA_OPERATOR void operator delete(void* pointer, size_t size) noexcept {
  const auto miss = [&] { delete_is_ours() ? api::free(pointer, size) : operator delete(pointer); };
  fast::free(pointer, miss, *this_thread.deleting);
}

ARENA_OPERATOR void operator delete[](void* pointer, size_t size) noexcept {
  delete_array_is_ours() ? release(pointer, size) : operator delete[](pointer);
}

ARENA_OPERATOR void operator delete(void* pointer, size_t size, align_val_t alignment) noexcept {
  aligned_delete_is_ours() ? release(pointer, size) : operator delete(pointer, alignment);
}

ARENA_OPERATOR void operator delete[](void* pointer, size_t size, align_val_t alignment) noexcept {
  const bool ours = aligned_delete_is_ours() && is_ours(arena_own_aligned_delete_array, operator delete[]);
  ours ? release(pointer, size) : operator delete[](pointer, alignment);
}

// ---- Nothrow ----

ARENA_OPERATOR void* operator new(size_t size, const nothrow_t& /*tag*/) noexcept {
  return allocate_or_null(new_is_ours(), size, kBlockAlignment, [&] { return cxx_runtime::new_or_null(size); });
}

ARENA_OPERATOR void* operator new[](size_t size, const nothrow_t& /*tag*/) noexcept {
  const bool ours = new_is_ours() && is_ours(arena_own_new_array, operator new[]);
  return allocate_or_null(ours, size, kBlockAlignment, [&] { return cxx_runtime::new_array_or_null(size); });
}

ARENA_OPERATOR void* operator new(size_t size, align_val_t alignment, const nothrow_t& /*tag*/) noexcept {
  return allocate_or_null(aligned_new_is_ours(), size, static_cast<size_t>(alignment),
                          [&] { return cxx_runtime::new_or_null(size, alignment); });
}

ARENA_OPERATOR void* operator new[](size_t size, align_val_t alignment, const nothrow_t& /*tag*/) noexcept {
  const bool ours = aligned_new_is_ours() && is_ours(arena_own_aligned_new_array, operator new[]);
  return allocate_or_null(ours, size, static_cast<size_t>(alignment),
                          [&] { return cxx_runtime::new_array_or_null(size, alignment); });
}

ARENA_OPERATOR void operator delete(void* pointer, const nothrow_t& /*tag*/) noexcept { operator delete(pointer); }

ARENA_OPERATOR void operator delete[](void* pointer, const nothrow_t& /*tag*/) noexcept { operator delete[](pointer); }

ARENA_OPERATOR void operator delete(void* pointer, align_val_t alignment, const nothrow_t& /*tag*/) noexcept {
  operator delete(pointer, alignment);
}

ARENA_OPERATOR void operator delete[](void* pointer, align_val_t alignment, const nothrow_t& /*tag*/) noexcept {
  operator delete[](pointer, alignment);
}
