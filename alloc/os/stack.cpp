#include "os/stack.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/range.hpp"
#include "os/atomic.hpp"
#include "os/keep_errno.hpp"
#include "os/signals.hpp"
#include "os/symbols.hpp"

#ifdef __GLIBC__
#include <execinfo.h>
#else
namespace {
int backtrace(void** /*frames*/, int /*size*/) { return 0; }
}  // namespace
#endif

// libgcc's look-up in the unwind tables. This reference serves a static program, which has no libraries to search.
extern "C" [[gnu::weak, gnu::visibility("default")]] const void* _Unwind_Find_FDE(void* code, void* bases);

namespace arena::os {
namespace {

using FindTable = decltype(&_Unwind_Find_FDE);

// Stored with release once the unwinder is loaded, to pair with the acquire in unwind().
constinit Atomic<FindTable> find_table{nullptr};
constinit Atomic<bool> has_tried{false};  // relaxed: it only picks the thread that loads

// libgcc allocates under the lock on the tables that a JIT or a static program has registered, and unwinding takes
// that lock. All such code is in one object file, which is smaller than this.
constexpr size_t kTableCodeBytes = 16 * kKiB;

bool can_unwind(FindTable find, uintptr_t caller) {
  const auto table_code = reinterpret_cast<uintptr_t>(find);
  if (find == nullptr || Range{table_code - kTableCodeBytes, 2 * kTableCodeBytes}.contains(caller)) return false;

  // A static program has no tables during its first constructors and last destructors, and libgcc would abort.
  void* bases[3];
  return find(reinterpret_cast<void*>(&unwind), bases) != nullptr;
}

}  // namespace

// glibc's backtrace() loads libgcc_s without disturbing dlerror(). That must wait until libc is initialised, which sets
// `environ`, and must not interrupt the loader.
bool prepare_to_unwind(uintptr_t caller) {
  if (has_tried.load(kRelaxed)) return true;
  if (environ == nullptr || is_in_loader(caller)) return false;
  if (has_tried.exchange(true, kRelaxed)) return true;
  const KeepErrno keep;
  const SignalsBlocked blocked;  // a handler may call exit, which takes the loader's lock and libgcc's
  FindTable find = _Unwind_Find_FDE;
  void* frame = nullptr;
  if (find == nullptr || can_unwind(find, caller)) backtrace(&frame, 1);
  if (find == nullptr) find = reinterpret_cast<FindTable>(find_in_unwinder("_Unwind_Find_FDE"));
  find_table.store(find, kRelease);
  return true;
}

std::span<uintptr_t> unwind(uintptr_t caller, std::span<uintptr_t> room) {
  const KeepErrno keep;
  const SignalsBlocked blocked;  // likewise
  if (can_unwind(find_table.load(kAcquire), caller)) {
    const auto end = room.begin() + backtrace(reinterpret_cast<void**>(room.data()), static_cast<int>(room.size()));
    if (const auto first = std::find(room.begin(), end, caller); first != end) return {first, end};
  }
  room[0] = caller;
  return room.first(1);
}

}  // namespace arena::os
