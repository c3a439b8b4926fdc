// The linker sends the program's calls of these libc functions here, so that the os layer is the real one too.
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstring>

#include "checker/program_memory.hpp"
#include "checker/scheduler.hpp"

namespace checker {
namespace {

void (*exit_destructor)(void*) = nullptr;
bool is_membarrier_refused = false;

long membarrier(int command, const void* code) {
  if (is_membarrier_refused) return -1;
  if (command != MEMBARRIER_CMD_PRIVATE_EXPEDITED) return 0;
  if (const auto turn = scheduler::await({Step::kWrite, &scheduler::kFences, code})) {
    turn->model.heavy_fence(turn->thread);
  }
  return 0;
}

long futex(const uint32_t& word, int command, uint32_t value, const void* code) {
  if (command == FUTEX_WAIT_PRIVATE) {
    scheduler::sleep_if(word, value, code);
  } else {
    require(command == FUTEX_WAKE_PRIVATE && value == 1, "the model lacks this futex command");
    scheduler::wake_one(word, code);
  }
  return 0;
}

// Far longer than was asked for, so that a loop which waits for another thread runs out of patience in a few turns.
long nap() {
  constexpr long kNap = 125'000'000;
  constexpr long kSecond = 1'000'000'000;
  timespec& time = scheduler::time();
  time = {time.tv_sec + (time.tv_nsec + kNap) / kSecond, (time.tv_nsec + kNap) % kSecond};
  return 0;
}

// It races with any use of the page. Blocks are used from their first byte, so a few places stand for all.
void discard(arena::Range page) {
  for (uintptr_t address = page.start; address < page.end(); address += arena::kKiB) {
    scheduler::touch(arena::pointer_to(address), 1, MemoryModel::Access::kWrite, nullptr);
  }
  std::memset(arena::pointer_to(page.start), 0, page.bytes);
}

}  // namespace

void end_thread() { exit_destructor(nullptr); }
void refuse_membarrier() { is_membarrier_refused = true; }

extern "C" {

// Linux's ABIs pass these arguments as they would to the variadic original.
long __wrap_syscall(long number, uintptr_t first, uintptr_t second, uintptr_t third) {
  const void* code = __builtin_return_address(0);
  if (number == SYS_membarrier) return membarrier(static_cast<int>(first), code);
  if (number == SYS_nanosleep) return nap();
  if (number == SYS_futex) {
    return futex(*arena::pointer_to<uint32_t>(first), static_cast<int>(second), static_cast<uint32_t>(third), code);
  }
  require(number == SYS_write, "the model lacks this system call");
  return syscall(number, first, second, third);
}

void* __wrap_mmap(void* /*hint*/, size_t bytes) {
  static constexpr char kAddressSpace = 0;
  scheduler::await({Step::kWrite, &kAddressSpace, __builtin_return_address(0)});
  return arena::pointer_to(program_memory::map(bytes));
}

int __wrap_madvise(void* start, size_t bytes, int advice) {
  if (advice == MADV_DONTNEED) program_memory::for_each_written_page({arena::address_of(start), bytes}, discard);
  return 0;
}

int __wrap_munmap(void* start, size_t bytes) { return __wrap_madvise(start, bytes, MADV_DONTNEED); }

int __wrap_clock_gettime(clockid_t /*clock*/, timespec* time) {
  *time = scheduler::time();
  return 0;
}

int __wrap_pthread_key_create(pthread_key_t* /*key*/, void (*destructor)(void*)) {
  exit_destructor = destructor;
  return 0;
}

int __wrap_pthread_setspecific(pthread_key_t /*key*/, const void* /*value*/) { return 0; }

}  // extern "C"
}  // namespace checker
