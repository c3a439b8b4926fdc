// What stands beneath the allocator in these tests: a kernel with any page size, a clock that moves when told, and
// calls that fail on demand. It takes the place of libc's functions, so the os layer's own code runs too.
//
// It is stricter than Linux: a range that is not whole pages, or not mapped, ends the program. So does a call for
// memory, a fence or a thread under any lock that allocating threads wait for.
#pragma once

#include <functional>
#include <string>

#include "base/range.hpp"

namespace arena::fake {

// Until this is called, calls go to the real kernel. They are counted and can be made to fail all the same.
void boot(size_t page_bytes);

// ---- Faults ----

enum class Call : uint8_t {
  kMmap,
  kMunmap,
  kMremap,
  kMadvise,
  kMincore,
  kMembarrier,
  kCreateThread,
  kCreateKey,
  kSetKey,
  kCount,
};

enum class Failing : uint8_t { kOnce, kFromThenOn };

// `nth` counts from now, and the next call is 1.
void fail(Call call, Failing failing = Failing::kFromThenOn, size_t nth = 1);
void heal();
size_t calls(Call call);
size_t faults();

// From now on madvise succeeds and does nothing, as under some emulators.
void deafen_madvise();

// As `ulimit -v`.
void limit_address_space(size_t bytes);

// ---- Memory ----

size_t mapped_bytes();
size_t bytes_refused_to_unmap();
size_t discarded_bytes();  // ever, resident or not
size_t resident_bytes(Range range);
bool is_mapped(uintptr_t address);

// As in /sys/kernel/mm/transparent_hugepage/enabled.
enum class HugeMode : uint8_t { kAlways, kMadvise, kNever };

// The mapped bytes that the advice given so far leaves open to huge pages.
size_t huge_bytes(HugeMode mode, Range range = {0, SIZE_MAX});

// How often part of a chunk was discarded while khugepaged, in some mode, could have filled it in again.
size_t refillable_discards();

// ---- The rest ----

void advance_clock(uint64_t milliseconds);
void run_as_setuid();

// Runs `interruption` once, as the calling thread next enters that call: a signal handler, or another thread's turn.
void before_next(Call call, std::function<void()> interruption);

// What the allocator wrote to standard error since the last call.
std::string take_messages();

}  // namespace arena::fake
