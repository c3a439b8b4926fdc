// Huge pages, only where they will be filled, and with no system call to find that out.
//
// Slabs of blocks up to about a page need no evidence: glibc writes a header into each block, so under it all of their
// pages are resident too. Larger blocks prove it by their size. When a span is given up, a few of its pages are looked
// at. If they were written to, a few MiB of such blocks count as dense later, or one block. Only when those turn out
// to be filled too does the evidence grow, and while they live, no other block adds to it. A span that did not start
// out zeroed may show what an earlier block left there, so such spans never add up to evidence for more than two.
//
// Dense spans earn their shard a credit, which chunks on huge pages spend. In a large heap, a span of large blocks that
// is not dense and lies in such a chunk takes credit away. That bounds what the neighbours of dense spans waste.
#pragma once

#include "spans/spans.hpp"

namespace arena::huge_pages {

bool are_allowed();

// The size, and the function, whose evidence a request draws on. 0 for blocks that need none.
uint8_t trial_for(const spans::Request& request);

// Whether so many bytes of new pages for `span` may be taken to be dense. It uses up evidence.
bool spend_evidence(Span& span, uint8_t number, size_t bytes);

// Ends the span's trial, if it has one. `data` is the part that the program had and no longer uses.
void judge(Span& span, Range data);

// Evidence grows old.
void forget_evidence();

// Whether nearly all pages of `data` hold something other than zeros, going by a few of them.
bool looks_filled(Range data);

// Whether there is a byte in `range` that is not zero. Reading a page does not make it resident.
bool holds_data(Range range);

// Asks the kernel for huge pages in whole chunks. False if it has none.
bool request(Range chunks);

// Must precede returning pages of `range`, or khugepaged would fill them in again. Huge pages that exist stay.
void withdraw(Range range);

}  // namespace arena::huge_pages
