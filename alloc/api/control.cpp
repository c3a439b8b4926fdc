// Exported functions that concern the heap as a whole.
#include <malloc.h>

#include "api/calls.hpp"
#include "api/checked.hpp"
#include "api/steer.hpp"
#include "designs/upkeep.hpp"
#include "include/arena.h"
#include "settings/settings.hpp"

// The heap reads each setting when it needs it.
void arena::api::settings_changed() {}

extern "C" {

const char* arena_version() { return ARENA_VERSION_TEXT; }

const char* arena_design() { return arena::kDesignNames[static_cast<size_t>(arena::settings.design)].data(); }

size_t arena_trim() {
  if constexpr (arena::api::kChecked) arena::checked::release_quarantine();
  return arena::upkeep::trim();
}

#ifndef ARENA_WITHOUT_MALLOC  // as in the Rust crate, where libc keeps its own
ARENA_API int malloc_trim(size_t /*pad*/) ARENA_LIBC { return arena_trim() != 0 ? 1 : 0; }

// Its parameters tune parts of glibc's allocator that have no counterpart here, and programs check for success.
ARENA_API int mallopt(int /*parameter*/, int /*value*/) ARENA_LIBC { return 1; }
#endif

}  // extern "C"
