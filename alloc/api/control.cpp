// Exported functions that concern the heap as a whole.
#include <malloc.h>

#include <climits>

#include "api/calls.hpp"
#include "api/checked.hpp"
#include "api/steer.hpp"
#include "api/watch.hpp"
#include "front/blocks.hpp"
#include "front/lifecycle.hpp"
#include "front/slow_call.hpp"
#include "include/arena.h"
#include "returning/allowance.hpp"
#include "returning/helper.hpp"
#include "settings/settings.hpp"

void arena::api::settings_changed() {
  if (this_thread.is_inside) return;
  if (settings.helper_thread == HelperThread::kAlways) lifecycle::note_this_thread();
  {
    const watch::Pause pause;  // starting a thread allocates
    helper::reconsider();
  }
  settle();
}

void arena::api::settle() {
  const SlowCall call;
  returning::settle(this_thread.seat.cache);
}

size_t arena::api::trim() {
  if constexpr (kChecked) checked::release_quarantine();
  return blocks::trim();
}

extern "C" {

const char* arena_version() { return ARENA_VERSION_TEXT; }

const char* arena_design() { return arena::kDesignNames[static_cast<size_t>(arena::settings.design)].data(); }

size_t arena_trim() { return arena::api::trim(); }

#ifndef ARENA_WITHOUT_MALLOC  // as in the Rust crate, where libc keeps its own
ARENA_API int malloc_trim(size_t /*pad*/) ARENA_LIBC { return arena_trim() != 0 ? 1 : 0; }

// The other parameters tune parts of glibc's allocator that have no counterpart here, and programs check for success.
ARENA_API int mallopt(int parameter, int value) ARENA_LIBC {
  using namespace arena;              // NOLINT(google-build-using-namespace): the exported names must be global
  constexpr int kTrimThreshold = -1;  // glibc's M_TRIM_THRESHOLD and M_MMAP_MAX, which musl does not define
  constexpr int kMmapMax = -4;
  if (parameter == kTrimThreshold)
    returning::keep_on_request(value < 0 || value == INT_MAX ? returning::kEverything : static_cast<size_t>(value));
  if (parameter == kMmapMax) returning::keep_mappings(value <= 0);
  return 1;
}

ARENA_API int __libc_mallopt(int parameter, int value) ARENA_LIBC __attribute__((alias("mallopt")));
#endif

}  // extern "C"
