// The linker sends the program's calls of these libc functions here, so that the os layer is the real one too.
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <cstring>

#include "checker/program_memory.hpp"
#include "checker/scheduler.hpp"

namespace checker {
namespace {

void (*exit_destructor)(void*) = nullptr;
bool is_membarrier_refused = false;
bool is_destructor_wanted = false;
bool do_processor_clocks_run = true;

// A thread's clock of processor time has this number plus its own.
constexpr clockid_t kFirstProcessorClock = 100;

long membarrier(int command, const void* code) {
  if (is_membarrier_refused) return -1;
  if (command != MEMBARRIER_CMD_PRIVATE_EXPEDITED) return 0;
  if (const auto turn = scheduler::await({Step::kWrite, &scheduler::kFences, code})) {
    turn->model.heavy_fence(turn->thread);
  }
  return 0;
}

long futex(const uint32_t& word, int command, uint32_t value, const timespec* limit, const void* code) {
  if (command == FUTEX_WAIT_PRIVATE) {
    scheduler::sleep_if(word, value, limit, code);
  } else {
    require(command == FUTEX_WAKE_PRIVATE, "the model lacks this futex command");
    value == 1 ? scheduler::wake_one(word, code) : scheduler::wake_all(word, code);
  }
  return 0;
}

// Far longer than was asked for, so that a loop which waits for another thread runs out of patience in a few turns.
long nap() {
  scheduler::pass_time({0, 125'000'000});
  return 0;
}

int read_processor_clock(size_t thread, timespec& time, const void* code) {
  static time_t readings = 0;
  scheduler::await({Step::kRead, &readings, code});
  if (!scheduler::exists(thread)) return -1;
  time = {do_processor_clocks_run ? ++readings : 1, 0};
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

// Nothing comes between the destructor's asking for another round and its return, so one flag serves all threads.
void end_thread() {
  for (int round = 0; round < PTHREAD_DESTRUCTOR_ITERATIONS; ++round) {
    is_destructor_wanted = false;
    exit_destructor(nullptr);
    if (!is_destructor_wanted) return;
  }
}

void stop_processor_clocks() { do_processor_clocks_run = false; }
void refuse_membarrier() { is_membarrier_refused = true; }

extern "C" {

// Linux's ABIs pass these arguments as they would to the variadic original.
long __wrap_syscall(long number, uintptr_t first, uintptr_t second, uintptr_t third, uintptr_t fourth) {
  const void* code = __builtin_return_address(0);
  if (number == SYS_membarrier) return membarrier(static_cast<int>(first), code);
  if (number == SYS_nanosleep) return nap();
  if (number == SYS_futex) {
    return futex(*arena::pointer_to<uint32_t>(first), static_cast<int>(second), static_cast<uint32_t>(third),
                 arena::pointer_to<timespec>(fourth), code);
  }
  require(number == SYS_write, "the model lacks this system call");
  return syscall(number, first, second, third);
}

int __wrap_madvise(void* start, size_t bytes, int advice) {
  if (advice == MADV_DONTNEED) program_memory::for_each_written_page({arena::address_of(start), bytes}, discard);
  return 0;
}

void* __wrap_mmap(void* start, size_t bytes) {
  static constexpr char kAddressSpace = 0;
  scheduler::await({Step::kWrite, &kAddressSpace, __builtin_return_address(0)});
  if (start != nullptr) __wrap_madvise(start, bytes, MADV_DONTNEED);
  return start != nullptr ? start : arena::pointer_to(program_memory::map(bytes));
}

int __wrap_munmap(void* start, size_t bytes) { return __wrap_madvise(start, bytes, MADV_DONTNEED); }

int __wrap_clock_gettime(clockid_t clock, timespec* time) {
  if (clock >= kFirstProcessorClock) {
    return read_processor_clock(static_cast<size_t>(clock - kFirstProcessorClock), *time, __builtin_return_address(0));
  }
  *time = scheduler::time();
  return 0;
}

int __wrap_pthread_key_create(pthread_key_t* /*key*/, void (*destructor)(void*)) {
  exit_destructor = destructor;
  return 0;
}

int __wrap_pthread_setspecific(pthread_key_t /*key*/, const void* /*value*/) {
  is_destructor_wanted = true;
  return 0;
}

int __wrap_pthread_getcpuclockid(pthread_t /*always the caller*/, clockid_t* clock) {
  const size_t thread = scheduler::self();
  const bool is_in_child = !scheduler::exists(thread);
  *clock = kFirstProcessorClock + static_cast<clockid_t>(is_in_child ? kMostThreads + 1 : thread);
  return 0;
}

int __wrap_pthread_create(pthread_t* thread, const pthread_attr_t* /*unused*/, void* (*run)(void*), void* argument) {
  const size_t number = scheduler::spawn(run, argument, __builtin_return_address(0));
  scheduler::touch(thread, sizeof *thread, MemoryModel::Access::kWrite, __builtin_return_address(0));
  *thread = number;
  return 0;
}

int __wrap_pthread_join(pthread_t thread, void** /*result*/) {
  scheduler::join(thread, __builtin_return_address(0));
  return 0;
}

// The one real thread keeps its signals.
int __wrap_pthread_sigmask() { return 0; }

// With no way to ask which pages are resident, the real kernel's answers stay out of the runs.
int __wrap_mincore() { return -1; }
int __wrap_prctl() { return 0; }

}  // extern "C"
}  // namespace checker
