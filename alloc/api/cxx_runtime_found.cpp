// A program that has the runtime linked in statically, and takes its operators from us, holds only the parts that its
// own code uses. That may leave out std::bad_alloc, the function that throws it, and the nothrow operators.
#include <array>
#include <cstddef>

#include "api/cxx_runtime.hpp"
#include "os/report.hpp"
#include "os/symbols.hpp"

// Weak references make such a program export the parts that it has.
#define ARENA_IF_LINKED extern "C" [[gnu::weak, gnu::visibility("default")]]
ARENA_IF_LINKED std::new_handler _ZSt15get_new_handlerv();
ARENA_IF_LINKED void _ZSt17__throw_bad_allocv();
ARENA_IF_LINKED const char _ZTISt9bad_alloc[];
ARENA_IF_LINKED const char _ZTISt9exception[];
ARENA_IF_LINKED void* __cxa_allocate_exception(size_t bytes) noexcept;
ARENA_IF_LINKED void __cxa_throw(void* exception, void* type, void (*destroy)(void*));
ARENA_IF_LINKED void* __cxa_begin_catch(void* exception) noexcept;
ARENA_IF_LINKED void __cxa_end_catch();
ARENA_IF_LINKED void __gxx_personality_v0();

// A shared runtime that is opened later binds to those exports, and must then use the same state and pool with them.
ARENA_IF_LINKED std::new_handler _ZSt15set_new_handlerPFvvE(std::new_handler handler);
ARENA_IF_LINKED void __cxa_get_globals();
ARENA_IF_LINKED void __cxa_get_globals_fast();
ARENA_IF_LINKED void __cxa_free_exception(void* exception) noexcept;

#define ARENA_LINKED_OR_FOUND(symbol) linked_or_found(symbol, #symbol)

namespace arena::cxx_runtime {
namespace {

[[gnu::used]] constexpr auto kSharedHandler = _ZSt15set_new_handlerPFvvE;
[[gnu::used]] constexpr std::array kSharedState{__cxa_get_globals, __cxa_get_globals_fast};
[[gnu::used]] constexpr auto kSharedPool = __cxa_free_exception;

template <typename Symbol>
Symbol* linked_or_found(Symbol* linked, const char* name) {
  return linked != nullptr ? linked : reinterpret_cast<Symbol*>(os::find_in_cxx_runtime(name));
}

// A std::bad_alloc as the Itanium C++ ABI lays it out, followed by its own virtual table.
struct BadAlloc {
  explicit BadAlloc(const void* its_type) : type(its_type) {}

  const void* table = &destroy;
  ptrdiff_t offset_to_top = 0;
  const void* type;
  void (*destroy)(BadAlloc*) = [](BadAlloc*) {};
  void (*destroy_and_delete)(BadAlloc*) = destroy;
  const char* (*what)(const BadAlloc*) = [](const BadAlloc*) { return "std::bad_alloc"; };
};

// Where the type std::bad_alloc is missing, no handler names it, and its base class matches the same ones.
void throw_from_parts() {
  const auto allocate = ARENA_LINKED_OR_FOUND(__cxa_allocate_exception);
  const auto raise = ARENA_LINKED_OR_FOUND(__cxa_throw);
  const char* type = ARENA_LINKED_OR_FOUND(_ZTISt9bad_alloc);
  if (type == nullptr) type = ARENA_LINKED_OR_FOUND(_ZTISt9exception);
  if (allocate == nullptr || raise == nullptr || type == nullptr) return;
  raise(new (allocate(sizeof(BadAlloc))) BadAlloc(type), const_cast<char*>(type), nullptr);
}

// Our own catch works only with a runtime that was there when we were loaded.
bool can_catch() {
  return __gxx_personality_v0 != nullptr && __cxa_begin_catch != nullptr && __cxa_end_catch != nullptr;
}

// A program's exported personality routine also serves the libraries that it opens, which unwind with libgcc_s. Under
// -static-libgcc the routine uses the program's own unwinder, which aborts unless it has thrown before. Where
// __cxa_rethrow is exported too, the exports are not of our making.
[[gnu::constructor]] void prepare_static_unwinder() {
  if (!can_catch() || os::find_in_cxx_runtime("__cxa_rethrow") != nullptr) return;
  or_null(+[]() -> void* { return throw_from_parts(), nullptr; });
}

// A runtime's own nothrow operator calls the throwing one, as the standard says.
template <typename... Arguments>
void* call_nothrow(const char* name, void* (*throwing)(Arguments...), Arguments... arguments) {
  const auto nothrow = reinterpret_cast<void* (*)(Arguments..., const std::nothrow_t&)>(os::find_in_cxx_runtime(name));
  if (nothrow != nullptr) return nothrow(arguments..., std::nothrow_t{});
  return can_catch() ? or_null(throwing, arguments...) : throwing(arguments...);
}

}  // namespace

std::new_handler get_new_handler() {
  const auto get = ARENA_LINKED_OR_FOUND(_ZSt15get_new_handlerv);
  return get == nullptr ? nullptr : get();
}

bool has_exceptions() { return ARENA_LINKED_OR_FOUND(__cxa_throw) != nullptr; }

void throw_bad_alloc() {
  if (const auto raise = ARENA_LINKED_OR_FOUND(_ZSt17__throw_bad_allocv)) raise();
  throw_from_parts();
  stop("operator new is out of memory, and no C++ runtime is there to throw", 0);
}

void* new_or_null(size_t size) { return call_nothrow<size_t>("_ZnwmRKSt9nothrow_t", operator new, size); }

void* new_or_null(size_t size, std::align_val_t alignment) {
  return call_nothrow<size_t, std::align_val_t>("_ZnwmSt11align_val_tRKSt9nothrow_t", operator new, size, alignment);
}

void* new_array_or_null(size_t size) { return call_nothrow<size_t>("_ZnamRKSt9nothrow_t", operator new[], size); }

void* new_array_or_null(size_t size, std::align_val_t alignment) {
  return call_nothrow<size_t, std::align_val_t>("_ZnamSt11align_val_tRKSt9nothrow_t", operator new[], size, alignment);
}

}  // namespace arena::cxx_runtime
