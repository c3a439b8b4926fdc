#include "caches/thread_cache.hpp"

#include "spans/bookkeeping.hpp"

namespace arena {
namespace {

// A stack and the run beside it each hold up to so much. More keeps larger blocks on the fast path.
constexpr size_t kMostStackedBytes = kMiB;

// What a bin of that width can keep resident. The blocks on a stack are of any slab, and come on top of the current
// one.
size_t bytes_for(size_t width, SizeClass size_class) {
  const ClassShape& shape = shape_of(size_class);
  return align_up(width * shape.block_bytes, kPageUnit) +
         (is_small(size_class) ? 0 : shape.starter_granules * kGranule);
}

// A bin also keeps the resident pages of its first slab from others. Later slabs come with live blocks that fill the
// earlier ones; see `has_later_slabs`.
size_t bytes_kept_by(const Slab& slab) {
  return std::min(slab.span().range.bytes - count_bits(slab.absent_pages) * kPageUnit,
                  slab.shape().starter_granules * kGranule);
}

// The less speed a byte buys, the sooner it is refused, so that threads which come late still get what buys the most.
enum class Use : uint8_t {
  kFirstPage,  // of a small class's bin, which spares every call a lock
  kMore,       // a longer run, a stack, or delayed frees
  kStackInAPool,
};

bool may_borrow(size_t bytes, Use use) {
  const size_t all = account.in_caches.limit;
  const size_t limit =
      use == Use::kFirstPage ? all : std::max(use == Use::kMore ? all / 6 * 5 : all / 3, kLeastForCaches / 8 * 7);
  const size_t wanted = account.in_caches + bytes;
  if (wanted <= limit) return true;
  account.most_refused.raise_to(use == Use::kStackInAPool ? 3 * wanted : wanted);
  return false;
}

}  // namespace

uint8_t ThreadCache::widest(SizeClass size_class) {
  return is_small(size_class) ? width_for(kLongestRun, size_class)
                              : std::min<uint8_t>(width_for(kMostStackedBytes, size_class), kMostStacked);
}

// `has_woken` is set before the lock is taken, so that a visitor with more to do stops after its slice.
void ThreadCache::wake() {
  leave();
  has_woken = true;
  reopen([this] { active_caches.add(*this); });
}

// ---- Allocating ----

// The first width is a page's worth, and each later one twice the last.
bool ThreadCache::earn(SizeClass size_class, Start start) {
  Bin& bin = bins[size_class];
  const uint8_t width = bin.width;
  if (++bin.misses < kMissesToWiden && (width != 0 || start == Start::kWhenUsedOften)) return width != 0;
  classes_[index_of(size_class)].is_used_often = std::exchange(bin.misses, 0) >= kMissesToWiden;
  const auto wider = static_cast<uint8_t>(width == 0 ? width_for(kPageUnit, size_class) : 2 * width);
  if (wider > widest(size_class)) return true;
  const size_t bytes = bytes_for(wider, size_class);
  const size_t more = subtract_or_zero(bytes, classes_[index_of(size_class)].charged_pages * kPageUnit);
  const Use use = is_small(size_class) && width == 0                ? Use::kFirstPage
                  : is_small(size_class) || start == Start::kAtOnce ? Use::kMore
                                                                    : Use::kStackInAPool;
  if ((more == 0 || may_borrow(more, use)) && set_width(size_class, wider)) charge(size_class, bytes);
  return bin.width != 0;
}

// Raises the class's charge to `bytes`.
void ThreadCache::charge(SizeClass size_class, size_t bytes) {
  OfClass& its = classes_[index_of(size_class)];
  if (bytes <= its.charged_pages * kPageUnit) return;
  account.in_caches.add(bytes - its.charged_pages * kPageUnit);
  its.charged_pages = bytes / kPageUnit % bit(15);
}

bool ThreadCache::set_width(SizeClass size_class, uint8_t width) {
  if (!is_small(size_class)) return give_stack(size_class, width);
  bins[size_class].width = width;
  return true;
}

bool ThreadCache::give_stack(SizeClass size_class, uint8_t width) {
  Stacked*& stack = stacks_[index_of(size_class)];
  if (stack == nullptr) {
    stack = static_cast<Stacked*>(bookkeeping::allocate(kMostStacked * sizeof(Stacked)));
    if (stack == nullptr) return false;
    light_fence();
  }
  bins[size_class].width = width;
  return true;
}

Allocation ThreadCache::allocate(SizeClass size_class) {
  Bin& bin = bins[size_class];
  if (bin.stacked != 0) return {take_stacked(size_class), false};
  if (!bin.has_run() && !bin.refill()) {
    const os::Guard guard(home->lock);
    const bool is_first = !bin.has_slab();
    if (!home->serve(bin, size_class, this)) return {};
    if (!is_first) has_later_slabs = true;
    if (is_first && classes_[index_of(size_class)].charged_pages != 0) charge(size_class, bytes_kept_by(bin.slab()));
  }
  return bin.allocate();
}

// ---- Freeing ----

void ThreadCache::make_room_to_delay() {
  set_delayed_free();
  undelayed_ = 0;
  if (delayed_.load(kRelaxed) == nullptr) {
    delayed_.store(static_cast<Delayed*>(bookkeeping::allocate(kMostDelayed * sizeof(Delayed))), kRelease);
  }
  if (!delays_ && delayed_.load(kRelaxed) != nullptr && may_borrow(kMostDelayedBytes, Use::kMore)) {
    account.in_caches.add(kMostDelayedBytes);
    delays_ = true;
  }
  if (delays_) delay_room_ = kMostDelayedBytes;
}

void ThreadCache::set_delayed_free() {
  delay_room_ = 0;
  const Delayed* entries = delayed_.load(kRelaxed);
  for (size_t count = delayed_count_; count-- != 0;) {
    Slab& slab = *entries[count].slab;
    Flag& flag = *entries[count].flag;
    delayed_count_ = count;
    light_fence();
    leave_profile(flag);
    if (flag.load(kRelaxed) != State::kLive) stop_double_free(slab.block_at(static_cast<size_t>(&flag - slab.flags)));
    Heap::set_free(slab, flag);
  }
}

// ---- Letting go ----

bool ThreadCache::flush(Age age, Budget& budget) {
  budget.spend(delayed_count_ * price::kBlock);
  set_delayed_free();
  if (std::exchange(delays_, false)) account.in_caches.subtract(kMostDelayedBytes);
  undelayed_ = 0;
  for (size_t index = 0; index < kClasses; ++index) {
    const auto size_class = static_cast<SizeClass>(index);
    const Bin& bin = bins[size_class];
    if (bin.width == 0 || (age != Age::kAny && classes_[index].is_used_often)) continue;
    if (budget.is_spent()) return false;
    budget.spend((bin.stacked + 1U) * price::kSpan);
    give_up(size_class);
  }
  for_each_class([this](SizeClass size_class) {
    if (bins[size_class].misses != 0) bins[size_class].misses = 0;  // an untouched page stays out of memory
    classes_[index_of(size_class)].is_used_often = false;
  });
  flushed_at = current_tick + 0;
  if (age == Age::kAny) must_flush = false, has_later_slabs = false;
  return true;
}

void ThreadCache::give_up(SizeClass size_class) {
  Bin& bin = bins[size_class];
  while (bin.stacked != 0) {
    const Stacked top = pop(size_class);
    Heap::set_free(Slab::around(top.block), *top.flag);
  }
  if (bin.has_slab()) {
    const os::Guard guard(home->lock);
    home->close(bin);
  }
  bin.width = 0;
  account.in_caches.subtract(std::exchange(classes_[index_of(size_class)], {}).charged_pages * kPageUnit);
}

}  // namespace arena
