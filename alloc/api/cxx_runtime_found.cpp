#include "api/cxx_runtime.hpp"
#include "os/report.hpp"
#include "os/symbols.hpp"

// Weak references make a program that has the runtime linked in statically export these two.
extern "C" {
[[gnu::weak, gnu::visibility("default")]] std::new_handler _ZSt15get_new_handlerv();
[[gnu::weak, gnu::visibility("default")]] void _ZSt17__throw_bad_allocv();
}

namespace arena::cxx_runtime {
namespace {

template <typename Function>
Function* linked_or_found(Function* linked, const char* name) {
  return linked != nullptr ? linked : reinterpret_cast<Function*>(os::find_in_cxx_runtime(name));
}

// We cannot catch. The runtime's own nothrow operator can, and the standard has it call the throwing one. Where there
// is no runtime, nothing can throw either.
template <typename... Arguments>
void* call_nothrow(const char* name, void* (*throwing)(Arguments...), Arguments... arguments) {
  const auto nothrow = reinterpret_cast<void* (*)(Arguments..., const std::nothrow_t&)>(os::find_in_cxx_runtime(name));
  return nothrow != nullptr ? nothrow(arguments..., std::nothrow_t{}) : throwing(arguments...);
}

}  // namespace

std::new_handler get_new_handler() {
  const auto get = linked_or_found(_ZSt15get_new_handlerv, "_ZSt15get_new_handlerv");
  return get == nullptr ? nullptr : get();
}

void throw_bad_alloc() {
  if (const auto raise = linked_or_found(_ZSt17__throw_bad_allocv, "_ZSt17__throw_bad_allocv")) raise();
  stop("operator new is out of memory, and no C++ runtime is there to throw", 0);
}

void* new_or_null(size_t size) noexcept { return call_nothrow<size_t>("_ZnwmRKSt9nothrow_t", operator new, size); }

void* new_or_null(size_t size, std::align_val_t alignment) noexcept {
  return call_nothrow<size_t, std::align_val_t>("_ZnwmSt11align_val_tRKSt9nothrow_t", operator new, size, alignment);
}

void* new_array_or_null(size_t size) noexcept {
  return call_nothrow<size_t>("_ZnamRKSt9nothrow_t", operator new[], size);
}

void* new_array_or_null(size_t size, std::align_val_t alignment) noexcept {
  return call_nothrow<size_t, std::align_val_t>("_ZnamSt11align_val_tRKSt9nothrow_t", operator new[], size, alignment);
}

}  // namespace arena::cxx_runtime
