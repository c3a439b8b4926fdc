// The advice that the kernel gets on huge pages. Cold pages get it as they are taken:
//
//   a span that will be filled    asks for huge pages, in the chunks that it is the first to use
//   another, of a chunk or more   gets no advice, as under glibc, and so follows the system's mode
//   any other                     forbids them in its chunks, as does returning part of a chunk
//
// The page map has a bit for each chunk that is open to huge pages, by our advice, the program's, or none.
#pragma once

#include "spans/span.hpp"

namespace arena::huge_pages {

// `range` is ours and may have any advice, or is about to be no longer ours.
void note_open(Range range);
void disown(Range range);

// Asks for huge pages in whole chunks.
void request(Range chunks);

// Forbids them in the chunks that `range` touches. Huge pages that exist stay.
void forbid(Range range);

// Ends all advice and locks on cold pages, by mapping them anew. If this is false the pages may be somebody else's.
[[nodiscard]] bool leave_to_system(Range range);

}  // namespace arena::huge_pages
