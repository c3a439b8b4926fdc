#include "spans/marks.hpp"
#include "spans/state.hpp"

namespace arena::spans {
namespace {

// The heap grows by half its size, up to this. Larger steps save system calls and take address space.
constexpr size_t kLargestStep = 64 * kMiB;

// Whole chunks, aligned. Linux often gives that unasked, since it puts a mapping right below the last.
Range map_chunks(size_t bytes) {
  Range mapping{os::map(bytes), bytes};
  if (mapping.start % kChunk == 0) return mapping.start == 0 ? Range{} : mapping;
  os::unmap(mapping);
  mapping = {os::map(bytes + kChunk), bytes + kChunk};
  if (mapping.start == 0) return {};
  const Range chunks{align_down(mapping.end(), kChunk) - bytes, bytes};
  os::unmap(Range::between(mapping.start, chunks.start));
  os::unmap(Range::between(chunks.end(), mapping.end()));
  return chunks;
}

// Adds a free span of at least `bytes`. The lock is dropped for the system calls; a thread that runs dry meanwhile maps
// only what it needs.
Span* grow(size_t bytes) {
  const size_t needed = align_up(bytes, kChunk);
  const size_t half = std::min(state.mapped_bytes.load(kRelaxed) / 2, kLargestStep);
  const size_t step = state.growing_threads++ == 0 ? align_up(half, kChunk) : 0;
  const Range chunks = without_lock([&] {
    Range mapping = step > needed ? map_chunks(step) : Range{};
    if (mapping.empty()) mapping = map_chunks(needed);
    if (!mapping.empty()) os::prefer(mapping, os::PageKind::kSmall);  // even where the system's mode is `always`
    return mapping;
  });
  --state.growing_threads;
  if (chunks.empty()) return nullptr;

  Span* span = page_map::cover(chunks) ? state.free.new_span(chunks, SpanKind::kInHand) : nullptr;
  if (span == nullptr) {
    os::unmap(chunks);
    return nullptr;
  }
  state.mapped_bytes.fetch_add(chunks.bytes, kRelaxed);
  return &state.free.insert(*span);
}

Span* find(size_t bytes) {
  Span* span = state.free.warm().fitting(bytes);
  return span != nullptr ? span : state.free.cold().fitting(bytes);
}

// Where in a free span to cut: at its first resident granule, or as near as still leaves `wanted` bytes.
uintptr_t best_start(const Span& from, size_t wanted) {
  if (from.resident_granules == 0) return from.range.start;
  return std::min(marks::find(marks::kResident, from.range, true), from.range.end() - wanted);
}

// The chunks that `part` is the first to use: wholly in the free span, with nothing resident.
Range untouched_chunks(const Span& from, Range part) {
  Range chunks = part.outer(kChunk).overlap(from.range.inner(kChunk));
  while (!chunks.empty() && marks::any(marks::kResident, {chunks.start, kChunk})) {
    chunks = Range::between(chunks.start + kChunk, chunks.end());
  }
  return Range::between(chunks.start, align_down(marks::find(marks::kResident, chunks, true), kChunk));
}

// Puts `part` of the free span `from` to use.
Taken use(Span& from, Range part, SpanKind kind, Contents contents) {
  const Range chunks = untouched_chunks(from, part);
  Span* span = state.free.cut(from, part, kind);
  if (span == nullptr) return {};
  const size_t cold = part.bytes - marks::count(marks::kResident, part);
  marks::clear(marks::kResident, part);
  marks::clear(marks::kIdle, part);
  page_map::set_span(part.start, *span);
  if (cold == 0) return {span, true};
  state.huge_for_small_blocks.note_use(part);
  state.huge_for_large_blocks.note_use(part);

  // The first touch of a huge page brings in the free granules around the part too.
  HugePages& policy = contents == Contents::kSmallBlocks ? state.huge_for_small_blocks : state.huge_for_large_blocks;
  const Range huge = chunks.empty() ? Range{} : policy.offer(chunks, part, state.used_bytes());
  if (!huge.empty()) {
    state.free.mark_resident(FreeSpans::ending_at(part.start), huge);
    state.free.mark_resident(FreeSpans::starting_at(part.end()), huge);
  }

  // The heap's resident size is growing. Free pages that did not fit go back now, and do not add to its peak; but not
  // from a heap on huge pages, which that would break up.
  state.reserve.note_needed(cold);
  if (const size_t resident = state.free.resident_bytes();
      resident > state.reserve.limit() && huge.empty() && !policy.is_generous(state.used_bytes())) {
    state.reserve.note_returned(return_down_to(std::max(state.reserve.limit(), subtract_or_zero(resident, cold))));
  }
  return {span, cold != part.bytes || !huge.empty()};
}

}  // namespace

Taken take(const Request& request) {
  const size_t needed = request.bytes + request.alignment - kGranule;
  size_t wanted = needed + request.room;
  const os::Guard guard(state.lock);
  Span* from = find(wanted);
  if (from == nullptr) from = grow(wanted);
  if (from == nullptr) {  // do without the room, or use what was freed while the lock was dropped
    wanted = needed;
    from = find(wanted);
  }
  if (from == nullptr) return {};
  const Range part{align_up(best_start(*from, wanted), request.alignment), request.bytes};
  return use(*from, part, request.kind, request.contents);
}

void insert_used(Span& span) {
  state.last_freed_at = os::now();
  marks::set(marks::kResident, span.range);
  marks::set(marks::kWritten, span.range);
  state.free.insert(span);
}

void give(Span& span) {
  const os::Guard guard(state.lock);
  insert_used(span);
  enforce_reserve();
}

bool resize(Span& span, size_t bytes) {
  const os::Guard guard(state.lock);
  if (bytes < span.range.bytes) {
    Span* tail = state.free.new_span(Range::between(span.range.start + bytes, span.range.end()), SpanKind::kInHand);
    if (tail == nullptr) return false;
    span.range.bytes = bytes;
    insert_used(*tail);
    enforce_reserve();
    return true;
  }

  const Range more = Range::between(span.range.end(), span.range.start + bytes);
  Span* following = FreeSpans::starting_at(more.start);
  if (following == nullptr || following->range.bytes < more.bytes) return false;
  Span* added = use(*following, more, SpanKind::kInHand, Contents::kLargeBlocks).span;
  if (added == nullptr) return false;
  state.free.drop_span(*added);
  span.range.bytes = bytes;
  return true;
}

bool has_warm(size_t bytes) {
  const os::Guard guard(state.lock);
  const Span* span = state.free.warm().fitting(bytes);
  return span != nullptr && span->resident_granules * kGranule >= bytes / 4 * 3;
}

uintptr_t first_window() {
  if (page_map::root[0].load(kAcquire) == nullptr) {  // pairs with the release in page_map::cover()
    const os::Guard guard(state.lock);
    if (grow(kChunk) == nullptr) return 0;
  }
  return page_map::origin.load(kRelaxed) + page_map::kWindowBytes - 1;
}

Totals totals() {
  return {state.mapped_bytes.load(kRelaxed), state.free.bytes(), state.free.resident_bytes(),
          state.returned_bytes.load(kRelaxed)};
}

void for_each(void (*visit)(void* context, SpanKind kind, Range range), void* context) {
  const SpanRecords::Page* page = nullptr;
  do {
    std::array<std::pair<SpanKind, Range>, SpanRecords::kPerPage> copies{};
    {
      const os::Guard guard(state.lock);
      page = page == nullptr ? state.free.records().newest_page() : page->older;
      for (size_t i = 0; page != nullptr && i < page->count; ++i) {
        copies[i] = {page->spans[i].kind.load(kRelaxed), page->spans[i].range};
      }
    }
    for (const auto& [kind, range] : copies) {
      if (kind != SpanKind::kUnused) visit(context, kind, range);
    }
  } while (page != nullptr);
}

void forget_other_threads() { state.growing_threads = 0; }

void for_each_mutex(os::MutexAction action) {
  action(state.lock.mutex());
  bookkeeping::for_each_mutex(action);
}

}  // namespace arena::spans
