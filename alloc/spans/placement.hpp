// Where in a shard's free spans a request is cut. The caller holds the shard's lock.
#pragma once

#include "spans/shard.hpp"

namespace arena::spans {

// The request's bytes are free from `start` on, which lies in `from`. That is null if nothing was found.
struct Spot {
  Span* from = nullptr;
  uintptr_t start = 0;
};

// A warm span: the closest fit, but for a growing block the one with the most room.
Spot find_warm(const Shard& shard, const Request& request);

// That, or the largest warm span together with its free neighbours, or a cold one.
Spot find_any(const Shard& shard, const Request& request);

// The same, but the rest of a huge page and whole cold chunks come first. A cold hole under a chunk gets only base
// pages, so a caller that can map more leaves those alone until they are a quarter of the shard.
enum class Holes : uint8_t { kIfMany, kAny };
Spot find_for_huge_pages(const Shard& shard, const Request& request, Holes holes);

// The cold bytes that a request looks for. A growing block gets room to double, and a small one more.
inline size_t with_room(const Request& request) {
  return request.bytes + (request.is_growing ? std::max(request.bytes, std::min(3 * request.bytes, kMiB)) : 0);
}

}  // namespace arena::spans
