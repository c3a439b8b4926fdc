// Free spans' way back to the kernel. A span leaves the free spans for the length of the system call, so that the
// lock is not held meanwhile.
#include "spans/marks.hpp"
#include "spans/state.hpp"

namespace arena::spans {
namespace {

// Longer calls keep more free memory out of other threads' reach while they run.
constexpr size_t kLargestReturn = 32 * kMiB;

size_t unit() { return std::max(kGranule, os::page_size()); }

// Unmaps the whole pages of a free span. Afterwards `from` may describe anything.
bool unmap_span(Span& from) {
  const Range range = from.range.inner(unit());
  Span* span = range.empty() ? nullptr : state.free.cut(from, range, SpanKind::kInHand);
  if (span == nullptr) return false;
  HugePages::withdraw(range);

  // Once the call is made, another thread may map these addresses and must find no mark on them.
  const bool written = marks::any(marks::kWritten, range);
  for (const marks::Mark mark : {marks::kResident, marks::kIdle, marks::kWritten}) marks::clear(mark, range);
  if (!without_lock([&] { return os::unmap(range); })) {
    marks::assign(marks::kWritten, range, written);
    state.free.insert(*span);
    return false;
  }
  state.mapped_bytes.fetch_sub(range.bytes, kRelaxed);
  state.free.drop_span(*span);
  return true;
}

// Returns `run`, resident granules of the free span `from`. False if memory for records ran out.
bool return_run(Span& from, Range run) {
  run = run.outer(unit()).overlap(from.range);
  const size_t resident = marks::count(marks::kResident, run);
  Span* span = state.free.cut(from, run, SpanKind::kInHand);
  if (span == nullptr) return false;

  // A granule that shares its page with one in use, or that the kernel keeps (mlock), is given up on: it stays written.
  const Range pages = run.inner(unit());
  HugePages::withdraw(pages);
  if (!pages.empty() && without_lock([&] { return os::discard(pages); })) {
    marks::clear(marks::kWritten, pages);
    state.returned_bytes.fetch_add(std::min(resident, pages.bytes), kRelaxed);
  }
  marks::clear(marks::kResident, run);
  marks::clear(marks::kIdle, run);
  Span& merged = state.free.insert(*span);
  if (merged.resident_granules == 0 && merged.range.bytes >= least_mapping()) unmap_span(merged);
  return true;
}

// Whole granules from the start of `run`, enough for `bytes` if one call may return that much.
Range limited(Range run, size_t bytes) {
  return {run.start, std::min(run.bytes, align_up(std::min(bytes, kLargestReturn), kGranule))};
}

// The next resident granules to return, of `bytes` or a little more. Whole chunks go first: one that is returned in
// part stays on small pages, and costs ten times as much to fault in again.
std::pair<Span*, Range> choose_victim(size_t bytes) {
  constexpr int kMostLooks = 8;
  std::pair<Span*, Range> victim;
  state.free.warm().for_each([&, looks = 0](Span& span) mutable {
    const Range run = marks::first_run(marks::kResident, span.range.inner(kChunk));
    if (!run.empty()) victim = {&span, limited(run.outer(kChunk), align_up(bytes, kChunk))};
    return run.empty() && span.range.bytes >= kChunk && ++looks < kMostLooks;
  });
  if (victim.first != nullptr) return victim;
  Span* span = state.free.warm().largest();
  return {span, limited(marks::first_run(marks::kResident, span->range), bytes)};
}

// The bytes that went back to the kernel during `work`, by any thread's hand.
template <typename Work>
size_t returned_by(Work work) {
  const size_t before = state.returned_bytes.load(kRelaxed);
  work();
  return state.returned_bytes.load(kRelaxed) - before;
}

// Free spans change whenever the lock is dropped, so a walk over them first notes a batch of places to go to.
class Places {
 public:
  void add(uintptr_t start) {
    if (count_ < starts_.size()) starts_[count_++] = start;
  }
  [[nodiscard]] bool full() const { return count_ == starts_.size(); }
  [[nodiscard]] bool empty() const { return count_ == 0; }
  uintptr_t pop() { return starts_[--count_]; }

 private:
  std::array<uintptr_t, 128> starts_{};
  size_t count_ = 0;
};

// Returns one run of idle granules from each of a batch of spans. False once there is none to return.
bool return_some_idle() {
  Places places;
  state.free.warm().for_each([&](const Span& span) {
    if (marks::any(marks::kIdle, span.range)) places.add(span.range.start);
    return !places.full();
  });
  bool progress = false;
  while (!places.empty()) {
    Span* span = FreeSpans::starting_at(places.pop());
    const Range run = span == nullptr ? Range{} : marks::first_run(marks::kIdle, span->range);
    if (!run.empty() && return_run(*span, limited(run, kLargestReturn))) progress = true;
  }
  return progress;
}

void mark_idle(const Span& span) {
  for (Range rest = span.range; !rest.empty();) {
    const Range run = marks::first_run(marks::kResident, rest);
    marks::set(marks::kIdle, run);
    rest = Range::between(run.end(), rest.end());
  }
}

}  // namespace

size_t return_down_to(size_t keep) {
  return returned_by([keep] {
    // The budget ends the loop even if other threads free as fast as this one returns.
    for (size_t budget = subtract_or_zero(state.free.resident_bytes(), keep);
         budget != 0 && state.free.resident_bytes() > keep;) {
      const auto [span, run] = choose_victim(budget);
      budget = subtract_or_zero(budget, marks::count(marks::kResident, run));
      if (!return_run(*span, run)) break;
    }
  });
}

void enforce_reserve() {
  const size_t limit = state.reserve.limit();
  if (state.free.resident_bytes() <= limit || helper_is_running.load(kRelaxed)) return;
  // A little more than is due, or every free from here on would make a system call.
  state.reserve.note_returned(return_down_to(limit - std::min(limit, kReserveFloor) / 2));
}

bool holds_large_reserve() { return state.free.resident_bytes() > kReserveFloor; }

size_t return_all() {
  const os::Guard guard(state.lock);
  state.reserve = {};
  state.huge_for_small_blocks = state.huge_for_large_blocks = {};
  return return_down_to(0);
}

size_t return_idle() {
  const os::Guard guard(state.lock);
  const size_t returned = returned_by([] {
    if (os::now() - state.last_freed_at >= settings.return_delay) return_down_to(0);
    while (return_some_idle()) {
    }
  });
  state.reserve.age(returned);
  state.free.warm().for_each([](const Span& span) {
    mark_idle(span);
    return true;
  });
  return returned;
}

bool return_pages(Range pages) {
  if (marks::any(marks::kHuge, pages.outer(kGranule))) {
    const os::Guard guard(state.lock);
    HugePages::withdraw(pages);
  }
  if (!os::discard(pages)) return false;
  state.returned_bytes.fetch_add(pages.bytes, kRelaxed);
  return true;
}

void unmap_free() {
  const os::Guard guard(state.lock);
  return_down_to(0);
  Span* span = nullptr;
  do {
    span = state.free.cold().largest();
  } while (span != nullptr && span->range.bytes >= kChunk / 2 && unmap_span(*span));
}

}  // namespace arena::spans
