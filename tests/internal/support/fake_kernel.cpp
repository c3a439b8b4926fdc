// The allocator's calls arrive here under the names in kernel.renames. Fake mappings are parts of one real reservation.
#include "internal/support/fake_kernel.hpp"

#include <pthread.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <mutex>
#include <utility>
#include <vector>

#include "internal/support/address_space.hpp"
#include "internal/support/require.hpp"
#include "os/lock.hpp"
#include "spans/page_map.hpp"

extern "C" [[gnu::weak]] void __gcov_dump();

namespace arena::fake {
namespace {

constexpr size_t kHugePage = 2 * kMiB;
constexpr size_t kReservation = 16 * kGiB;  // several windows of the page map

struct Plan {
  std::atomic<size_t> calls{0};
  std::atomic<size_t> first_to_fail{SIZE_MAX};
  std::atomic<size_t> last_to_fail{0};
};

std::array<Plan, static_cast<size_t>(Call::kCount)> plans;
std::atomic<size_t> fault_count{0};
std::atomic<uint64_t> clock_milliseconds{1'000'000};
thread_local Call interrupted_call = Call::kCount;
std::function<void()> next_interruption;
std::atomic<bool> is_deaf{false};
size_t page = 0;  // 0 until boot
bool is_setuid = false;

std::mutex mutex;  // for the rest
AddressSpace space;
size_t space_limit = SIZE_MAX;
size_t refused_bytes = 0;
size_t discarded = 0;
size_t refillable_count = 0;
std::string messages;

Plan& plan_of(Call call) { return plans[static_cast<size_t>(call)]; }

// Allocating threads only ever try the visits' lock.
bool holds_shared_lock() { return (os::held_ranks & ~bit(static_cast<size_t>(os::Rank::kVisit))) != 0; }

bool must_fail(Call call) {
  REQUIRE(!holds_shared_lock());
  if (call == interrupted_call) {
    interrupted_call = Call::kCount;
    std::exchange(next_interruption, nullptr)();
  }
  Plan& plan = plan_of(call);
  const size_t number = ++plan.calls;
  if (number < plan.first_to_fail || number > plan.last_to_fail) return false;
  ++fault_count;
  errno = ENOMEM;
  return true;
}

Range checked_range(void* start, size_t bytes) {
  const Range range{address_of(start), bytes};
  REQUIRE(range.inner(page).bytes == bytes && range.start % page == 0);
  REQUIRE(space.mapped_in(range) == bytes);
  return range;
}

void open_pages(Range range, Area area) {
  REQUIRE(mprotect(pointer_to(range.start), range.bytes, PROT_READ | PROT_WRITE) == 0);
  space.assign(range, area);
}

void close_pages(Range range) {
  REQUIRE(madvise(pointer_to(range.start), range.bytes, MADV_DONTNEED) == 0);
  REQUIRE(mprotect(pointer_to(range.start), range.bytes, PROT_NONE) == 0);
  space.assign(range, Area::kUnmapped);
}

bool fits(size_t more) { return space.mapped_in() + more <= space_limit; }

// Calls `visit` with each resident page of the real kernel.
template <typename Visit>
void for_each_resident(Range range, Visit visit) {
  const auto real_page = static_cast<size_t>(getpagesize());
  range = range.outer(real_page);
  std::vector<unsigned char> states(range.bytes / real_page);
  REQUIRE(mincore(pointer_to(range.start), range.bytes, states.data()) == 0);
  for (size_t i = 0; i < states.size(); ++i) {
    if ((states[i] & 1U) != 0) visit(Range{range.start + i * real_page, real_page});
  }
}

uintptr_t move_or_resize(Range old, size_t bytes) {
  const Area area = space.at(old.start);
  const Range more = Range::between(old.end(), old.start + bytes);
  if (more.empty()) {
    if (bytes < old.bytes) close_pages(Range::between(old.start + bytes, old.end()));
    return old.start;
  }
  if (space.count(area, old) != old.bytes || !fits(more.bytes)) return 0;  // Linux grows only a single mapping
  if (space.count(Area::kUnmapped, more) == more.bytes) {
    open_pages(more, area);
    return old.start;
  }
  const uintptr_t start = space.find_room(bytes);
  if (start == 0) return 0;
  open_pages({start, bytes}, area);
  for_each_resident(old, [&](Range from) {
    std::memcpy(pointer_to(start + (from.start - old.start)), pointer_to(from.start), from.bytes);
  });
  close_pages(old);
  return start;
}

void note_discard(Range range) {
  discarded += range.bytes;
  for (const uintptr_t edge : {range.start, range.end()}) {
    const Range chunk{align_down(edge, kHugePage), kHugePage};
    const size_t open_to_huge = std::max(space.count(Area::kHuge, chunk), space.count(Area::kUnadvised, chunk));
    if (edge != chunk.start && open_to_huge == kHugePage) ++refillable_count;
  }
}

}  // namespace

void boot(size_t page_bytes) {
  const size_t bytes = kReservation + kHugePage;
  void* memory = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  REQUIRE(page == 0 && memory != MAP_FAILED);
  madvise(memory, bytes, MADV_NOHUGEPAGE);  // fails only where there are none
  space.assign({align_up(address_of(memory), kHugePage), kReservation}, Area::kUnmapped);
  page = page_bytes;
}

void fail(Call call, Failing failing, size_t nth) {
  Plan& plan = plan_of(call);
  plan.first_to_fail = plan.calls + nth;
  plan.last_to_fail = failing == Failing::kOnce ? plan.calls + nth : SIZE_MAX;
}

void heal() {
  for (Plan& plan : plans) plan.first_to_fail = SIZE_MAX;
}

size_t calls(Call call) { return plan_of(call).calls; }
size_t faults() { return fault_count; }
void advance_clock(uint64_t milliseconds) { clock_milliseconds += milliseconds; }
void deafen_madvise() { is_deaf = true; }
void run_as_setuid() { is_setuid = true; }

void before_next(Call call, std::function<void()> interruption) {
  interrupted_call = call;
  next_interruption = std::move(interruption);
}

void limit_address_space(size_t bytes) {
  const std::scoped_lock lock(mutex);
  space_limit = bytes;
}

size_t mapped_bytes() {
  const std::scoped_lock lock(mutex);
  return space.mapped_in();
}

size_t bytes_refused_to_unmap() {
  const std::scoped_lock lock(mutex);
  return refused_bytes;
}

size_t discarded_bytes() {
  const std::scoped_lock lock(mutex);
  return discarded;
}

size_t resident_bytes(Range range) {
  size_t bytes = 0;
  for_each_resident(range, [&](Range real_page) { bytes += real_page.bytes; });
  return bytes;
}

bool is_mapped(uintptr_t address) {
  const std::scoped_lock lock(mutex);
  return space.mapped_in({address, 1}) != 0;
}

size_t huge_bytes(HugeMode mode, Range range) {
  const std::scoped_lock lock(mutex);
  if (mode == HugeMode::kNever) return 0;
  return space.count(Area::kHuge, range) + (mode == HugeMode::kAlways ? space.count(Area::kUnadvised, range) : 0);
}

size_t refillable_discards() {
  const std::scoped_lock lock(mutex);
  return refillable_count;
}

std::string take_messages() {
  const std::scoped_lock lock(mutex);
  return std::exchange(messages, {});
}

extern "C" {

void* fake_mmap(void* hint, size_t bytes, int protection, int flags, int file, off_t offset) {
  const bool fails = must_fail(Call::kMmap);
  if (page == 0) return fails ? MAP_FAILED : mmap(hint, bytes, protection, flags, file, offset);
  const std::scoped_lock lock(mutex);
  REQUIRE(bytes != 0 && bytes % page == 0);
  if ((flags & MAP_FIXED) != 0) {  // a failure leaves the range unmapped, as it may before Linux 6.12
    const Range range = checked_range(hint, bytes);
    close_pages(range);
    if (!fails) open_pages(range, Area::kUnadvised);
    return fails ? MAP_FAILED : hint;
  }
  if (fails) return MAP_FAILED;
  const uintptr_t start = fits(bytes) ? space.find_room(bytes) : 0;
  if (start == 0) return MAP_FAILED;
  open_pages({start, bytes}, Area::kUnadvised);
  return pointer_to(start);
}

int fake_munmap(void* start, size_t bytes) {
  const bool fails = must_fail(Call::kMunmap);
  const std::scoped_lock lock(mutex);
  if (fails) {
    refused_bytes += bytes;
    return -1;
  }
  if (page == 0) return munmap(start, bytes);
  close_pages(checked_range(start, bytes));
  return 0;
}

void* fake_mremap(void* start, size_t old_bytes, size_t bytes, int flags) {
  if (must_fail(Call::kMremap)) return MAP_FAILED;
  if (page == 0) return mremap(start, old_bytes, bytes, flags);
  const std::scoped_lock lock(mutex);
  REQUIRE(bytes % page == 0 && flags == MREMAP_MAYMOVE);
  const uintptr_t result = move_or_resize(checked_range(start, old_bytes), bytes);
  return result == 0 ? MAP_FAILED : pointer_to(result);
}

int fake_madvise(void* start, size_t bytes, int advice) {
  if (must_fail(Call::kMadvise)) return -1;
  if (is_deaf) return 0;
  const Range first_window{address_of(&page_map::first_window), sizeof page_map::first_window};
  if (page == 0 || first_window.overlap({address_of(start), bytes}).bytes == bytes)
    return madvise(start, bytes, advice);
  const std::scoped_lock lock(mutex);
  const Range range = checked_range(start, bytes);
  if (advice == MADV_DONTNEED) note_discard(range);
  if (advice != MADV_HUGEPAGE && advice != MADV_NOHUGEPAGE) return madvise(start, bytes, advice);
  if (bytes != 0) space.assign(range, advice == MADV_HUGEPAGE ? Area::kHuge : Area::kSmall);
  return 0;
}

int fake_mincore(void* start, size_t bytes, unsigned char* states) {
  if (must_fail(Call::kMincore)) return -1;
  if (page == 0) return mincore(start, bytes, states);
  const std::scoped_lock lock(mutex);
  const Range range{address_of(start), bytes};
  REQUIRE(range.start % page == 0);
  if (space.mapped_in(range) != bytes) return -1;
  std::fill_n(states, divide_up(bytes, page), 0);
  for_each_resident(range, [&](Range real_page) { states[(real_page.start - range.start) / page] = 1; });
  return 0;
}

long fake_syscall(long number, uintptr_t first, uintptr_t second, uintptr_t third, uintptr_t fourth) {
  if (number == SYS_membarrier && must_fail(Call::kMembarrier)) return -1;
  if (page != 0 && number == SYS_write && static_cast<int>(first) == STDERR_FILENO) {
    const std::scoped_lock lock(mutex);
    messages.append(pointer_to<char>(second), third);
    return static_cast<long>(third);
  }
  if (page == 0 || number != SYS_futex) return syscall(number, first, second, third, fourth);

  // A wait with a limit ends early, as it may, so that the waiter sees the fake clock move.
  constexpr timespec kShortWait{0, 1'000'000};
  return syscall(number, first, second, third, fourth == 0 ? nullptr : &kShortWait);
}

// The clocks of processor time, which have negative numbers, stay real.
int fake_clock_gettime(clockid_t clock, timespec* time) {
  if (page == 0 || clock < 0) return clock_gettime(clock, time);
  const uint64_t now = clock_milliseconds;
  *time = {static_cast<time_t>(now / 1000), static_cast<long>(now % 1000) * 1'000'000};
  return 0;
}

unsigned long fake_getauxval(unsigned long type) {
  if (type == AT_SECURE && is_setuid) return 1;
  return type == AT_PAGESZ && page != 0 ? page : getauxval(type);
}

int fake_pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*run)(void*), void* argument) {
  return must_fail(Call::kCreateThread) ? EAGAIN : pthread_create(thread, attributes, run, argument);
}

int fake_pthread_key_create(pthread_key_t* key, void (*destructor)(void*)) {
  return must_fail(Call::kCreateKey) ? EAGAIN : pthread_key_create(key, destructor);
}

int fake_pthread_setspecific(pthread_key_t key, const void* value) {
  return must_fail(Call::kSetKey) ? ENOMEM : pthread_setspecific(key, value);
}

void fake_abort() {
  std::fputs(take_messages().c_str(), stderr);
  if (__gcov_dump != nullptr) __gcov_dump();
  std::abort();
}

}  // extern "C"
}  // namespace arena::fake
