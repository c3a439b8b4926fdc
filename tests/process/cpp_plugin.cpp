// Brings the C++ library into a C program, privately, long after the allocator has started.
#include <exception>
#include <new>

#include "churn.h"

namespace {

constexpr size_t kTooMuch = size_t{1} << 60;
int handler_calls = 0;

bool throws_bad_alloc(void* (*allocate)()) {
  try {
    try {
      allocate();
    } catch (...) {
      throw;  // needs the state that the catch has left in the runtime
    }
  } catch (const std::bad_alloc&) {
    return true;
  }
  return false;
}

}  // namespace

extern "C" void run_plugin() {
  operator delete(operator new(100), 100);
  CHECK(throws_bad_alloc([]() -> void* { std::rethrow_exception(std::make_exception_ptr(std::bad_alloc())); }));
  CHECK(throws_bad_alloc([] { return operator new(kTooMuch); }));
  CHECK(throws_bad_alloc([] { return operator new[](kTooMuch, std::align_val_t{64}); }));

  handler_calls = 0;
  std::set_new_handler([] {
    if (++handler_calls % 2 == 0) throw std::bad_alloc();
  });
  CHECK(throws_bad_alloc([] { return operator new(kTooMuch); }) && handler_calls == 2);
  CHECK(operator new(kTooMuch, std::nothrow) == nullptr&& handler_calls == 4);
  std::set_new_handler(nullptr);
}
