// Blocks linked through themselves, so that holding them takes no other memory.
#pragma once

#include <cstddef>

#include "common/blocks.hpp"

namespace workload {

struct Link {
  Link* next;
  std::size_t bytes;
};

struct SizeRange {
  std::size_t low;   // at least sizeof(Link)
  std::size_t high;  // exclusive, and at most a page, so that writing a block's ends reaches all its pages
};

struct Chain {
  Link* head = nullptr;
  std::size_t blocks = 0;
  std::size_t bytes = 0;

  void push(Link* link) {
    link->next = head;
    head = link;
    ++blocks;
    bytes += link->bytes;
  }
};

inline unsigned char& last_byte(Link* link) { return reinterpret_cast<unsigned char*>(link)[link->bytes - 1]; }

// Allocates blocks of random sizes until they add up to `bytes`.
inline Chain build_chain(std::size_t bytes, SizeRange sizes, Random random) {
  Chain chain;
  while (chain.bytes < bytes) {
    const std::size_t size = sizes.low + random.below(sizes.high - sizes.low);
    auto* link = allocate<Link>(size);
    link->bytes = size;
    if (size > sizeof(Link)) last_byte(link) = static_cast<unsigned char>(size);
    chain.push(link);
  }
  return chain;
}

// Frees the blocks for which `keep(position)` is false, and returns the rest.
template <class Keep>
Chain thin_chain(Chain chain, const Keep& keep) {
  Chain kept;
  Link* link = chain.head;
  for (std::size_t position = 0; link != nullptr; ++position) {
    Link* next = link->next;
    check_contents(link->bytes == sizeof(Link) || last_byte(link) == static_cast<unsigned char>(link->bytes));
    keep(position) ? kept.push(link) : std::free(link);
    link = next;
  }
  return kept;
}

inline void free_chain(Chain chain) {
  thin_chain(chain, [](std::size_t /*position*/) { return false; });
}

}  // namespace workload
