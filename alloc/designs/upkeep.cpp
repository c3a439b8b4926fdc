#include "designs/upkeep.hpp"

#include "designs/locked_heap.hpp"
#include "designs/thread.hpp"
#include "designs/visits.hpp"
#include "spans/spans.hpp"

namespace arena::upkeep {
namespace {

// Free spans go back after 2 to 4 ticks. A sleeping thread's memory takes up to 2 more to become free spans, and 1
// more if it first has to reach another sleeper. So everything is back within twice the delay.
constexpr unsigned kTicksPerDelay = 4;
constexpr unsigned kTicksPerAgeing = 2;

constexpr uint8_t kClockLooks = 16;

constinit Atomic<os::Milliseconds> last_tick_at{0};  // written under the visits' lock; read without it as a hint
constinit unsigned ticks_since_ageing = 0;

// Other threads' heaps. True if something is left to do later.
bool tidy_closed_heaps(Tidiness tidiness) {
  bool unfinished = false;
  for_each_thread_heap([&](ThreadHeap& heap) {
    if (&heap == this_thread.heap || (!heap.is_untidy() && tidiness != Tidiness::kEverything)) return;
    if (visits::begin(heap)) {
      heap.tidy_up(tidiness);
      heap.end_visit();
    } else if (tidiness == Tidiness::kEverything) {
      heap.request_trim();
    }
    unfinished = unfinished || heap.is_untidy();
  });
  return unfinished;
}

bool tidy_locked_heaps(Tidiness tidiness) {
  bool unfinished = false;
  for (LockedHeap* heap = &global_heap; heap != nullptr; heap = heap->following()) {
    const os::Guard guard(heap->lock);
    heap->flush(heap->bins);
    if (heap->tidy(tidiness)) unfinished = true;
  }
  return unfinished;
}

// The caller holds the visits' lock.
bool advance(unsigned ticks) {
  last_tick_at.store(os::now(), kRelaxed);
  current_tick.store(static_cast<uint8_t>(current_tick.load(kRelaxed) + ticks), kRelaxed);

  // A gate that is still closed from the last tick has a sleeper behind it. The others tidy up when they reopen theirs.
  const bool sleepers_unfinished = tidy_closed_heaps(Tidiness::kAsleep);
  const bool any_awake = visits::close_all();
  const bool locked_unfinished = tidy_locked_heaps(Tidiness::kRoutine);
  ticks_since_ageing += ticks;
  if (ticks_since_ageing >= kTicksPerAgeing) {
    ticks_since_ageing = 0;
    spans::return_idle();
  }
  return sleepers_unfinished || any_awake || locked_unfinished || spans::totals().free_resident_bytes != 0;
}

}  // namespace

os::Milliseconds tick_length() {
  constexpr os::Milliseconds kShortest = 10;  // the clock is no finer
  return std::max(settings.return_delay / kTicksPerDelay, kShortest);
}

bool tick() {
  const os::Guard guard(visits::lock);
  return advance(1);
}

void read_clock_soon() {
  if (helper_is_running.load(kRelaxed) || !spans::holds_large_reserve()) return;
  this_thread.clock_looks = kClockLooks;
  this_thread.connect();
}

// A thread that calls seldom goes on looking at the clock. One that calls often pays for a few looks at each of its
// steps.
void tick_if_due() {
  const os::Milliseconds now = os::now();
  if (std::exchange(this_thread.looked_at, static_cast<uint16_t>(now)) != static_cast<uint16_t>(now)) read_clock_soon();
  const os::Milliseconds last = last_tick_at.load(kRelaxed);
  if (now < last + tick_length() || !visits::lock.try_lock()) return;
  if (last == 0) {
    last_tick_at.store(now, kRelaxed);
  } else if (last == last_tick_at.load(kRelaxed)) {
    advance(static_cast<unsigned>(std::min<os::Milliseconds>((now - last) / tick_length(), kTicksPerDelay)));
  }
  visits::lock.unlock();
}

size_t trim() {
  const size_t before = spans::totals().returned_bytes;
  const os::Guard guard(visits::lock);

  // The second round takes in what the first sent from one heap to another. The caller's own heap needs no fence.
  for (int round = 0; round < 2; ++round) {
    if (ThreadHeap* own = this_thread.heap) {
      const ThreadHeap::Stay stay(*own);
      own->tidy_up(Tidiness::kEverything);
      own->note_untidy();
    }
    visits::close_all();
    tidy_closed_heaps(Tidiness::kEverything);
  }
  tidy_locked_heaps(Tidiness::kEverything);
  spans::return_all();
  return spans::totals().returned_bytes - before;
}

void make_room() {
  trim();
  spans::unmap_free();
}

}  // namespace arena::upkeep
