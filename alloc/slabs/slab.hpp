// A slab is a span cut into blocks of one size class, with a flag for each block (flags.hpp).
//
// A free changes its flag and tells nobody. So that the slab's heap hears of frees now and then, each one also counts
// the slab's countdown down, and the thread that ends it has the heap count the flags.
#pragma once

#include <new>

#include "large/large.hpp"
#include "slabs/flag_pages.hpp"
#include "slabs/size_classes.hpp"
#include "spans/free_spans.hpp"
#include "spans/page_map.hpp"

namespace arena {

class Heap;

// Which of its heap's lists a slab is in.
enum class Place : uint8_t {
  kCurrent,   // a bin takes blocks from it
  kPartial,   // it has enough free blocks to serve a bin, and their pages may be resident
  kSwept,     // the same, and its free pages were returned
  kFull,      // it has too few
  kEmpty,     // in its heap's cache
  kSweeping,  // in no list, while its free pages go back
};

// What a thread's cache may do with a freed block, instead of setting its flag free at once.
enum class Detour : uint8_t {
  kNone,
  kStack,  // keep it for the thread's next malloc
  kDelay,  // wait: another thread is taking blocks from this slab, and would fight for the flags' cache line
};

// Unless a field says otherwise, it is constant while a block is out, and any holder of a block may read it.
struct Slab {
  // ---- Under the lock of the slab's heap ----

  uint64_t absent_pages;  // a bit for each kPageUnit that is known not to be resident
  flag_pages::Page* flag_page;
  uint16_t blocks;
  uint16_t used;        // those that were not free at the last count
  uint8_t loose_pages;  // its part of `account.loose`
  Place place;
  bool is_draining;  // its countdown was set to all its used blocks

  // ---- What free reads, in one cache line ----

  uintptr_t start;      // of the first block
  uint64_t reciprocal;  // 2^64 / stride, rounded down, plus 1
  Flag* flags;

  // The span's other uses leave the fields from here on alone. So free may read them of any span, and may still write
  // the countdown when its store to the flag has let the slab be emptied and its record be reused.

  uint64_t remainder_limit;  // see flag_at(); 0 unless the span is a slab

  // The thread's cache or the private heap that took blocks from the slab last, and the same if its frees take no
  // detour. Both may be null, and change under the heap's lock. A stale value costs only time.
  Relaxed<const void*> taker;
  Relaxed<const void*> direct_for;

  // Null while the slab is in no heap. It changes under that heap's lock, so whoever finds the same heap here again
  // with its lock held has the slab. Stored with release, to pair with the acquire of the first look.
  Atomic<Heap*> heap;

  // Threads race on it, and a decrement or a new setting can be lost. An audit makes up for that.
  Relaxed<int32_t> countdown;

  Relaxed<SizeClass> size_class;
  Relaxed<Detour> detour;  // changes like `taker`
  bool heap_sees_frees;    // none may go to the flag without its heap or design

  // ---- Making and finding one ----

  // In no heap. It makes system calls, so the caller holds no shared lock. `siblings` is the number of slabs that its
  // heap has of the class so far.
  struct Made {
    Slab* slab = nullptr;  // null if memory ran out
    size_t new_bytes = 0;  // of pages that were not resident
  };
  static Made make(SizeClass size_class, size_t granules, size_t shard, size_t siblings);

  // Gives an empty slab that is in no heap another class. It makes system calls too, and dissolves the slab if it
  // fails.
  bool change_class(SizeClass new_class);

  // Gives the span and the flags back.
  void dissolve();

  // The multiple at which a slab of the class has to start.
  static size_t alignment_for(SizeClass size_class);

  static Slab& of(Span& span) { return *std::launder(reinterpret_cast<Slab*>(span.use.data())); }

  // The slab of a block that is known to be in one.
  static Slab& around(uintptr_t block) { return of(*page_map::span_at(block)); }

  [[nodiscard]] Span& span() const { return Span::around(this); }
  [[nodiscard]] const ClassShape& shape() const { return shape_of(size_class); }
  [[nodiscard]] size_t groups() const { return divide_up(blocks, kGroup); }
  [[nodiscard]] uintptr_t block_at(size_t index) const { return start + index * shape().stride; }

  // ---- Blocks, for any thread ----

  // The flag of the block that starts at `address`, or null if none does.
  //
  // Let stride * reciprocal = 2^64 + e, so that 0 < e <= stride. For an offset of i * stride + r, the product's high
  // half is i, and its low half is i * e + r * reciprocal. The reciprocal is vast, so the low half is under blocks * e
  // only if r is 0 and i is under `blocks`. One comparison thus refuses a block's interior and all that is outside,
  // as far as i * e stays under the reciprocal: for 2^47 bytes at least.
  [[nodiscard]] Flag* flag_at(uintptr_t address) const {
    const auto product = static_cast<unsigned __int128>(address - start) * reciprocal;
    if (static_cast<uint64_t>(product) >= remainder_limit) [[unlikely]] {
      return nullptr;
    }
    Flag* flag = flags + static_cast<size_t>(product >> kWordBits);
    if (flag == nullptr) __builtin_unreachable();
    return flag;
  }

  // The same, and it stops the program unless that block is live.
  [[nodiscard]] Flag& live_flag(uintptr_t address) const;

  // True if the countdown has ended: the caller then goes on to Heap::hear_of_frees().
  [[nodiscard]] bool set_free(Flag& flag) {
    flag.store(State::kFree, kRelease);
    const int32_t left = countdown - 1;
    countdown = left;
    return left <= 0;
  }

  [[nodiscard]] size_t count_used() const { return blocks - count_free(flags, groups()); }
  [[nodiscard]] size_t count_live() const;

  // Fetches the first line of each into the processor's cache.
  void prefetch_live_blocks() const {
    const size_t stride = shape().stride;
    const size_t step = divide_up(kCacheLine, stride);
    for (size_t index = 0; index < blocks; index += step) {
      if (flags[index].load(kRelaxed) == State::kLive) __builtin_prefetch(pointer_to(start + index * stride), 0, 2);
    }
  }

  // ---- Pages, as a bit for each kPageUnit ----

  // The number of those that are certain to be free and resident, by `used` alone.
  [[nodiscard]] size_t count_loose_pages() const;

  // Those with only free blocks, and those past the last block that was ever handed out.
  [[nodiscard]] uint64_t free_pages() const;
  [[nodiscard]] uint64_t fresh_pages() const;

  // Gives them to the kernel, unless they are `absent` already. It needs no lock. The result is those that went.
  [[nodiscard]] uint64_t return_pages(uint64_t pages, uint64_t absent, Budget& budget) const;

 private:
  bool format(SizeClass new_class, State state);
};

static_assert(sizeof(Slab) <= sizeof(Span::use));
static_assert(offsetof(Span, use) + offsetof(Slab, start) == kCacheLine);
static_assert(offsetof(Slab, remainder_limit) >= std::max(sizeof(LargeBlock), sizeof(FreeSpan)));
static_assert(kMostSlabGranules * kGranule / kPageUnit <= kWordBits);

}  // namespace arena
