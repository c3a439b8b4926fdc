// The few large blocks that a thread freed last, so that a buffer that comes and goes does not take the spans' lock.
#pragma once

#include <algorithm>
#include <utility>

#include "spans/large.hpp"

namespace arena {

// Blocks in it are kInHand, so that freeing one again is noticed.
class LargeCache {
 public:
  // Beyond this, touching a block costs so much more than the lock that keeping it from other threads does not pay.
  static constexpr size_t kLargest = 512 * kKiB;

  // A block that fits closely, or null.
  Span* take(size_t size) {
    room_ = std::min(room_ + 1, spans_.size());
    const auto fits = [size](const Span* span) {
      return span != nullptr && span->range.bytes >= size && span->range.bytes - size < size / 8 + kGranule;
    };
    auto* found = std::ranges::find_if(spans_, fits);
    if (found == spans_.end()) return nullptr;
    Span* span = std::exchange(*found, nullptr);
    span->kind.store(SpanKind::kLarge, kRelaxed);
    large::set_size(*span, size);
    return span;
  }

  // Each allocation earns room for one block. A thread that frees more than that is done with them, and keeps none.
  void give(Span& span) {
    if (room_ == 0) {
      flush();
      return large::free(span);
    }
    --room_;
    span.kind.store(SpanKind::kInHand, kRelaxed);
    auto* place = std::ranges::find(spans_, nullptr);
    release(std::exchange(place != spans_.end() ? *place : spans_[turn_++ % spans_.size()], &span));
  }

  void flush() {
    for (Span*& span : spans_) release(std::exchange(span, nullptr));
  }

 private:
  static void release(Span* span) {
    if (span != nullptr) large::free(*span);
  }

  size_t room_ = 0;
  size_t turn_ = 0;
  std::array<Span*, 4> spans_{};
};

}  // namespace arena
