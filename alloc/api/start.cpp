#include "api/start.hpp"

#include <unistd.h>

#include "api/inspect.hpp"
#include "front/lifecycle.hpp"
#include "returning/helper.hpp"
#include "settings/settings.hpp"

namespace arena::api {

#ifdef ARENA_LINKED_IN
[[gnu::used]] constexpr const bool* kStandIn = &stands_in_for_libc;
#endif

// The shared library is linked to be initialised first. Its fork handlers then run closest to the fork, but libc has
// not set `environ` yet; glibc passes it to constructors.
void start(int /*argc*/, char** /*argv*/, char** environment) {
  lifecycle::start(environ != nullptr ? environ : environment);
  inspect::start();
  if (settings.helper_thread != HelperThread::kAlways) return;
  lifecycle::note_this_thread();
  helper::start_if_wanted();
}

}  // namespace arena::api
