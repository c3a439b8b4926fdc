// Searches through the loaded modules. dlsym would miss a C++ runtime that was opened with RTLD_LOCAL and would wipe
// the program's dlerror(), and dlopen allocates, while some of these are needed when memory has run out.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace arena::os {

// The symbol's address in the first module that defines both it and __cxa_throw or std::__throw_bad_alloc, or null.
void* find_in_cxx_runtime(const char* name);

// The same in libc.
void* find_in_libc(const char* name);

struct Definition {
  void* address = nullptr;
  bool is_libcs = false;
};

enum class Among : uint8_t {
  kOwnExports,  // of the module that holds arena, whichever definition the loader prefers
  kLibc,
  kNext,  // as dlsym with RTLD_NEXT; or libc's, if that was loaded before arena
};

// Gives each name the first such definition, in one pass over the modules. `found` starts out empty.
void find_definitions(Among among, std::span<const char* const> names, std::span<Definition> found);

// Keeps dlclose from unmapping the module that holds arena. For a constructor: it may call dlopen.
void stay_loaded();

// The thread-local data of all that is loaded. glibc takes it out of each new thread's stack.
size_t thread_local_bytes();

// Whether code at this address belongs to the dynamic loader.
bool is_in_loader(uintptr_t code);

}  // namespace arena::os
