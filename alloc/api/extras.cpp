#include "api/extras.hpp"

#include "api/steer.hpp"
#include "api/watch.hpp"
#include "front/blocks.hpp"
#include "front/slow_call.hpp"
#include "settings/settings.hpp"
#include "spans/contents.hpp"
#include "spans/spans.hpp"
#include "stats/counters.hpp"
#include "stats/tally.hpp"

namespace arena::extras {
namespace {

constexpr size_t kPastAnySize = bit(os::kAddressBits);

}  // namespace

size_t size_for(size_t size, size_t alignment) {
  if (size >= kPastAnySize || alignment >= kPastAnySize) return 0;
  const std::optional<SizeClass> size_class = class_for(size, alignment);
  return size_class ? shape_of(*size_class).block_bytes : align_up(std::max<size_t>(size, 1), os::page_size());
}

size_t resize_in_place(void* pointer, size_t size) {
  Span& span = blocks::span_of(address_of(pointer));
  const bool is_plain =
      !span.is(SpanKind::kSlab) && !blocks::is_private(span) && LargeBlock::of(span).sample == nullptr;
  if (is_plain && !watch::is_on() && size > kLargestInSlab)
    blocks::resize(span, address_of(pointer), size, large::Moving::kForbidden);
  return blocks::usable_size(span);
}

void* resize_aligned(void* pointer, size_t size, size_t alignment, uintptr_t caller) {
  if (alignment <= kBlockAlignment) return api::resize(pointer, size, caller);
  const bool may_stay = address_of(pointer) % alignment == 0;
  const size_t usable = may_stay ? resize_in_place(pointer, size) : usable_size(pointer);
  if (may_stay && size <= usable && size_for(size, alignment) >= usable / 2) return pointer;
  void* moved = api::allocate_aligned(size, caller, alignment);
  if (moved == nullptr) return may_stay && size <= usable ? pointer : nullptr;
  contents::copy(address_of(moved), {address_of(pointer), std::min(size, usable)});
  free(pointer);
  return moved;
}

void zero(Range range) { range.bytes >= kHugeBlock ? large::zero(range) : contents::zero(range); }

bool owns(const void* pointer) {
  const uintptr_t address = address_of(pointer);
  const Span* span = address < kPastAnySize ? page_map::span_at(address) : nullptr;
  if (span == nullptr) return false;
  if (span->is(SpanKind::kSlab)) return span->range.contains(address);
  return span->holds_large_block_at(address);
}

size_t block_bytes_of_class(size_t index) { return size_classes::kShapes[index].block_bytes; }

size_t blocks_in_usual_slab(size_t index) { return size_classes::kShapes[index].blocks; }

void flush_thread_cache() {
  if (this_thread.seat.cache == nullptr || this_thread.is_inside) return;
  const SlowCall call;
  const ThreadCache::Stay stay(*this_thread.seat.cache);
  Budget budget = Budget::endless();
  this_thread.seat.cache->flush(Age::kAny, budget);
}

void return_what_is_due() {
  if (this_thread.is_inside) return;
  const Inside inside;
  keep_up();
  returning::settle(this_thread.seat.cache);
}

std::optional<uint64_t> return_delay_ms() {
  const os::Milliseconds delay = settings.return_delay;
  return delay == os::kForever ? std::nullopt : std::optional<uint64_t>(delay);
}

bool set_always_has_helper(bool always) {
  if (settings.helper_thread == HelperThread::kOff) return !always;
  if (always == always_has_helper()) return true;
  settings.helper_ends_at_fork = true;
  settings.helper_thread = always ? HelperThread::kAlways : HelperThread::kOn;
  api::settings_changed();
  return true;
}

bool always_has_helper() { return settings.helper_thread == HelperThread::kAlways; }

std::array<ClassCount, kSizes> classes() { return stats::count_classes(); }

Totals totals() {
  const size_t live_bytes = stats::count_live_bytes();
  return {.live_bytes = live_bytes,
          .used_span_bytes = std::max<size_t>(account.used, live_bytes),
          .span_free_bytes = account.waiting,
          .bookkeeping_bytes = stats::estimate_bookkeeping(account.peak_used, ThreadCaches::made),
          .mapped_bytes = account.mapped};
}

size_t thread_free_bytes() { return stats::take_census(stats::Depth::kBlocks).totals.thread_free_bytes; }

}  // namespace arena::extras
