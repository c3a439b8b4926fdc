#include "api/start.hpp"

#include <unistd.h>

#include "api/inspect.hpp"
#include "designs/lifecycle.hpp"

namespace arena::api {

// The shared library is linked to be initialised first. Its fork handlers then run closest to the fork, but libc has
// not set `environ` yet; glibc passes it to constructors.
[[gnu::constructor(101)]] void start(int /*argc*/, char** /*argv*/, char** environment) {
  lifecycle::start(environ != nullptr ? environ : environment);
  inspect::start();
}

}  // namespace arena::api
