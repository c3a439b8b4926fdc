// Runs out of memory with the C++ runtime linked in statically. The linker takes only the parts of it that the program
// uses, so a macro chooses how much that is.
#include <dlfcn.h>

#include <new>

#include "churn.h"

namespace {

constexpr size_t kTooMuch = size_t{1} << 60;
int handler_calls = 0;

void check_nothrow_forms_give_null(std::new_handler handler) {
  std::set_new_handler(handler);
  CHECK(operator new(kTooMuch, std::nothrow) == nullptr);
  std::set_new_handler(handler);
  CHECK(operator new[](kTooMuch, std::align_val_t{64}, std::nothrow) == nullptr);
  std::set_new_handler(nullptr);
}

#ifdef CAUGHT
void check_exceptions() {
  const char* what = "";
  try {
    operator delete(operator new(kTooMuch));
  } catch (const CAUGHT& error) {
    what = error.what();
  }
  CHECK(strcmp(what, "std::bad_alloc") == 0);
  check_nothrow_forms_give_null([] { throw 1; });
}
#endif

}  // namespace

// The argument is a plug-in, which brings the shared runtime.
int main(int argc, char** argv) {
  if (argc == 2) reinterpret_cast<void (*)()>(dlsym(dlopen(argv[1], RTLD_NOW), "run_plugin"))();
  check_nothrow_forms_give_null(nullptr);
  check_nothrow_forms_give_null([] { ++handler_calls, std::set_new_handler(nullptr); });
  CHECK(handler_calls == 2);
#ifdef CAUGHT
  check_exceptions();
#endif
}
